"""Joining a scene's lines to a voice, the sound device and the recording."""

import logging
import threading
from collections import deque
from collections.abc import Callable

import pygame

from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.lipsync import SpeechPlayer
from avatar.behaviour.speech.utterance import SAMPLE_RATE, Utterance, Waveform
from avatar.behaviour.speech.voice import Voice, has_piper
from avatar.errors import MienError
from avatar.mirror.performance import rules_of
from avatar.scene.schema import Scene, Speech
from avatar.stderr import suppress_stderr_lines
from perception.names import Emotion

# MERGED from avatar.app.mirror.loudspeaker:
# The sound device.


class AudioDevice:
    """The default device. With none, making one raises `MienError`."""

    def __init__(self) -> None:
        try:
            # With no card, ALSA writes a page about it straight to standard error.
            with suppress_stderr_lines(b"ALSA"):
                pygame.mixer.init(SAMPLE_RATE, size=-16, channels=1, allowedchanges=0)
        except pygame.error as error:
            raise MienError("no sound device was found") from error

    def play(self, sound: Waveform) -> None:
        """Start the sound, and return at once."""
        pygame.mixer.Sound(buffer=sound.tobytes()).play()

    def close(self) -> None:
        """Let go of the device."""
        pygame.mixer.quit()


log = logging.getLogger(__name__)


class SpeechOutput:
    """The speech of one run. Until there is a line it holds nothing, so a mute mirror pays nothing.

    It is played `aloud` or only recorded. `record` takes each sound, and says whether it was kept.
    """

    def __init__(self, voice: str, *, aloud: bool) -> None:
        self.speaker = SpeechPlayer(self._find, self._play)
        self.record: Callable[[Waveform, float], bool] = lambda *_: True
        self._name, self._aloud = voice, aloud
        self._opened = False
        self._voice: Voice | None = None
        self._loudspeaker: AudioDevice | None = None
        self._scripted: list[SpeechLine] = []
        self._unmade: list[SpeechLine] = []
        self._making: SpeechLine | None = None
        self._made: tuple[SpeechLine, Utterance | None] | None = None

    @property
    def has_voice(self) -> bool:
        """Whether there may be sound to record."""
        return self._voice is not None

    def caption(self, speech: Speech) -> str:
        """What to write under the character now; empty for nothing."""
        unheard = speech.captions == "auto" and not self.speaker.audible
        return self.speaker.caption if speech.captions == "always" or unheard else ""

    def start(self, scene: Scene, wait_unless: threading.Event | None = None) -> None:
        """Get a scene's lines ready. Given the run's stop event, wait; else they come later."""
        lines = [line for rule in rules_of(scene) for line in rule.lines]
        if not lines or lines == self._scripted:
            return
        self._scripted = lines
        if (voice := self._opened_voice()) and wait_unless:
            voice.prepare(lines, in_background=False)
            voice.wait(wait_unless)
        elif voice:
            self._unmade = lines
            self.prompted(deque(), None)

    def prompted(self, asked: deque[str], tone: Emotion | None) -> SpeechLine | None:
        """The next of the words `asked`, once it is ready and the last has been said."""
        voice = self._voice
        if voice and not voice.idle:
            return None
        if voice and self._unmade:
            voice.prepare(self._unmade, in_background=True)
            self._unmade = []
        elif self._making and not self.speaker.caption:
            line, self._making = self._making, None
            self._made = line, voice.utterance(line) if voice else None
            if voice and line not in self._scripted:
                # Anyone may send any words, and they must not fill the disk.
                voice.forget(line)
            return line
        elif asked and not self._making:
            self._making = SpeechLine(asked.popleft(), tone or Emotion.NEUTRAL)
            try:
                if voice := self._opened_voice():
                    voice.prepare([self._making], in_background=False)
            except MienError as error:
                log.warning("%s, so lines are silent", error)
        return None

    def close(self) -> None:
        """Stop the voice and free the device."""
        if self._voice:
            self._voice.close()
        if self._loudspeaker:
            self._loudspeaker.close()

    def _opened_voice(self) -> Voice | None:
        opened, self._opened = self._opened, True
        if opened:
            return self._voice
        if not has_piper():
            log.warning("Piper is not installed, so lines are silent; it is Mien's `speech` extra")
            return None
        self._voice = Voice(self._name)
        if self._aloud:
            try:
                self._loudspeaker = AudioDevice()
            except MienError as error:
                log.warning("%s, so lines are not heard", error)
        return self._voice

    def _find(self, line: SpeechLine) -> Utterance | None:
        if self._made and self._made[0] == line:
            return self._made[1]
        return self._voice.utterance(line) if self._voice else None

    def _play(self, sound: Waveform, seconds: float) -> bool:
        if self._loudspeaker:
            self._loudspeaker.play(sound)
        return self.record(sound, seconds) and (self._loudspeaker is not None or not self._aloud)
