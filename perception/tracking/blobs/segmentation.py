"""Segmenting a face's skin from its background, and growing blobs: sections 2.1, 2.3, 2.4 and 3."""

import cmath
import math
from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats, Picture
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.mixture import (
    BRIGHTNESS,
    AdaptiveMixture,
    ColourMixture,
    colours,
    has_colour,
    outer_products,
    prior,
    samples,
)

Support = NDArray[np.uint8]
"""A map that is not 0 where a class has the pixel."""

_UNIT_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 33))


class Blob(NamedTuple):
    """A connected region with its holes filled, in the columns and rows of its map.

    `long` is half the long axis of the ellipse with the same moments, as a vector, and `short` is
    the length of half its short axis.
    """

    outline: np.ndarray
    area: float
    centre: complex
    long: complex
    short: float

    @classmethod
    def from_outline(cls, outline: np.ndarray) -> Blob:
        moments = cv2.moments(outline)
        area = moments["m00"]
        xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
        mean, anisotropy = (xx + yy) / 2, complex((xx - yy) / 2, xy)
        long = cmath.rect(2 * math.sqrt(mean + abs(anisotropy)), cmath.phase(anisotropy) / 2)
        short = 2 * math.sqrt(max(mean - abs(anisotropy), 0))
        return cls(outline, area, complex(moments["m10"], moments["m01"]) / area, long, short)

    def ellipse(self) -> np.ndarray:
        across = 1j * self.long / abs(self.long) * self.short
        return np.asarray(self.centre + self.long * _UNIT_CIRCLE.real + across * _UNIT_CIRCLE.imag)


@cache
def _structuring_element(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def find_blobs(support: Support, radius: int, min_area: float) -> list[Blob]:
    """Connected components of at least `min_area` pixels, largest first, after a closing."""
    joined = cv2.morphologyEx(support, cv2.MORPH_CLOSE, _structuring_element(radius))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    blobs = [Blob.from_outline(each) for each in outlines if cv2.contourArea(each) >= min_area]
    return sorted(blobs, key=lambda blob: -blob.area)


FACE_WINDOW: Final = SamplingWindow(3j, 30, 28)
MEAN_FACE_SIZE: Final = 13.6 + 16.3j
"""A face's width and height, in centimetres."""

_GRID = FACE_WINDOW.grid()
_FROM_MIDDLE = _GRID - FACE_WINDOW.centre
_RADII = 2 * np.hypot(
    _FROM_MIDDLE.real / MEAN_FACE_SIZE.real, _FROM_MIDDLE.imag / MEAN_FACE_SIZE.imag
)
FACE_CORE: Final = np.flatnonzero(_RADII < 0.92)
_OUTSIDE = np.flatnonzero(_RADII > 1.15)
_SECTORS = np.arange(6)[:, None] == (np.angle(_FROM_MIDDLE[_OUTSIDE]) * 3 / np.pi + 0.5) // 1 % 6
_CORE_MEAN, _OUTSIDE_MEAN = (
    np.bincount(part, minlength=len(_GRID)).astype(np.float32) / len(part)
    for part in (FACE_CORE, _OUTSIDE)
)
_MEAN_AREA = np.pi / 4 * MEAN_FACE_SIZE.real * MEAN_FACE_SIZE.imag / FACE_WINDOW.step**2
_SKIN_COMPONENTS, _BACKGROUND_COMPONENTS = 4, 8
_UPDATE_PERIOD = 0.15
"""Seconds between updates of a mixture, each of which costs more than the rest of a frame."""


class SkinSegmentation(NamedTuple):
    """FACE_WINDOW, sampled in `frame`. `blob` is the skin, if it has about a face's size."""

    frame: FaceFrame
    support: Support
    blob: Blob | None

    @property
    def centre(self) -> complex | None:
        """The blob's centroid, in the image's pixels."""
        return self.frame.to_image(FACE_WINDOW.to_face(self.blob.centre)) if self.blob else None


def skin_samples(patch: Picture) -> Floats:
    data = colours(patch)
    data[BRIGHTNESS] -= data[BRIGHTNESS] @ _CORE_MEAN
    return samples(data, _GRID)


def _cut(image: Picture, frame: FaceFrame) -> Picture:
    patch = np.empty((FACE_WINDOW.samples, FACE_WINDOW.samples, 3), np.uint8)
    FACE_WINDOW.crop(frame).cut(image, patch)
    return patch


class SkinModel:
    """Skin and background mixtures. The skin starts from a prior averaged with this face's.

    The neck lies outside the face, so the background learns it, and its position keeps it apart.
    """

    def __init__(self, image: Picture, frame: FaceFrame) -> None:
        data, general = outer_products(skin_samples(_cut(image, frame))), prior("skin")
        self.skin = AdaptiveMixture(general.averaged_with(data[:, FACE_CORE]), _SKIN_COMPONENTS)
        background = ColourMixture.of_parts(data[:, _OUTSIDE], _SECTORS, general.floor)
        self.background = AdaptiveMixture(background, _BACKGROUND_COMPONENTS)
        self._data, self._since_update = data, 0.0

    def segment(self, image: Picture, frame: FaceFrame) -> SkinSegmentation | None:
        """Give each pixel to the likelier model. None if the image has no colour there."""
        patch = _cut(image, frame)
        if not has_colour(patch):
            return None
        self._data = outer_products(skin_samples(patch))
        skin = self.skin.mixture.max_log_density(self._data)
        background = self.background.mixture.max_log_density(self._data)
        # No one pixel may count for much, since a face that has moved has stray ones.
        self.skin.record_fit(float(np.maximum(skin, -25) @ _CORE_MEAN))
        self.background.record_fit(float(np.maximum(background, -25) @ _OUTSIDE_MEAN))
        support = (skin > background).view(np.uint8).reshape(patch.shape[:2])
        blobs = [] if self.skin.collapsed else find_blobs(support, 1, 0.45 * _MEAN_AREA)
        return SkinSegmentation(frame, support, blobs[0] if blobs else None)

    def adapt(self, elapsed: float) -> None:
        """Call this once the last segmented window is known to have been on the face."""
        self._since_update += elapsed
        for model, part in ((self.skin, FACE_CORE), (self.background, _OUTSIDE)):
            if model.collapsed or (model.stale and self._since_update > _UPDATE_PERIOD):
                model.learn(self._data[:, part])
                self._since_update = 0.0
