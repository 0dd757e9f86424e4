"""A document's scene, as a character."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final

import numpy as np

from avatar.rig.character import Character, Part
from avatar.rig.gltf.document import Document
from avatar.rig.gltf.faults import BadGltf, pick
from avatar.rig.gltf.materials import Materials
from avatar.rig.gltf.meshes import Meshes
from avatar.rig.gltf.nodes import local_matrix, node_parents
from avatar.rig.head import corners, find_head
from avatar.rig.skeleton import Skeleton, find_bones
from avatar.rig.springs import Joint
from avatar.rig.standing import arms_lowered, faces_away, turned_about
from avatar.rig.vrm.constraints import constrained
from avatar.rig.vrm.version0 import Version0
from avatar.rig.vrm.version1 import Version1

MOST_JOINTS: Final = 2000
MOST_COLLIDERS: Final = 500
_LARGEST: Final = 1e9


def read_character(document: Document, name: str) -> Character:
    """The default scene, or the first; in a file with no scenes, every node."""
    gltf = document.gltf
    parents = node_parents(gltf.nodes)
    order = {node: place for place, node in enumerate(parents)}
    versions = gltf.extensions or {}
    vrm = (Version0 if "VRM" in versions and "VRMC_vrm" not in versions else Version1)(gltf, order)
    meshes = Meshes(document, order, Materials(document, vrm.materials()))
    parts = [part for node in _shown(gltf, parents) for part in meshes.parts(node)]
    if not parts:
        raise BadGltf("it has no triangles to draw")
    skeleton = Skeleton(
        parents=[-1 if parent is None else order[parent] for parent in parents.values()],
        local=np.stack([local_matrix(gltf.nodes[node]) for node in order]),
        bones=_humanoid(vrm.bones()) or _named_bones(gltf, order),
    )
    if vrm.faces_away or faces_away(skeleton):
        skeleton = turned_about(skeleton)
    skeleton = constrained(gltf, order, skeleton, arms_lowered(skeleton))
    bounds = _bounds(parts, skeleton)
    character = Character(
        name=name,
        parts=tuple(parts),
        skeleton=skeleton,
        bounds=bounds,
        head_bounds=bounds,
        joints=_joints(vrm, skeleton),
        expressions=vrm.expressions(),
        look_at=vrm.look_at(),
        format=vrm.format,
    )
    return replace(character, head_bounds=find_head(character))


def _shown(gltf: Any, parents: Mapping[int, int | None]) -> list[int]:
    roots = [node for node, parent in parents.items() if parent is None]
    shown = set(pick(gltf.scenes, gltf.scene or 0, "scene").nodes or () if gltf.scenes else roots)
    for node, parent in parents.items():
        if parent in shown:
            shown.add(node)
    return [node for node in parents if node in shown]


def _humanoid(bones: dict[str, int]) -> dict[str, int]:
    """The bones, with the highest of the spine as the chest, which is the one that Mien turns."""
    spine = [bones[name] for name in ("upperChest", "chest", "spine") if name in bones]
    return bones | {"chest": spine[0]} if spine else bones


def _named_bones(gltf: Any, order: Mapping[int, int]) -> dict[str, int]:
    # A mesh is often called Head too, so the joints of skins have the first claim.
    joints = {joint for skin in gltf.skins or () for joint in skin.joints}
    names = {node: str(gltf.nodes[node].name) for node in order}
    among_joints = find_bones([name if node in joints else "" for node, name in names.items()])
    return find_bones(list(names.values())) | among_joints


def _bounds(parts: list[Part], skeleton: Skeleton) -> Any:
    bounds = corners(np.concatenate([part.at_rest(skeleton) for part in parts]))
    if not np.abs(bounds).max() < _LARGEST or np.ptp(bounds, axis=0).max() < 1 / _LARGEST:
        raise BadGltf("its nodes give it no size that can be drawn")
    return bounds


def _joints(vrm: Version0 | Version1, skeleton: Skeleton) -> tuple[Joint, ...]:
    joints = {
        joint.node: joint for joint in vrm.joints(skeleton) if np.abs(joint.tail).max() > 1e-6
    }
    if len(joints) > MOST_JOINTS:
        raise BadGltf(f"it has more than {MOST_JOINTS:,} spring bones")
    if len(frozenset().union(*{joint.colliders for joint in joints.values()})) > MOST_COLLIDERS:
        raise BadGltf(f"it has more than {MOST_COLLIDERS} colliders")
    return tuple(joints.values())
