"""VRMC_springBone and its extended colliders, which any glTF file may have."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from avatar.rig.colliders import Collider
from avatar.rig.geometry import Vector
from avatar.rig.gltf.extension import Number, Record, Triple, extension
from avatar.rig.gltf.faults import among
from avatar.rig.skeleton import Skeleton
from avatar.rig.springs import Joint


class _Solid(Record):
    offset: Triple = (0, 0, 0)
    radius: Number = 0
    tail: Triple = (0, 0, 0)
    normal: Triple = (0, 0, 1)
    inside: bool = False


class _Shape(Record):
    sphere: _Solid | None = None
    capsule: _Solid | None = None
    plane: _Solid | None = None


class _Collider(Record):
    node: int = -1
    shape: _Shape = _Shape()
    extensions: dict[str, Any] | None = None


class _Group(Record):
    colliders: tuple[int, ...] = ()


class _Joint(Record):
    node: int = -1
    hit_radius: Number = 0
    stiffness: Number = 1
    gravity_power: Number = 0
    gravity_dir: Triple = (0, -1, 0)
    drag_force: Number = 0.5


class _Spring(Record):
    joints: tuple[_Joint, ...] = ()
    collider_groups: tuple[int, ...] = ()
    center: int = -1


class _SpringBone(Record):
    colliders: tuple[_Collider, ...] = ()
    collider_groups: tuple[_Group, ...] = ()
    springs: tuple[_Spring, ...] = ()


def read_joints(gltf: Any, order: Mapping[int, int], skeleton: Skeleton) -> Iterator[Joint]:
    """The joints that swing. `order` gives each glTF node's place in the skeleton."""
    source = extension(gltf, "VRMC_springBone", _SpringBone) or _SpringBone()
    colliders = [_collider(collider, order) for collider in source.colliders]
    groups = [set(among(colliders, group.colliders)) for group in source.collider_groups]
    for spring in source.springs:
        felt = frozenset(c for group in among(groups, spring.collider_groups) for c in group if c)
        for joint, tail in pairwise(joint for joint in spring.joints if joint.node in order):
            x, y, z = (joint.gravity_power * part for part in joint.gravity_dir)
            yield Joint(
                node=order[joint.node],
                tail=seen_from(skeleton, order[joint.node], skeleton.rest[order[tail.node], :, 3]),
                stiffness=joint.stiffness,
                drag=joint.drag_force,
                gravity=(x, y, z),
                radius=joint.hit_radius,
                centre=order.get(spring.center, -1),
                colliders=felt,
            )


def seen_from(skeleton: Skeleton, node: int, point: Any) -> Vector:
    """A point of the world at rest, in a node's own space."""
    x, y, z = (skeleton.unrest[node] @ (point[:3] - skeleton.rest[node, :3, 3])).tolist()
    return x, y, z


def _collider(source: _Collider, order: Mapping[int, int]) -> Collider | None:
    shape = (extension(source, "VRMC_springBone_extended_collider", _Collider) or source).shape
    solid = shape.sphere or shape.capsule or shape.plane
    if solid is None or source.node not in order:
        return None
    if solid is shape.plane:
        x, y, z = np.add(solid.offset, solid.normal).tolist()
        return Collider(order[source.node], solid.offset, (x, y, z), 0.0, "plane")
    end = solid.tail if solid is shape.capsule else solid.offset
    kind: Literal["cage", "solid"] = "cage" if solid.inside else "solid"
    return Collider(order[source.node], solid.offset, end, solid.radius, kind)
