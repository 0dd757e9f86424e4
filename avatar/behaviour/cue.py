"""An emotion that the character is told to show, whatever its behaviour makes of the faces."""

from dataclasses import replace
from typing import Final

from avatar.behaviour.acting import acted
from avatar.behaviour.easing import approach
from avatar.behaviour.mood import Mood
from avatar.rig.pose import Pose
from perception.names import Emotion

_TIME_CONSTANT: Final = 0.16
_UNSEEN: Final = 1e-3


class Cue:
    """Eases into the emotion, and back to the behaviour's pose when there is none."""

    def __init__(self) -> None:
        self._mood = Mood(_TIME_CONSTANT)
        self._share = self._clock = 0.0
        self._pose = Pose()

    def update(self, emotion: Emotion | None, elapsed: float) -> None:
        """Go on by `elapsed` seconds."""
        self._clock += elapsed
        self._share += ((emotion is not None) - self._share) * approach(elapsed, _TIME_CONSTANT)
        if self._share > _UNSEEN:
            levels = self._mood.follow(emotion or Emotion.NEUTRAL, 1.0, elapsed)
            self._pose = acted(levels, self._clock)

    def over(self, pose: Pose) -> Pose:
        """The pose, with as much of the emotion as is due."""
        if self._share <= _UNSEEN:
            return pose
        return replace(pose.towards(self._pose, self._share), breath=pose.breath)
