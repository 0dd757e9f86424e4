"""The colour of Walter's skin, and the lines that the years have left in it."""

from typing import Final

import numpy as np

from workshop.characters.kit.creases import Crease
from workshop.characters.kit.curves import Array, along, bump, colour, mix, on_the_left, ramp
from workshop.characters.kit.mesh import Mesh
from workshop.characters.kit.painting import head_texels, mottle, relief
from workshop.characters.walter.head import ANATOMY, EAR, LAUGH_LINE

_RAISED: Final = ("browInnerUp", "browOuterUpLeft", "browOuterUpRight")
_SNEER: Final = ("noseSneerLeft", "noseSneerRight")
_LEFT: Final = (
    Crease(((5, 19), (4.5, 30), (7, 43)), 1.2, 0.35, ("browDownLeft",)),
    Crease(LAUGH_LINE, 1.8, 0.6, ("noseSneerLeft",)),
    Crease(((55, 3), (61, 6), (66, 11)), 1.1, 0.75),
    Crease(((55, -1), (62, -1.5), (68, -1)), 1.1, 0.85),
    Crease(((54, -5), (60, -9), (65, -14)), 1.1, 0.75),
    Crease(((17, -18), (31, -26), (47, -22), (55, -14)), 1.2, 0.55),
    Crease(((39, -72), (41.5, -78), (40, -86)), 1.2, 0.5),
)
CREASES: Final = (
    Crease(((-52, 52), (-28, 59), (0, 56), (28, 59), (52, 52)), 1.6, 0.7, _RAISED),
    Crease(((-46, 66), (-24, 71), (0, 68.5), (23, 71.5), (44, 67)), 1.6, 0.65, _RAISED),
    Crease(((-30, 80), (-14, 82.5), (2, 81), (18, 82.5), (34, 79)), 1.5, 0.45, _RAISED),
    Crease(((-6, 7), (0, 9), (6, 7)), 1.1, 0.4, _SNEER),
    Crease(((-6, -1), (0, 1), (6, -1)), 1.1, 0.15, _SNEER),
    Crease(((-20, -103), (0, -98), (20, -103)), 1.8, 0.5),
    *_LEFT,
    *(crease.twin() for crease in _LEFT),
)
_AGE_SPOTS: Final = ((34, 92, 3.6), (43, 84, 2.2), (27, 99, 1.8), (-46, 80, 2.6), (-38, 91, 1.6))


def picture() -> Array:
    """The texture: sallow on the dome, ruddy across nose and cheeks, and cool where he shaves."""
    clay = ANATOMY.clay
    points = head_texels(clay)
    left = on_the_left(points)
    paint = mix(colour("e0a488"), colour("e2ae94"), ramp(points[..., 1], 10, 90))
    for code, strength, centre, reach in (
        ("c8a498", 0.55, (10, -108, 70), (75, 42, 70)),
        ("e27c70", 0.72, (50, -40, 80), (38, 34, 42)),
        ("e07468", 0.8, (0, -33, 124), (36, 34, 38)),
        ("c08480", 0.45, (29, -2, 78), (34, 32, 34)),
        ("d8d0d0", 0.8, (76, 28, -8), (30, 44, 52)),
        ("c8c4c8", 1.0, (20, 16, -90), (90, 62, 70)),
    ):
        paint = mix(paint, colour(code), strength * bump(left, centre, reach))
    for x, y, size in _AGE_SPOTS:
        spot = bump(points, clay.front((x, y)), 1.5 * size) * (1 + 0.3 * mottle(150, 3))
        paint = mix(paint, colour("b8845c"), 0.42 * ramp(spot, 0.05, 0.6))
    # Raised brows stretch the skin under them, and would draw any speckle there into streaks.
    speckle = 1 - ramp(bump(left, (30, 16, 80), (52, 26, 50)), 0, 0.4)
    paint *= 1 + along(mottle(40, 0) + 0.8 * speckle * mottle(110, 1), (0.006, 0.016, 0.018))
    grooves = 0.016 * speckle * mottle(330, 2)
    for crease in CREASES:
        grooves += crease.depth * crease.groove(clay, points, crease.width)
    return np.asarray(paint * (1 + along(relief(grooves), (0.85, 1.15, 1.2))))


def painted(skin: Mesh) -> Mesh:
    """The skin with ruddy ears, which share texels with the scalp and so must be tinted."""
    left = on_the_left(skin.points)
    ears = ramp(left[:, 0], 78, 98) * ramp(bump(left, EAR, 60), 0, 0.2)
    return skin.tinted(mix((1, 1, 1), (1, 0.74, 0.74), ears))
