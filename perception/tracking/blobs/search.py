"""Where in a whole picture a face might be: sections 2.2 and 3.1."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.layout import CELLS, SCAN_WINDOW, descriptor
from perception.tracking.blobs.mixture import (
    BRIGHTNESS,
    GREENNESS,
    REDNESS,
    ColourMixture,
    colours,
    prior,
    products,
)
from perception.tracking.blobs.segmentation import FACE_WINDOW, MEAN_FACE_SIZE, Blob, grow

# MERGED from perception.tracking.blobs.scan:
# Looking for a face inside a blob that is not face-shaped, as when it has joined a wall.

_SIZE_STEP = 1.22
_STRIDE = (CELLS[SCAN_WINDOW.samples],) * 2
_BORDER = (4, 4)


def _pyramid(grey: Picture) -> list[Picture]:
    """Down to the window's size, and no further: OpenCV crashes on a picture that it overhangs."""
    levels: list[Picture] = []
    size = np.array(grey.shape[::-1], float)
    while size.min() >= SCAN_WINDOW.samples - _BORDER[0] / 2:
        # Each is made from one about twice its size, so that it is neither soft nor jagged.
        source = levels[-3] if len(levels) >= 3 else grey
        levels.append(np.asarray(cv2.resize(source, size.round().astype(int).tolist())))
        size /= _SIZE_STEP
    return levels


class SlidingWindowDetector:
    """Slides the SCAN window over a grey picture. `weights` end with the constant."""

    def __init__(self, weights: Floats) -> None:
        self._descriptor = descriptor(SCAN_WINDOW.samples)
        self._descriptor.setSVMDetector(weights)

    def levels(self, grey: Picture, least: float) -> Iterator[list[tuple[float, FaceFrame]]]:
        """For each size of face, largest first: the places whose log odds pass `least`."""
        for level in reversed(_pyramid(grey)):
            across, down = np.divide(grey.shape[::-1], level.shape[::-1]).tolist()
            centimetre = across / SCAN_WINDOW.step
            corners, odds = self._descriptor.detect(level, least, _STRIDE, _BORDER)
            middles = (np.reshape(corners, (-1, 2)) + SCAN_WINDOW.samples / 2) @ (across, 1j * down)
            yield [
                (
                    float(each),
                    FaceFrame(complex(middle) - SCAN_WINDOW.centre * centimetre, centimetre),
                )
                for each, middle in zip(np.ravel(odds), middles, strict=True)
            ]


_SIDE, _COARSER = 288, 3
"""The search sees this many pixels along the picture, and this many times fewer of its colour."""
_POSSIBLE = -7.5
"""The least log likelihood of skin."""
_LEVELS = (0.6, 1.1, 1.6, 2.3, 3.2)
"""Of ruddiness. The level that parts one face from a beige room is seldom right for the next."""
_MIDDLE = SamplingWindow(3j, 9, 8).places()
_LEAST_AREA = 20
_MOST_BLOBS, _MOST_HITS = 4, 3
_SCAN_ODDS = -2.0


@cache
def _skin_colour() -> ColourMixture:
    return prior("skin").marginal([REDNESS, GREENNESS])


def _ruddiness(picture: Picture) -> Floats:
    """How far each pixel is from grey towards red, or -inf if it cannot be skin.

    In case the lamp is coloured, a pixel may also pass once the picture's mean colour is taken off.
    """
    seen = colours(picture)
    seen[BRIGHTNESS] = 1
    balanced = seen.copy()
    balanced[:BRIGHTNESS] -= seen[:BRIGHTNESS].mean(axis=1, keepdims=True)
    likelihood = np.maximum(
        *(_skin_colour().log_density(products(each)) for each in (seen, balanced))
    )
    ruddiness = np.where(likelihood > _POSSIBLE, seen[REDNESS] - seen[GREENNESS] / 2, -np.inf)
    return np.asarray(ruddiness).reshape(picture.shape[:2])


def _unlikeness(blob: Blob) -> float:
    """How far a blob is from an upright, filled ellipse, as long as a face with some neck."""
    length = abs(blob.long)
    filled = blob.area / (np.pi * length * blob.short)
    return float(
        abs(np.log(length / blob.short / 1.5))
        + 4 * (1 - filled)
        + (blob.long.real / length) ** 2 / 2
    )


def _frame_on(blob: Blob, scale: float) -> FaceFrame:
    """A face as wide as the blob, at its upper end: the lower may be neck."""
    length = abs(blob.long)
    down = blob.long / length * np.sign(blob.long.imag or 1) if length > 1.2 * blob.short else 1j
    centimetre = complex(-2j * down * blob.short / MEAN_FACE_SIZE.real)
    middle = blob.centre + 0.5 + 0.5j - complex(down) * max(length - 1.35 * blob.short, 0)
    return FaceFrame(scale * (middle - FACE_WINDOW.centre * centimetre), scale * centimetre)


class BlobSearch:
    """One picture, made small, and how like skin each part of it is."""

    def __init__(self, picture: Picture) -> None:
        self._scale = max(picture.shape) / _SIDE
        size = [
            max(round(side / self._scale / _COARSER), 1) * _COARSER for side in picture.shape[1::-1]
        ]
        twice = cv2.resize(picture, (2 * size[0], 2 * size[1]))
        self.small = np.asarray(cv2.resize(twice, size, interpolation=cv2.INTER_AREA), np.uint8)
        coarse = cv2.resize(self.small, None, None, *(1 / _COARSER,) * 2, cv2.INTER_AREA)
        self._skin = _ruddiness(np.asarray(coarse))

    def face_shaped(self) -> list[FaceFrame]:
        """The paper's way: the skin blobs that are nearest to a face in size and shape."""
        supports = ((self._skin > level).view(np.uint8) for level in _LEVELS)
        blobs = [blob for support in supports for blob in grow(support, 1, _LEAST_AREA)]
        fitting = [blob for blob in blobs if blob.short > 1 and _unlikeness(blob) < 1]
        fitting.sort(key=lambda blob: _unlikeness(blob) - np.log(blob.area) / 4)
        return [_frame_on(blob, self._scale * _COARSER) for blob in fitting[:_MOST_BLOBS]]

    def skin_share(self, frame: FaceFrame) -> float:
        """How much of a face's middle could be skin."""
        pixels = (frame.origin + _MIDDLE * frame.centimetre) / (self._scale * _COARSER)
        places = pixels.imag.astype(int), pixels.real.astype(int)
        return float(
            np.isfinite(
                self._skin.flat[np.ravel_multi_index(places, self._skin.shape, "clip")]
            ).mean()
        )

    def scanned(self, *, anywhere: bool = False) -> Iterator[list[FaceFrame]]:
        """Size by size, the most face-like places within skin of any shape, or else `anywhere`."""
        skin = (np.isfinite(self._skin) | anywhere).view(np.uint8)
        if not cv2.erode(skin, np.ones((3, 3), np.uint8)).any():
            return
        grey = np.asarray(cv2.cvtColor(self.small, cv2.COLOR_BGR2GRAY), np.uint8)
        for hits in SlidingWindowDetector(parameters("blobs_layout")["scan"]).levels(
            grey, _SCAN_ODDS
        ):
            frames = []
            for _, frame in sorted(hits, key=lambda hit: -hit[0]):
                nose = frame.to_image(FACE_WINDOW.centre) / _COARSER
                if skin[int(nose.imag), int(nose.real)]:
                    frames.append(
                        FaceFrame(self._scale * frame.origin, self._scale * frame.centimetre)
                    )
            yield frames[:_MOST_HITS]
