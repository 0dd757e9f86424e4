"""A character's surface in its rest pose, for measuring what each of its nodes carries."""

from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from avatar.rig.character import MeshPart
from avatar.rig.skeleton import Skeleton
from perception.reading import Floats

Mask = NDArray[np.bool_]


class RestSurface:
    """The vertices of all parts, in order, as `points` in world space.

    Each has its share of the whole surface in `areas`, so that a fine mesh counts for no more than
    a coarse one, and in `owners` the node that moves it most.
    """

    def __init__(self, parts: Sequence[MeshPart], skeleton: Skeleton) -> None:
        self.points = np.concatenate([part.rest_positions(skeleton) for part in parts])
        starts = np.cumsum([0, *(len(part.vertices) for part in parts)]).tolist()
        self.spans = list(starmap(slice, pairwise(starts)))
        self.triangles = np.concatenate(
            [part.triangles + start for part, start in zip(parts, starts, strict=False)]
        )
        a, b, c = self.points.astype(float)[self.triangles.T]
        self._sizes = sizes = np.linalg.norm(np.cross(b - a, c - a), axis=1) + 1e-100
        areas = np.bincount(self.triangles.ravel(), sizes.repeat(3), len(self.points))
        self.areas = areas / areas.sum()
        self._joints = np.concatenate([part.skin.nodes[part.skin.joints] for part in parts])
        self._weights = np.concatenate([part.skin.weights for part in parts])
        # A skin lists each vertex's strongest joint first.
        self.owners = self._joints[:, 0]

    @property
    def is_upright(self) -> bool:
        """Whether it is no animal on all fours, whose back is as high as its head."""
        _, height, depth = np.ptp(self.points, axis=0)
        return bool(depth < 1.3 * height)

    def carried_by(self, skeleton: Skeleton, *nodes: int) -> Mask:
        """For each vertex, whether it moves mostly with these nodes."""
        return np.asarray(np.vecdot(skeleton.subtree(nodes)[self._joints], self._weights) > 0.5)

    def carried(self, skeleton: Skeleton, weights: NDArray[Any] | float = 1.0) -> NDArray[Any]:
        """The area that moves with each node, with each vertex's multiplied by its weight."""
        own = np.bincount(self.owners, self.areas * weights, len(skeleton.parents))
        return skeleton.subtree_sums(own)

    def centroid(self, selected: Mask) -> Floats:
        """The centre of some of the surface."""
        centre = np.average(self.points[selected], axis=0, weights=self.areas[selected])
        return np.asarray(centre, np.float32)

    def sample(self, selected: Mask, count: int) -> NDArray[np.float64]:
        """Points spread evenly over the selected part of the surface: at most `count`."""
        chosen = np.flatnonzero(selected[self.triangles].any(axis=1))
        if not len(chosen):
            return np.empty((0, 3))
        rng, sizes = np.random.default_rng(0), self._sizes[chosen].cumsum()
        corners = self.triangles[chosen[sizes.searchsorted(np.linspace(0, sizes[-1], count))]]
        shares = rng.dirichlet((1, 1, 1), count)
        points = np.einsum("pc,pca->pa", shares, self.points[corners])
        return np.asarray(points[np.vecdot(shares, selected[corners]) > 0.5])

    def within(self, box: Floats) -> Mask:
        """For each vertex, whether it lies between a box's minimum and maximum corners."""
        return np.asarray(((box[0] <= self.points) & (self.points <= box[1])).all(axis=1))
