"""From one picture's estimate to steady blendshapes, gaze, pose and landmarks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.features.estimator import Estimate
from perception.features.gaze import set_looks
from perception.features.pose import Aligned, Matrix, StraightAhead, angles_of, position_of
from perception.features.smoothing import Smoother
from perception.names import BLENDSHAPES, HIDDEN_BY_A_HAND
from perception.reading import Box, Floats, Gaze, Head

_SHAPES = len(BLENDSHAPES)
_BLINKS = [BLENDSHAPES.index(f"eyeBlink{side}") for side in ("Left", "Right")]
_HIDDEN = np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND)

# The size of change that stands out from the tracker's noise: weights, then gaze in degrees.
_FACE_KNEES = np.array([0.05] * _SHAPES + [2.5, 2.5], np.float32)
# Yaw, pitch and roll in degrees, then position in metres for a head one metre away.
_HEAD_KNEES = np.array([1.5, 1.5, 0.8, 0.002, 0.002, 0.015], np.float32)
_POINT_KNEE = 0.12
"""In centimetres on the face."""
_FACE_CALM, _HEAD_CALM = 0.12, 0.45
_BLINK_GAIN, _WINK_GAIN, _UNEVEN = 1.1, 0.7, 0.2
_UNCOVERING = 0.08
"""Seconds over which shapes ease to rest behind a hand, and back."""


class Motion(NamedTuple):
    """The continuous part of a face's reading."""

    landmarks: Floats
    box: Box
    head: Head
    gaze: Gaze
    weights: Floats


def corrected_turn(aligned: Aligned, estimate: Estimate) -> Matrix:
    """The head's rotation, less the bias that expression and turning put into the landmarks."""
    return np.asarray(aligned.turn @ cv2.Rodrigues(estimate.correction)[0])


def _lid(own: float, other: float) -> float:
    """One eye's blink. Few people wink cleanly, so a clear difference between eyes is widened."""
    wink = math.copysign(max(abs(own - other) - _UNEVEN, 0), own - other)
    return min(max(_BLINK_GAIN * own + _WINK_GAIN * wink, 0), 1)


class MotionFilter:
    """One face's smoothing. The first frame passes through as it is."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._face, self._head = Smoother(_FACE_CALM), Smoother(_HEAD_CALM)
        self._points = Smoother(_FACE_CALM)
        self._gaze: Floats = np.zeros(2, np.float32)
        self._hidden: float | None = None

    def __call__(
        self,
        points: Floats,
        aligned: Aligned,
        estimate: Estimate,
        size: tuple[int, int],
        elapsed: float,
        ahead: StraightAhead | None = None,
    ) -> Motion:
        gaze, weights = self._expression(estimate, elapsed)

        turn, position = corrected_turn(aligned, estimate), position_of(aligned, size)
        if ahead:
            turn, position = ahead(turn, position)
        knees = _HEAD_KNEES.copy()
        knees[3:] *= abs(position[2]) + 0.1
        pose = np.array((*angles_of(turn), *position), np.float32)
        yaw, pitch, roll, x, y, z = self._head(pose, elapsed, knees).tolist()

        landmarks = self._points(points, elapsed, _POINT_KNEE * aligned.scale).copy()
        columns = np.ascontiguousarray(landmarks.T[:2])
        (left, top), (right, bottom) = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()
        box = Box(left, top, right - left, bottom - top)
        return Motion(landmarks, box, Head(yaw, pitch, roll, (x, y, z)), gaze, weights)

    def _expression(self, estimate: Estimate, elapsed: float) -> tuple[Gaze, Floats]:
        left, right = estimate.weights[_BLINKS].tolist()
        # Lids that are closing drag the iris down, so gaze waits for an open eye.
        seeing = min(max((0.35 - min(left, right)) / 0.2, 0), 1)
        self._gaze = self._gaze + seeing * (estimate.gaze - self._gaze)
        raw = np.concatenate([estimate.weights, self._gaze])
        raw[_BLINKS] = _lid(left, right), _lid(right, left)
        smooth = self._face(raw, elapsed, _FACE_KNEES)
        weights, gaze = smooth[:_SHAPES].copy(), Gaze(*smooth[_SHAPES:].tolist())
        set_looks(weights, gaze)

        hidden = float(estimate.covered > 0.5)
        if self._hidden is not None:
            hidden += (self._hidden - hidden) * math.exp(-elapsed / _UNCOVERING)
        self._hidden = hidden
        if hidden > 1e-3:
            weights[_HIDDEN] *= 1 - hidden
        return gaze, weights
