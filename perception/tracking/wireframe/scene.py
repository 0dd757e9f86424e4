"""A picture as the detector is shown it. Nothing is worked out until it is asked for."""

from functools import cached_property

import cv2
import numpy as np

from perception.reading import Picture
from perception.tracking.crop import SAMPLING, affine
from perception.tracking.wireframe.texture import Grey

LONGEST = 540
"""The most pixels along a picture's longer side that a view of the whole may need."""

_COARSEST = 40


class Scene:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self.size = picture.shape[1], picture.shape[0]

    def outline(self) -> Grey:
        """A thumbnail, cheaply made, that shows whether anything has moved."""
        samples = cv2.resize(self._picture, (96, 72), interpolation=cv2.INTER_NEAREST)
        return np.asarray(cv2.resize(samples, (32, 24), interpolation=cv2.INTER_AREA))

    def view(self, centre: complex, step: complex, extent: complex) -> Grey:
        """A rectangle of the scene in grey. One pixel to its right is `step` in the picture."""
        width, size = self.size[0], _scaled(extent, 1 / abs(step))
        fine = (each for each in self._pyramid[::-1] if each.shape[1] * abs(step) >= 0.9 * width)
        level = next(fine, self._pyramid[0])
        zoom = level.shape[1] / width
        first = (centre + step * (1 + 1j - complex(*size)) / 2) * zoom - (0.5 + 0.5j)
        matrix = affine(step * zoom, 1j * step * zoom, first)
        return np.asarray(cv2.warpAffine(level, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE))

    @cached_property
    def _pyramid(self) -> list[Grey]:
        picture, zoom = self._picture, LONGEST / max(self.size)
        if zoom < 0.4:
            picture = np.asarray(cv2.resize(picture, _scaled(complex(*self.size), 2 * zoom)))
        levels = [np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)]
        while min(levels[-1].shape) > _COARSEST:
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.uint8))
        return levels


def _scaled(extent: complex, zoom: float) -> tuple[int, int]:
    return max(round(extent.real * zoom), 1), max(round(extent.imag * zoom), 1)
