"""The colour of Maxine's skin, with her freckles and her make-up."""

from typing import Final

import numpy as np

from workshop.characters.kit.creases import Crease
from workshop.characters.kit.curves import Array, along, bump, colour, mix, on_the_left, ramp
from workshop.characters.kit.painting import head_texels, mottle
from workshop.characters.maxine.head import EYE, HEAD, MOUTH

_FRECKLES: Final = 70
_LEFT: Final = (
    Crease(((7, 35), (7, 44), (9, 54)), 1.2, 0, ("browDownLeft",)),
    Crease(((25, -51), (38, -62), (47, -76), (49, -88)), 1.8, 0, ("noseSneerLeft",)),
)
_ACROSS_THE_NOSE: Final = tuple(
    Crease(((-7, -y - 2), (0, -y), (7, -y - 2)), 1.1, 0, ("noseSneerLeft", "noseSneerRight"))
    for y in (4, 13)
)
CREASES: Final = (*_ACROSS_THE_NOSE, *_LEFT, *(crease.twin() for crease in _LEFT))
"""None shows at rest."""


def picture() -> Array:
    """The texture of her head."""
    points = head_texels(HEAD)
    left = on_the_left(points)
    paint = mix(colour("dc9f7c"), colour("e2ab88"), ramp(points[..., 1], -60, 60))
    for code, strength, centre, reach in (
        ("e47464", 0.55, (60, -46, 90), (44, 34, 48)),
        ("e08070", 0.5, (0, -47, 126), (26, 22, 28)),
        ("f2c4a4", 0.45, (0, -20, 114), (9, 30, 20)),
        ("f0bc9c", 0.4, (44, -27, 98), (34, 12, 30)),
        ("a85438", 0.8, (56, 14, 94), (38, 19, 36)),
        ("7c3428", 0.8, (70, 9, 86), (20, 14, 26)),
        ("b05c48", 0.55, (0, -60, 118), (22, 8, 22)),
        ("b86450", 0.4, (21, -51, 108), (6, 11, 12)),
        ("b06c54", 0.4, (0, -105, 108), (24, 6, 20)),
        ("8c4038", 0.6, (36, -82, 100), (5, 4.5, 12)),
        ("70302c", 0.85, (8.5, -57.5, 117), (6.5, 4.5, 7)),
    ):
        paint = mix(paint, colour(code), strength * bump(left, centre, reach))
    paint *= 1 + along(mottle(40, 0), (0.004, 0.01, 0.012))
    return _lipstick(_lined(_freckled(paint, points), left), left)


def _freckled(paint: Array, points: Array) -> Array:
    chance = np.random.default_rng(4)
    x = chance.uniform(-72, 72, _FRECKLES)
    y = chance.normal(-29 - 12 * ramp(np.abs(x), 5, 45), 5.5)
    band = bump(points, (0, -38, 100), (110, 40, 70)) > 0
    skin, marks = points[band], np.zeros(points.shape[:2])
    for spot in HEAD.front(np.stack([x, y], axis=1)):
        marks[band] += chance.uniform(0.15, 0.5) * bump(skin, spot, chance.uniform(1.2, 2.1))
    return mix(paint, colour("9c4c24"), np.minimum(marks, 1))


def _lined(paint: Array, left: Array) -> Array:
    """The fold of the upper lid, and a line of kohl under the lower."""
    x, y = np.moveaxis((left - EYE.centre)[..., :2] / EYE.radius, -1, 0)
    front = left[..., 2] > EYE.centre[2]
    edge = (EYE.lids(HEAD)[-2] - EYE.centre) / EYE.radius
    half = len(edge) // 2
    upper, lower = np.interp(x, *edge[half::-1, :2].T), np.interp(x, *edge[half:, :2].T)
    fold = np.exp(-(((y - upper - 0.25) / 0.04) ** 2)) * ramp(np.abs(x - 0.08), 0.9, 0.5)
    kohl = ramp(lower - y, 0.11, 0.02) * (y < upper) * ramp(x, -0.7, 0.5) * ramp(x, 0.98, 0.85)
    paint = mix(paint, colour("80381c"), 0.5 * fold * front)
    return mix(paint, colour("582414"), 0.85 * kohl * front)


def _lipstick(paint: Array, left: Array) -> Array:
    x, y, z = np.moveaxis(left, -1, 0)
    height = y - MOUTH.parting(x)
    above, below = MOUTH.border(x)
    inside = np.minimum(above - height, below + height)
    cover = ramp(inside, -1.2, 0.3) * ramp(x, MOUTH.half_width + 1.6, MOUTH.half_width) * (z > 60)
    red = mix(colour("cc4850"), colour("b03440"), ramp(height, -2, 2))
    red = mix(red, colour("942c40"), 0.6 * ramp(x, 14, 34))
    gloss = np.exp(-((x / 11) ** 2) - ((height + 5.6) / 1.9) ** 2) * (0.85 + 0.15 * np.cos(2.2 * x))
    return mix(paint, mix(red, colour("f8b4b4"), 0.5 * gloss), cover)
