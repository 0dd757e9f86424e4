"""What every behaviour shares: idling when alone, and crossfading from one state to the next."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.acting import GesturePlayer
from avatar.behaviour.procedural import idle_pose
from avatar.behaviour.script import SpeechLine
from avatar.easing import DROPOUT_HOLD, smoothstep
from avatar.idling import breath
from avatar.reading_filters import mirrored
from avatar.rig.pose import Pose, UpperBody
from perception.reading import Reading

BLEND_OUT: Final = 0.9
"""Seconds from the end of the hold to rest."""
_BLEND_IN: Final = 0.25
"""Seconds to blend into the pose for a face that has just been found."""
_CROSSFADE: Final = 0.6
"""Seconds from one behaviour's pose to another's."""


class PoseTarget(NamedTuple):
    """A pose, and an id of whom it responds to. A change of `subject` starts a crossfade."""

    subject: int
    pose: Pose


class Behaviour(ABC):
    """Readings in, poses out. `line` is what the latest update wants said, if anything.

    A subclass implements `_target`, and has a row in `avatar.behaviour.BEHAVIOURS`. It is given
    each reading's mirror image. The arms act what it plays on `_hands`, unless it overrides
    `_upper_body`.
    """

    def __init__(self) -> None:
        self.line: SpeechLine | None = None
        self._seconds: float | None = None
        self._clock = 0.0
        self._subject: int | None = None
        self._pose = self._fade_from = Pose()
        self._fade_age, self._fade_length = DROPOUT_HOLD, _BLEND_IN
        self._body_from, self._body_age = UpperBody(), math.inf
        self._hands = GesturePlayer()
        self._reading: Reading | None = None
        self._mirrored: Reading | None = None

    def update(self, reading: Reading | None, seconds: float) -> Pose:
        """The pose to draw at `seconds`, given the newest reading, or None if there is none."""
        first = self._seconds is None
        # A clip that loops sets `seconds` back, and the character must not jump when it does.
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds, self.line = seconds, None
        self._clock += elapsed
        if reading is not self._reading:
            self._reading, self._mirrored = reading, reading and mirrored(reading)
        wanted = self._target(self._mirrored, elapsed)
        if (subject := wanted.subject if wanted else None) != self._subject:
            if self._fade_age > 0:
                self._fade_length = _BLEND_IN
            self._subject, self._fade_from, self._fade_age = subject, self._pose, 0.0
        # With nothing drawn yet there is no pose to fade from.
        self._fade_age += math.inf if first else elapsed
        if wanted:
            target, share = wanted.pose, smoothstep(self._fade_age / self._fade_length)
        else:
            target = idle_pose(self._clock)
            share = smoothstep((self._fade_age - DROPOUT_HOLD) / BLEND_OUT)
        pose = target if share == 1 else self._fade_from.towards(target, share)
        body = self._upper_body(self._mirrored, math.inf if first else elapsed)
        self._body_age += elapsed
        if self._body_age < _CROSSFADE:
            body = self._body_from.towards(body, smoothstep(self._body_age / _CROSSFADE))
        self._pose = replace(pose, breath=breath(self._clock), arms=body.arms, chest=body.chest)
        return self._pose

    def take_over(self, other: Behaviour) -> None:
        """Continue from another behaviour's state, with a crossfade from its pose."""
        self._seconds, self._clock, self._pose = other._seconds, other._clock, other._pose
        self._subject, self._fade_length = other._subject, _CROSSFADE
        self._body_from, self._body_age = UpperBody(other._pose.arms, other._pose.chest), 0.0
        if other._subject is None:
            self._fade_from, self._fade_age = other._fade_from, other._fade_age
        else:
            self._fade_from, self._fade_age = other._pose, 0.0

    @abstractmethod
    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        """The pose to aim for, `elapsed` seconds after the last call; None to idle."""

    def _upper_body(self, reading: Reading | None, elapsed: float) -> UpperBody:
        """The arms and chest. They have no part in the face's fades, and so outlast a dropout."""
        return self._hands.update(elapsed if math.isfinite(elapsed) else 0.0)
