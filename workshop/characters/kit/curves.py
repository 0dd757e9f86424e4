"""Splines, falloffs and other small pieces of geometry."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

ACROSS = np.array([-1.0, 1.0, 1.0])
"""Multiplies a point into its twin on the other side of the face."""


def on_the_left(points: Array) -> Array:
    """Each point or its twin, so that what is worked out for the left holds for both sides."""
    return np.asarray(np.where(points[..., :1] < 0, points * ACROSS, points))


def spline(knots: ArrayLike, at: int | Array) -> Array:
    """Points on a smooth curve through the knots: this many, or at these places from 0 to 1."""
    through = np.asarray(knots, float)
    places = np.linspace(0, 1, at) if isinstance(at, int) else at
    return np.asarray(CubicSpline(np.linspace(0, 1, len(through)), through)(places))


def ramp(value: ArrayLike, start: float, end: float | Array) -> Array:
    """0 at `start` and 1 at `end`, level at both; `end` may be the lower."""
    share = np.clip((np.asarray(value) - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def bump(points: Array, centre: ArrayLike, reach: ArrayLike) -> Array:
    """1 at the centre, falling smoothly to 0 at `reach` along each axis."""
    squared = (((points - np.asarray(centre)) / np.asarray(reach)) ** 2).sum(axis=-1)
    return np.asarray(np.maximum(1 - squared, 0) ** 2)


def mix(start: ArrayLike, end: ArrayLike, share: Array) -> Array:
    """Rows between `start` and `end`, one for each share."""
    return np.asarray(np.asarray(start) + np.subtract(end, start) * share[..., None])


def along(weight: ArrayLike, direction: ArrayLike) -> Array:
    """The direction, scaled by each weight."""
    return np.asarray(np.asarray(weight)[..., None] * np.asarray(direction))


def unit(vectors: ArrayLike) -> Array:
    """The vectors at length 1."""
    rows = np.asarray(vectors, float)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12))


def colour(code: str) -> Array:
    """The linear colour of an sRGB hex code."""
    return np.asarray((np.array(list(bytes.fromhex(code))) / 255) ** 2.2)
