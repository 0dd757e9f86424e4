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

_EMOTION_TIME_CONSTANT: Final = 0.1
# An emotion is played in full from this score up, since few real faces score 1.
_FULL_SCORE: Final = 0.8
_BASELINE_TIME_CONSTANT: Final = 6.0
_OFFSET_GAIN: Final = 0.5
# Metres along X, Y and Z.
_MAX_OFFSET: Final = np.array([0.05, 0.015, 0.06])
# Degrees of yaw, pitch and roll.
_MAX_ANGLES: Final = (65.0, 35.0, 35.0)
# After a longer gap between readings, in seconds, latency matters more than smoothness.
_MAX_INTERPOLATION: Final = 0.125


class MirrorBehaviour(Behaviour):
    """Copies the main face, and reinforces its debounced emotion in proportion to its score.

    At an `exaggeration` of 2 a small movement of the face is doubled, and at 0.5 halved. Blinks and
    the head's rotation are always copied as they are.
    """

    def __init__(self, exaggeration: float = 1.0) -> None:
        super().__init__()
        self._exaggeration = exaggeration
        self._emotions = EmotionSmoother(_EMOTION_TIME_CONSTANT)
        self._interpolator = _PoseInterpolator()
        self._baseline = np.zeros(3)
        self._face_id: int | None = None
        self._absent_for = math.inf

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        if not (reading and reading.faces):
            self._absent_for += elapsed
            return None
        face = mirrored(reading).faces[0]
        brief_dropout = 0 < self._absent_for < DROPOUT_HOLD
        if self._absent_for >= DROPOUT_HOLD or (face.id != self._face_id and not brief_dropout):
            self._baseline = np.array(face.head.position)
            self._emotions = EmotionSmoother(_EMOTION_TIME_CONSTANT)
            self._interpolator = _PoseInterpolator()
        self._face_id, self._absent_for = face.id, 0.0
        pose = self._face_pose(face, elapsed)
        return PoseTarget(face.id, self._interpolator.update(pose, reading.time, elapsed))

    def _face_pose(self, face: Face, elapsed: float) -> Pose:
        strength = face.emotion_scores.get(face.emotion, 0.0) / _FULL_SCORE
        levels = self._emotions.update(face.emotion, self._exaggerated(strength), elapsed)
        # Gaze and vergence say what the eyeLook shapes do, and suit characters that lack them too.
        tracked = {
            name: weight if name.startswith("eyeBlink") else self._exaggerated(weight)
            for name, weight in face.blendshapes.items()
            if not name.startswith("eyeLook")
        }
        yaw, pitch, roll = (
            min(limit, max(-limit, angle))
            for angle, limit in zip(face.head[:3], _MAX_ANGLES, strict=True)
        )
        offset = self._offset(face, elapsed)
        shapes = blend_emotions_gated(tracked, levels)
        vergence = face.eyes.vergence
        return Pose(shapes, yaw, pitch, roll, offset, face.gaze, emotions=levels, vergence=vergence)

    def _exaggerated(self, weight: float) -> float:
        """A gain that saturates towards 1, so that a strong expression never clips."""
        clamped = min(1.0, max(0.0, weight))
        if self._exaggeration <= 1:
            return clamped * self._exaggeration
        return 1 - math.pow(1 - clamped, self._exaggeration)

    def _offset(self, face: Face, elapsed: float) -> tuple[float, float, float]:
        """The head's position, high-pass filtered and soft-limited so as to stay in view."""
        displacement = np.array(face.head.position) - self._baseline
        self._baseline += displacement * smoothing_factor(elapsed, _BASELINE_TIME_CONSTANT)
        x, y, z = (_MAX_OFFSET * np.tanh(displacement * _OFFSET_GAIN / _MAX_OFFSET)).tolist()
        return x, y, z


class _PoseInterpolator:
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
            self._length = 0.0 if self._time is None else min(_MAX_INTERPOLATION, time - self._time)
            self._time, self._start, self._age = time, self._current, 0.0
        self._age += elapsed
        arrived = self._age >= self._length - 1e-6
        self._current = pose if arrived else self._start.towards(pose, self._age / self._length)
        return self._current
