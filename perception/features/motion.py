"""From one frame's estimate to smoothed blendshapes, gaze, head pose and landmarks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.estimator import FaceEstimate
from perception.features.refinement import ShapeRefiner
from perception.geometry import (
    AlignedFace,
    Matrix,
    ReferencePose,
    euler_angles,
    head_position,
)
from perception.landmarks import LEFT_LID_LOWER, LEFT_LID_UPPER, RIGHT_LID_LOWER, RIGHT_LID_UPPER
from perception.names import BLENDSHAPES, BLINKS, HIDDEN_BY_A_HAND
from perception.reading import Box, Floats, Gaze, Head, Triple, set_eye_looks
from perception.resources import parameters


class AdaptiveSmoother:
    """An exponential moving average of each element, whose gain rises with the size of a change.

    A change well under `knee` is taken for noise and followed over `time_constant` seconds. One
    well over it is followed at once, whatever the frame rate. Filters that adapt to speed, such as
    the One Euro filter, cannot do that: they need a few frames to estimate the speed.
    """

    def __init__(self, time_constant: Floats | float) -> None:
        self._decay = np.asarray(-1 / time_constant, np.float32)
        self._value: Floats | None = None

    def __call__(
        self, value: Floats, elapsed: float, knee: Floats | float, strength: float = 1.0
    ) -> Floats:
        """The smoothed value, as an array that the caller must not modify.

        `strength` scales both the knee and the time constant.
        """
        if self._value is not None and strength:
            if strength != 1:
                knee, elapsed = knee * strength, elapsed / strength
            change = value - self._value
            attenuation = np.square(change / knee)
            attenuation *= attenuation
            attenuation += 1
            change *= np.exp(elapsed * self._decay)
            value = value - change / attenuation
        self._value = value
        return value

    def reset(self) -> None:
        """Take the next value as it is."""
        self._value = None


_BLINK_THRESHOLD = 0.25
_REOPENING = 0.05
_MAX_PITCH_JUMP = 3.0


class GazeHold:
    """Keeps the gaze where it was while both eyes blink."""

    def __init__(self) -> None:
        self._gaze: Gaze | None = None
        self._wait = 0.0
        self._deferred = False

    def __call__(self, gaze: Gaze, lids: float, elapsed: float) -> Gaze:
        """`lids` is the blink weight of the more open eye."""
        if lids > _BLINK_THRESHOLD:
            self._wait, self._gaze = _REOPENING, self._gaze or Gaze(0, 0)
        elif self._wait > 0:
            self._wait -= elapsed
        else:
            # The start of a blink looks like a glance down, so such a glance waits for one frame.
            dropped = self._gaze is not None and gaze.pitch - self._gaze.pitch > _MAX_PITCH_JUMP
            self._deferred = dropped and not self._deferred
            if not self._deferred:
                self._gaze = gaze
        return self._gaze or gaze


_LIDS = LEFT_LID_UPPER, LEFT_LID_LOWER, RIGHT_LID_UPPER, RIGHT_LID_LOWER


def lid_features(aligned: AlignedFace) -> list[list[float]]:
    """For each eye, left first: its lid gap and the other's in cm, and the view direction."""
    left_top, left_bottom, right_top, right_bottom = [aligned.shape.item(i, 1) for i in _LIDS]
    left, right = left_top - left_bottom, right_top - right_bottom
    aside, above, _ = aligned.rotation[2].tolist()
    return [[left, right, aside, above], [right, left, -aside, above]]


def blinks(aligned: AlignedFace, estimate: FaceEstimate) -> list[float]:
    """The two blink weights to report. Occluded eyes are reported open.

    The estimator reads the whole face, and can miss a shut eye in an expression that it has seldom
    seen with one, such as a hard wink or crying. So a two-layer perceptron on `lid_features` can
    raise them. It treats both eyes alike, so that what it learned from real blinks holds for any
    wink.
    """
    fitted = parameters("lids")
    sums: Floats = lid_features(aligned) @ fitted["first"] + fitted["first_bias"]
    from_gaps: Floats = np.maximum(sums, 0) @ fitted["last"] + fitted["last_bias"]
    pairs = zip(from_gaps.tolist(), estimate.weights[BLINKS].tolist(), strict=True)
    return [min(max(pair), 1) * (1 - estimate.eyes_covered) for pair in pairs]


_SHAPES = len(BLENDSHAPES)
_BLINKS = np.array(BLINKS)
_OCCLUDED = np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND)

# The size of change that stands out from the tracker's noise: in the weights; in gaze and
# convergence, then yaw, pitch and roll, in degrees; and in position, in metres for a head one
# metre away.
_POSITION_KNEES = (0.002, 0.002, 0.015)
_KNEES = np.array([*[0.05] * _SHAPES, 2.5, 2.5, 2.5, 1.5, 1.5, 0.8, *_POSITION_KNEES], np.float32)
_POINT_KNEE = 0.12
"""In centimetres on the face."""
FACE_TIME_CONSTANT, HEAD_TIME_CONSTANT = 0.12, 0.45
"""Seconds."""
_TIME_CONSTANTS = np.array(
    [FACE_TIME_CONSTANT] * (_SHAPES + 3) + [HEAD_TIME_CONSTANT] * 6, np.float32
)
_CORRECTION_KNEE = math.radians(2)
"""The correction to the pose is noisier than the pose, so it is smoothed twice."""
_MAX_BIAS = 6.0
OCCLUSION_FADE = 0.08
"""Seconds over which the shapes behind a hand fade to 0, and back."""


class FaceMotion(NamedTuple):
    """The continuous part of a face's reading."""

    landmarks: Floats
    box: Box
    head: Head
    gaze: Gaze
    weights: Floats


def corrected_rotation(aligned: AlignedFace, correction: Floats) -> Matrix:
    """The head's rotation, less the bias that expression and turning put into the landmarks."""
    return np.asarray(aligned.rotation @ cv2.Rodrigues(correction)[0])


def bounding_box(points: Floats) -> Box:
    """The axis-aligned bounds of points in the image."""
    columns = np.ascontiguousarray(points.T[:2])
    (first, last, *_), (top, bottom, *_) = map(cv2.minMaxLoc, columns)
    return Box(first, top, last - first, bottom - top)


class MotionFilter:
    """One face's smoothing. The first frame passes through as it is."""

    def __init__(self) -> None:
        self._channels, self._knees = AdaptiveSmoother(_TIME_CONSTANTS), _KNEES.copy()
        self._points = AdaptiveSmoother(FACE_TIME_CONSTANT)
        self._correction = AdaptiveSmoother(FACE_TIME_CONSTANT)
        self._gaze, self._refine = GazeHold(), ShapeRefiner()
        self._angles: Triple | None = None
        self._bias: np.ndarray | None = None
        self._occlusion: float | None = None

    def __call__(
        self,
        points: Floats,
        aligned: AlignedFace,
        estimate: FaceEstimate,
        size: tuple[int, int],
        elapsed: float,
        reference: ReferencePose | None = None,
        smoothing: float = 1.0,
    ) -> FaceMotion:
        correction = self._correction(estimate.correction, elapsed, _CORRECTION_KNEE, smoothing)
        rotation, position = corrected_rotation(aligned, correction), head_position(aligned, size)
        if reference:
            rotation, position = reference(rotation, position)
        gaze_yaw, gaze_pitch, convergence = estimate.gaze.tolist()
        lids = blinks(aligned, estimate)
        gaze = self._gaze(Gaze(gaze_yaw, gaze_pitch), min(lids), elapsed)
        distance = abs(position[2]) + 0.1
        self._knees[-3:] = [knee * distance for knee in _POSITION_KNEES]

        raw = np.empty_like(self._knees)
        raw[:_SHAPES] = estimate.weights
        raw[_BLINKS] = lids
        set_eye_looks(raw, gaze)
        raw[:_SHAPES] = self._refine(raw[:_SHAPES].tolist(), aligned, estimate, elapsed)
        angles = self._unbiased(euler_angles(rotation), estimate)
        raw[_SHAPES:] = (*gaze, max(convergence, 0), *angles, *position)
        smooth = self._channels(raw, elapsed, self._knees, smoothing)
        gaze_yaw, gaze_pitch, convergence, yaw, pitch, roll, x, y, z = smooth[_SHAPES:].tolist()
        weights, gaze = smooth[:_SHAPES].copy(), Gaze(gaze_yaw, gaze_pitch)
        set_eye_looks(weights, gaze, convergence)
        self._fade_occluded(weights, estimate, elapsed)

        landmarks = self._points(points, elapsed, _POINT_KNEE * aligned.scale, smoothing).copy()
        head = Head(yaw, pitch, roll, (x, y, z))
        return FaceMotion(landmarks, bounding_box(landmarks), head, gaze, weights)

    def _unbiased(self, angles: Triple, estimate: FaceEstimate) -> Triple:
        """A hand over the mouth makes the pose jump, so that jump is subtracted while it stays."""
        if estimate.mouth_covered <= 0.5 or self._angles is None:
            self._angles, self._bias = angles, None
            return angles
        if self._bias is None:
            self._bias = np.clip(np.subtract(angles, self._angles), -_MAX_BIAS, _MAX_BIAS)
        return tuple((angles - self._bias).tolist())

    def _fade_occluded(self, weights: Floats, estimate: FaceEstimate, elapsed: float) -> None:
        occlusion = float(estimate.mouth_covered > 0.5)
        if self._occlusion is not None:
            occlusion += (self._occlusion - occlusion) * math.exp(-elapsed / OCCLUSION_FADE)
        self._occlusion = occlusion
        if occlusion > 1e-3:
            weights[_OCCLUDED] *= 1 - occlusion
