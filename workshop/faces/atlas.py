"""The texture atlas of a synthetic head, and the masks and noise that are painted on it.

It is the mean face from the front, in centimetres. X runs to the person's left and Y up, as in
ICT-FaceKit. The sides of the head are unwrapped outwards, so that they are not smeared.
"""

from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline, RBFInterpolator

from perception.reading import Floats

SCALE: Final = 14
LEFT, TOP, WIDTH, HEIGHT = -16, 16, 32, 40
SHAPE: Final = (HEIGHT * SCALE, WIDTH * SCALE)
EYEBALL: Final = (-12.0, -20.0)
"""A corner below the shirt, where the eyeball is painted at twice its size."""

X, Y = np.meshgrid(
    LEFT + (np.arange(SHAPE[1], dtype=np.float32) + 0.5) / SCALE,
    TOP - (np.arange(SHAPE[0], dtype=np.float32) + 0.5) / SCALE,
)

# Each anchor: its place on the right half of the atlas, then its numbers among the London set's
# landmarks on the person's right and left.
_ANCHORS: Final = {
    "eye outer": ((-4.46, 3.43), 18, 27),
    "lid outer": ((-3.95, 3.84), 19, 26),
    "lid top": ((-3.2, 3.97), 20, 25),
    "lid inner": ((-2.45, 3.78), 21, 24),
    "eye inner": ((-1.84, 3.25), 22, 23),
    "under inner": ((-2.5, 3.12), 30, 31),
    "under": ((-3.25, 3.03), 29, 32),
    "under outer": ((-3.95, 3.1), 28, 33),
    "mouth corner": ((-2.53, -3.52), 87, 93),
    "upper lip side": ((-1.7, -2.78), 88, 92),
    "bow": ((-0.73, -2.42), 89, 91),
    "lip top": ((0, -2.48), 90, 90),
    "lip bottom": ((0, -4.38), 106, 106),
    "lower lip": ((-1.03, -4.3), 105, 107),
    "lower lip side": ((-1.8, -4.06), 104, 108),
    "seam side": ((-1.6, -3.4), 94, 98),
    "seam": ((0, -3.36), 96, 96),
    "nose wing": ((-1.8, -0.6), 63, 68),
    "nose base": ((0, -1.15), 55, 55),
    "temple": ((-7.2, 3.4), 109, 112),
    "jaw": ((-6.3, -2.8), 125, 133),
    "jowl": ((-4.0, -6.5), 127, 131),
    "chin": ((0, -7.9), 129, 129),
}


def anchor(name: str) -> tuple[float, float]:
    """An anchor's place on the person's right."""
    return _ANCHORS[name][0]


def both_sides(places: ArrayLike) -> Floats:
    """Points on the person's right, followed by the mirror images of those off the midline."""
    right = np.array(places, np.float32)
    return np.concatenate([right, right[right[:, 0] < 0] * np.float32([-1, 1])])


ANCHORS: Final = both_sides([place for place, _, _ in _ANCHORS.values()])
LONDON_ANCHORS: Final = [right for _, right, _ in _ANCHORS.values()] + [
    left for _, right, left in _ANCHORS.values() if left != right
]
EYE_OUTLINE: Final = ANCHORS[:8]
LIP_OUTLINE: Final = np.concatenate(
    [ANCHORS[8:12], (ANCHORS[[10, 9, 8, 14, 13]] * [-1, 1]), ANCHORS[12:15]]
)


def thin_plate_warp(source: ArrayLike, target: ArrayLike, places: ArrayLike) -> Floats:
    """Map `places` by the thin-plate spline that takes source points to target points."""
    spline = RBFInterpolator(np.asarray(source), np.asarray(target), smoothing=1e-3)
    return np.asarray(spline(np.asarray(places)), np.float32)


def unwrap(vertices: Floats) -> Floats:
    """The atlas position of each vertex of a head that has the atlas's proportions."""
    x, y, z = vertices.T
    behind = np.clip(6.5 - z, 0, 11) * 0.7
    return np.stack([x + behind * np.clip(x / 6, -1, 1), y.clip(-15.8)], axis=1).astype(np.float32)


def to_pixels(places: ArrayLike) -> Floats:
    return ((np.asarray(places) - (LEFT, TOP)) * (SCALE, -SCALE) - 0.5).astype(np.float32)


def to_uv(places: Floats) -> Floats:
    return ((places - (LEFT, TOP)) / (WIDTH, -HEIGHT)).astype(np.float32)


def blur(layer: Floats, centimetres: float) -> Floats:
    """Gaussian blur, with this standard deviation."""
    return np.asarray(cv2.GaussianBlur(layer, (0, 0), centimetres * SCALE))


def polygon_mask(outline: ArrayLike, softness: float) -> Floats:
    """A filled outline, 0..1, blurred by `softness` centimetres."""
    layer = np.zeros(SHAPE, np.uint8)
    cv2.fillPoly(layer, [(to_pixels(outline) * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    return blur(layer.astype(np.float32) / 255, softness)


def spline(through: ArrayLike, count: int = 24) -> Floats:
    """Points along a cubic spline."""
    knots = np.asarray(through)
    spline = CubicSpline(np.linspace(0, 1, len(knots)), knots)
    return np.asarray(spline(np.linspace(0, 1, count)), np.float32)


def stroke_mask(lines: list[ArrayLike], softness: float) -> Floats:
    """Smooth lines that fade at their ends, with a peak of 1."""
    layer = np.zeros(SHAPE, np.uint8)
    for line in lines:
        places = (to_pixels(spline(line)) * 16).astype(int).tolist()
        for step in range(len(places) - 1):
            ink = 255 * np.sin(np.pi * (step + 0.5) / (len(places) - 1)) ** 0.6
            cv2.line(layer, places[step], places[step + 1], (ink,), 1, cv2.LINE_AA, 4)
    soft = blur(layer.astype(np.float32), softness)
    return soft / (soft.max() + 1e-6)


def noise(rng: np.random.Generator, across: float, down: float | None = None) -> Floats:
    """Value noise of about unit deviation, with cells of a given size in centimetres."""
    cells = (int(HEIGHT / (down or across)) + 2, int(WIDTH / across) + 2)
    grid = rng.standard_normal(cells, np.float32)
    return np.asarray(cv2.resize(grid, SHAPE[::-1], interpolation=cv2.INTER_CUBIC))


def ramp(values: ArrayLike, low: ArrayLike, high: ArrayLike) -> Floats:
    """Smoothstep: 0 at `low`, and 1 at `high`."""
    t = np.clip((np.asarray(values) - low) / (np.asarray(high) - low), 0, 1)
    return (t * t * (3 - 2 * t)).astype(np.float32)
