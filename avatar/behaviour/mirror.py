"""The behaviour that copies the main person, as their mirror image."""

import math
from typing import Final

from avatar.behaviour.arms import ArmAnimator
from avatar.behaviour.base import Behaviour, PoseInterpolator, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother, amplified, boost_emotions
from avatar.behaviour.lean import LeanEstimator
from avatar.easing import DROPOUT_HOLD, smoothstep
from avatar.rig.pose import SIDES, Pose, UpperBody
from perception.reading import Face, Reading
from perception.smoothing import smoothing_factor

_EMOTION_TIME_CONSTANT: Final = 0.1
# An emotion counts in full from this score up, since few real faces score 1.
_FULL_SCORE: Final = 0.8
# Degrees of yaw, pitch and roll.
_MAX_ANGLES: Final = (65.0, 35.0, 35.0)
# The degrees of gaze over which lids count as lowered, and the largest blink that they then make.
_LOWERED_FROM, _LOWERED_BY, _LOWERED_BLINK = 5.0, 4.0, 0.45
# Seconds in which a lowered gaze with open eyes becomes the usual one.
_GAZE_TIME_CONSTANT: Final = 2.0
# A blink closes the lids by at least this much more than they were, within about this many seconds.
_BLINK_STEP, _LID_TIME_CONSTANT = 0.35, 0.15
# The rounding of the lips over which a tongue is taken to be the inside of the lower lip.
_ROUNDED_FROM, _ROUNDED_BY = 0.2, 0.35


class MirrorBehaviour(Behaviour):
    """Copies the main face, and strengthens the movements that belong to its debounced emotion.

    At an `exaggeration` of 2 a small movement of the face is doubled, and at 0.5 halved. Blinks and
    the head's rotation are always copied as they are. `emotion_boost` is the share that a full
    emotion adds to its own small movements, and `lean` scales the leaning of the body.
    """

    def __init__(
        self, exaggeration: float = 1.0, emotion_boost: float = 0.3, lean: float = 1.0
    ) -> None:
        super().__init__()
        self._exaggeration, self._emotion_boost, self._lean_gain = exaggeration, emotion_boost, lean
        self._face_id: int | None = None
        self._absent_for = math.inf
        self._arms = ArmAnimator()

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        if not (reading and reading.faces):
            self._absent_for += elapsed
            return None
        face = reading.faces[0]
        brief_dropout = 0 < self._absent_for < DROPOUT_HOLD
        if self._absent_for >= DROPOUT_HOLD or (face.id != self._face_id and not brief_dropout):
            self._lean = LeanEstimator(face.head, self._lean_gain)
            self._emotions = EmotionSmoother(_EMOTION_TIME_CONSTANT)
            self._interpolator, self._lids = PoseInterpolator(), _LoweredLids()
        self._face_id, self._absent_for = face.id, 0.0
        pose = self._face_pose(face, elapsed)
        return PoseTarget(face.id, self._interpolator.update(pose, reading.time, elapsed))

    def _upper_body(self, reading: Reading | None, elapsed: float) -> UpperBody:
        face = reading.faces[0] if reading and reading.faces else None
        body = self._arms.update(reading, face, elapsed)
        yaw, pitch, roll = (angle * min(1.0, self._lean_gain) for angle in body.chest)
        return UpperBody(body.arms, (yaw, pitch, roll))

    def _face_pose(self, face: Face, elapsed: float) -> Pose:
        strength = min(1.0, face.emotion_scores.get(face.emotion, 0.0) / _FULL_SCORE)
        boosts = self._emotions.update(face.emotion, strength * self._emotion_boost, elapsed)
        # Gaze and vergence say what the eyeLook shapes do, and suit characters that lack them too.
        tracked = {
            name: amplified(weight, self._exaggeration)
            for name, weight in face.blendshapes.items()
            if not name.startswith("eyeLook")
        }
        tracked |= self._lids.update(face, elapsed)
        rounding = sum(face.blendshapes.get(name, 0.0) for name in ("mouthPucker", "mouthFunnel"))
        if "tongueOut" in tracked:
            tracked["tongueOut"] *= 1 - smoothstep((rounding - _ROUNDED_FROM) / _ROUNDED_BY)
        yaw, pitch, roll = (
            min(limit, max(-limit, angle))
            for angle, limit in zip(face.head[:3], _MAX_ANGLES, strict=True)
        )
        shapes, offset = boost_emotions(tracked, boosts), self._lean.update(face.head, elapsed)
        vergence = face.eyes.vergence
        return Pose(shapes, yaw, pitch, roll, offset, face.gaze, vergence=vergence, tracked=1.0)


class _LoweredLids:
    """Keeps eyes open that look down. From ahead they are slits, which read as a long blink.

    A gaze at which they were open for a while, as on a screen below the camera, is no reason for
    them to look shut. So only a gaze below that one counts.
    """

    def __init__(self) -> None:
        self._settled = self._open_pitch = 0.0

    def update(self, face: Face, elapsed: float) -> dict[str, float]:
        """The two blinks. A quick one, or a wink, still shuts the eye."""
        blinks = {f"eyeBlink{side}": face.blendshapes.get(f"eyeBlink{side}", 0.0) for side in SIDES}
        both = min(blinks.values())
        self._settled += (both - self._settled) * smoothing_factor(elapsed, _LID_TIME_CONSTANT)
        pitch = max(0.0, face.gaze.pitch)
        if both < _LOWERED_BLINK:
            step = smoothing_factor(elapsed, _GAZE_TIME_CONSTANT)
            self._open_pitch = min(pitch, self._open_pitch + (pitch - self._open_pitch) * step)
        lowered = smoothstep((pitch - self._open_pitch - _LOWERED_FROM) / _LOWERED_BY)
        blinking = smoothstep((both - self._settled) / _BLINK_STEP)
        lift = lowered * (1 - blinking) * max(0.0, both - _LOWERED_BLINK)
        return {name: blink - lift for name, blink in blinks.items()}
