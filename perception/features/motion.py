"""From one picture's estimate to steady blendshapes, gaze, pose and landmarks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception import landmarks as named
from perception.estimator import FaceEstimate
from perception.geometry import (
    AlignedFace,
    Matrix,
    ReferencePose,
    Triple,
    euler_angles,
    head_position,
)
from perception.names import BLENDSHAPES, BLINKS, HIDDEN_BY_A_HAND
from perception.reading import (
    Box,
    Floats,
    Gaze,
    Head,
    set_eye_looks,
)
from perception.resources import parameters

# MERGED from perception.features.smoothing:
# A filter that is still when the face is still, and does not lag when it moves.


class AdaptiveSmoother:
    """Smooths each element of an array by itself.

    A change well under `knee` is taken for noise and followed over `calm` seconds. One well over
    it is followed at once, whatever the frame rate. Filters that go by speed, such as the One
    Euro, cannot do that: they need a few frames to learn the speed.
    """

    def __init__(self, calm: Floats | float) -> None:
        self._decay = np.asarray(-1 / calm, np.float32)
        self._value: Floats | None = None

    def __call__(
        self, value: Floats, elapsed: float, knee: Floats | float, strength: float = 1.0
    ) -> Floats:
        """The smoothed value, as a new array that the caller must leave unchanged.

        `strength` scales both the knee and the calm.
        """
        if self._value is not None and strength:
            if strength != 1:
                knee, elapsed = knee * strength, elapsed / strength
            change = value - self._value
            held = np.square(change / knee)
            held *= held
            held += 1
            change *= np.exp(elapsed * self._decay)
            value = value - change / held
        self._value = value
        return value

    def reset(self) -> None:
        """Take the next value as it is."""
        self._value = None


# MERGED from perception.features.gaze:
# Gaze angles, and the eight eyeLook shapes that say the same thing.

_CLOSING = 0.25
_REOPENING = 0.05
_DROP = 3.0


class GazeHold:
    """Keeps the gaze where it was while both eyes blink."""

    def __init__(self) -> None:
        self._gaze: Gaze | None = None
        self._wait = 0.0
        self._doubted = False

    def __call__(self, gaze: Gaze, lids: float, elapsed: float) -> Gaze:
        """`lids` is the blink weight of the more open eye."""
        if lids > _CLOSING:
            self._wait, self._gaze = _REOPENING, self._gaze or Gaze(0, 0)
        elif self._wait > 0:
            self._wait -= elapsed
        else:
            # The start of a blink looks like a glance down, so such a glance waits for one frame.
            dropped = self._gaze is not None and gaze.pitch - self._gaze.pitch > _DROP
            self._doubted = dropped and not self._doubted
            if not self._doubted:
                self._gaze = gaze
        return self._gaze or gaze


# MERGED from perception.features.lids:
# How shut each eye is, from the gaps between the lids.
#
# The estimator reads the whole face, and can miss a shut eye in an expression that it has seldom met
# with one, such as a hard wink or crying. This small model sees only the lids, and treats both eyes
# alike, so that what real blinks taught it holds for any wink.

_LIDS = named.LEFT_LID_UPPER, named.LEFT_LID_LOWER, named.RIGHT_LID_UPPER, named.RIGHT_LID_LOWER


def lid_features(aligned: AlignedFace) -> list[list[float]]:
    """For the left eye and the right: its gap and the other's in centimetres, and the view."""
    left_top, left_bottom, right_top, right_bottom = [aligned.shape.item(i, 1) for i in _LIDS]
    left, right = left_top - left_bottom, right_top - right_bottom
    aside, above, _ = aligned.rotation[2].tolist()
    return [[left, right, aside, above], [right, left, -aside, above]]


def blinks(aligned: AlignedFace, estimate: FaceEstimate) -> list[float]:
    """The two blink weights to report. Hidden eyes rest open."""
    fitted = parameters("lids")
    sums: Floats = lid_features(aligned) @ fitted["first"] + fitted["first_bias"]
    by_gaps: Floats = np.maximum(sums, 0) @ fitted["last"] + fitted["last_bias"]
    pairs = zip(by_gaps.tolist(), estimate.weights[BLINKS].tolist(), strict=True)
    return [min(max(pair), 1) * (1 - estimate.eyes_hidden) for pair in pairs]


_SHAPES = len(BLENDSHAPES)
_BLINKS = np.array(BLINKS)
_HIDDEN = np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND)

# The size of change that stands out from the tracker's noise: in the weights; in gaze and
# convergence, then yaw, pitch and roll, in degrees; and in position, in metres for a head one
# metre away.
_POSITION_KNEES = (0.002, 0.002, 0.015)
_KNEES = np.array([*[0.05] * _SHAPES, 2.5, 2.5, 2.5, 1.5, 1.5, 0.8, *_POSITION_KNEES], np.float32)
_POINT_KNEE = 0.12
"""In centimetres on the face."""
_FACE_CALM, _HEAD_CALM = 0.12, 0.45
_CALMS = np.array([_FACE_CALM] * (_SHAPES + 3) + [_HEAD_CALM] * 6, np.float32)
_CORRECTION_KNEE = math.radians(2)
"""The correction to the pose is noisier than the pose, so it is smoothed twice."""
_MOST_BIAS = 6.0
_UNCOVERING = 0.08
"""Seconds over which shapes ease to rest behind a hand, and back."""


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
    """The bounds of points in the picture."""
    columns = np.ascontiguousarray(points.T[:2])
    (first, last, *_), (top, bottom, *_) = map(cv2.minMaxLoc, columns)
    return Box(first, top, last - first, bottom - top)


class MotionFilter:
    """One face's smoothing. The first frame passes through as it is."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._channels, self._knees = AdaptiveSmoother(_CALMS), _KNEES.copy()
        self._points, self._correction = AdaptiveSmoother(_FACE_CALM), AdaptiveSmoother(_FACE_CALM)
        self._gaze = GazeHold()
        self._angles: Triple | None = None
        self._bias: Triple | None = None
        self._hidden: float | None = None

    def __call__(
        self,
        points: Floats,
        aligned: AlignedFace,
        estimate: FaceEstimate,
        size: tuple[int, int],
        elapsed: float,
        ahead: ReferencePose | None = None,
        smoothing: float = 1.0,
    ) -> FaceMotion:
        correction = self._correction(estimate.correction, elapsed, _CORRECTION_KNEE, smoothing)
        turn, position = corrected_rotation(aligned, correction), head_position(aligned, size)
        if ahead:
            turn, position = ahead(turn, position)
        aside, down, inwards = estimate.gaze.tolist()
        lids = blinks(aligned, estimate)
        looking = self._gaze(Gaze(aside, down), min(lids), elapsed)
        distance = abs(position[2]) + 0.1
        self._knees[-3:] = [knee * distance for knee in _POSITION_KNEES]

        raw = np.empty_like(self._knees)
        raw[:_SHAPES] = estimate.weights
        raw[_BLINKS] = lids
        angles = self._unbiased(euler_angles(turn), estimate)
        raw[_SHAPES:] = (*looking, max(inwards, 0), *angles, *position)
        smooth = self._channels(raw, elapsed, self._knees, smoothing)
        aside, down, inwards, yaw, pitch, roll, x, y, z = smooth[_SHAPES:].tolist()
        weights, gaze = smooth[:_SHAPES].copy(), Gaze(aside, down)
        set_eye_looks(weights, gaze, inwards)
        self._hide(weights, estimate, elapsed)

        landmarks = self._points(points, elapsed, _POINT_KNEE * aligned.scale, smoothing).copy()
        head = Head(yaw, pitch, roll, (x, y, z))
        return FaceMotion(landmarks, bounding_box(landmarks), head, gaze, weights)

    def _unbiased(self, angles: Triple, estimate: FaceEstimate) -> Triple:
        """A hand shifts the landmarks. The jump that it makes is taken off while it stays."""
        if estimate.covered <= 0.5 or self._angles is None:
            self._angles, self._bias = angles, None
            return angles
        if self._bias is None:
            jump = np.clip(np.subtract(angles, self._angles), -_MOST_BIAS, _MOST_BIAS).tolist()
            self._bias = jump[0], jump[1], jump[2]
        (yaw, pitch, roll), bias = angles, self._bias
        return yaw - bias[0], pitch - bias[1], roll - bias[2]

    def _hide(self, weights: Floats, estimate: FaceEstimate, elapsed: float) -> None:
        hidden = float(estimate.covered > 0.5)
        if self._hidden is not None:
            hidden += (self._hidden - hidden) * math.exp(-elapsed / _UNCOVERING)
        self._hidden = hidden
        if hidden > 1e-3:
            weights[_HIDDEN] *= 1 - hidden
