"""Face proposals in a whole image: sections 2.2 and 3.1.

Face-shaped skin blobs come first, as in the paper. A sliding window then looks inside the blobs
that are not face-shaped, as when a face has merged with a wall.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.layout import HOG_CELLS, SCAN_WINDOW, hog_descriptor
from perception.tracking.blobs.mixture import (
    BRIGHTNESS,
    GREENNESS,
    REDNESS,
    ColourMixture,
    colours,
    outer_products,
    prior,
)
from perception.tracking.blobs.segmentation import FACE_WINDOW, MEAN_FACE_SIZE, Blob, find_blobs

_SIZE_STEP = 1.22
_STRIDE = (HOG_CELLS[SCAN_WINDOW.samples],) * 2
_BORDER = (4, 4)


def _pyramid(grey: Picture) -> list[Picture]:
    """Down to the window's size, and no further: OpenCV crashes on an image that it overhangs."""
    levels: list[Picture] = []
    size = np.array(grey.shape[::-1], float)
    while size.min() >= SCAN_WINDOW.samples - _BORDER[0] / 2:
        # Each is made from one about twice its size, so that it is neither soft nor jagged.
        source = levels[-3] if len(levels) >= 3 else grey
        levels.append(np.asarray(cv2.resize(source, size.round().astype(int).tolist())))
        size /= _SIZE_STEP
    return levels


class SlidingWindowDetector:
    """HOG with a linear classifier, over an image pyramid. `weights` end with the intercept."""

    def __init__(self, weights: Floats) -> None:
        self._descriptor = hog_descriptor(SCAN_WINDOW.samples)
        self._descriptor.setSVMDetector(weights)

    def levels(self, grey: Picture, min_logit: float) -> Iterator[list[tuple[float, FaceFrame]]]:
        """For each size of face, largest first: the windows whose log odds pass `min_logit`."""
        for level in reversed(_pyramid(grey)):
            across, down = np.divide(grey.shape[::-1], level.shape[::-1]).tolist()
            centimetre = across / SCAN_WINDOW.step
            corners, logits = self._descriptor.detect(level, min_logit, _STRIDE, _BORDER)
            middles = (np.reshape(corners, (-1, 2)) + SCAN_WINDOW.samples / 2) @ (across, 1j * down)
            origins = (middles - SCAN_WINDOW.centre * centimetre).tolist()
            frames = [FaceFrame(origin, centimetre) for origin in origins]
            yield list(zip(np.ravel(logits).tolist(), frames, strict=True))


_SIDE, _COARSER = 288, 3
"""Pixels along the searched image's longer side, and how many times coarser its skin map is."""
_MIN_SKIN_LIKELIHOOD = -7.5
"""A log density."""
_REDNESS_THRESHOLDS = (0.6, 1.1, 1.6, 2.3, 3.2)
"""The threshold that separates one face from a beige room is seldom right for the next."""
_MIDDLE = SamplingWindow(3j, 9, 8).grid()
_MIN_AREA = 20
_MAX_BLOBS, _MAX_HITS = 4, 3
_MIN_SCAN_LOGIT = -2.0


@cache
def _skin_colour() -> ColourMixture:
    return prior("skin").marginal([REDNESS, GREENNESS])


def _redness(image: Picture) -> Floats:
    """How far each pixel is from grey towards red, or -inf if it cannot be skin.

    In case the light is coloured, a pixel may also pass after grey-world white balance.
    """
    features = colours(image)
    features[BRIGHTNESS] = 1
    balanced = features.copy()
    balanced[:BRIGHTNESS] -= features[:BRIGHTNESS].mean(axis=1, keepdims=True)
    likelihood = np.maximum(
        *(_skin_colour().log_density(outer_products(each)) for each in (features, balanced))
    )
    redness: Floats = features[REDNESS] - features[GREENNESS] / 2
    return np.where(likelihood > _MIN_SKIN_LIKELIHOOD, redness, -np.inf).reshape(image.shape[:2])


def _shape_cost(blob: Blob) -> float:
    """How far a blob is from an upright, filled ellipse, as long as a face with some neck."""
    length = abs(blob.long)
    filled = blob.area / (np.pi * length * blob.short)
    aspect, tilt = abs(np.log(length / blob.short / 1.5)), blob.long.real / length
    return float(aspect + 4 * (1 - filled) + tilt**2 / 2)


def _frame_on(blob: Blob) -> FaceFrame:
    """A face as wide as the blob, at its upper end: the lower may be neck."""
    length = abs(blob.long)
    down = blob.long / length * np.sign(blob.long.imag or 1) if length > 1.2 * blob.short else 1j
    centimetre = complex(-2j * down * blob.short / MEAN_FACE_SIZE.real)
    middle = blob.centre + 0.5 + 0.5j - complex(down) * max(length - 1.35 * blob.short, 0)
    return FaceFrame(middle - FACE_WINDOW.centre * centimetre, centimetre)


class BlobSearch:
    """One image, downsampled, with a map of how like skin each part of it is."""

    def __init__(self, image: Picture) -> None:
        self._scale = max(image.shape) / _SIDE
        size = [
            max(round(side / self._scale / _COARSER), 1) * _COARSER for side in image.shape[1::-1]
        ]
        twice = cv2.resize(image, (2 * size[0], 2 * size[1]))
        self.small = np.asarray(cv2.resize(twice, size, interpolation=cv2.INTER_AREA), np.uint8)
        coarse = cv2.resize(self.small, None, None, *(1 / _COARSER,) * 2, cv2.INTER_AREA)
        self._skin = _redness(np.asarray(coarse))

    def face_shaped(self) -> list[FaceFrame]:
        """The paper's way: the skin blobs that are nearest to a face in size and shape."""
        supports = ((self._skin > level).view(np.uint8) for level in _REDNESS_THRESHOLDS)
        blobs = [blob for support in supports for blob in find_blobs(support, 1, _MIN_AREA)]
        fitting = [blob for blob in blobs if blob.short > 1 and _shape_cost(blob) < 1]
        fitting.sort(key=lambda blob: _shape_cost(blob) - np.log(blob.area) / 4)
        return [_frame_on(blob).zoomed(self._scale * _COARSER) for blob in fitting[:_MAX_BLOBS]]

    def skin_share(self, frame: FaceFrame) -> float:
        """How much of a face's middle could be skin."""
        pixels = (frame.origin + _MIDDLE * frame.centimetre) / (self._scale * _COARSER)
        indices = pixels.imag.astype(int), pixels.real.astype(int)
        redness = self._skin.flat[np.ravel_multi_index(indices, self._skin.shape, "clip")]
        return float(np.isfinite(redness).mean())

    def scanned(self, *, anywhere: bool = False) -> Iterator[list[FaceFrame]]:
        """Size by size, the most face-like places within skin of any shape, or else `anywhere`."""
        skin = (np.isfinite(self._skin) | anywhere).view(np.uint8)
        if not cv2.erode(skin, np.ones((3, 3), np.uint8)).any():
            return
        grey = np.asarray(cv2.cvtColor(self.small, cv2.COLOR_BGR2GRAY), np.uint8)
        detector = SlidingWindowDetector(parameters("blobs_layout")["scan"])
        for hits in detector.levels(grey, _MIN_SCAN_LOGIT):
            frames = []
            for _, frame in sorted(hits, key=lambda hit: -hit[0]):
                nose = frame.to_image(FACE_WINDOW.centre) / _COARSER
                if skin[int(nose.imag), int(nose.real)]:
                    frames.append(frame.zoomed(self._scale))
            yield frames[:_MAX_HITS]
