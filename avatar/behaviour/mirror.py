"""The behaviour that copies the main face, as its mirror image."""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from avatar.behaviour.easing import approach, ease
from avatar.behaviour.expressions import express
from avatar.behaviour.idle import breath, idle_pose
from avatar.behaviour.mirroring import mirrored
from avatar.rig.pose import Pose
from perception.names import Emotion
from perception.reading import Face, Reading

HOLD: Final = 0.4
"""Seconds for which the last pose is kept after a face is lost, in case it comes straight back."""
RELAX: Final = 0.9
"""Seconds from the end of the hold to rest."""
ATTEND: Final = 0.25
"""Seconds to take up the pose of a face that has just been found."""

_EMOTION_TIME_CONSTANT: Final = 0.1
_HOME_TIME_CONSTANT: Final = 6.0
_FOLLOWING: Final = 0.5
_REACH: Final = np.array([0.05, 0.015, 0.06])
_MOST_TURN: Final = (65.0, 35.0, 35.0)


class Mirror:
    """Copies the main face with no delay, plays up its settled emotion, and idles when alone."""

    def __init__(self) -> None:
        self._seconds: float | None = None
        self._clock = 0.0
        self._pose = Pose()
        self._following: int | None = None
        self._change_from = Pose()
        self._change_age = HOLD
        self._levels: dict[Emotion, float] = {}
        self._home = np.zeros(3)

    def update(self, reading: Reading | None, seconds: float) -> Pose:
        """The pose to draw at `seconds`, given the newest reading, or None if there is none."""
        face = mirrored(reading).faces[0] if reading and reading.faces else None
        first = self._seconds is None
        # A clip that loops sets `seconds` back, and he must not jump when it does.
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds = seconds
        self._clock += elapsed
        if (face.id if face else None) != self._following:
            self._turn_to(face)
        # With nothing drawn yet there is no pose to ease from.
        self._change_age += math.inf if first else elapsed
        if face:
            target, share = self._copy(face, elapsed), ease(self._change_age / ATTEND)
        else:
            target, share = idle_pose(self._clock), ease((self._change_age - HOLD) / RELAX)
        pose = target if share == 1 else self._change_from.towards(target, share)
        self._pose = replace(pose, breath=breath(self._clock))
        return self._pose

    def _turn_to(self, face: Face | None) -> None:
        back_at_once = self._following is None and self._change_age < HOLD
        if face and not back_at_once:
            self._home = np.array(face.head.position)
            self._levels = {}
        self._following = face.id if face else None
        self._change_from, self._change_age = self._pose, 0.0

    def _copy(self, face: Face, elapsed: float) -> Pose:
        step = approach(elapsed, _EMOTION_TIME_CONSTANT)
        self._levels = {
            emotion: level + ((emotion == face.emotion) - level) * step
            for emotion, level in {face.emotion: 0.0, **self._levels}.items()
            if emotion == face.emotion or level > 1e-3
        }
        # The gaze says the same as these shapes, and also suits characters that lack them.
        tracked = {k: v for k, v in face.blendshapes.items() if not k.startswith("eyeLook")}
        yaw, pitch, roll = (
            min(most, max(-most, angle))
            for angle, most in zip(face.head[:3], _MOST_TURN, strict=True)
        )
        offset = self._offset(face, elapsed)
        shapes = express(tracked, self._levels)
        return Pose(shapes, yaw, pitch, roll, offset, face.gaze, emotions=self._levels)

    def _offset(self, face: Face, elapsed: float) -> tuple[float, float, float]:
        """Follow moves from where the person has settled, so that he stays in the picture."""
        away = np.array(face.head.position) - self._home
        self._home += away * approach(elapsed, _HOME_TIME_CONSTANT)
        x, y, z = (_REACH * np.tanh(away * _FOLLOWING / _REACH)).tolist()
        return x, y, z
