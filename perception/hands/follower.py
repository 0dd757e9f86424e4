"""Following one hand by optical flow, between runs of the landmark network.

The full network on half of the frames is closer to the hand than the lite one on all of them.
"""

import math
from typing import Any, Final

import cv2
import numpy as np

from perception.crop import SquareCrop, as_complex
from perception.hands.landmarker import HandFit, HandLandmarker, hand_crop
from perception.reading import Floats, Picture

_PATCH: Final = 64
_PATCH_MARGIN: Final = 1.2
_FLOW: Final[dict[str, Any]] = {"winSize": (15, 15), "maxLevel": 2, "criteria": (3, 8, 0.03)}
_NOISE, _MAX_RESIDUAL = 0.14, 0.6
"""The flow's photometric error, as a share of the hand's contrast: what a hand that has not changed
shows, and what calls for a new fit at once."""
_UNCHANGED = 0.08
"""Below this difference, on the same scale, there is no flow worth finding."""
_MAX_ERROR = 0.008
"""A new fit is also due when the integral over time of the residual, less noise, comes to this."""
_DEFORMATION_COST: Final = 0.1
"""What is added to the residual for each pixel of the patch by which the hand's shape changed."""
_LEAST_CONTRAST, _LEAST_POINTS = 5.0, 6
_CONVERGED = 0.15
"""A fit is final if it asks for a crop within this many widths of the one that it came from."""
_LIKELY = 0.8
"""A fit with less presence than this has less say in the next crop, lest the two drift together."""
_MAX_AGE, _MAX_ROUGH_AGE, _MAX_RETRIES = 3.0, 0.1, 2
"""Seconds for which a final fit is carried at most, and any other; and how often a hand that has
not changed is tried again, since each new fit of it is a visible step."""
_MOMENTUM = 0.7
"""The share of its last step by which a hand is expected to go on."""


class HandFollower:
    """Follows one hand, from a first `fit` of the crop `source` in `image`.

    A fit is a keyframe. Pyramidal Lucas-Kanade flow carries its landmarks rigidly into later frames
    for as long as the pixels around them match, and otherwise tells the network where to look.
    """

    _view: SquareCrop
    """What the keyframe's patch shows."""
    _shift: complex
    """How far the hand has moved since, in pixels."""
    _error: float
    _ageing: float
    """What each second adds to the error, even if nothing changes."""

    def __init__(
        self, landmarker: HandLandmarker, fit: HandFit, image: Picture, source: SquareCrop
    ) -> None:
        self._landmarker, self._step, self._retries = landmarker, 0j, 0
        self._set_keyframe(fit, image, source)

    def update(self, image: Picture, elapsed: float, tolerance: float = 1.0) -> HandFit:
        """The hand in the next frame. It is lost if its `presence` is low.

        `tolerance` scales the residuals that are put up with.
        """
        before = self._view.centre + self._shift
        landmarks, residual = self._flow(image)
        self._error += (max(residual - _NOISE, 0) + self._ageing) * elapsed / tolerance**2
        if self._error < _MAX_ERROR and residual < _MAX_RESIDUAL * tolerance:
            return self._key._replace(landmarks=landmarks)
        crop = SquareCrop(self._crop.centre + self._shift, self._crop.edge)
        fit = self._landmarker(image, crop)
        self._retries = self._retries + 1 if residual < _NOISE else 0
        if self._retries and fit.presence < min(self._key.presence, _LIKELY):
            # The hand has not changed, so a worse fit of it is only noise.
            self._error, self._ageing = 0.0, _MAX_ERROR / _MAX_AGE
            return self._key._replace(landmarks=landmarks)
        self._set_keyframe(fit, image, crop)
        # A flow that has failed says nothing of the hand's speed.
        self._step = self._view.centre - before
        return self._key

    def _set_keyframe(self, fit: HandFit, image: Picture, source: SquareCrop) -> None:
        self._key, self._crop = fit, hand_crop(fit.landmarks)
        self._error, self._shift = 0.0, 0j
        final = source.distance(self._crop) < _CONVERGED and fit.presence > _LIKELY
        rough = not final and self._retries < _MAX_RETRIES
        self._ageing = _MAX_ERROR / (_MAX_ROUGH_AGE if rough else _MAX_AGE)
        if fit.presence < _LIKELY:
            self._crop = self._crop._replace(edge=source.lerp(self._crop, 0.4).edge)
        points = as_complex(fit.landmarks)
        self._view = SquareCrop(complex(points.mean()), _PATCH_MARGIN * self._crop.edge)
        self._patch = _grey_patch(image, self._view)
        inner = self._patch[_PATCH // 4 : -_PATCH // 4, _PATCH // 4 : -_PATCH // 4]
        self._contrast = cv2.meanStdDev(inner)[1].item() + _LEAST_CONTRAST
        self._offsets = (points - self._view.centre) * (_PATCH / self._view.edge)
        self._points = (self._offsets + (_PATCH - 1) * (0.5 + 0.5j)).view(np.float32).reshape(-1, 2)

    def _flow(self, image: Picture) -> tuple[Floats, float]:
        """The keyframe's landmarks in a later image, and the residual."""
        expected = self._shift + _MOMENTUM * self._step
        patch = _grey_patch(image, SquareCrop(self._view.centre + expected, self._view.edge))
        if cv2.norm(patch, self._patch) / _PATCH < _UNCHANGED * self._contrast and not self._shift:
            self._step = 0j
            return self._key.landmarks, 0.0
        ends, status, errors = cv2.calcOpticalFlowPyrLK(
            self._patch, patch, self._points, self._points.copy(), **_FLOW
        )
        # Points on a blank patch, as beyond the picture's edge, have no flow.
        if np.count_nonzero(found := np.asarray(status.ravel(), bool)) < _LEAST_POINTS:
            return self._key.landmarks, math.inf
        # The least-squares similarity is steadier than each point's own flow.
        moves, offsets = as_complex(ends - self._points)[found], self._offsets[found]
        centred = offsets - offsets.mean()
        turn = np.vdot(centred, moves) / (np.vdot(centred, centred) + 1e-6)
        mean = complex(moves.mean() - turn * offsets.mean())
        rigid = mean + turn * self._offsets
        landmarks = self._key.landmarks.copy()
        as_complex(landmarks)[:] += expected + rigid * (self._view.edge / _PATCH)
        shift = expected + mean * self._view.edge / _PATCH
        self._step, self._shift = shift - self._shift, shift
        photometric = cv2.norm(errors[found]) / len(moves) ** 0.5 / self._contrast
        deformation = float(np.abs(moves - rigid[found]).mean())
        return landmarks, photometric + _DEFORMATION_COST * deformation


def _grey_patch(image: Picture, view: SquareCrop) -> Picture:
    # 2x2 supersampling keeps noise and aliasing out of the residual.
    view.cut(image, double := np.empty((2 * _PATCH, 2 * _PATCH, 3), np.uint8))
    grey = cv2.cvtColor(double, cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(grey, (_PATCH, _PATCH), interpolation=cv2.INTER_AREA), np.uint8)
