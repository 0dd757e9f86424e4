"""One face's skin against its background: sections 2.3, 2.4 and 3."""

from typing import Final, NamedTuple

import numpy as np

from perception.reading import Floats, Picture
from perception.tracking.blobs.adapting import Adapting
from perception.tracking.blobs.colour import BRIGHTNESS, colours, has_colour, prior, samples
from perception.tracking.blobs.frame import Frame, Window
from perception.tracking.blobs.growing import Blob, Support, grow
from perception.tracking.blobs.mixture import Mixture, products

AROUND: Final = Window(3j, 30, 28)
USUAL_SIZE: Final = 13.6 + 16.3j
"""A face's width and height, in centimetres."""

_PLACES = AROUND.places()
_FROM_MIDDLE = _PLACES - AROUND.centre
_RADII = 2 * np.hypot(_FROM_MIDDLE.real / USUAL_SIZE.real, _FROM_MIDDLE.imag / USUAL_SIZE.imag)
CORE: Final = np.flatnonzero(_RADII < 0.92)
_OUTSIDE = np.flatnonzero(_RADII > 1.15)
_SECTORS = np.arange(6)[:, None] == (np.angle(_FROM_MIDDLE[_OUTSIDE]) * 3 / np.pi + 0.5) // 1 % 6
_CORE_MEAN, _OUTSIDE_MEAN = (
    np.bincount(part, minlength=len(_PLACES)).astype(np.float32) / len(part)
    for part in (CORE, _OUTSIDE)
)
_USUAL_AREA = np.pi / 4 * USUAL_SIZE.real * USUAL_SIZE.imag / AROUND.step**2
_MOST_SKIN, _MOST_BACKGROUND = 4, 8
_PAUSE = 0.15
"""Seconds between lessons, which cost more than the rest of a frame."""


class Segmented(NamedTuple):
    """The AROUND window, cut in `frame`. `blob` is the skin, if it has about a face's size."""

    frame: Frame
    support: Support
    blob: Blob | None

    @property
    def centre(self) -> complex | None:
        """The blob's, in the picture's pixels."""
        return self.frame.pixel(AROUND.place(self.blob.centre)) if self.blob else None


def skin_samples(patch: Picture) -> Floats:
    seen = colours(patch)
    seen[BRIGHTNESS] -= seen[BRIGHTNESS] @ _CORE_MEAN
    return samples(seen, _PLACES)


def _cut(picture: Picture, frame: Frame) -> Picture:
    patch = np.empty((AROUND.samples, AROUND.samples, 3), np.uint8)
    AROUND.crop(frame).cut(picture, patch)
    return patch


class SkinModel:
    """Starts from the general model averaged with this face's. The background has no prior.

    The neck lies outside the face, so the background learns it, and its place keeps it apart.
    """

    def __init__(self, picture: Picture, frame: Frame) -> None:
        seen, general = products(skin_samples(_cut(picture, frame))), prior("skin")
        self.skin = Adapting(general.averaged_with(seen[:, CORE]), _MOST_SKIN)
        self.background = Adapting(
            Mixture.of_parts(seen[:, _OUTSIDE], _SECTORS, general.floor), _MOST_BACKGROUND
        )
        self._seen, self._since = seen, 0.0

    def segment(self, picture: Picture, frame: Frame) -> Segmented | None:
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
        return Segmented(frame, support, blobs[0] if blobs else None)

    def adapt(self, elapsed: float) -> None:
        """Call this once the last segmented window is known to have been on the face."""
        self._since += elapsed
        for model, part in ((self.skin, CORE), (self.background, _OUTSIDE)):
            if model.collapsed or (model.stale and self._since > _PAUSE):
                model.learn(self._seen[:, part])
                self._since = 0.0
