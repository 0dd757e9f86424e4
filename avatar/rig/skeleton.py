"""A character's node hierarchy: forward kinematics, humanoid bones, and the rest pose."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.geometry import Vector, euler_matrix, normalised, shortest_arc
from perception.reading import Floats

_ARM_DROP: Final = math.radians(72)
"""The arms' angle below horizontal: enough to look relaxed, and still to clear the hips."""


class Skeleton:
    """Nodes with 4x4 matrices. A root's parent is -1.

    `bones` gives the node of each bone that was found, under its VRM humanoid name. In the rest
    pose, `local` holds every node's matrix in its parent's space, `rest` its world matrix, and
    `origins` its position in world space. `roll_sources` are the nodes whose twist other nodes
    take up, through constraints.
    """

    roll_sources: frozenset[int] = frozenset()

    def __init__(self, parents: Sequence[int], local: Floats, bones: Mapping[str, int]) -> None:
        self.bones = dict(bones)
        self.parents = np.array(parents, np.intp)
        self.local = local
        self._levels: list[NDArray[np.intp]] = []
        level = np.flatnonzero(self.parents < 0)
        while len(level := np.flatnonzero(np.isin(self.parents, level))):
            self._levels.append(level)
        self.rest = self._propagate(local.copy())
        self.origins = self.rest[:, :3, 3]

    @cached_property
    def _inverse_rest(self) -> Floats:
        return np.linalg.pinv(self.rest[:, :3, :3])

    def with_rest(self, local: Floats) -> Skeleton:
        """The same hierarchy, with these local matrices as its rest pose."""
        return Skeleton(self.parents.tolist(), local, self.bones)

    def with_bones(self, bones: Mapping[str, int]) -> Skeleton:
        """The same nodes, of which these are the bones."""
        return Skeleton(self.parents.tolist(), self.local, bones)

    def with_new_bone(self, bone: str, parent: int, origin: Floats) -> Skeleton:
        """The skeleton with one more node, which is that bone and lies at `origin` in the world."""
        local = np.eye(4, dtype=np.float32)
        local[:3, 3] = origin if parent < 0 else self.to_node_space(parent, origin)
        bones = self.bones | {bone: len(self.parents)}
        return Skeleton([*self.parents.tolist(), parent], np.vstack([self.local, [local]]), bones)

    def reparented(self, nodes: Sequence[int], parent: int) -> Skeleton:
        """The same rest pose, with `nodes` as children of `parent`, which none of them carries."""
        parents, local = self.parents.copy(), self.local.copy()
        parents[nodes] = parent
        local[nodes] = np.linalg.pinv(self.rest[parent].astype(float)) @ self.rest[nodes]
        return Skeleton(parents.tolist(), local, self.bones)

    def position(self, bone: str) -> Floats:
        """A bone's origin in world space, in the rest pose."""
        return np.asarray(self.origins[self.bones[bone]])

    def to_node_space(self, node: int, point: Floats) -> Vector:
        """A world-space point in a node's own space, in the rest pose."""
        x, y, z = (self._inverse_rest[node] @ (point - self.origins[node])).tolist()
        return x, y, z

    def subtree(self, roots: Sequence[int]) -> NDArray[np.bool_]:
        """For each node, whether it is one of `roots` or a descendant of one."""
        within = np.isin(np.arange(len(self.parents)), roots)
        for nodes in self._levels:
            within[nodes] |= within[self.parents[nodes]]
        return within

    def path_to(self, node: int) -> list[int]:
        """The node's ancestors from its root down, and then itself."""
        path = []
        while node >= 0:
            path.append(node)
            node = int(self.parents[node])
        return path[::-1]

    def subtree_sums(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each node's value added to those of all its descendants."""
        sums = values.copy()
        for nodes in reversed(self._levels):
            np.add.at(sums, self.parents[nodes], sums[nodes])
        return sums

    def world_matrices(self, rotations: Mapping[str, Floats]) -> Floats:
        """Forward kinematics: every node's world matrix, from `local_matrices`."""
        return self._propagate(self.local_matrices(rotations))

    def local_matrices(self, rotations: Mapping[str, Floats]) -> Floats:
        """Every node's local matrix, with bones rotated about their own origins.

        A rotation is a 3x3 matrix in the world axes of the rest pose, so it means the same however
        the file orients its bones. It adds to the rotations of the bone's ancestors.
        """
        local = self.local.copy()
        if rotations:
            nodes = np.array([self.bones[bone] for bone in rotations])
            turns = np.array(list(rotations.values()), np.float32)
            local[nodes, :3, :3] @= self._inverse_rest[nodes] @ turns @ self.rest[nodes, :3, :3]
        return local

    def _propagate(self, matrices: Floats) -> Floats:
        for nodes in self._levels:
            matrices[nodes] = matrices[self.parents[nodes]] @ matrices[nodes]
        return matrices


def turned(skeleton: Skeleton, yaw: float, pitch: float = 0) -> Skeleton:
    """The skeleton rotated by these degrees. `yaw` turns what faced +Z towards +X."""
    local, roots = skeleton.local.copy(), skeleton.parents < 0
    # Rounding keeps a half turn exact.
    local[roots, :3] = euler_matrix(yaw, pitch, 0).round(7) @ local[roots, :3]
    return skeleton.with_rest(local)


def flip_facing(skeleton: Skeleton) -> Skeleton:
    """The skeleton rotated by 180 degrees about Y."""
    return turned(skeleton, 180)


def lower_arms(skeleton: Skeleton) -> Skeleton:
    """The skeleton with its arms at its sides, from a T-pose or an A-pose."""
    rotations = {}
    for side in ("left", "right"):
        upper, lower = f"{side}UpperArm", f"{side}LowerArm"
        if skeleton.bones.keys() >= {upper, lower}:
            arm = normalised((skeleton.position(lower) - skeleton.position(upper)).astype(float))
            target = np.array([math.copysign(math.cos(_ARM_DROP), arm[0]), -math.sin(_ARM_DROP), 0])
            if arm.any() and arm[1] > target[1]:
                rotations[upper] = shortest_arc(arm, target).astype(np.float32)
    return skeleton.with_rest(skeleton.local_matrices(rotations)) if rotations else skeleton
