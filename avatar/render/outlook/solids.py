"""The shapes that the room is built of."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from avatar.camera.base import Numbers

Triple = tuple[float, float, float]
Span = tuple[float, float]


class Patch(NamedTuple):
    """A grid of points, seen from the side where its columns run right and its rows up.

    `colour` is sRGB from 0 to 1, for all of it or for each point. One that `glows` is not lit.
    `shade` is the corners of a box that casts a shadow in its stead.
    """

    points: Numbers
    colour: Numbers
    glows: bool = False
    shade: Numbers | None = None


def rgb(digits: str) -> Numbers:
    return np.array([byte / 255 for byte in bytes.fromhex(digits)])


def sheet(corner: Triple, across: Triple, up: Triple, colour: str, cell: float = 9.0) -> Patch:
    """A flat piece. Light is worked out at its points, so `cell` is how sharp a shadow on it is."""
    u, v = (np.linspace(0, 1, 1 + math.ceil(math.hypot(*edge) / cell)) for edge in (across, up))
    return Patch(np.array(corner) + u[:, None] * across + v[:, None, None] * up, rgb(colour))


def block(
    xs: Span, ys: Span, zs: Span, colour: str, cell: float = 9.0, *, shade: bool = False
) -> Iterator[Patch]:
    """A box, less its far side, which is never seen."""
    (left, right), (low, high), (far, near) = sorted(xs), sorted(ys), sorted(zs)
    wide, tall, deep = right - left, high - low, near - far
    front = sheet((left, low, near), (wide, 0, 0), (0, tall, 0), colour, cell)
    yield front._replace(shade=np.array([(left, low, far), (right, high, near)]) if shade else None)
    yield sheet((right, low, near), (0, 0, -deep), (0, tall, 0), colour, cell)
    yield sheet((left, low, far), (0, 0, deep), (0, tall, 0), colour, cell)
    yield sheet((left, high, near), (wide, 0, 0), (0, 0, -deep), colour, cell)
    yield sheet((left, low, far), (wide, 0, 0), (0, 0, deep), colour, cell)


def turned(foot: Triple, outline: Sequence[Span], colour: str, *, glows: bool = False) -> Patch:
    """Something made on a lathe. `outline` is radius and height, from the bottom up."""
    (radii, heights), angles = np.transpose(outline)[..., None], np.linspace(0, math.tau, 17)
    rings = np.broadcast_arrays(radii * np.sin(angles), heights, radii * np.cos(angles))
    return Patch(np.stack(rings, axis=-1) + foot, rgb(colour), glows)


def ball(middle: Triple, radius: float, colour: str, *, glows: bool = False) -> Patch:
    angles = np.linspace(0.01, math.pi - 0.01, 9).tolist()
    outline = [(radius * math.sin(angle), -radius * math.cos(angle)) for angle in angles]
    return turned(middle, outline, colour, glows=glows)


def leaf(root: Triple, bearing: float, length: float, droop: float, colour: str) -> Iterator[Patch]:
    """A blade that rises from `root` and bends over, from both sides."""
    along = np.linspace(0, 1, 8)[:, None, None]
    out = np.array([math.sin(bearing), 0, math.cos(bearing)])
    side = np.cross((0, 1, 0), out) * np.array([[-1], [0], [1]]) + np.outer((1, 0, 1), (0, 0.3, 0))
    spine = (along - 0.55 * droop * along**3) * (0, 1, 0) + droop * along**1.5 * out * 0.8
    width = 0.11 * np.sin(np.pi * along**1.5) + 0.003
    points = np.array(root) + length * (spine + width * side)
    yield from (Patch(points, rgb(colour)), Patch(points[:, ::-1], rgb(colour)))
