"""Playing a sound file aloud, in step with the character that speaks it."""

import logging
import time
from collections import deque
from typing import Final

import numpy as np
from pygame._sdl2 import sdl2
from pygame._sdl2.audio import AUDIO_F32, AudioDevice

from avatar.runtime.pipeline import FrameResult
from avatar.sources.sound import Sound
from avatar.stderr import suppress_stderr_lines

log = logging.getLogger(__name__)

_BLOCK_SECONDS: Final = 0.04
"""At most. SDL wants a power of two of samples."""
_LIVE_DELAY: Final = 0.1
"""Seconds. A file's sound comes ahead of its readings, but a live stream's cannot."""
_MAX_ERROR: Final = 0.06
"""Seconds by which the device's clock may stray from the readings' before the sound is moved."""


class Loudspeaker:
    """The default device, which is opened at the first sound. With none, it says so once."""

    def __init__(self) -> None:
        self._device: AudioDevice | None = None
        self._missing = False
        self._waiting: deque[Sound] = deque()
        self._origin = self._position = 0.0

    def play(self, result: FrameResult, *, live: bool) -> None:
        """Queue the result's sound, and play on from its time."""
        self._origin = result.sent - result.reading.time + _LIVE_DELAY * live
        for sound in result.sound:
            if not (self._missing or (self._device and self._device.frequency == sound.rate)):
                self._open(sound.rate)
            if self._device:
                self._waiting.append(sound)

    def close(self) -> None:
        """Let go of the device."""
        if device := self._device:
            self._device = None
            device.close()
        self._waiting.clear()

    def _open(self, rate: int) -> None:
        self.close()
        block = 1 << round(rate * _BLOCK_SECONDS / 2).bit_length()
        try:
            # With no card, ALSA writes a page about it straight to standard error.
            with suppress_stderr_lines(b"ALSA"):
                sdl2.init_subsystem(sdl2.INIT_AUDIO)
                self._device = AudioDevice(None, False, rate, AUDIO_F32, 2, block, 0, self._fill)
        except sdl2.error:
            self._missing = True
            log.warning("no sound device was found, so the sound is not heard")
        else:
            self._device.pause(0)

    def _fill(self, device: AudioDevice, buffer: memoryview) -> None:
        """The device's own thread calls this for each block."""
        block = np.frombuffer(buffer, np.float32).reshape(-1, 2)
        block[:] = 0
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
