"""One face's skin against its background: sections 2.3, 2.4 and 3."""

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
    prior,
    products,
    samples,
)

# MERGED from perception.tracking.blobs.growing:
# From a support map to blobs: sections 2.1 and 3.1.

Support = NDArray[np.uint8]
"""A map that is not 0 where a class has the pixel."""

_ROUND = np.exp(2j * np.pi * np.linspace(0, 1, 33))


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
    def inside(cls, outline: np.ndarray) -> Blob:
        moments = cv2.moments(outline)
        area = moments["m00"]
        xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
        mean, lean = (xx + yy) / 2, complex((xx - yy) / 2, xy)
        long = cmath.rect(2 * math.sqrt(mean + abs(lean)), cmath.phase(lean) / 2)
        short = 2 * math.sqrt(max(mean - abs(lean), 0))
        return cls(outline, area, complex(moments["m10"], moments["m01"]) / area, long, short)

    def ellipse(self) -> np.ndarray:
        across = 1j * self.long / abs(self.long) * self.short
        return np.asarray(self.centre + self.long * _ROUND.real + across * _ROUND.imag)


@cache
def _neighbourhood(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def grow(support: Support, radius: int, least: float) -> list[Blob]:
    """The blobs of at least `least` pixels, largest first. `radius` bridges gaps."""
    joined = cv2.morphologyEx(support, cv2.MORPH_CLOSE, _neighbourhood(radius))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    blobs = [Blob.inside(outline) for outline in outlines if cv2.contourArea(outline) >= least]
    return sorted(blobs, key=lambda blob: -blob.area)


FACE_WINDOW: Final = SamplingWindow(3j, 30, 28)
MEAN_FACE_SIZE: Final = 13.6 + 16.3j
"""A face's width and height, in centimetres."""

_PLACES = FACE_WINDOW.places()
_FROM_MIDDLE = _PLACES - FACE_WINDOW.centre
_RADII = 2 * np.hypot(
    _FROM_MIDDLE.real / MEAN_FACE_SIZE.real, _FROM_MIDDLE.imag / MEAN_FACE_SIZE.imag
)
FACE_CORE: Final = np.flatnonzero(_RADII < 0.92)
_OUTSIDE = np.flatnonzero(_RADII > 1.15)
_SECTORS = np.arange(6)[:, None] == (np.angle(_FROM_MIDDLE[_OUTSIDE]) * 3 / np.pi + 0.5) // 1 % 6
_CORE_MEAN, _OUTSIDE_MEAN = (
    np.bincount(part, minlength=len(_PLACES)).astype(np.float32) / len(part)
    for part in (FACE_CORE, _OUTSIDE)
)
_USUAL_AREA = np.pi / 4 * MEAN_FACE_SIZE.real * MEAN_FACE_SIZE.imag / FACE_WINDOW.step**2
_MOST_SKIN, _MOST_BACKGROUND = 4, 8
_PAUSE = 0.15
"""Seconds between lessons, which cost more than the rest of a frame."""


class SkinSegmentation(NamedTuple):
    """The AROUND window, cut in `frame`. `blob` is the skin, if it has about a face's size."""

    frame: FaceFrame
    support: Support
    blob: Blob | None

    @property
    def centre(self) -> complex | None:
        """The blob's, in the picture's pixels."""
        return self.frame.to_image(FACE_WINDOW.place(self.blob.centre)) if self.blob else None


def skin_samples(patch: Picture) -> Floats:
    seen = colours(patch)
    seen[BRIGHTNESS] -= seen[BRIGHTNESS] @ _CORE_MEAN
    return samples(seen, _PLACES)


def _cut(picture: Picture, frame: FaceFrame) -> Picture:
    patch = np.empty((FACE_WINDOW.samples, FACE_WINDOW.samples, 3), np.uint8)
    FACE_WINDOW.crop(frame).cut(picture, patch)
    return patch


class SkinModel:
    """Starts from the general model averaged with this face's. The background has no prior.

    The neck lies outside the face, so the background learns it, and its place keeps it apart.
    """

    def __init__(self, picture: Picture, frame: FaceFrame) -> None:
        seen, general = products(skin_samples(_cut(picture, frame))), prior("skin")
        self.skin = AdaptiveMixture(general.averaged_with(seen[:, FACE_CORE]), _MOST_SKIN)
        self.background = AdaptiveMixture(
            ColourMixture.of_parts(seen[:, _OUTSIDE], _SECTORS, general.floor), _MOST_BACKGROUND
        )
        self._seen, self._since = seen, 0.0

    def segment(self, picture: Picture, frame: FaceFrame) -> SkinSegmentation | None:
        """Give each pixel to the likelier model. None if the picture has no colour there."""
        patch = _cut(picture, frame)
        if not has_colour(patch):
            return None
        self._seen = products(skin_samples(patch))
        skin = (self.skin.mixture.forms @ self._seen).max(axis=0)
        background = (self.background.mixture.forms @ self._seen).max(axis=0)
        # No one pixel may count for much, since a face that has moved has stray ones.
        self.skin.watch(float(np.maximum(skin, -25) @ _CORE_MEAN))
        self.background.watch(float(np.maximum(background, -25) @ _OUTSIDE_MEAN))
        support = (skin > background).view(np.uint8).reshape(patch.shape[:2])
        blobs = [] if self.skin.collapsed else grow(support, 1, 0.45 * _USUAL_AREA)
        return SkinSegmentation(frame, support, blobs[0] if blobs else None)

    def adapt(self, elapsed: float) -> None:
        """Call this once the last segmented window is known to have been on the face."""
        self._since += elapsed
        for model, part in ((self.skin, FACE_CORE), (self.background, _OUTSIDE)):
            if model.collapsed or (model.stale and self._since > _PAUSE):
                model.learn(self._seen[:, part])
                self._since = 0.0
