"""Square crops of an image at any position, size and angle: the regions of interest of faces.

Points in the plane are complex numbers here: x + iy in pixels, y downwards, with (0, 0) at the
image's corner and the first pixel's centre at (0.5, 0.5).
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.landmarks import LEFT_EYE_OUTER, OVAL, RIGHT_EYE_OUTER
from perception.reading import Floats, Picture

MARGIN = 1.5
"""The mesh network expects a face in a square this many times its size."""

SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# OpenCV cannot warp an image with a longer side.
_MAX_SIDE = 32_000
# The nose and cheeks protrude from the oval of a turned head. The two eye corners give the roll.
_OUTLINE = np.array([*OVAL, 1, 4, 50, 280, RIGHT_EYE_OUTER, LEFT_EYE_OUTER])
_SAME_FACE = 0.3
"""Two crops whose centres are closer than this share of their width hold one face."""


def as_complex(points: Floats) -> np.ndarray:
    """A view of the x and y of landmarks, as complex numbers."""
    return points[:, :2].view(np.complex64)[:, 0]


def affine(across: complex, down: complex, origin: complex) -> np.ndarray:
    """OpenCV's matrix for the map that takes (x, y) to origin + x * across + y * down."""
    rows = across.real, down.real, origin.real, across.imag, down.imag, origin.imag
    return np.array(rows).reshape(2, 3)


def bounds(points: list[complex], x_axis: complex) -> tuple[complex, complex]:
    """The least and greatest x and y of some points, in axes whose x runs along `x_axis`."""
    inverse = x_axis.conjugate()
    rotated = [point * inverse for point in points]
    xs, ys = sorted([z.real for z in rotated]), sorted([z.imag for z in rotated])
    return complex(xs[0], ys[0]), complex(xs[-1], ys[-1])


class SquareCrop(NamedTuple):
    """A square: its centre, and the vector along its top edge from left to right."""

    centre: complex
    edge: complex

    @classmethod
    def around(cls, points: Floats) -> SquareCrop:
        """The square in which to look for these landmarks next, aligned with the eyes."""
        outline: list[complex] = as_complex(points)[_OUTLINE].tolist()
        x_axis = (outline.pop() - outline.pop()) or 1
        x_axis /= abs(x_axis)
        low, high = bounds(outline, x_axis)
        size = max((high - low).real, (high - low).imag)
        return cls((low + high) / 2 * x_axis, MARGIN * size * x_axis)

    def distance(self, other: SquareCrop) -> float:
        """How far another square is from this one, in widths, counting size and angle too."""
        return (abs(other.centre - self.centre) + abs(other.edge - self.edge) / 2) / abs(self.edge)

    def lerp(self, other: SquareCrop, share: float) -> SquareCrop:
        """Linear interpolation to another square."""
        return SquareCrop(
            self.centre + share * (other.centre - self.centre),
            self.edge + share * (other.edge - self.edge),
        )

    def cut(self, image: Picture, out: Picture, border: int = cv2.BORDER_REPLICATE) -> None:
        """Resample this part of the image, bilinearly, into the square array `out`."""
        step = self.edge / len(out)
        first = self.centre + (step - self.edge - 1) * (0.5 + 0.5j)
        if max(image.shape) > _MAX_SIDE:
            image, corner, stride = self.surroundings(image)
            step, first = step / stride, (first - corner) / stride
        matrix = affine(step, 1j * step, first)
        cv2.warpAffine(image, matrix, out.shape[:2], out, SAMPLING, border)

    def to_image(self, points: Floats, size: int) -> Floats:
        """From points (x, y, depth) in a crop `size` pixels wide to points in the image."""
        step = self.edge / size
        corner = self.centre - self.edge * (0.5 + 0.5j)
        matrix = [
            [step.real, -step.imag, 0, corner.real],
            [step.imag, step.real, 0, corner.imag],
            [0, 0, abs(step), 0],
        ]
        return np.asarray(cv2.transform(points[None], np.array(matrix))[0], np.float32)

    def surroundings(self, image: Picture) -> tuple[Picture, complex, int]:
        """A part around the square that is small enough to warp, its corner, and its stride."""
        reach = abs(self.edge) + 2
        (top, bottom), (left, right) = (
            (min(max(0, int(at - reach)), side - 1), min(max(1, math.ceil(at + reach)), side))
            for at, side in zip((self.centre.imag, self.centre.real), image.shape, strict=False)
        )
        stride = math.ceil(max(bottom - top, right - left) / _MAX_SIDE)
        return image[top:bottom:stride, left:right:stride], complex(left, top), stride


def same_face(one: SquareCrop, other: SquareCrop) -> bool:
    """Whether two crops are too close to hold different faces."""
    return abs(one.centre - other.centre) < _SAME_FACE * (abs(one.edge) + abs(other.edge)) / 2


_TARGET_HIGHLIGHT = 150
_MAX_GAIN = 8.0
_MIN_LEVELS = 4


def brighten(image: Picture) -> bool:
    """Raise a square image's gain, in place, to the exposure that the networks were trained on.

    Metering is on the centre, so that a window behind a face does not leave the face dark. Returns
    False if the image has too few grey levels for any gain to show whose face it is.
    """
    size = len(image)
    middle = slice(size // 4, 3 * size // 4, size // 12)
    levels = sorted(image[middle, middle].tobytes())
    highlight = levels[-len(levels) // 10]
    if highlight < _TARGET_HIGHLIGHT:
        cv2.convertScaleAbs(image, image, min(_TARGET_HIGHLIGHT / (highlight + 1), _MAX_GAIN))
    return highlight >= _MIN_LEVELS
