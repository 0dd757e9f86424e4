"""The behaviour that copies the main face, as its mirror image."""

import math
from typing import Final

import numpy as np

from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother, blend_emotions_gated
from avatar.easing import DROPOUT_HOLD, smoothing_factor
from avatar.reading_filters import mirrored
from avatar.rig.pose import Pose
from perception.reading import Face, Reading

# MERGED from avatar.behaviour.glide:
# Smooth movement on a display that is faster than the camera.

# After a longer gap between readings, in seconds, promptness matters more than smoothness.
_LONGEST: Final = 0.125


class _PoseInterpolator:
    """Spreads the step from one reading to the next over the pictures that are drawn meanwhile.

    Drawn once a reading, it adds no delay.
    """

    def __init__(self) -> None:
        self._time: float | None = None
        self._shown = self._start = Pose()
        self._age = self._length = 0.0

    def follow(self, pose: Pose, time: float, elapsed: float) -> Pose:
        """What to show of `pose`, which was read at `time`, `elapsed` after the last picture."""
        if time != self._time:
            self._length = 0.0 if self._time is None else min(_LONGEST, time - self._time)
            self._time, self._start, self._age = time, self._shown, 0.0
        self._age += elapsed
        arrived = self._age >= self._length - 1e-6
        self._shown = pose if arrived else self._start.towards(pose, self._age / self._length)
        return self._shown


_EMOTION_TIME_CONSTANT: Final = 0.1
# An emotion is played in full from this score up, since few real faces score 1.
_FULL_SCORE: Final = 0.8
_HOME_TIME_CONSTANT: Final = 6.0
_FOLLOWING: Final = 0.5
_REACH: Final = np.array([0.05, 0.015, 0.06])
_MOST_TURN: Final = (65.0, 35.0, 35.0)


class MirrorBehaviour(Behaviour):
    """Copies the main face, and plays up its settled emotion as far as each frame shows it.

    At an `exaggeration` of 2 a small movement of the face is doubled, and at 0.5 halved. Blinks
    and the turn of the head are always copied as they are.
    """

    def __init__(self, exaggeration: float = 1.0) -> None:
        super().__init__()
        self._exaggeration = exaggeration
        self._mood = EmotionSmoother(_EMOTION_TIME_CONSTANT)
        self._glide = _PoseInterpolator()
        self._home = np.zeros(3)
        self._following: int | None = None
        self._alone_for = math.inf

    def _act(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        if not (reading and reading.faces):
            self._alone_for += elapsed
            return None
        face = mirrored(reading).faces[0]
        back_at_once = 0 < self._alone_for < DROPOUT_HOLD
        if self._alone_for >= DROPOUT_HOLD or (face.id != self._following and not back_at_once):
            self._home = np.array(face.head.position)
            self._mood, self._glide = EmotionSmoother(_EMOTION_TIME_CONSTANT), _PoseInterpolator()
        self._following, self._alone_for = face.id, 0.0
        return PoseTarget(
            face.id, self._glide.follow(self._copy(face, elapsed), reading.time, elapsed)
        )

    def _copy(self, face: Face, elapsed: float) -> Pose:
        shown = face.emotion_scores.get(face.emotion, 0.0) / _FULL_SCORE
        levels = self._mood.follow(face.emotion, self._exaggerated(shown), elapsed)
        # Gaze and vergence say what the eyeLook shapes do, and suit characters that lack them too.
        tracked = {
            name: weight if name.startswith("eyeBlink") else self._exaggerated(weight)
            for name, weight in face.blendshapes.items()
            if not name.startswith("eyeLook")
        }
        yaw, pitch, roll = (
            min(most, max(-most, angle))
            for angle, most in zip(face.head[:3], _MOST_TURN, strict=True)
        )
        offset = self._offset(face, elapsed)
        shapes = blend_emotions_gated(tracked, levels)
        vergence = face.eyes.vergence
        return Pose(shapes, yaw, pitch, roll, offset, face.gaze, emotions=levels, vergence=vergence)

    def _exaggerated(self, weight: float) -> float:
        """A gain that levels off towards 1, so that a strong expression never clips."""
        held = min(1.0, max(0.0, weight))
        if self._exaggeration <= 1:
            return held * self._exaggeration
        return 1 - math.pow(1 - held, self._exaggeration)

    def _offset(self, face: Face, elapsed: float) -> tuple[float, float, float]:
        """Follow moves from where the person has settled, so as to stay in the picture."""
        away = np.array(face.head.position) - self._home
        self._home += away * smoothing_factor(elapsed, _HOME_TIME_CONSTANT)
        x, y, z = (_REACH * np.tanh(away * _FOLLOWING / _REACH)).tolist()
        return x, y, z
