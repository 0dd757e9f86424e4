"""Convex collision volumes, as discrete oriented polytopes (k-DOPs, Klosowski et al. 1998)."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product
from math import gcd
from typing import Final

import numpy as np

from avatar.rig.geometry import normalised
from perception.geometry import Matrix
from perception.reading import Floats

_MAX_POINTS: Final = 3000


@cache
def _normals() -> Floats:
    """290 directions, as columns. They take in the axes, so that a box fits exactly."""
    lattice = [each for each in product(range(-3, 4), repeat=3) if gcd(*each) == 1]
    return np.ascontiguousarray(normalised(np.array(lattice, np.float32)).T)


class Hull:
    """The convex hull of some points, which pushes things out to the front and to the sides.

    The push is radial, and so continuous. It comes from near the back: a hand that is read as too
    far from the camera then comes out at the face, and stays where it is in the picture.
    """

    def __init__(self, points: Matrix) -> None:
        self._normals = _normals()
        low, high = points.min(axis=0), points.max(axis=0)
        sample = points[:: len(points) // _MAX_POINTS + 1].astype(np.float32)
        self._offsets = np.einsum("pa,an->pn", sample, self._normals).max(axis=0)
        self.centre = (low + high) / 2
        self._origin = self.centre - (0, 0, 0.3 * (high[2] - low[2]))
        # This takes a sphere's centre, its radius and a 1 to its depth behind each plane.
        self._planes = np.vstack([-self._normals, np.ones_like(self._offsets), self._offsets])

    def distances(self, points: Matrix) -> Floats:
        """How far each point is outside. It is negative inside."""
        spheres = np.zeros((len(points), 5), np.float32)
        spheres[:, :3], spheres[:, 4] = points, 1
        return np.asarray(-spheres.dot(self._planes).min(axis=1))

    def pushes(self, points: Matrix, radii: Floats, starts: Sequence[int]) -> Matrix | None:
        """The move that frees each of some convex bodies, or None if they are all outside.

        Each is the hull of a run of spheres, and its push passes through the one at its start.
        """
        spheres = np.ones((len(points), 5), np.float32)
        spheres[:, :3], spheres[:, 3] = points, radii
        each = spheres.dot(self._planes)
        depths = np.array([each[a:b].max(axis=0) for a, b in pairwise((*starts, None))])
        if depths.min(axis=1).max() <= 0:
            return None
        directions = points.take(starts, axis=0) - self._origin
        return np.asarray(directions * self._exits(depths, directions)[:, None])

    def surface(self, inside: Matrix, direction: Matrix) -> Matrix:
        """Where a ray from a point inside leaves the hull. From outside, that point itself."""
        depths = self._offsets - inside @ self._normals
        return np.asarray(inside + self._exits(depths, direction) * direction)

    def _exits(self, depths: Matrix, directions: Matrix) -> Matrix:
        """The least multiple of each direction that makes one of these depths zero."""
        slopes = np.maximum(directions.dot(self._normals), 1e-20)
        return np.asarray(np.maximum((depths / slopes).min(axis=-1), 0))
