"""A scene's spoken lines and the game's sounds, played on the device and given to the sinks."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Final

import pygame

from avatar.behaviour.script import SpeechLine
from avatar.behaviour.sounds import Jingle, synthesise
from avatar.behaviour.speech.lipsync import SpeechPlayer
from avatar.behaviour.speech.utterance import SAMPLE_RATE, Utterance, Waveform
from avatar.behaviour.speech.voice import PiperVoice, has_piper
from avatar.errors import MienError
from avatar.mirror.animation import rules_of
from avatar.scene.schema import Scene, Speech
from avatar.stderr import suppress_stderr_lines
from perception.names import Emotion

log = logging.getLogger(__name__)

_ECHO: Final = 0.4
"""Seconds for the sound device's buffer, a wireless loudspeaker and the room's reverberation."""


def start_audio() -> None:
    """Start SDL's audio, if it has not started. With no device this raises `MienError`.

    Only pygame's mixer may start it: the mixer takes audio that is running for its own.
    """
    try:
        # With no card, ALSA writes a page about it straight to standard error.
        with suppress_stderr_lines(b"ALSA"):
            pygame.mixer.init(SAMPLE_RATE, size=-16, channels=1, allowedchanges=0)
    except pygame.error as error:
        raise MienError("no sound device was found") from error


class AudioDevice:
    """The default device. With none, making one raises `MienError`."""

    def __init__(self) -> None:
        start_audio()

    def play(self, audio: Waveform) -> None:
        """Start the clip, and return at once."""
        pygame.mixer.Sound(buffer=audio.tobytes()).play()

    def close(self) -> None:
        """Let go of the device."""
        pygame.mixer.quit()


class SpeechOutput:
    """The speech of one run. Until there is a line it holds nothing, so a mute mirror pays nothing.

    It is played `aloud` or only recorded. `record` takes each clip, and says whether it was kept.
    A microphone may pick up the last line until `heard_until`, by `time.perf_counter`.
    """

    def __init__(
        self, voice: str, record: Callable[[Waveform, float], bool], *, aloud: bool
    ) -> None:
        self.player = SpeechPlayer(self._find, self._say)
        self.heard_until = -math.inf
        self._name, self._record, self._aloud = voice, record, aloud
        self._opened = self._device_tried = False
        self._voice: PiperVoice | None = None
        self._device: AudioDevice | None = None
        self._scripted: list[SpeechLine] = []
        self._unprepared: list[SpeechLine] = []
        self._synthesising: SpeechLine | None = None
        self._synthesised: tuple[SpeechLine, Utterance | None] | None = None

    @property
    def has_voice(self) -> bool:
        """Whether there may be audio to record."""
        return self._voice is not None

    def caption(self, speech: Speech) -> str:
        """What to write under the character now; empty for nothing."""
        unheard = speech.captions == "auto" and not self.player.audible
        return self.player.caption if speech.captions == "always" or unheard else ""

    def prepare(self, scene: Scene, wait_unless: threading.Event | None = None) -> None:
        """Get a scene's lines ready. Given the run's stop event, wait; else they come later."""
        lines = [line for rule in rules_of(scene) for line in rule.lines]
        if not lines or lines == self._scripted:
            return
        self._scripted = lines
        if (voice := self._ensure_voice()) and wait_unless:
            voice.prepare(lines, in_background=False)
            voice.wait(wait_unless)
        elif voice:
            self._unprepared = lines
            self.next_line(deque(), None)

    def next_line(self, queued: deque[str], tone: Emotion | None) -> SpeechLine | None:
        """The next of the `queued` lines, once it is ready and the last has been said."""
        voice = self._voice
        if voice and not voice.idle:
            return None
        if voice and self._unprepared:
            voice.prepare(self._unprepared, in_background=True)
            self._unprepared = []
        elif self._synthesising and not self.player.caption:
            line, self._synthesising = self._synthesising, None
            self._synthesised = line, voice.utterance(line) if voice else None
            if voice and line not in self._scripted:
                # Anyone may send any words, and they must not fill the disk.
                voice.forget(line)
            return line
        elif queued and not self._synthesising:
            self._synthesising = SpeechLine(queued.popleft(), tone or Emotion.NEUTRAL)
            try:
                if voice := self._ensure_voice():
                    voice.prepare([self._synthesising], in_background=False)
            except MienError as error:
                log.warning("%s, so lines are silent", error)
        return None

    def play(self, jingle: Jingle, seconds: float) -> None:
        """Start one of the game's sounds, over any speech."""
        self._open_device("the game is silent")
        self._play(synthesise(jingle), seconds)

    def close(self) -> None:
        """Stop the voice and free the device."""
        if self._voice:
            self._voice.close()
        if self._device:
            self._device.close()

    def _ensure_voice(self) -> PiperVoice | None:
        opened, self._opened = self._opened, True
        if opened:
            return self._voice
        if not has_piper():
            log.warning("Piper is not installed, so lines are silent; it is Mien's `speech` extra")
            return None
        self._voice = PiperVoice(self._name)
        self._open_device("lines are not heard")
        return self._voice

    def _open_device(self, otherwise: str) -> None:
        tried, self._device_tried = self._device_tried, True
        if self._aloud and not tried:
            try:
                self._device = AudioDevice()
            except MienError as error:
                log.warning("%s, so %s", error, otherwise)

    def _find(self, line: SpeechLine) -> Utterance | None:
        if self._synthesised and self._synthesised[0] == line:
            return self._synthesised[1]
        return self._voice.utterance(line) if self._voice else None

    def _say(self, audio: Waveform, seconds: float) -> bool:
        if self._device:
            self.heard_until = time.perf_counter() + len(audio) / SAMPLE_RATE + _ECHO
        return self._play(audio, seconds)

    def _play(self, audio: Waveform, seconds: float) -> bool:
        if self._device:
            self._device.play(audio)
        return self._record(audio, seconds) and (self._device is not None or not self._aloud)
