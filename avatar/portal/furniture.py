"""A study at dusk, in heights of the glass. Rows of like things at many depths show the depth."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from avatar.cameraman.camera import Doubles

# MERGED from avatar.render.outlook.solids:
# The shapes that the room is built of.

Triple = tuple[float, float, float]
Span = tuple[float, float]


class GridPatch(NamedTuple):
    """A grid of points, seen from the side where its columns run right and its rows up.

    `colour` is sRGB from 0 to 1, for all of it or for each point. One that `glows` is not lit.
    `shade` is the corners of a box that casts a shadow in its stead.
    """

    points: Doubles
    colour: Doubles
    glows: bool = False
    shade: Doubles | None = None


def rgb(digits: str) -> Doubles:
    return np.array([byte / 255 for byte in bytes.fromhex(digits)])


def sheet(corner: Triple, across: Triple, up: Triple, colour: str, cell: float = 9.0) -> GridPatch:
    """A flat piece. Light is worked out at its points, so `cell` is how sharp a shadow on it is."""
    u, v = (np.linspace(0, 1, 1 + math.ceil(math.hypot(*edge) / cell)) for edge in (across, up))
    return GridPatch(np.array(corner) + u[:, None] * across + v[:, None, None] * up, rgb(colour))


def block(
    xs: Span, ys: Span, zs: Span, colour: str, cell: float = 9.0, *, shade: bool = False
) -> Iterator[GridPatch]:
    """A box, less its far side, which is never seen."""
    (left, right), (low, high), (far, near) = sorted(xs), sorted(ys), sorted(zs)
    wide, tall, deep = right - left, high - low, near - far
    front = sheet((left, low, near), (wide, 0, 0), (0, tall, 0), colour, cell)
    yield front._replace(shade=np.array([(left, low, far), (right, high, near)]) if shade else None)
    yield sheet((right, low, near), (0, 0, -deep), (0, tall, 0), colour, cell)
    yield sheet((left, low, far), (0, 0, deep), (0, tall, 0), colour, cell)
    yield sheet((left, high, near), (wide, 0, 0), (0, 0, -deep), colour, cell)
    yield sheet((left, low, far), (wide, 0, 0), (0, 0, deep), colour, cell)


def turned(foot: Triple, outline: Sequence[Span], colour: str, *, glows: bool = False) -> GridPatch:
    """Something made on a lathe. `outline` is radius and height, from the bottom up."""
    (radii, heights), angles = np.transpose(outline)[..., None], np.linspace(0, math.tau, 17)
    rings = np.broadcast_arrays(radii * np.sin(angles), heights, radii * np.cos(angles))
    return GridPatch(np.stack(rings, axis=-1) + foot, rgb(colour), glows)


def ball(middle: Triple, radius: float, colour: str, *, glows: bool = False) -> GridPatch:
    angles = np.linspace(0.01, math.pi - 0.01, 9).tolist()
    outline = [(radius * math.sin(angle), -radius * math.cos(angle)) for angle in angles]
    return turned(middle, outline, colour, glows=glows)


def leaf(
    root: Triple, bearing: float, length: float, droop: float, colour: str
) -> Iterator[GridPatch]:
    """A blade that rises from `root` and bends over, from both sides."""
    along = np.linspace(0, 1, 8)[:, None, None]
    out = np.array([math.sin(bearing), 0, math.cos(bearing)])
    side = np.cross((0, 1, 0), out) * np.array([[-1], [0], [1]]) + np.outer((1, 0, 1), (0, 0.3, 0))
    spine = (along - 0.55 * droop * along**3) * (0, 1, 0) + droop * along**1.5 * out * 0.8
    width = 0.11 * np.sin(np.pi * along**1.5) + 0.003
    points = np.array(root) + length * (spine + width * side)
    yield from (GridPatch(points, rgb(colour)), GridPatch(points[:, ::-1], rgb(colour)))


SIDE, FLOOR, CEILING, BACK = 1.7, -0.95, 0.95, -4.6
DESK_TOP, DESK_BACK = -0.41, -0.56
PENDANTS: Final = tuple((x, 0.5, z) for x in (-0.72, 0.72) for z in (-1.0, -2.2, -3.4))
OPENING: Final = ((-1.15, 1.15), (-0.4, 0.72))
"""The window in the back wall: from left to right, and from sill to top."""

_WALL, _TRIM, _WOOD, _DARK, _BRASS = "3f7078", "e8dcc4", "8a5632", "3e2618", "d2a24c"
_BOOKS: Final = ("a8382e", "d9a441", "2f5d7c", "e3d6b8", "3d6b4a", "6a3d63", "c46a34")
_GREENS: Final = ("3f7d3c", "5a9a48", "2e6638")
_CELL: Final = 0.22


def behind_sitter() -> Iterator[GridPatch]:
    """All that the character may hide."""
    chance = random.Random(3)
    yield from _lamps()
    yield from _bookcase(chance)
    yield from _right_side(chance)
    yield from _shell()
    yield from _back_wall()
    yield from _landscape()


def before_sitter() -> Iterator[GridPatch]:
    """All that may hide the character: a counter from wall to wall, and what is on it."""
    top = DESK_TOP
    yield from _plant((-0.66, top, -0.2), 0.3, random.Random(1))
    cup = [(0.03, 0), (0.042, 0.012), (0.045, 0.09), (0.04, 0.09), (0.038, 0.075)]
    yield _with_shade(turned((0.33, top, -0.17), cup, "f0ead8"))
    yield turned((0.33, top, -0.17), [(0.039, 0.076), (0.001, 0.077)], _DARK)
    for n, (x, z) in enumerate([(0.52, -0.28), (0.545, -0.3), (0.53, -0.32)]):
        low, high = top + 0.04 * n, top + 0.04 * (n + 1)
        yield from block((x, x + 0.24), (low + 0.006, high - 0.006), (z - 0.17, z), _TRIM)
        for ys in ((low, low + 0.006), (high - 0.006, high)):
            yield from block(
                (x - 0.006, x + 0.25), ys, (z - 0.18, z + 0.008), _BOOKS[n], shade=True
            )
    for n, (far, near) in enumerate(pairwise(np.linspace(DESK_BACK, -0.01, 5).tolist())):
        wood = ("8f5a34", "9a643a", "88542f", "96603a")[n]
        yield sheet((-SIDE, top, near), (2 * SIDE, 0, 0), (0, 0, far - near), wood, 0.06)


def frame(aspect: float) -> Iterator[GridPatch]:
    """The wall that the glass is set in. Its thickness shows from the side."""
    x, y, deep, rim = aspect / 2, 0.5, (-0.07, 0.0), 0.018
    for way in (-1, 1):
        yield from block((way * (x - rim), way * (x + 1)), (-y, y), deep, _TRIM)
        yield from block((rim - x, x - rim), (way * (y - rim), way * (y + 1)), deep, _TRIM)
    yield from block((-x, x), (-y, DESK_TOP + 0.004), (-0.03, -0.004), _DARK)


def _shell() -> Iterator[GridPatch]:
    tall, tile = CEILING - FLOOR, SIDE / 4
    for row in range(math.ceil(-BACK / tile)):
        for column in range(-4, 4):
            colour = "d8cbb0" if (row + column) % 2 else "4a3a36"
            corner = column * tile, FLOOR, -row * tile
            yield sheet(corner, (tile, 0, 0), (0, 0, -tile), colour, _CELL)
    for z in np.arange(-1, BACK, -0.6).tolist():
        yield from block((-SIDE, SIDE), (CEILING - 0.09, CEILING), (z - 0.05, z + 0.05), _WOOD, 0.3)
    for way in (-1, 1):
        for ys in ((FLOOR, FLOOR + 0.09), (-0.42, -0.38)):
            yield from block((way * SIDE, way * (SIDE - 0.025)), ys, (BACK, 0), _TRIM, 0.4)
    yield sheet((-SIDE, CEILING, BACK), (2 * SIDE, 0, 0), (0, 0, -BACK), _TRIM, _CELL)
    yield sheet((-SIDE, FLOOR, 0), (0, 0, BACK), (0, tall, 0), _WALL, _CELL)
    yield sheet((SIDE, FLOOR, BACK), (0, 0, -BACK), (0, tall, 0), _WALL, _CELL)


def _back_wall() -> Iterator[GridPatch]:
    (left, right), (sill, top) = OPENING
    thick, bars = (BACK - 0.12, BACK), (BACK - 0.06, BACK + 0.02)
    for x in np.linspace(left, right, 5).tolist():
        yield from block((x - 0.02, x + 0.02), (sill, top), bars, _TRIM)
    for y in (0.38, top):
        yield from block((left, right), (y - 0.02, y + 0.02), (bars[0], bars[1] + 0.005), _TRIM)
    yield from block(
        (left - 0.1, right + 0.1), (sill - 0.04, sill + 0.01), (BACK, BACK + 0.1), _TRIM
    )
    for xs in ((-SIDE, left), (right, SIDE)):
        yield from block(xs, (FLOOR, CEILING), thick, _WALL, _CELL)
    for ys in ((FLOOR, sill), (top, CEILING)):
        yield from block((left, right), ys, thick, _WALL, _CELL)
    for start in (left - 0.33, right - 0.03):
        cloth = sheet((start, FLOOR, BACK + 0.17), (0.36, 0, 0), (0, 1.78, 0), "a8382e", 0.6)
        points = np.linspace(cloth.points[:, 0], cloth.points[:, -1], 25, axis=1)
        points[..., 2] += 0.04 * np.sin(np.arange(25) * math.pi / 3)
        yield cloth._replace(points=points)


def _landscape() -> Iterator[GridPatch]:
    ridges = ((14, -1.3, "2c3a55"), (28, -1.2, "4d4a72"), (60, -0.8, "87628a"), (120, 2, "c58290"))
    for away, level, colour in ridges:
        x = np.linspace(-1.2, 1.2, 97)
        waves = sum(np.sin(x * n + away * n) / n for n in (9, 17, 31, 53))
        rows = np.array([x * 0 - away, level + 0.11 * away * waves])
        points = np.stack(np.broadcast_arrays(x * away, rows, -away), axis=-1)
        yield GridPatch(points, rgb(colour), glows=True)
    yield ball((30, 8.5, -190), 5, "fff3cf", glows=True)
    heights = np.array([[-200], [2], [11], [24], [60], [300]])
    sky = np.stack(np.broadcast_arrays(np.array([-400, 400]), heights, -200.0), axis=-1)
    tints = [[rgb(each)] for each in ("ffd08a", "ffd08a", "f7a577", "b07c9c", "45508a", "232a58")]
    yield GridPatch(sky, np.array(tints), glows=True)


def _lamps() -> Iterator[GridPatch]:
    for x, y, z in PENDANTS:
        yield turned((x, y, z), [(0.11, 0), (0.095, 0.045), (0.05, 0.09), (0.012, 0.11)], _BRASS)
        yield turned((x, y, z), [(0.001, 0.05), (0.108, 0)], "ffd98c", glows=True)
        yield ball((x, y - 0.005, z), 0.036, "fffbe8", glows=True)
        yield turned((x, y, z), [(0.005, 0.1), (0.005, CEILING - y)], _DARK)


def _bookcase(chance: random.Random) -> Iterator[GridPatch]:
    xs, uprights = (-SIDE, -SIDE + 0.3), (-1.3, -2.2, -3.1, -4.0)
    shelves = np.linspace(FLOOR + 0.06, 0.66, 6).tolist()
    for z in uprights:
        yield from block((xs[0], xs[1] + 0.01), (FLOOR, 0.7), (z - 0.02, z + 0.02), _WOOD, 0.4)
    for y in shelves:
        yield from block(xs, (y - 0.03, y), (uprights[-1], uprights[0]), _WOOD, 0.5, shade=True)
    for y in shelves[:-1]:
        for near, far in pairwise(uprights):
            z, end = near - chance.uniform(0.03, 0.2), far + chance.uniform(0.12, 0.25)
            while z > end:
                thick, tall = chance.uniform(0.05, 0.1), chance.uniform(0.16, 0.25)
                spine, colour = xs[1] - chance.uniform(0.01, 0.05), chance.choice(_BOOKS)
                yield from block((xs[0], spine), (y, y + tall), (z - thick, z), colour)
                z -= thick


def _right_side(chance: random.Random) -> Iterator[GridPatch]:
    for n, z in enumerate((-1.5, -2.4, -3.3)):
        yield from block((SIDE - 0.03, SIDE), (-0.1, 0.55), (z - 0.6, z), _BRASS, shade=True)
        yield sheet((SIDE - 0.035, -0.07, z - 0.57), (0, 0, 0.54), (0, 0.59, 0), _TRIM)
        for band in range(3):
            corner = SIDE - 0.04, 0.15 * band, z - 0.5
            yield sheet(corner, (0, 0, 0.4), (0, 0.15, 0), _BOOKS[(2 * n + band * 4) % 7])
    zs = -3.3, -1.9
    for end in zs:
        yield from block((1.08, SIDE), (FLOOR, -0.48), (end - 0.08, end + 0.08), "b8702e", 0.2)
    yield from block((1.1, SIDE), (FLOOR, -0.64), zs, "c8803a", 0.2, shade=True)
    yield from block((1.52, SIDE), (-0.64, -0.27), zs, "b8702e", 0.2, shade=True)
    yield from _plant((1.15, FLOOR, -3.85), 0.85, chance)
    yield from block((-1.0, -0.6), (-0.52, -0.49), (-2.0, -1.6), _WOOD, shade=True)
    stand = [(0.14, 0), (0.025, 0.04), (0.02, 0.43)]
    yield turned((-0.8, FLOOR, -1.8), stand, _DARK)
    yield turned((-0.8, -0.49, -1.8), [(0.07, 0), (0.012, 0.02), (0.012, 0.08)], _BRASS)
    globe = ball((-0.8, -0.29, -1.8), 0.13, "6fb0c8")
    land = np.sin(globe.points * (31, 23, 17)).sum(axis=-1, keepdims=True) > 0.3
    yield globe._replace(colour=np.where(land, rgb("c9c078"), globe.colour))


def _plant(foot: Triple, size: float, chance: random.Random) -> Iterator[GridPatch]:
    pot = np.array([(0.14, 0), (0.19, 0.27), (0.21, 0.27), (0.21, 0.33), (0.18, 0.33)]) * size
    yield _with_shade(turned(foot, pot.tolist(), "b85c38"))
    yield turned(foot, [(0.19 * size, 0.3 * size), (0.001, 0.31 * size)], _DARK)
    root = foot[0], foot[1] + 0.28 * size, foot[2]
    for n in range(13):
        length = size * chance.uniform(0.75, 1.1)
        yield from leaf(root, 2.4 * n, length, 0.15 + n / 17, chance.choice(_GREENS))


def _with_shade(patch: GridPatch) -> GridPatch:
    """The box is narrower than the thing, so that it does not shade the thing's own skin."""
    low, high = patch.points.min(axis=(0, 1)), patch.points.max(axis=(0, 1))
    inset = (high - low) * (0.28, 0, 0.28)
    return patch._replace(shade=np.array([low + inset, high - inset]))
