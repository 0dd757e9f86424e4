"""Painting a hand: its UV map, and a texture with its flush, its creases and the marks of age.

The map has two charts side by side, which are orthographic views of the back and of the palm.
"""

from dataclasses import replace
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from perception.hand_model import THUMB
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    bell,
    falloff,
    merge,
    mix,
    ramp,
    spline,
)
from workshop.characters.modelling.hand import LENGTHS, HandModel
from workshop.characters.modelling.skin import emboss, value_noise

_SIZE: Final = np.array([640, 384])
_CHART: Final = np.array([[-88, 188], [112, -52]])
"""The x and y at the top left and the bottom right of each chart."""
_BLANK: Final = 16
"""Texels across the texture's white corner."""

# Knots are x and y on a hand of average breadth.
_PALM_LINES: Final = (
    (((-44, 62), (-20, 68), (0, 75), (15, 90)), 0.9),
    (((38, 74), (14, 65), (-8, 55), (-30, 46)), 0.75),
    (((36, 73), (14, 58), (2, 36), (2, 8)), 0.9),
    (((-22, 1), (0, 4), (22, 1)), 0.6),
    (((-20, -6), (0, -4), (20, -6)), 0.3),
)
_VEINS: Final = (
    ((-4, -8), (4, 24), (13, 50), (14, 80)),
    ((6, 26), (-8, 40), (-8, 58), (-6, 78)),
    ((-10, -4), (-16, 26), (-23, 48), (-25, 72)),
)
_AGE_SPOTS: Final = ((19, 44, 2.8), (12, 33, 1.6), (-15, 56, 2.2), (-21, 30, 1.5), (2, 63, 1.3))


class Complexion(NamedTuple):
    """The colours of a hand's `back` and `palm`, and the `flush` of its knuckles and pads."""

    back: Array
    palm: Array
    flush: Array


def unwrapped(skin: ModelMesh) -> ModelMesh:
    """The skin with UVs, split where the charts meet."""
    a, b, c = skin.points[skin.triangles.T]
    palmar = np.cross(b - a, c - a)[:, 2] > 0
    charts = []
    for half, chosen in enumerate((~palmar, palmar)):
        chart = skin.subset(chosen).cache_ordered()
        uvs = (chart.points[:, :2] - _CHART[0]) / (_CHART[1] - _CHART[0])
        charts.append(replace(chart, uvs=np.add(uvs, (half, 0)) / (2, 1)))
    return merge(charts)


def unpainted(mesh: ModelMesh) -> ModelMesh:
    """Mapped to the texture's white corner, so that a nail or a ring has only its tint."""
    return replace(mesh, uvs=np.full_like(mesh.uvs, _BLANK / 2) / _SIZE)


def hand_texture(hand: HandModel, skin: ModelMesh, colours: Complexion) -> Array:
    """The texture of the hand's `unwrapped` skin."""
    points, facing = _texels(skin)
    palmar = ramp(facing, -0.3, 0.6)
    flat = points[..., :2] / (hand.breadth, 1)
    red, grooves = np.sum([_digit_marks(hand, digit, points) for digit in range(5)], axis=0)
    for knots, depth in _PALM_LINES:
        grooves += depth * palmar * _stroke(flat, knots, 1.0)
    for place in ((-23, 34, 18), (22, 36, 24)):
        red += 0.35 * falloff(points, place, 27)
    for knuckle in hand.joints[1:, 0]:
        red += 0.25 * falloff(points, np.add(knuckle, (0, 3, 12)), 15)
    albedo = mix(mix(colours.back, colours.palm, palmar), colours.flush, np.minimum(red, 1))
    albedo *= _back_marks(hand, flat, 1 - palmar)
    grain = cv2.resize(value_noise(60, 5) + value_noise(170, 6), _SIZE.tolist())
    albedo *= 1 + along((0.4 + hand.age) * grain, (0.004, 0.011, 0.013))
    grooves *= 0.65 + 0.35 * hand.age
    albedo *= 1 + along(0.5 * emboss(grooves) - 0.2 * grooves, (0.6, 1.2, 1.25))
    albedo[:_BLANK, :_BLANK] = 1
    return albedo


def _digit_marks(hand: HandModel, digit: int, points: Array) -> tuple[Array, Array]:
    """How much a digit flushes the skin at each point, and how deeply it creases it."""
    across, run, pad = np.moveaxis((points - hand.joints[digit, 0]) @ hand.axes[digit].T, -1, 0)
    radius, (first, second, tip) = hand.radii[digit, 1], LENGTHS[digit].cumsum()
    own = ramp(np.hypot(across, pad), 1.55 * radius, 1.3 * radius)
    under, over = own * ramp(pad, 0, 0.6 * radius), own * ramp(pad, -2, -0.8 * radius)
    knuckles, folds = (
        [(first, 9), (second, 6)],
        [(first - 1.1, 0.7), (first + 1.3, 0.5), (second, 0.8)],
    )
    if digit != THUMB:
        knuckles, folds = [*knuckles, (0, 10)], [*folds, (20, 0.7)]
    red = 0.6 * own * ramp(run, second - 4, tip)
    red += 0.55 * over * bell(across, 7) * sum(bell(run - place, size) for place, size in knuckles)
    grooves = under * sum(d * bell(run - place + 0.012 * across**2, 0.8) for place, d in folds)
    for place, steps in ((first, (-1, 0, 1)), (second, (-0.5, 0.5))):
        arcs = sum(bell(run - place - step * (3 - 0.035 * across**2), 0.7) for step in steps)
        grooves += (0.25 + 0.45 * hand.age) * over * bell(across, 5.5) * arcs
    return red, grooves


def _back_marks(hand: HandModel, flat: Array, back: Array) -> Array:
    """The tint of tendons, veins and age spots."""
    knuckles = hand.joints[1:, 0, :2] / (hand.breadth, 1)
    tendons = sum(_stroke(flat, ((0.25 * x, 12), (1.05 * x, 1.1 * y)), 2.8) for x, y in knuckles)
    veins = sum(_stroke(flat, knots, 2.2) for knots in _VEINS)
    spots = sum(ramp(falloff(flat, (x, y), 1.5 * size), 0.05, 0.6) for x, y, size in _AGE_SPOTS)
    marks = along(tendons, (0.07, 0.09, 0.09)) * (0.3 + hand.age)
    marks -= hand.age * (along(veins, (0.15, 0.09, 0)) + along(spots, (0.16, 0.22, 0.34)))
    return 1 + along(back, marks)


def _stroke(flat: Array, knots: ArrayLike, width: float) -> Array:
    """1 along a spline, fading to its sides and its ends."""
    line, strength = spline(knots, 200), np.zeros(flat.shape[:-1])
    near = np.all((flat > line.min(0) - 3 * width) & (flat < line.max(0) + 3 * width), axis=-1)
    away, nearest = KDTree(line).query(flat[near])
    strength[near] = bell(away, width) * np.sqrt(np.sin(np.pi * nearest / 199))
    return strength


def _texels(mesh: ModelMesh) -> tuple[Array, Array]:
    """The point and its normal's z under each texel, or at the nearest edge of a chart."""
    corners = mesh.uvs[mesh.triangles] * _SIZE - 0.5
    owners = np.full(_SIZE[::-1], -1, np.int32)
    # Farthest first, so that where a chart overlaps itself, what is in sight is painted.
    depths = mesh.points[mesh.triangles, 2].mean(axis=1) * np.sign(corners[:, 0, 0] - _SIZE[0] / 2)
    for triangle in np.argsort(depths).tolist():
        cv2.fillConvexPoly(owners, np.round(corners[triangle]).astype(np.int32), (triangle,))
    rows, columns = distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
    owners = owners[rows, columns]
    inverses = np.linalg.pinv(np.pad(corners, ((0, 0), (0, 0), (0, 1)), constant_values=1))
    places = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
    shares = np.maximum(np.vecmat(places, inverses[owners]), 1e-6)
    shares /= shares.sum(axis=-1, keepdims=True)
    values = np.column_stack([mesh.points, mesh.normals[:, 2]])
    texels = np.vecmat(shares, values[mesh.triangles[owners]])
    return texels[..., :3], texels[..., 3]
