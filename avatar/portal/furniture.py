"""The procedural geometry of the virtual window's room: a study at dusk.

Lengths are in heights of the screen, from its centre: X to the viewer's right, Y up and Z towards
the viewer. Similar objects repeat at many depths, so that motion parallax shows the depth.
"""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from avatar.cameraman.camera import Doubles

Vec3 = tuple[float, float, float]
Interval = tuple[float, float]

SIDE, FLOOR, CEILING, BACK = 1.7, -0.95, 0.95, -4.6
COUNTER_TOP, COUNTER_BACK = -0.41, -0.56
PENDANTS: Final = tuple((x, 0.5, z) for x in (-0.72, 0.72) for z in (-1.0, -2.2, -3.4))
_OPENING: Final = ((-1.15, 1.15), (-0.4, 0.72))
"""The window in the back wall: from left to right, and from sill to top."""

_WALL, _TRIM, _WOOD, _DARK, _BRASS = "3f7078", "e8dcc4", "8a5632", "3e2618", "d2a24c"
_BOOKS: Final = ("a8382e", "d9a441", "2f5d7c", "e3d6b8", "3d6b4a", "6a3d63", "c46a34")
_GREENS: Final = ("3f7d3c", "5a9a48", "2e6638")
_CELL: Final = 0.22


class GridPatch(NamedTuple):
    """A grid of vertices, whose front is the side where its columns run right and its rows up.

    `colour` is sRGB from 0 to 1, for all of it or for each vertex. An `emissive` one is not lit.
    `occluder` is two corners of an axis-aligned box that casts its shadow.
    """

    points: Doubles
    colour: Doubles
    emissive: bool = False
    occluder: Doubles | None = None


def background() -> Iterator[GridPatch]:
    """The geometry that is drawn before the character, and that it may occlude."""
    rng = random.Random(3)
    yield from _lamps()
    yield from _bookcase(rng)
    yield from _furnishings(rng)
    yield from _shell()
    yield from _back_wall()
    yield from _landscape()


def foreground() -> Iterator[GridPatch]:
    """What may occlude the character: a counter from wall to wall, and what is on it."""
    top = COUNTER_TOP
    yield from _plant((-0.66, top, -0.2), 0.3, random.Random(1))
    cup = [(0.03, 0), (0.042, 0.012), (0.045, 0.09), (0.04, 0.09), (0.038, 0.075)]
    yield _with_shadow(_lathe((0.33, top, -0.17), cup, "f0ead8"))
    yield _lathe((0.33, top, -0.17), [(0.039, 0.076), (0.001, 0.077)], _DARK)
    for n, (x, z) in enumerate([(0.52, -0.28), (0.545, -0.3), (0.53, -0.32)]):
        low, high = top + 0.04 * n, top + 0.04 * (n + 1)
        yield from _box((x, x + 0.24), (low + 0.006, high - 0.006), (z - 0.17, z), _TRIM)
        xs, zs = (x - 0.006, x + 0.25), (z - 0.18, z + 0.008)
        for ys in ((low, low + 0.006), (high - 0.006, high)):
            yield from _box(xs, ys, zs, _BOOKS[n], shadow=True)
    for n, (far, near) in enumerate(pairwise(np.linspace(COUNTER_BACK, -0.01, 5).tolist())):
        wood = ("8f5a34", "9a643a", "88542f", "96603a")[n]
        yield _plane((-SIDE, top, near), (2 * SIDE, 0, 0), (0, 0, far - near), wood, 0.06)


def window_frame(aspect: float) -> Iterator[GridPatch]:
    """The wall that the screen is set in. Its thickness shows from the side."""
    x, y, deep, rim = aspect / 2, 0.5, (-0.07, 0.0), 0.018
    for sign in (-1, 1):
        yield from _box((sign * (x - rim), sign * (x + 1)), (-y, y), deep, _TRIM)
        yield from _box((rim - x, x - rim), (sign * (y - rim), sign * (y + 1)), deep, _TRIM)
    yield from _box((-x, x), (-y, COUNTER_TOP + 0.004), (-0.03, -0.004), _DARK)


def _shell() -> Iterator[GridPatch]:
    """The tiled floor, the ceiling with its beams, and the side walls."""
    tall, tile = CEILING - FLOOR, SIDE / 4
    for row in range(math.ceil(-BACK / tile)):
        for column in range(-4, 4):
            colour = "d8cbb0" if (row + column) % 2 else "4a3a36"
            corner = column * tile, FLOOR, -row * tile
            yield _plane(corner, (tile, 0, 0), (0, 0, -tile), colour, _CELL)
    for z in np.arange(-1, BACK, -0.6).tolist():
        yield from _box((-SIDE, SIDE), (CEILING - 0.09, CEILING), (z - 0.05, z + 0.05), _WOOD, 0.3)
    for sign in (-1, 1):
        for ys in ((FLOOR, FLOOR + 0.09), (-0.42, -0.38)):
            yield from _box((sign * SIDE, sign * (SIDE - 0.025)), ys, (BACK, 0), _TRIM, 0.4)
    yield _plane((-SIDE, CEILING, BACK), (2 * SIDE, 0, 0), (0, 0, -BACK), _TRIM, _CELL)
    yield _plane((-SIDE, FLOOR, 0), (0, 0, BACK), (0, tall, 0), _WALL, _CELL)
    yield _plane((SIDE, FLOOR, BACK), (0, 0, -BACK), (0, tall, 0), _WALL, _CELL)


def _back_wall() -> Iterator[GridPatch]:
    (left, right), (sill, top) = _OPENING
    thick, bars = (BACK - 0.12, BACK), (BACK - 0.06, BACK + 0.02)
    for x in np.linspace(left, right, 5).tolist():
        yield from _box((x - 0.02, x + 0.02), (sill, top), bars, _TRIM)
    for y in (0.38, top):
        yield from _box((left, right), (y - 0.02, y + 0.02), (bars[0], bars[1] + 0.005), _TRIM)
    ledge = (left - 0.1, right + 0.1), (sill - 0.04, sill + 0.01), (BACK, BACK + 0.1)
    yield from _box(*ledge, _TRIM)
    for xs in ((-SIDE, left), (right, SIDE)):
        yield from _box(xs, (FLOOR, CEILING), thick, _WALL, _CELL)
    for ys in ((FLOOR, sill), (top, CEILING)):
        yield from _box((left, right), ys, thick, _WALL, _CELL)
    for start in (left - 0.33, right - 0.03):
        cloth = _plane((start, FLOOR, BACK + 0.17), (0.36, 0, 0), (0, 1.78, 0), "a8382e", 0.6)
        points = np.linspace(cloth.points[:, 0], cloth.points[:, -1], 25, axis=1)
        points[..., 2] += 0.04 * np.sin(np.arange(25) * math.pi / 3)
        yield cloth._replace(points=points)


def _landscape() -> Iterator[GridPatch]:
    ridges = ((14, -1.3, "2c3a55"), (28, -1.2, "4d4a72"), (60, -0.8, "87628a"), (120, 2, "c58290"))
    for distance, level, colour in ridges:
        x = np.linspace(-1.2, 1.2, 97)
        waves = sum(np.sin(x * n + distance * n) / n for n in (9, 17, 31, 53))
        rows = np.array([np.full_like(x, -distance), level + 0.11 * distance * waves])
        points = np.stack(np.broadcast_arrays(x * distance, rows, -distance), axis=-1)
        yield GridPatch(points, _rgb(colour), emissive=True)
    yield _sphere((30, 8.5, -190), 5, "fff3cf", emissive=True)
    heights = np.array([[-200], [2], [11], [24], [60], [300]])
    sky = np.stack(np.broadcast_arrays(np.array([-400, 400]), heights, -200.0), axis=-1)
    tints = [[_rgb(each)] for each in ("ffd08a", "ffd08a", "f7a577", "b07c9c", "45508a", "232a58")]
    yield GridPatch(sky, np.array(tints), emissive=True)


def _lamps() -> Iterator[GridPatch]:
    for x, y, z in PENDANTS:
        yield _lathe((x, y, z), [(0.11, 0), (0.095, 0.045), (0.05, 0.09), (0.012, 0.11)], _BRASS)
        yield _lathe((x, y, z), [(0.001, 0.05), (0.108, 0)], "ffd98c", emissive=True)
        yield _sphere((x, y - 0.005, z), 0.036, "fffbe8", emissive=True)
        yield _lathe((x, y, z), [(0.005, 0.1), (0.005, CEILING - y)], _DARK)


def _bookcase(rng: random.Random) -> Iterator[GridPatch]:
    xs, uprights = (-SIDE, -SIDE + 0.3), (-1.3, -2.2, -3.1, -4.0)
    shelves = np.linspace(FLOOR + 0.06, 0.66, 6).tolist()
    for z in uprights:
        yield from _box((xs[0], xs[1] + 0.01), (FLOOR, 0.7), (z - 0.02, z + 0.02), _WOOD, 0.4)
    for y in shelves:
        yield from _box(xs, (y - 0.03, y), (uprights[-1], uprights[0]), _WOOD, 0.5, shadow=True)
    for y in shelves[:-1]:
        for near, far in pairwise(uprights):
            z, end = near - rng.uniform(0.03, 0.2), far + rng.uniform(0.12, 0.25)
            while z > end:
                thick, tall = rng.uniform(0.05, 0.1), rng.uniform(0.16, 0.25)
                spine, colour = xs[1] - rng.uniform(0.01, 0.05), rng.choice(_BOOKS)
                yield from _box((xs[0], spine), (y, y + tall), (z - thick, z), colour)
                z -= thick


def _furnishings(rng: random.Random) -> Iterator[GridPatch]:
    """Paintings, a sofa and a plant on the right, and a globe on a table on the left."""
    for n, z in enumerate((-1.5, -2.4, -3.3)):
        yield from _box((SIDE - 0.03, SIDE), (-0.1, 0.55), (z - 0.6, z), _BRASS, shadow=True)
        yield _plane((SIDE - 0.035, -0.07, z - 0.57), (0, 0, 0.54), (0, 0.59, 0), _TRIM)
        for band in range(3):
            corner = SIDE - 0.04, 0.15 * band, z - 0.5
            yield _plane(corner, (0, 0, 0.4), (0, 0.15, 0), _BOOKS[(2 * n + band * 4) % 7])
    zs = -3.3, -1.9
    for end in zs:
        yield from _box((1.08, SIDE), (FLOOR, -0.48), (end - 0.08, end + 0.08), "b8702e", 0.2)
    yield from _box((1.1, SIDE), (FLOOR, -0.64), zs, "c8803a", 0.2, shadow=True)
    yield from _box((1.52, SIDE), (-0.64, -0.27), zs, "b8702e", 0.2, shadow=True)
    yield from _plant((1.15, FLOOR, -3.85), 0.85, rng)
    yield from _box((-1.0, -0.6), (-0.52, -0.49), (-2.0, -1.6), _WOOD, shadow=True)
    stand = [(0.14, 0), (0.025, 0.04), (0.02, 0.43)]
    yield _lathe((-0.8, FLOOR, -1.8), stand, _DARK)
    yield _lathe((-0.8, -0.49, -1.8), [(0.07, 0), (0.012, 0.02), (0.012, 0.08)], _BRASS)
    globe = _sphere((-0.8, -0.29, -1.8), 0.13, "6fb0c8")
    land = np.sin(globe.points * (31, 23, 17)).sum(axis=-1, keepdims=True) > 0.3
    yield globe._replace(colour=np.where(land, _rgb("c9c078"), globe.colour))


def _plant(base: Vec3, size: float, rng: random.Random) -> Iterator[GridPatch]:
    pot = np.array([(0.14, 0), (0.19, 0.27), (0.21, 0.27), (0.21, 0.33), (0.18, 0.33)]) * size
    yield _with_shadow(_lathe(base, pot.tolist(), "b85c38"))
    yield _lathe(base, [(0.19 * size, 0.3 * size), (0.001, 0.31 * size)], _DARK)
    root = base[0], base[1] + 0.28 * size, base[2]
    for n in range(13):
        length = size * rng.uniform(0.75, 1.1)
        yield from _leaf(root, 2.4 * n, length, 0.15 + n / 17, rng.choice(_GREENS))


def _with_shadow(patch: GridPatch) -> GridPatch:
    """The occluder is narrower than the object, so that the object does not shadow itself."""
    low, high = patch.points.min(axis=(0, 1)), patch.points.max(axis=(0, 1))
    inset = (high - low) * (0.28, 0, 0.28)
    return patch._replace(occluder=np.array([low + inset, high - inset]))


def _rgb(digits: str) -> Doubles:
    return np.array([byte / 255 for byte in bytes.fromhex(digits)])


def _plane(corner: Vec3, across: Vec3, up: Vec3, colour: str, cell: float = 9.0) -> GridPatch:
    """A parallelogram. Light is baked per vertex, so the `cell` size sets how sharp shadows are."""
    u, v = (np.linspace(0, 1, 1 + math.ceil(math.hypot(*edge) / cell)) for edge in (across, up))
    return GridPatch(np.array(corner) + u[:, None] * across + v[:, None, None] * up, _rgb(colour))


def _box(
    xs: Interval,
    ys: Interval,
    zs: Interval,
    colour: str,
    cell: float = 9.0,
    *,
    shadow: bool = False,
) -> Iterator[GridPatch]:
    """An axis-aligned box without its far side, which is never seen."""
    (left, right), (low, high), (far, near) = sorted(xs), sorted(ys), sorted(zs)
    wide, tall, deep = right - left, high - low, near - far
    front = _plane((left, low, near), (wide, 0, 0), (0, tall, 0), colour, cell)
    corners = np.array([(left, low, far), (right, high, near)])
    yield front._replace(occluder=corners if shadow else None)
    yield _plane((right, low, near), (0, 0, -deep), (0, tall, 0), colour, cell)
    yield _plane((left, low, far), (0, 0, deep), (0, tall, 0), colour, cell)
    yield _plane((left, high, near), (wide, 0, 0), (0, 0, -deep), colour, cell)
    yield _plane((left, low, far), (wide, 0, 0), (0, 0, deep), colour, cell)


def _lathe(
    base: Vec3, profile: Sequence[Interval], colour: str, *, emissive: bool = False
) -> GridPatch:
    """A surface of revolution. `profile` is radius and height, from the bottom up."""
    (radii, heights), angles = np.transpose(profile)[..., None], np.linspace(0, math.tau, 17)
    rings = np.broadcast_arrays(radii * np.sin(angles), heights, radii * np.cos(angles))
    return GridPatch(np.stack(rings, axis=-1) + base, _rgb(colour), emissive)


def _sphere(centre: Vec3, radius: float, colour: str, *, emissive: bool = False) -> GridPatch:
    angles = np.linspace(0.01, math.pi - 0.01, 9).tolist()
    profile = [(radius * math.sin(angle), -radius * math.cos(angle)) for angle in angles]
    return _lathe(centre, profile, colour, emissive=emissive)


def _leaf(
    root: Vec3, bearing: float, length: float, droop: float, colour: str
) -> Iterator[GridPatch]:
    """A blade that rises from `root` and bends over, as two patches back to back."""
    along = np.linspace(0, 1, 8)[:, None, None]
    out = np.array([math.sin(bearing), 0, math.cos(bearing)])
    side = np.cross((0, 1, 0), out) * np.array([[-1], [0], [1]]) + np.outer((1, 0, 1), (0, 0.3, 0))
    spine = (along - 0.55 * droop * along**3) * (0, 1, 0) + droop * along**1.5 * out * 0.8
    width = 0.11 * np.sin(np.pi * along**1.5) + 0.003
    points = np.array(root) + length * (spine + width * side)
    yield from (GridPatch(points, _rgb(colour)), GridPatch(points[:, ::-1], _rgb(colour)))
