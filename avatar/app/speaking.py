"""Joining a scene's lines to a voice, the sound device and the recording."""

import logging
import threading

from avatar.app.loudspeaker import Loudspeaker
from avatar.app.scene.behaviours import rules_of
from avatar.app.scene.schema import Scene
from avatar.behaviour import Line
from avatar.behaviour.speech.speaker import Speaker
from avatar.behaviour.speech.utterance import Sound, Utterance
from avatar.behaviour.speech.voice import Voice, has_piper
from avatar.errors import MienError
from avatar.video.recorder import Recorder

log = logging.getLogger(__name__)


class Speaking:
    """The speech of one run. Until `start` it holds nothing, so a mirror that is mute pays nothing.

    It is played `aloud` or only recorded.
    """

    def __init__(self, scene: Scene, *, aloud: bool) -> None:
        self.speaker = Speaker(self._find, self._play)
        self.recorder: Recorder | None = None
        self._scene, self._aloud = scene, aloud
        self._started = False
        self._voice: Voice | None = None
        self._loudspeaker: Loudspeaker | None = None

    @property
    def has_voice(self) -> bool:
        """Whether there may be sound to record."""
        return self._voice is not None

    @property
    def caption(self) -> str:
        """What to write under the character now; empty for nothing."""
        wanted = self._scene.speech.captions
        unheard = wanted == "auto" and not self.speaker.heard
        return self.speaker.words if wanted == "always" or unheard else ""

    def start(self, wait_unless: threading.Event | None = None) -> None:
        """Get the lines ready. Given the run's stop event, wait for them; else they come later."""
        started, self._started = self._started, True
        lines = [line for rule in rules_of(self._scene) for line in rule.lines]
        if started or not lines:
            return
        if not has_piper():
            log.warning("Piper is not installed, so lines are silent; it is Mien's `speech` extra")
            return
        self._voice = Voice(self._scene.speech.voice)
        if self._aloud:
            try:
                self._loudspeaker = Loudspeaker()
            except MienError as error:
                log.warning("%s, so lines are not heard", error)
        self._voice.prepare(lines, in_background=wait_unless is None)
        if wait_unless:
            self._voice.wait(wait_unless)

    def close(self) -> None:
        """Stop the voice and free the device."""
        if self._voice:
            self._voice.close()
        if self._loudspeaker:
            self._loudspeaker.close()

    def _find(self, line: Line) -> Utterance | None:
        return self._voice.utterance(line) if self._voice else None

    def _play(self, sound: Sound, seconds: float) -> bool:
        if self._loudspeaker:
            self._loudspeaker.play(sound)
        recorded = self.recorder is None or self.recorder.add_sound(sound, seconds)
        return recorded and (self._loudspeaker is not None or not self._aloud)
