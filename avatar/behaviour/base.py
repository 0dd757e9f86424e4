"""What every behaviour shares: idling when alone, and easing from one state to the next."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.procedural import breath, idle_pose
from avatar.behaviour.script import SpeechLine
from avatar.easing import DROPOUT_HOLD, smoothstep
from avatar.rig.pose import Pose
from perception.reading import Reading

BLEND_OUT: Final = 0.9
"""Seconds from the end of the hold to rest."""
_BLEND_IN: Final = 0.25
"""Seconds to take up the pose for a face that has just been found."""
_CROSSFADE: Final = 0.6
"""Seconds from one behaviour's pose to another's."""


class PoseTarget(NamedTuple):
    """A pose, and whom it is for. When the `audience` changes, the pose is eased into."""

    audience: int
    pose: Pose


class Behaviour(ABC):
    """Readings in, poses out. `line` is what the latest update wants said, if anything."""

    def __init__(self) -> None:
        self.line: SpeechLine | None = None
        self._seconds: float | None = None
        self._clock = 0.0
        self._audience: int | None = None
        self._pose = self._change_from = Pose()
        self._change_age, self._change_length = DROPOUT_HOLD, _BLEND_IN

    def update(self, reading: Reading | None, seconds: float) -> Pose:
        """The pose to draw at `seconds`, given the newest reading, or None if there is none."""
        first = self._seconds is None
        # A clip that loops sets `seconds` back, and the character must not jump when it does.
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds, self.line = seconds, None
        self._clock += elapsed
        act = self._act(reading, elapsed)
        if (audience := act.audience if act else None) != self._audience:
            if self._change_age > 0:
                self._change_length = _BLEND_IN
            self._audience, self._change_from, self._change_age = audience, self._pose, 0.0
        # With nothing drawn yet there is no pose to ease from.
        self._change_age += math.inf if first else elapsed
        if act:
            target, share = act.pose, smoothstep(self._change_age / self._change_length)
        else:
            target, share = (
                idle_pose(self._clock),
                smoothstep((self._change_age - DROPOUT_HOLD) / BLEND_OUT),
            )
        pose = target if share == 1 else self._change_from.towards(target, share)
        self._pose = replace(pose, breath=breath(self._clock))
        return self._pose

    def take_over(self, other: Behaviour) -> None:
        """Go on from where another behaviour has got to."""
        self._seconds, self._clock, self._pose = other._seconds, other._clock, other._pose
        self._audience, self._change_length = other._audience, _CROSSFADE
        if other._audience is None:
            self._change_from, self._change_age = other._change_from, other._change_age
        else:
            self._change_from, self._change_age = other._pose, 0.0

    @abstractmethod
    def _act(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        """What to do, `elapsed` seconds after the last call; None to idle."""
