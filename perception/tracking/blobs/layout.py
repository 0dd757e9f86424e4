"""Verifying a face and refining its frame, by linear models on HOG features. Not in the paper.

HOG is the histogram of oriented gradients. The models are ridge and logistic regressions.
"""

from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import MARGIN, SquareCrop
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.mixture import colours

SCAN_WINDOW: Final = SamplingWindow(3j, 21, 24)
COARSE_WINDOW: Final = SamplingWindow(2.5j, 18, 40)
FINE_WINDOW: Final = SamplingWindow(2.5j, 17, 48)
_HEAD = SamplingWindow(2j, 22, 40)
_FEATURES = SamplingWindow(3j, 12, 36)
_TINTS = SamplingWindow(3j, 17, 14)
HOG_CELLS: Final = {24: 4, 36: 4, 40: 5, 48: 6}
"""The side of a histogram's cell, for a window of so many samples."""

_CONVERGED = 1.0
"""A correction of fewer centimetres than this needs no further iteration."""


class FaceLayout(NamedTuple):
    """Where a face's parts are, in centimetres in `frame`, and the log odds that it is a face."""

    frame: FaceFrame
    face_logit: float
    middle: complex
    size: complex
    mouth: complex

    @property
    def yaw_offset(self) -> float:
        """How far the eyes are to one side of the face's middle: about 2 for 30 degrees of yaw."""
        return abs(self.middle.real)

    @property
    def crop(self) -> SquareCrop:
        edge = MARGIN * self.size.imag * self.frame.centimetre
        return SquareCrop(self.frame.to_image(self.middle), edge)


def hog_descriptor(samples: int) -> cv2.HOGDescriptor:
    side, cell = (samples, samples), (HOG_CELLS[samples],) * 2
    block = (2 * cell[0], 2 * cell[1])
    return cv2.HOGDescriptor(side, block, cell, cell, 8, 1, -1, 0, 0.2, True, 1, True)


_shared_descriptor = cache(hog_descriptor)


def hog_features(patch: Picture) -> Floats:
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
    return np.asarray(_shared_descriptor(len(patch)).compute(grey))


def verification_features(image: Picture, frame: FaceFrame) -> Floats:
    """HOG at three scales, and where the face is redder, greener and brighter than its mean."""
    tints = colours(_TINTS.cut(image, frame))
    tints -= tints.mean(axis=1, keepdims=True)
    tints /= 8 * (tints.std(axis=1, keepdims=True) + 0.05)
    shading = [hog_features(window.cut(image, frame)) for window in (_HEAD, FINE_WINDOW, _FEATURES)]
    return np.concatenate([*shading, tints.ravel()])


def verification_logit(image: Picture, frame: FaceFrame) -> float:
    """The log odds of a face. It is more accurate than `face_logit`, and three times as slow."""
    weights = parameters("blobs_layout")["certainty"]
    return float(weights[:-1] @ verification_features(image, frame) + weights[-1])


class LayoutRegressor:
    """Cascaded linear regression of a face's frame and layout.

    `model` has a matrix for each window, with a row an output and the intercept last.
    """

    def __init__(self, model: dict[str, Floats] | None = None) -> None:
        model = model or parameters("blobs_layout")
        self._coarse, self._fine = (
            (np.ascontiguousarray(model[name][:, :-1]), model[name][:, -1].copy())
            for name in ("rough", "fine")
        )

    def fit_coarse(self, image: Picture, frame: FaceFrame) -> FaceLayout:
        """Refine a frame that is off by up to a sixth of a face."""
        weights, intercepts = self._coarse
        for _ in range(2):
            step = weights @ hog_features(COARSE_WINDOW.cut(image, frame)) + intercepts
            frame = frame.moved(*step.tolist())
        return self.fit_fine(image, frame)

    def fit_fine(self, image: Picture, frame: FaceFrame) -> FaceLayout:
        """Refine a frame that is off by up to a centimetre or two."""
        weights, intercepts = self._fine
        for _ in range(3):
            outputs = (weights @ hog_features(FINE_WINDOW.cut(image, frame)) + intercepts).tolist()
            x, y, log_scale, angle, *pairs, face_logit = outputs
            frame = frame.moved(x, y, log_scale, angle)
            if abs(complex(x, y)) + 6 * abs(complex(log_scale, angle)) < _CONVERGED:
                break
        return FaceLayout(frame, face_logit, *map(complex, pairs[::2], pairs[1::2], strict=True))
