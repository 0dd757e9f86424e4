"""Triangle meshes while they are being modelled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from avatar.rig.geometry import vertex_normals
from perception.names import other_side
from workshop.characters.kit.curves import ACROSS, Array, Indices, along, unit


@dataclass(frozen=True, eq=False)
class Mesh:
    """A row a vertex in each array. For each shape, `moves` adds to points and `shades` to tint."""

    points: Array
    triangles: Indices
    normals: Array
    uvs: Array
    tint: Array
    moves: dict[str, Array] = field(default_factory=dict)
    shades: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, points: Array, triangles: Indices) -> Mesh:
        """A smooth white mesh."""
        normals = vertex_normals(points, triangles).astype(float)
        return cls(points, triangles, normals, np.zeros((len(points), 2)), np.ones_like(points))

    @classmethod
    def loft(cls, rows: Array, *, closed: bool = False) -> Mesh:
        """A skin over a grid of points, each row a ring if `closed`.

        Seen from outside with the rows running left to right, later rows lie higher.
        """
        numbers = np.arange(rows.shape[0] * rows.shape[1]).reshape(rows.shape[:2])
        return cls.of(rows.reshape(-1, 3), grid_triangles(numbers, closed=closed))

    def tinted(self, tint: Array) -> Mesh:
        """Multiplied by one colour, or by one a vertex."""
        shades = {name: shade * tint for name, shade in self.shades.items()}
        return replace(self, tint=self.tint * tint, shades=shades)

    def moved(self, by: ArrayLike) -> Mesh:
        """The same somewhere else."""
        return replace(self, points=self.points + np.asarray(by))

    def posed(self, weights: dict[str, float]) -> Mesh:
        """With these shapes applied."""
        moves = (self.moves[name] * weights[name] for name in weights if name in self.moves)
        points = self.points + sum(moves)
        turn = vertex_normals(points, self.triangles) - vertex_normals(self.points, self.triangles)
        return replace(self, points=points, normals=self.normals + turn)

    def twin(self) -> Mesh:
        """The same on the other side of the face."""
        return replace(
            self,
            points=self.points * ACROSS,
            triangles=self.triangles[:, ::-1],
            normals=self.normals * ACROSS,
            moves={other_side(name): move * ACROSS for name, move in self.moves.items()},
            shades={other_side(name): shade for name, shade in self.shades.items()},
        )

    def keeping(self, chosen: NDArray[np.bool_] | Indices) -> Mesh:
        """Only the chosen triangles, with their vertices numbered in order of first use."""
        corners = self.triangles[chosen].ravel()
        used = corners[np.sort(np.unique(corners, return_index=True)[1])]
        numbers = np.zeros(len(self.points), np.intp)
        numbers[used] = np.arange(len(used))
        return Mesh(
            self.points[used],
            numbers[corners].reshape(-1, 3),
            self.normals[used],
            self.uvs[used],
            self.tint[used],
            {name: move[used] for name, move in self.moves.items()},
            {name: shade[used] for name, shade in self.shades.items()},
        )

    def ordered(self) -> Mesh:
        """With neighbouring triangles listed together, so that a vertex is shaded only once."""
        # Mirrored in Z, so that the front comes first and hides the rest before it is shaded.
        centres = self.points[self.triangles].mean(axis=1) * (1, 1, -1)
        return self.keeping(KDTree(centres, leafsize=8).indices)


def grid_triangles(numbers: Indices, *, closed: bool) -> Indices:
    """Two triangles for each cell in a grid of vertex numbers."""
    if closed:
        numbers = np.hstack([numbers, numbers[:, :1]])
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh that holds them all."""
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])

    def by_shape(tables: list[dict[str, Array]]) -> dict[str, Array]:
        return {
            name: np.vstack(
                [t.get(name, 0 * mesh.points) for t, mesh in zip(tables, meshes, strict=True)]
            )
            for name in sorted({name for table in tables for name in table})
        }

    return Mesh(
        np.vstack([mesh.points for mesh in meshes]),
        np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.vstack([mesh.normals for mesh in meshes]),
        np.vstack([mesh.uvs for mesh in meshes]),
        np.vstack([mesh.tint for mesh in meshes]),
        by_shape([mesh.moves for mesh in meshes]),
        by_shape([mesh.shades for mesh in meshes]),
    )


def pair(mesh: Mesh) -> Mesh:
    """The mesh and its twin."""
    return joined([mesh, mesh.twin()])


def pebble(radii: Sequence[float], rings: int, sides: int, squareness: float = 0.0) -> Mesh:
    """An ellipsoid about the origin, which tends to a box as `squareness` nears 1."""
    up, around = np.meshgrid(
        np.linspace(-1.5, 1.5, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij"
    )
    sphere = np.stack([np.cos(up) * np.sin(around), np.sin(up), np.cos(up) * np.cos(around)], -1)
    sphere[[0, -1], :, ::2] *= 0.01
    boxy = np.sign(sphere) * np.abs(sphere) ** (1 - squareness)
    return Mesh.loft(boxy * radii, closed=True)


def cord(path: Array, radius: float, facing: Array, sides: int = 6) -> Mesh:
    """A round cord along a path that never heads the way that it is `facing`."""
    heading = unit(np.gradient(path, axis=0))
    sideways = unit(np.cross(heading, facing))
    around = np.arange(sides)[None] * 2 * np.pi / sides
    out = along(np.sin(around), sideways[:, None])
    out += along(np.cos(around), np.cross(sideways, heading)[:, None])
    return Mesh.loft(path[:, None] + radius * out, closed=True)
