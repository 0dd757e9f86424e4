"""Convex collision volumes, as discrete oriented polytopes (k-DOPs, Klosowski et al. 1998)."""

from functools import cache
from itertools import product
from math import gcd
from typing import Final

import numpy as np

from avatar.rig.geometry import normalised, unit
from perception.geometry import Matrix

_MAX_POINTS: Final = 3000


@cache
def _normals() -> Matrix:
    """290 directions, as columns. They take in the axes, so that a box fits exactly."""
    lattice = [each for each in product(range(-3, 4), repeat=3) if gcd(*each) == 1]
    return np.ascontiguousarray(normalised(np.array(lattice, float)).T)


class Hull:
    """The convex hull of some points, which pushes things out to the front and to the sides.

    The push is radial, and so continuous. Its `origin` is near the back: a hand that is read as
    too far from the camera then comes out at the face, and stays where it is in the picture.
    """

    def __init__(self, points: Matrix) -> None:
        self._normals = _normals()
        low, high = points.min(axis=0), points.max(axis=0)
        extremes = [*points.argmin(axis=0), *points.argmax(axis=0)]
        sample = np.vstack([points[:: len(points) // _MAX_POINTS + 1], points[extremes]])
        self._offsets = np.einsum("pa,an->pn", sample, self._normals).max(axis=0)
        self.centre = (low + high) / 2
        self.origin = self.centre - (0, 0, 0.3 * (high[2] - low[2]))

    def distances(self, points: Matrix) -> Matrix:
        """How far each point is outside. It is negative inside."""
        return np.asarray((points @ self._normals - self._offsets).max(axis=-1))

    def exit(self, points: Matrix, radii: Matrix | float, direction: Matrix) -> float:
        """How far some spheres must move along a unit vector, as one convex body, to be outside.

        If they are beyond the hull already, it is their clearance, negated.
        """
        depths = self._offsets - (points @ self._normals - radii).min(axis=0)
        slopes = direction @ self._normals
        return float((depths / np.maximum(slopes, 1e-9)).min())

    def push(self, points: Matrix, radii: Matrix | float, middle: Matrix) -> Matrix:
        """The move that frees some spheres, away from the origin as their `middle` lies."""
        direction = unit(middle - self.origin)
        return max(0.0, self.exit(points, radii, direction)) * direction

    def surface(self, inside: Matrix, direction: Matrix) -> Matrix:
        """Where a ray from a point inside leaves the hull. From outside, that point itself."""
        return inside + max(0.0, self.exit(inside[None], 0.0, direction)) * direction
