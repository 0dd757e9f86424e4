"""Lifting dim pictures to the brightness that the networks know."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.landmarks import LEFT_EYE_OUTER, OVAL, RIGHT_EYE_OUTER
from perception.reading import Floats, Picture

_SAME_FACE = 0.3
"""Two proposals whose centres are closer than this share of a crop are one face."""


def same_face(one: SquareCrop, other: SquareCrop) -> bool:
    """Whether two crops are too close to hold different faces."""
    return abs(one.centre - other.centre) < _SAME_FACE * (abs(one.edge) + abs(other.edge)) / 2


# MERGED from perception.tracking.crop:
# Squares cut from a picture at any place, size and angle.
#
# Points in the plane are complex numbers here: x + iy in pixels, y downwards, with (0, 0) at the
# picture's corner and the first pixel's centre at (0.5, 0.5).

MARGIN = 1.5
"""The mesh network expects a face in a square this many times its size."""

SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
# OpenCV warps no picture with a longer side.
_LONGEST = 32_000
# The nose and cheeks stand out from a turned oval. The eye corners at the end give the level.
_OUTLINE = np.array([*OVAL, 1, 4, 50, 280, RIGHT_EYE_OUTER, LEFT_EYE_OUTER])


def as_complex(points: Floats) -> np.ndarray:
    """A view of the x and y of landmarks, as complex numbers."""
    return points[:, :2].view(np.complex64)[:, 0]


def affine(across: complex, down: complex, origin: complex) -> np.ndarray:
    """OpenCV's matrix for the map that takes (x, y) to origin + x * across + y * down."""
    rows = across.real, down.real, origin.real, across.imag, down.imag, origin.imag
    return np.array(rows).reshape(2, 3)


def bounds(points: list[complex], level: complex) -> tuple[complex, complex]:
    """The least and greatest x and y of some points, in axes whose x runs along `level`."""
    back = level.conjugate()
    levelled = [point * back for point in points]
    xs, ys = sorted([z.real for z in levelled]), sorted([z.imag for z in levelled])
    return complex(xs[0], ys[0]), complex(xs[-1], ys[-1])


class SquareCrop(NamedTuple):
    """A square: its centre, and the vector along its top edge from left to right."""

    centre: complex
    edge: complex

    @classmethod
    def around(cls, points: Floats) -> SquareCrop:
        """The square in which to look for these landmarks next, levelled on the eyes."""
        outline: list[complex] = as_complex(points)[_OUTLINE].tolist()
        level = (outline.pop() - outline.pop()) or 1
        level /= abs(level)
        low, high = bounds(outline, level)
        size = max((high - low).real, (high - low).imag)
        return cls((low + high) / 2 * level, MARGIN * size * level)

    def distance(self, other: SquareCrop) -> float:
        """How far another square is from this one, in widths, counting size and angle too."""
        return (abs(other.centre - self.centre) + abs(other.edge - self.edge) / 2) / abs(self.edge)

    def towards(self, other: SquareCrop, share: float) -> SquareCrop:
        """The square that lies a share of the way to another."""
        return SquareCrop(
            self.centre + share * (other.centre - self.centre),
            self.edge + share * (other.edge - self.edge),
        )

    def cut(self, picture: Picture, out: Picture, border: int = cv2.BORDER_REPLICATE) -> None:
        """Fill the square array `out` with this part of the picture."""
        step = self.edge / len(out)
        first = self.centre + (step - self.edge - 1) * (0.5 + 0.5j)
        if max(picture.shape) > _LONGEST:
            picture, corner, stride = self.surroundings(picture)
            step, first = step / stride, (first - corner) / stride
        matrix = affine(step, 1j * step, first)
        cv2.warpAffine(picture, matrix, out.shape[:2], out, SAMPLING, border)

    def to_picture(self, points: Floats, size: int) -> Floats:
        """Points (x, y, depth) in a cut `size` pixels wide, as points in the picture."""
        step = self.edge / size
        corner = self.centre - self.edge * (0.5 + 0.5j)
        matrix = np.array(
            [
                [step.real, -step.imag, 0, corner.real],
                [step.imag, step.real, 0, corner.imag],
                [0, 0, abs(step), 0],
            ]
        )
        return np.asarray(cv2.transform(points[None], matrix)[0], np.float32)

    def surroundings(self, picture: Picture) -> tuple[Picture, complex, int]:
        """A part around the square that is short enough to warp, its corner, and its stride."""
        reach = abs(self.edge) + 2
        (top, bottom), (left, right) = (
            (min(max(0, int(at - reach)), side - 1), min(max(1, math.ceil(at + reach)), side))
            for at, side in zip((self.centre.imag, self.centre.real), picture.shape, strict=False)
        )
        stride = math.ceil(max(bottom - top, right - left) / _LONGEST)
        return picture[top:bottom:stride, left:right:stride], complex(left, top), stride


_BRIGHT_ENOUGH = 150
_MOST_GAIN = 8.0
_FEWEST_LEVELS = 4


def brighten(picture: Picture) -> bool:
    """Raise a square picture's gain, in place, until the highlights of its middle are bright.

    Only the middle counts, so that a window behind a face does not leave the face dark. False if
    it has too few levels for any gain to show whose face it is.
    """
    size = len(picture)
    middle = slice(size // 4, 3 * size // 4, size // 12)
    levels = sorted(picture[middle, middle].tobytes())
    highlight = levels[-len(levels) // 10]
    if highlight < _BRIGHT_ENOUGH:
        cv2.convertScaleAbs(picture, picture, min(_BRIGHT_ENOUGH / (highlight + 1), _MOST_GAIN))
    return highlight >= _FEWEST_LEVELS
