"""Triangle meshes with morph targets, and the splines and falloffs that they are built from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from avatar.rig.geometry import vertex_normals
from perception.names import other_side

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

MIRROR_X = np.array([-1.0, 1.0, 1.0])
"""Multiplies a point into its mirror image on the other side of the face."""


def fold_left(points: Array) -> Array:
    """Each point mirrored to X >= 0, so that what is computed for the left holds on both sides."""
    return np.asarray(np.where(points[..., :1] < 0, points * MIRROR_X, points))


def spline(knots: ArrayLike, at: int | Array) -> Array:
    """Points on a cubic spline through the knots: this many, or at these parameters in 0..1."""
    through = np.asarray(knots, float)
    places = np.linspace(0, 1, at) if isinstance(at, int) else at
    return np.asarray(CubicSpline(np.linspace(0, 1, len(through)), through)(places))


def ramp(value: ArrayLike, start: float, end: float | Array) -> Array:
    """Smoothstep: 0 at `start` and 1 at `end`, which may be the lower."""
    share = np.clip((np.asarray(value) - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def bell(offset: Array, width: float) -> Array:
    """A Gaussian: 1 at no offset, and 1/e at `width` either way."""
    return np.asarray(np.exp(-((offset / width) ** 2)))


def falloff(points: Array, centre: ArrayLike, reach: ArrayLike) -> Array:
    """A biweight kernel: 1 at the centre, falling smoothly to 0 at `reach` along each axis."""
    squared = (((points - np.asarray(centre)) / np.asarray(reach)) ** 2).sum(axis=-1)
    return np.asarray(np.maximum(1 - squared, 0) ** 2)


def mix(start: ArrayLike, end: ArrayLike, share: Array) -> Array:
    """Linear interpolation from `start` to `end`, with a row for each share."""
    return np.asarray(np.asarray(start) + np.subtract(end, start) * share[..., None])


def along(weight: ArrayLike, direction: ArrayLike) -> Array:
    """The direction, scaled by each weight."""
    return np.asarray(np.asarray(weight)[..., None] * np.asarray(direction))


def unit(vectors: ArrayLike) -> Array:
    """The vectors, normalised."""
    rows = np.asarray(vectors, float)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12))


def colour(hex_code: str) -> Array:
    """The linear colour of an sRGB hex code."""
    return np.asarray((np.array(list(bytes.fromhex(hex_code))) / 255) ** 2.2)


@dataclass(frozen=True, eq=False)
class ModelMesh:
    """A triangle mesh under construction, with a row a vertex in each array.

    `tint` is the vertex colour, in linear RGB. For each blendshape, `morphs` holds offsets to
    `points`, and `tint_morphs` offsets to `tint`.
    """

    points: Array
    triangles: Indices
    normals: Array
    uvs: Array
    tint: Array
    morphs: dict[str, Array] = field(default_factory=dict)
    tint_morphs: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, points: Array, triangles: Indices) -> ModelMesh:
        """A white mesh with smooth normals."""
        normals = vertex_normals(points, triangles).astype(float)
        return cls(points, triangles, normals, np.zeros((len(points), 2)), np.ones_like(points))

    @classmethod
    def loft(cls, rows: Array, *, closed: bool = False) -> ModelMesh:
        """A lofted surface through a grid of points, each row a ring if `closed`.

        Seen from outside with the rows running left to right, later rows lie higher.
        """
        numbers = np.arange(rows.shape[0] * rows.shape[1]).reshape(rows.shape[:2])
        return cls.of(rows.reshape(-1, 3), grid_triangles(numbers, closed=closed))

    def tinted(self, tint: Array) -> ModelMesh:
        """Multiplied by one colour, or by one a vertex."""
        tint_morphs = {name: shade * tint for name, shade in self.tint_morphs.items()}
        return replace(self, tint=self.tint * tint, tint_morphs=tint_morphs)

    def translated(self, by: ArrayLike) -> ModelMesh:
        """Moved by an offset."""
        return replace(self, points=self.points + np.asarray(by))

    def posed(self, weights: dict[str, float]) -> ModelMesh:
        """With these blendshape weights applied."""
        morphs = (self.morphs[name] * weights[name] for name in weights if name in self.morphs)
        points = self.points + sum(morphs)
        normal_delta = vertex_normals(points, self.triangles) - vertex_normals(
            self.points, self.triangles
        )
        return replace(self, points=points, normals=self.normals + normal_delta)

    def mirrored(self) -> ModelMesh:
        """Mirrored in X, with the left and right morph targets swapped."""
        return replace(
            self,
            points=self.points * MIRROR_X,
            triangles=self.triangles[:, ::-1],
            normals=self.normals * MIRROR_X,
            morphs={other_side(name): delta * MIRROR_X for name, delta in self.morphs.items()},
            tint_morphs={other_side(name): shade for name, shade in self.tint_morphs.items()},
        )

    def subset(self, chosen: NDArray[np.bool_] | Indices) -> ModelMesh:
        """Only the chosen triangles, with their vertices numbered in order of first use."""
        corners = self.triangles[chosen].ravel()
        used = corners[np.sort(np.unique(corners, return_index=True)[1])]
        numbers = np.zeros(len(self.points), np.intp)
        numbers[used] = np.arange(len(used))
        return ModelMesh(
            self.points[used],
            numbers[corners].reshape(-1, 3),
            self.normals[used],
            self.uvs[used],
            self.tint[used],
            {name: delta[used] for name, delta in self.morphs.items()},
            {name: shade[used] for name, shade in self.tint_morphs.items()},
        )

    def cache_ordered(self) -> ModelMesh:
        """With triangles in k-d tree order, so that the vertex cache shades a vertex only once."""
        # Mirrored in Z, so that the front comes first and hides the rest before it is shaded.
        centres = self.points[self.triangles].mean(axis=1) * (1, 1, -1)
        return self.subset(KDTree(centres, leafsize=8).indices)


def grid_triangles(numbers: Indices, *, closed: bool) -> Indices:
    """Two triangles for each cell in a grid of vertex numbers."""
    if closed:
        numbers = np.hstack([numbers, numbers[:, :1]])
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def merge(meshes: Sequence[ModelMesh]) -> ModelMesh:
    """One mesh that holds them all."""
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])

    def by_shape(tables: list[dict[str, Array]]) -> dict[str, Array]:
        return {
            name: np.vstack(
                [t.get(name, 0 * mesh.points) for t, mesh in zip(tables, meshes, strict=True)]
            )
            for name in sorted({name for table in tables for name in table})
        }

    return ModelMesh(
        np.vstack([mesh.points for mesh in meshes]),
        np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.vstack([mesh.normals for mesh in meshes]),
        np.vstack([mesh.uvs for mesh in meshes]),
        np.vstack([mesh.tint for mesh in meshes]),
        by_shape([mesh.morphs for mesh in meshes]),
        by_shape([mesh.tint_morphs for mesh in meshes]),
    )


def with_mirror(mesh: ModelMesh) -> ModelMesh:
    """The mesh merged with its mirror image."""
    return merge([mesh, mesh.mirrored()])


def superellipsoid(
    radii: Sequence[float], rings: int, sides: int, squareness: float = 0.0
) -> ModelMesh:
    """An ellipsoid about the origin, which tends to a box as `squareness` nears 1."""
    up, around = np.meshgrid(
        np.linspace(-1.5, 1.5, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij"
    )
    sphere = np.stack([np.cos(up) * np.sin(around), np.sin(up), np.cos(up) * np.cos(around)], -1)
    sphere[[0, -1], :, ::2] *= 0.01
    boxy = np.sign(sphere) * np.abs(sphere) ** (1 - squareness)
    return ModelMesh.loft(boxy * radii, closed=True)


def tube(path: Array, radius: float, facing: Array, sides: int = 6) -> ModelMesh:
    """A circle swept along a path, whose tangent must never be parallel to `facing`."""
    heading = unit(np.gradient(path, axis=0))
    sideways = unit(np.cross(heading, facing))
    around = np.arange(sides)[None] * 2 * np.pi / sides
    out = along(np.sin(around), sideways[:, None])
    out += along(np.cos(around), np.cross(sideways, heading)[:, None])
    return ModelMesh.loft(path[:, None] + radius * out, closed=True)
