"""A character's skeleton and skinning weights: a spine, limbs, and VRMC_springBone 1.0 chains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from avatar.rig.skeleton import Skeleton
from workshop.characters.modelling.geometry import Array, mix

Point = tuple[float, float, float]
Weights = dict[str, Array]
"""Each bone's skinning weight at each vertex."""
Posture = Mapping[str, Array]
"""Rotations of bones from where they are modelled, as `Skeleton.world_matrices` takes them."""

_SAMPLES_PER_BONE = 24


class ModelBone(NamedTuple):
    """A joint and where it is modelled. The root has no parent."""

    name: str
    parent: str | None
    origin: Point


@dataclass(frozen=True)
class SpringChain:
    """Bones that hang from the head through `points`, of which the last is only a tip.

    `stiffness`, `drag` and `gravity` are the extension's, and `radius` is how far the chain keeps
    from colliders.
    """

    name: str
    points: Sequence[Point]
    stiffness: float
    drag: float
    gravity: float = 0.0
    radius: float = 0.0

    @property
    def joints(self) -> list[str]:
        """The name of the bone at each point."""
        return [f"{self.name}{index}" for index in range(len(self.points))]


@dataclass(frozen=True)
class CapsuleCollider:
    """A capsule that moves with a bone, and that no chain may enter."""

    bone: str
    start: Point
    end: Point
    radius: float


@dataclass(frozen=True)
class CharacterRig:
    """`spine` runs from the root to the head. `metres` is the size of the model's unit.

    The file shows the `limbs` in the `rest` posture, and stores its vertices in the `bind` one.
    """

    spine: Mapping[str, Point]
    chains: Sequence[SpringChain]
    colliders: Sequence[CapsuleCollider] = ()
    metres: float = 0.001
    limbs: Sequence[ModelBone] = ()
    rest: Posture = field(default_factory=dict)
    bind: Posture = field(default_factory=dict)

    @cached_property
    def bones(self) -> list[ModelBone]:
        """Every bone, after its parent."""
        bones = list(
            map(ModelBone, self.spine, [None, *self.spine], self.spine.values(), strict=False)
        )
        for chain in self.chains:
            bones += map(
                ModelBone, chain.joints, ["head", *chain.joints], chain.points, strict=False
            )
        return [*bones, *self.limbs]

    def skinning_matrices(self, posture: Posture) -> Array:
        """For each bone, the 4x4 matrix from where it is modelled to where the posture has it."""
        nodes = {bone.name: index for index, bone in enumerate(self.bones)}
        parents = [nodes[bone.parent] if bone.parent else -1 for bone in self.bones]
        origins = np.array([*(bone.origin for bone in self.bones), (0, 0, 0)])
        local: Any = np.tile(np.eye(4), (len(nodes), 1, 1))
        local[:, :3, 3] = origins[:-1] - origins[parents]
        skeleton = Skeleton(parents, local, nodes)
        rotations: Any = posture
        return np.asarray(skeleton.world_matrices(rotations) @ np.linalg.inv(skeleton.rest), float)

    def springs(self) -> dict[str, Any]:
        """The extension's JSON, for a file whose first nodes are the bones."""
        nodes = {bone.name: index for index, bone in enumerate(self.bones)}
        springs: list[dict[str, Any]] = [
            {"name": c.name, "joints": [self._joint(c, nodes[name]) for name in c.joints]}
            for c in self.chains
        ]
        if not self.colliders:
            return {"specVersion": "1.0", "springs": springs}
        return {
            "specVersion": "1.0",
            "colliders": [self._capsule(each, nodes[each.bone]) for each in self.colliders],
            "colliderGroups": [{"name": "body", "colliders": list(range(len(self.colliders)))}],
            "springs": [spring | {"colliderGroups": [0]} for spring in springs],
        }

    def _joint(self, chain: SpringChain, node: int) -> dict[str, Any]:
        return {
            "node": node,
            "hitRadius": chain.radius * self.metres,
            "stiffness": chain.stiffness,
            "dragForce": chain.drag,
            "gravityPower": chain.gravity,
            "gravityDir": [0, -1, 0],
        }

    def _capsule(self, collider: CapsuleCollider, node: int) -> dict[str, Any]:
        ends = np.subtract([collider.start, collider.end], self.spine[collider.bone])
        offset, tail = (ends * self.metres).tolist()
        capsule = {"offset": offset, "tail": tail, "radius": collider.radius * self.metres}
        return {"node": node, "shape": {"capsule": capsule}}


def chain_weights(points: Array, chains: Sequence[SpringChain], free: Array) -> Weights:
    """Linear blend skinning weights of hair on the chains, by inverse distance.

    A vertex's weights add up to 0 at a chain's root, and grow to `free`.
    """
    steps = np.arange(_SAMPLES_PER_BONE) / _SAMPLES_PER_BONE
    lines = [np.vstack([mix(a, b, steps) for a, b in pairwise(c.points)]) for c in chains]
    away, nearest = np.array([KDTree(line).query(points) for line in lines]).swapaxes(0, 1)
    shares = (away + 1) ** -4.0
    shares *= free / shares.sum(axis=0)
    weights = {}
    for chain, share, place in zip(chains, shares, nearest / _SAMPLES_PER_BONE, strict=True):
        bones = chain.joints[:-1]
        # A bone has the hair to itself at its middle, and shares it at each joint.
        middles = [0, *(np.arange(len(bones)) + 0.5)]
        for bone, alone in zip(bones, np.eye(len(middles))[1:], strict=True):
            weights[bone] = share * np.interp(place, middles, alone)
    return weights


def hand_over(bones: Sequence[str], total: Array, past: Sequence[Array]) -> Weights:
    """`total`, shared along a chain. `past` is how far each vertex is past each joint, 0 to 1."""
    reached = np.cumprod([total, *past, 0 * total], axis=0)
    return dict(zip(bones, reached[:-1] - reached[1:], strict=True))


def fill_with_head(weights: Weights) -> Weights:
    """The skinning weights, with the head taking the remainder."""
    return weights | {"head": np.maximum(1 - np.sum(list(weights.values()), axis=0), 0)}
