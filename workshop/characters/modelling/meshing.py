"""From clay to triangles: even points on the surface, joined by restricted Delaunay."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import Delaunay, KDTree

from workshop.characters.kit.curves import Array, Indices, unit
from workshop.characters.kit.mesh import Mesh
from workshop.characters.modelling.sdf import Clay

Spacing = Callable[[Array], Array]
"""The length of edge that is wanted near each point."""

_SAMPLES_A_VERTEX = 22
_RELAXATIONS = 10
_NOTHING = np.empty((0, 3))


def polygonise(
    clay: Clay, low: ArrayLike, high: ArrayLike, spacing: Spacing, pins: Array = _NOTHING
) -> Mesh:
    """The surface of clay that lies between two corners. Its first vertices are the `pins`."""
    samples = _samples(clay, np.asarray(low, float), np.asarray(high, float), spacing)
    points = _spread(samples, spacing, pins)
    pull = spacing(samples) ** -2
    for _ in range(_RELAXATIONS):
        owner = KDTree(points).query(samples)[1]
        sums = np.stack([np.bincount(owner, pull * axis, len(points)) for axis in samples.T], 1)
        total = np.bincount(owner, pull, len(points))
        free = (total > 0) & (np.arange(len(points)) >= len(pins))
        points[free] = sums[free] / total[free, None]
    points[len(pins) :] = clay.project(points[len(pins) :])
    mesh = Mesh.of(points, _boundary(clay, points))
    # Averaging over each vertex's samples drops the detail that is too fine for the triangles.
    owner = KDTree(points).query(samples)[1]
    normals = clay.normals(points)
    np.add.at(normals, owner, 0.05 * clay.normals(samples))
    return replace(mesh, normals=unit(normals))


def _samples(clay: Clay, low: Array, high: Array, spacing: Spacing) -> Array:
    chance = np.random.default_rng(0)
    cell = float(np.prod(high - low) / 150_000) ** (1 / 3)
    axes = np.meshgrid(*(np.arange(a, b, cell) for a, b in zip(low, high, strict=True)))
    grid = np.stack(axes, axis=-1).reshape(-1, 3)
    near = clay.project(grid[np.abs(clay.distance(grid)) < cell], steps=2)
    copies = chance.poisson(_SAMPLES_A_VERTEX / 2 * (cell / spacing(near)) ** 2)
    scattered = np.repeat(near, copies, axis=0)
    scattered = clay.project(scattered + chance.normal(0, cell / 2.5, scattered.shape), steps=2)
    return chance.permutation(scattered[np.abs(clay.distance(scattered)) < 0.2])


def _spread(samples: Array, spacing: Spacing, pins: Array) -> Array:
    """Poisson-disc sampling: take each sample that no earlier one crowds."""
    points = np.vstack([pins, samples])
    tree, room = KDTree(points), 0.74 * spacing(points)
    crowded = np.zeros(len(points), bool)
    taken = []
    for index in range(len(points)):
        if index < len(pins) or not crowded[index]:
            taken.append(index)
            crowded[tree.query_ball_point(points[index], room[index])] = True
    return points[taken]


def _boundary(clay: Clay, points: Array) -> Indices:
    """The faces between tetrahedra whose circumcentres are inside the clay and all the rest."""
    # Mirrored pins share spheres, which would leave flat tetrahedra with no centre.
    shaken = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    volume = Delaunay(shaken)
    corners = shaken[volume.simplices]
    edges = corners[:, 1:] - corners[:, :1]
    offsets = np.linalg.solve(2 * edges, (edges**2).sum(axis=2)[..., None])[..., 0]
    inside = np.pad(clay.distance(corners[:, 0] + offsets) < 0, (0, 1))
    right_handed = np.linalg.det(edges) > 0
    faces = []
    for opposite, face in enumerate(([1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1])):
        exposed = inside[:-1] & ~inside[volume.neighbors[:, opposite]]
        found = volume.simplices[exposed][:, face]
        faces.append(np.where(right_handed[exposed, None], found, found[:, ::-1]))
    return np.vstack(faces).astype(np.intp)
