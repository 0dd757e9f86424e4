"""Saying one line at a time, with the lips laid over whatever the face is doing."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Final

import numpy as np

from avatar.behaviour.base import Line
from avatar.behaviour.easing import ease
from avatar.behaviour.lips import PARTING
from avatar.behaviour.speech.articulation import LIP_RATE, spelled_track
from avatar.behaviour.speech.prosody import PROSODY
from avatar.behaviour.speech.utterance import Sound, Utterance
from avatar.rig.pose import VOWELS, Pose

_MOUTH_HANDOVER: Final = 0.15
_BREATHER: Final = 0.25
_CAPTION_STAYS: Final = 0.9
# A line that has waited this long answers something that is over.
_STALE: Final = 3.0


class Speaker:
    """Never cuts a line short. Of those that come meanwhile, it says the newest next.

    `find` gives a line's utterance if a voice has it ready. `play` is handed each sound with the
    time at which it starts, and says whether it will be heard.
    """

    def __init__(
        self, find: Callable[[Line], Utterance | None], play: Callable[[Sound, float], bool]
    ) -> None:
        self.words = ""
        self.heard = False
        self._find, self._play = find, play
        self._lips = np.zeros((1, len(VOWELS)), np.float32)
        self._start = self._end = self._asked = -math.inf
        self._waiting: Line | None = None

    def update(self, pose: Pose, line: Line | None, seconds: float) -> Pose:
        """The pose with speech on its lips. `words` is then the caption, or empty."""
        if line:
            self._waiting, self._asked = line, seconds
        if self._waiting and seconds >= self._end + _BREATHER:
            if seconds - self._asked < _STALE:
                self._begin(self._waiting, seconds)
            self._waiting = None
        if seconds >= self._end + _CAPTION_STAYS:
            self.words = ""
        if seconds >= self._end + _MOUTH_HANDOVER:
            return pose
        # A grin's open jaw would keep the lips from meeting.
        age = seconds - self._start
        free = 1 - ease(age / _MOUTH_HANDOVER) + ease((seconds - self._end) / _MOUTH_HANDOVER)
        shapes = {name: pose.shapes[name] * free for name in PARTING if name in pose.shapes}
        rows = np.arange(len(self._lips))
        vowels = {
            vowel: float(np.interp(age * LIP_RATE, rows, column, right=0))
            for vowel, column in zip(VOWELS, self._lips.T, strict=True)
        }
        return replace(pose, shapes={**pose.shapes, **shapes}, vowels=vowels)

    def _begin(self, line: Line, seconds: float) -> None:
        ready = self._find(line)
        self._lips, sound = ready or (spelled_track(line.words, PROSODY[line.emotion].rate), None)
        self._start, self._end = seconds, seconds + len(self._lips) / LIP_RATE
        self.words, self.heard = line.words, sound is not None and self._play(sound, seconds)
