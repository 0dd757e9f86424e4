"""A loaded character: plain arrays, with nothing of the file or of OpenGL left in them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from avatar.rig.expressions import Expression, LookAt
from avatar.rig.material import Material
from avatar.rig.skeleton import Skeleton
from avatar.rig.springs import SpringJoint
from perception.reading import Floats

POSITION: Final = slice(0, 3)
NORMAL: Final = slice(3, 6)
COLOUR: Final = slice(6, 10)
VERTEX_WIDTH: Final = 10
"""The columns of a vertex, all of which a morph target may move. Colour is linear RGBA."""


@dataclass(frozen=True, slots=True, eq=False)
class MorphTargets:
    """A part's morph targets: a column of `moves` for each, and a row for each vertex value."""

    names: tuple[str, ...]
    defaults: Floats
    deltas: csc_array

    def weights(self, shapes: Mapping[str, float]) -> Floats:
        """A weight for each target: the one in `shapes`, or else the file's own."""
        return np.array(list(map(shapes.get, self.names, self.defaults, strict=True)), np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Skin:
    """How a part follows the skeleton. A rigid part has one bone, its own node.

    Each vertex has four `joints`, which index `nodes` and `inverse_binds`, and their `weights`.
    """

    nodes: NDArray[np.intp]
    inverse_binds: Floats
    joints: NDArray[np.intp]
    weights: Floats

    def matrices(self, world: Floats) -> Floats:
        """Each bone's matrix from the part's space to the world's, given those of the nodes."""
        return np.asarray(world[self.nodes] @ self.inverse_binds)

    def deform(self, points: Floats, world: Floats) -> Floats:
        """Where the part's vertices, now at `points` in its own space, are in the world."""
        bones = self.matrices(world)[:, :3]
        placed = np.zeros_like(points)
        for joints, weights in zip(self.joints.T, self.weights.T, strict=True):
            moved = np.einsum("nij,nj->ni", bones[joints, :, :3], points) + bones[joints, :, 3]
            placed += weights[:, None] * moved
        return placed


@dataclass(frozen=True, slots=True, eq=False)
class MeshPart:
    """Triangles of one material, anticlockwise from outside, from the mesh of one `node`.

    `uvs` has two columns for each of the material's `uv_sets`.
    """

    name: str
    vertices: Floats
    uvs: Floats
    triangles: NDArray[np.uint32]
    material: Material
    skin: Skin
    morphs: MorphTargets
    node: int = 0

    def morphed(self, weights: Floats) -> Floats:
        """The vertices with each morph target applied at its weight."""
        moves: Floats = self.morphs.deltas @ weights
        return self.vertices + moves.reshape(self.vertices.shape)

    def rest_positions(self, skeleton: Skeleton) -> Floats:
        """Where its vertices are in the world before any pose."""
        return self.skin.deform(self.morphed(self.morphs.defaults)[:, POSITION], skeleton.rest)


@dataclass(frozen=True, slots=True, eq=False)
class Character:
    """A figure that faces +Z, with Y up.

    `bounds` holds the lowest and the highest corner of the figure at rest, and `head_bounds` those
    of its head, or of the whole figure if that cannot be found. `expressions` and `look_at` are
    a VRM's.
    """

    name: str
    parts: tuple[MeshPart, ...]
    skeleton: Skeleton
    bounds: Floats
    head_bounds: Floats
    joints: tuple[SpringJoint, ...] = ()
    expressions: Mapping[str, Expression] = field(default_factory=dict)
    look_at: LookAt | None = None
    format: str = "glTF"

    @property
    def shapes(self) -> frozenset[str]:
        """The names of its morph targets."""
        return frozenset(name for part in self.parts for name in part.morphs.names)

    def travel(self, expression: Expression) -> Floats:
        """How an expression in full moves every vertex of every part, in the part's own space."""
        moves = []
        for part in self.parts:
            weights = np.zeros(len(part.morphs.names), np.float32)
            for node, target, weight in expression.morphs:
                if node == part.node and target < len(weights):
                    weights[target] += weight
            moves.append((part.morphs.deltas @ weights).reshape(part.vertices.shape)[:, POSITION])
        return np.concatenate(moves)
