"""Playing a sound file aloud, in step with the character that speaks it."""

import logging
import math
import threading
import time
from collections import deque
from typing import Final

import numpy as np
from pygame._sdl2 import sdl2
from pygame._sdl2.audio import AUDIO_F32, AudioDevice

from avatar.errors import MienError
from avatar.mirror.source import SourceSwitcher
from avatar.mirror.speech import start_audio
from avatar.runtime.pipeline import FrameResult
from avatar.sources.frame import MAX_LAG, Frame
from avatar.sources.sound import Sound

log = logging.getLogger(__name__)

_BLOCK_SECONDS: Final = 0.04
"""At most. SDL wants a power of two of samples."""
_LIVE_DELAY: Final = 0.1
"""Seconds. A file's sound comes ahead of its readings, but a live stream's cannot."""
_SLEW: Final = 0.002
"""Seconds by which each reading may put the sound later."""
_MAX_ERROR: Final = 0.06
"""Seconds by which the device's clock may stray from the readings' before the sound is moved."""


class Loudspeaker:
    """A stage that plays a source of sound alone. On the pipeline's thread, no display holds it up.

    While there is such a source it has its own stream, beside the mixer's, at the sound's rate.
    With no device, it says so once.
    """

    def __init__(self, switcher: SourceSwitcher) -> None:
        self._switcher, self._lock = switcher, threading.Lock()
        self._device: AudioDevice | None = None
        self._ended = False
        self._waiting: deque[Sound] = deque()
        self._origin, self._position = math.inf, 0.0

    def prepare(self) -> None:
        """Open the device before the source plays, or the first word would pass meanwhile."""
        first = self._switcher.primed.first
        with self._lock:
            if self._switcher.is_sound and isinstance(first, Frame) and first.sound:
                self._open(first.sound[0].rate)

    def __call__(self, result: FrameResult) -> FrameResult:
        with self._lock:
            if self._switcher.is_sound and not self._switcher.microphone.on:
                self._play(result)
            else:
                self._release()
        return result

    def close(self) -> None:
        """Play no more. Any thread may call it."""
        with self._lock:
            self._ended = True
            self._release()

    def _play(self, result: FrameResult) -> None:
        origin = result.sent - result.reading.time + _LIVE_DELAY * self._switcher.source.live
        # A reading that is only late is caught up with, so it must not move the sound.
        stalled = origin - self._origin > MAX_LAG
        self._origin = origin if stalled else min(origin, self._origin + _SLEW)
        for sound in result.sound:
            if not (self._ended or (self._device and self._device.frequency == sound.rate)):
                self._open(sound.rate)
            if self._device:
                self._waiting.append(sound)

    def _release(self) -> None:
        if device := self._device:
            self._device = None
            device.close()
            self._waiting.clear()

    def _open(self, rate: int) -> None:
        self._release()
        block = 1 << round(rate * _BLOCK_SECONDS / 2).bit_length()
        try:
            start_audio()
            self._device = AudioDevice(None, False, rate, AUDIO_F32, 2, block, 0, self._fill)
        except MienError, sdl2.error:
            self._ended = True
            log.warning("no sound device was found, so the sound is not heard")
        else:
            self._device.pause(0)

    def _fill(self, device: AudioDevice, buffer: memoryview) -> None:
        """The device's own thread calls this for each block."""
        block = np.frombuffer(buffer, np.float32).reshape(-1, 2)
        block[:] = 0
        if self._origin == math.inf:
            return
        now = time.perf_counter() - self._origin
        start = self._position if abs(self._position - now) < _MAX_ERROR else now
        self._position = end = start + len(block) / device.frequency
        while self._waiting and self._waiting[0].seconds < end:
            whole = self._waiting[0]
            part = whole.split(start)[1]
            at = max(0, round((part.seconds - start) * part.rate))
            samples = part.samples[: len(block) - at]
            block[at : at + len(samples)] = samples
            if whole.end > end:
                break
            self._waiting.popleft()
