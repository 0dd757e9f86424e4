"""From one picture's estimate to steady blendshapes, gaze, pose and landmarks."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.features.estimator import Estimate
from perception.features.gaze import GazeHold, set_looks
from perception.features.lids import blinks
from perception.features.pose import Aligned, Matrix, StraightAhead, Triple, angles_of, position_of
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
_MOST_BIAS = 6.0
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


class MotionFilter:
    """One face's smoothing. The first frame passes through as it is."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._face, self._head = Smoother(_FACE_CALM), Smoother(_HEAD_CALM)
        self._points = Smoother(_FACE_CALM)
        self._gaze = GazeHold()
        self._angles: Triple | None = None
        self._bias: Triple | None = None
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
        gaze, weights = self._expression(aligned, estimate, elapsed)

        turn, position = corrected_turn(aligned, estimate), position_of(aligned, size)
        if ahead:
            turn, position = ahead(turn, position)
        knees = _HEAD_KNEES.copy()
        knees[3:] *= abs(position[2]) + 0.1
        pose = np.array((*self._unbiased(angles_of(turn), estimate), *position), np.float32)
        yaw, pitch, roll, x, y, z = self._head(pose, elapsed, knees).tolist()

        landmarks = self._points(points, elapsed, _POINT_KNEE * aligned.scale).copy()
        columns = np.ascontiguousarray(landmarks.T[:2])
        (left, top), (right, bottom) = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()
        box = Box(left, top, right - left, bottom - top)
        return Motion(landmarks, box, Head(yaw, pitch, roll, (x, y, z)), gaze, weights)

    def _unbiased(self, angles: Triple, estimate: Estimate) -> Triple:
        """A hand shifts the landmarks. The jump that it makes is taken off while it stays."""
        if estimate.covered <= 0.5 or self._angles is None:
            self._angles, self._bias = angles, None
            return angles
        if self._bias is None:
            jump = np.clip(np.subtract(angles, self._angles), -_MOST_BIAS, _MOST_BIAS).tolist()
            self._bias = jump[0], jump[1], jump[2]
        (yaw, pitch, roll), bias = angles, self._bias
        return yaw - bias[0], pitch - bias[1], roll - bias[2]

    def _expression(
        self, aligned: Aligned, estimate: Estimate, elapsed: float
    ) -> tuple[Gaze, Floats]:
        left, right = estimate.weights[_BLINKS].tolist()
        gaze = self._gaze(Gaze(*estimate.gaze.tolist()), min(left, right), elapsed)
        raw = np.concatenate([estimate.weights, gaze], dtype=np.float32)
        raw[_BLINKS] = blinks(left, right, aligned)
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
