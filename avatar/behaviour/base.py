"""What every behaviour shares: idling when alone, and crossfading from one state to the next."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.acting import GesturePlayer
from avatar.behaviour.arms import MAX_INTERPOLATION
from avatar.behaviour.lips import SpeakerLips
from avatar.behaviour.procedural import idle_pose
from avatar.behaviour.script import SpeechLine
from avatar.easing import DROPOUT_HOLD, smoothstep
from avatar.idling import breath
from avatar.reading_filters import mirrored
from avatar.rig.pose import Pose, UpperBody
from avatar.voice_animation import VoiceAnimator
from perception.reading import Reading

BLEND_OUT: Final = 0.9
"""Seconds from the end of the hold to rest."""
_BLEND_IN: Final = 0.25
"""Seconds to blend into the pose for a face that has just been found."""
_CROSSFADE: Final = 0.6
"""Seconds from one behaviour's pose to another's."""
_UNSEEN: Final = -1
"""The subject that stands for a speaker of whom there is no picture."""


class PoseTarget(NamedTuple):
    """A pose, and an id of whom it responds to. A change of `subject` starts a crossfade."""

    subject: int
    pose: Pose


class PoseInterpolator:
    """Interpolates between readings, for a display that is faster than the camera.

    Drawn once a reading, it adds no latency.
    """

    def __init__(self) -> None:
        self._time: float | None = None
        self._current = self._start = Pose()
        self._age = self._length = 0.0

    def update(self, pose: Pose, time: float, elapsed: float) -> Pose:
        """What to show of `pose`, read at `time`, `elapsed` seconds after the last frame."""
        if time != self._time:
            self._length = 0.0 if self._time is None else min(MAX_INTERPOLATION, time - self._time)
            self._time, self._start, self._age = time, self._current, 0.0
        self._age += elapsed
        arrived = self._age >= self._length - 1e-6
        self._current = pose if arrived else self._start.towards(pose, self._age / self._length)
        return self._current


class _VoiceAlone:
    """Poses a character from readings that have no picture."""

    def __init__(self) -> None:
        self._animator, self._interpolator = VoiceAnimator(), PoseInterpolator()
        self._reading: Reading | None = None
        self._pose = Pose()

    def target(self, reading: Reading, elapsed: float) -> PoseTarget:
        """The pose to aim for, `elapsed` seconds after the last call."""
        if reading is not self._reading:
            self._reading, face = reading, self._animator.update(reading)
            shapes = {n: w for n, w in face.blendshapes.items() if not n.startswith("eyeLook")}
            self._pose = Pose(shapes, *face.head[:3], gaze=face.gaze, tracked=1.0)
        return PoseTarget(_UNSEEN, self._interpolator.update(self._pose, reading.time, elapsed))


class Behaviour(ABC):
    """Readings in, poses out. `line` is what the latest update wants said, if anything.

    A subclass implements `_target`, and has a row in `avatar.behaviour.BEHAVIOURS`. It is given
    each reading's mirror image. The arms act what it plays on `_hands`, unless it overrides
    `_upper_body`. With no picture, the voice alone drives any behaviour's character.
    """

    _speaks_for_person = True
    """Whether the character's lips follow the voice of the person that it sees."""

    def __init__(self) -> None:
        self.line: SpeechLine | None = None
        self._seconds: float | None = None
        self._clock = 0.0
        self._subject: int | None = None
        self._pose = self._fade_from = Pose()
        self._fade_age, self._fade_length = DROPOUT_HOLD, _BLEND_IN
        self._body_from, self._body_age = UpperBody(), math.inf
        self._hands = GesturePlayer()
        self._voice, self._lips = _VoiceAlone(), SpeakerLips()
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
        if reading and not reading.has_picture:
            wanted = self._voice.target(reading, elapsed)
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
        speaks = self._speaks_for_person or (reading and not reading.has_picture)
        return self._lips.apply(self._pose, reading if speaks else None, elapsed)

    def take_over(self, other: Behaviour) -> None:
        """Continue from another behaviour's state, with a crossfade from its pose."""
        self._seconds, self._clock, self._pose = other._seconds, other._clock, other._pose
        self._voice, self._lips = other._voice, other._lips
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
