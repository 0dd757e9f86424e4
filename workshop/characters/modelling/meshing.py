"""Meshes from an SDF: its whole surface, or a panel of cloth projected on to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import Delaunay, KDTree

from workshop.characters.modelling.geometry import (
    Array,
    Indices,
    ModelMesh,
    along,
    mix,
    spline,
    unit,
)
from workshop.characters.modelling.sdf import Sdf

Spacing = Callable[[Array], Array]
"""The target edge length near each point."""

_SAMPLES_PER_VERTEX = 22
_LLOYD_ITERATIONS = 10
_NO_PINS = np.empty((0, 3))


def polygonise(
    sdf: Sdf, low: ArrayLike, high: ArrayLike, spacing: Spacing, pins: Array = _NO_PINS
) -> ModelMesh:
    """Triangulate the SDF's surface inside a bounding box. The first vertices are the `pins`.

    Vertices are placed by Poisson-disc sampling, evened out by Lloyd relaxation, and joined by
    restricted Delaunay triangulation.
    """
    samples = _surface_samples(sdf, np.asarray(low, float), np.asarray(high, float), spacing)
    points = _poisson_disc(samples, spacing, pins)
    density = spacing(samples) ** -2
    for _ in range(_LLOYD_ITERATIONS):
        owner = KDTree(points).query(samples)[1]
        sums = np.stack([np.bincount(owner, density * axis, len(points)) for axis in samples.T], 1)
        total = np.bincount(owner, density, len(points))
        free = (total > 0) & (np.arange(len(points)) >= len(pins))
        points[free] = sums[free] / total[free, None]
    points[len(pins) :] = sdf.project(points[len(pins) :])
    mesh = ModelMesh.of(points, _restricted_delaunay(sdf, points))
    # Averaging over each vertex's samples drops the detail that is too fine for the triangles.
    owner = KDTree(points).query(samples)[1]
    normals = sdf.normals(points)
    np.add.at(normals, owner, 0.05 * sdf.normals(samples))
    return replace(mesh, normals=unit(normals))


def _surface_samples(sdf: Sdf, low: Array, high: Array, spacing: Spacing) -> Array:
    """Dense random points on the surface, at a density that follows `spacing`."""
    rng = np.random.default_rng(0)
    cell = float(np.prod(high - low) / 150_000) ** (1 / 3)
    axes = np.meshgrid(*(np.arange(a, b, cell) for a, b in zip(low, high, strict=True)))
    grid = np.stack(axes, axis=-1).reshape(-1, 3)
    near = sdf.project(grid[np.abs(sdf.distance(grid)) < cell], steps=2)
    copies = rng.poisson(_SAMPLES_PER_VERTEX / 2 * (cell / spacing(near)) ** 2)
    scattered = np.repeat(near, copies, axis=0)
    scattered = sdf.project(scattered + rng.normal(0, cell / 2.5, scattered.shape), steps=2)
    return rng.permutation(scattered[np.abs(sdf.distance(scattered)) < 0.2])


def _poisson_disc(samples: Array, spacing: Spacing, pins: Array) -> Array:
    """Greedy dart throwing: keep each sample that is far enough from all that were kept."""
    points = np.vstack([pins, samples])
    tree, radii = KDTree(points), 0.74 * spacing(points)
    crowded = np.zeros(len(points), bool)
    taken = []
    for index in range(len(points)):
        if index < len(pins) or not crowded[index]:
            taken.append(index)
            crowded[tree.query_ball_point(points[index], radii[index])] = True
    return points[taken]


def _restricted_delaunay(sdf: Sdf, points: Array) -> Indices:
    """The faces between tetrahedra whose circumcentres are inside the solid and all the rest."""
    # Mirrored pins share spheres, which would leave flat tetrahedra with no centre.
    jittered = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    volume = Delaunay(jittered)
    corners = jittered[volume.simplices]
    edges = corners[:, 1:] - corners[:, :1]
    offsets = np.linalg.solve(2 * edges, (edges**2).sum(axis=2)[..., None])[..., 0]
    inside = np.pad(sdf.distance(corners[:, 0] + offsets) < 0, (0, 1))
    right_handed = np.linalg.det(edges) > 0
    faces = []
    for opposite, face in enumerate(([1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1])):
        exposed = inside[:-1] & ~inside[volume.neighbors[:, opposite]]
        found = volume.simplices[exposed][:, face]
        faces.append(np.where(right_handed[exposed, None], found, found[:, ::-1]))
    return np.vstack(faces).astype(np.intp)


def cut_below(mesh: ModelMesh, sdf: Sdf, height: float) -> ModelMesh:
    """The mesh of an SDF, ending below in a level edge."""
    mesh = mesh.subset(mesh.points[mesh.triangles, 1].max(axis=1) > height)
    points, low = mesh.points.copy(), mesh.points[:, 1] < height
    points[low, 1] = height
    points[low] = sdf.project(points[low])
    return replace(mesh, points=points)


def belt(body: Sdf, height: float, section: Sequence[tuple[float, float]]) -> ModelMesh:
    """A level band round a body, through rows of a rise over `height` and a lift off the body."""
    turns = np.arange(40) * 2 * np.pi / 40
    out = np.stack([np.sin(turns), 0 * turns, np.cos(turns)], axis=1)
    rises, lifts = np.array(section, float).T[..., None]
    rings = body.raycast(300 * out + along(height + rises, (0, 1, 0)), -out)
    return ModelMesh.loft(rings + along(lifts, out), closed=True)


def panel(
    body: Sdf, edges: ArrayLike, section: Sequence[tuple[float, float]], length: int
) -> ModelMesh:
    """Cloth laid on a body between two edges, with `length` vertices along each.

    `edges` has a pair of points for each knot. Looking at the cloth with the knots running left
    to right, the first of each pair is the lower. Each row of `section` is a share of the way from
    the first edge to the second, and the height over the body there.
    """
    first, second = np.moveaxis(spline(edges, length), 1, 0)
    shares, lifts = np.array(section).T
    return ModelMesh.loft(
        body.project(mix(first, second, shares[:, None]), lifts[:, None], steps=6)
    )


def flap(body: Sdf, edges: ArrayLike, lifts: tuple[float, float], length: int) -> ModelMesh:
    """A `panel` that is hemmed under on all four sides, and whose texture covers it once.

    It stands over the body by `lifts` at its first and its second edge.
    """
    shares, places = _hem_positions(5), _hem_positions(length)
    first, second = np.moveaxis(spline(edges, places), 1, 0)
    heights = np.interp(shares, (0, 1), lifts)[:, None] + 3 * np.sin(np.pi * shares)[:, None]
    heights = np.repeat(heights, len(places), axis=1)
    for rim, drop in (([1, -2], 1.2), ([0, -1], 7)):
        heights[rim] -= drop
        heights[:, rim] -= drop
    rows = body.project(mix(first, second, shares[:, None]), heights, steps=6)
    uvs = np.stack(np.meshgrid(places, shares), axis=-1).reshape(-1, 2)
    return replace(ModelMesh.loft(rows), uvs=uvs)


def _hem_positions(count: int) -> Array:
    return np.concatenate([[0.005, 0], np.linspace(0.04, 0.96, count), [1, 0.995]])
