"""Loading a character by name or path, or saying in one line why it cannot be loaded."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Final

import numpy as np

from avatar.errors import MienError, UsageError
from avatar.resources import CHARACTERS, character_names
from avatar.rig.bone_names import BONES
from avatar.rig.character import Character, MeshPart
from avatar.rig.geometry import bounding_box
from avatar.rig.gltf.constraints import apply_constraints
from avatar.rig.gltf.document import GltfDocument, local_matrix, node_parents
from avatar.rig.gltf.materials import MaterialLoader
from avatar.rig.gltf.meshes import MeshLoader
from avatar.rig.gltf.schema import MALFORMED, GltfError, fault_cause
from avatar.rig.gltf.vrm0 import Vrm0Extension
from avatar.rig.gltf.vrm1 import Vrm1Extension
from avatar.rig.head import find_features, find_head_bounds
from avatar.rig.reporting import unusable_shapes
from avatar.rig.rigging import rig
from avatar.rig.sidecar import Sidecar, SidecarError, read_sidecar, sidecar_path
from avatar.rig.skeleton import Skeleton, lower_arms
from avatar.rig.springs import SpringJoint
from avatar.rig.surface import RestSurface
from perception.reading import Floats

_MAX_SPRING_JOINTS: Final = 2000
_MAX_COLLIDERS: Final = 500
_MAX_EXTENT: Final = 1e9


def load_character(name_or_path: str | Path, sidecar: Sidecar | None = None) -> Character:
    """One of Mien's own characters by name, or any .vrm, .glb or .gltf file.

    A `sidecar` takes the place of the one beside the file.
    """
    path = Path(name_or_path)
    if built_in := name_or_path in character_names():
        path = CHARACTERS / f"{name_or_path}.glb"
    try:
        if not path.exists() and not path.suffix and len(path.parts) == 1:
            known = ", ".join(character_names())
            raise UsageError(
                f"There is no character {path}. Choose {known}, or a VRM or glTF file."
            )
        if not path.is_file():
            raise GltfError("it is not a file" if path.exists() else "there is no such file")
        sidecar = sidecar or read_sidecar(path)
        with np.errstate(all="raise", under="ignore"):
            return _read_character(GltfDocument(path), path.stem, sidecar, built_in)
    except SidecarError as error:
        raise MienError(f"{sidecar_path(path)}: {error}") from error
    except OSError as error:
        cause = error.strerror or str(error)
    except (GltfError, *MALFORMED) as error:
        cause = fault_cause(error)
    raise MienError(f"Cannot load the avatar {path}: {' '.join(cause.split())}.")


def _read_character(
    document: GltfDocument, name: str, sidecar: Sidecar, built_in: bool
) -> Character:
    gltf = document.gltf
    parents = node_parents(gltf.nodes)
    order = {node: index for index, node in enumerate(parents)}
    is_vrm0 = "VRM" in gltf.extensions and "VRMC_vrm" not in gltf.extensions
    vrm = (Vrm0Extension if is_vrm0 else Vrm1Extension)(document, order)
    meshes = MeshLoader(document, order, MaterialLoader(document, vrm.materials()))
    parts = meshes.scene_parts(parents, vrm.hidden_nodes())
    names = [gltf.nodes[node].name or "" for node in order]
    own_bones = {name: node for node, name in enumerate(names) if name in (*BONES, "spine")}
    skeleton = Skeleton(
        parents=[-1 if parent is None else order[parent] for parent in parents.values()],
        local=np.stack([local_matrix(gltf.nodes[node]) for node in order]),
        bones=own_bones if built_in else _humanoid(vrm.bones()),
    )
    bounds = _bounds(np.concatenate([part.rest_positions(skeleton) for part in parts]))
    character = Character(
        name=name,
        parts=tuple(parts),
        skeleton=skeleton,
        bounds=bounds,
        head_bounds=bounds,
        spring_joints=_spring_joints(vrm, skeleton),
        expressions=vrm.expressions(),
        look_at=vrm.look_at(),
        format=vrm.format,
        reach=_reach(parts, skeleton),
        node_names=_distinct_names(names, order),
    )
    joints = {order[joint] for skin in gltf.skins for joint in skin.joints if joint in order}
    turn = 180 if vrm.faces_away else None if vrm.format == "glTF" else 0
    constrained = [order[n] for n in order if "VRMC_node_constraint" in gltf.nodes[n].extensions]
    character = rig(character, names, joints, constrained, sidecar, turn)
    skeleton = apply_constraints(
        document, order, character.skeleton, lower_arms(character.skeleton)
    )
    character = replace(character, skeleton=skeleton)
    surface = RestSurface(character.parts, skeleton)
    character = replace(
        character,
        bounds=_bounds(surface.points),
        is_cut=_is_cut(surface.points),
        head_bounds=find_head_bounds(character, surface, find_features(character)),
    )
    return replace(character, warnings=(*unusable_shapes(character), *document.warnings))


def _humanoid(bones: dict[str, int]) -> dict[str, int]:
    """The bones, with the highest of the spine as the chest, which is the one that Mien rotates."""
    spine = [bones[name] for name in ("upperChest", "chest", "spine") if name in bones]
    return bones | {"chest": spine[0]} if spine else bones


def _distinct_names(names: Sequence[str], nodes: Iterable[int]) -> tuple[str, ...]:
    """A node with no name, or with an earlier one's, has its index in the file added."""
    distinct: dict[str, None] = {}
    for name, node in zip(names, nodes, strict=True):
        while not name or name in distinct:
            name = f"{name} #{node}".strip()
        distinct[name] = None
    return tuple(distinct)


def _reach(parts: Iterable[MeshPart], skeleton: Skeleton) -> dict[int, Floats]:
    """The farthest that each target of each node's mesh moves any of its parts."""
    reach: dict[int, Floats] = {}
    for part in parts:
        columns = zip_longest(reach.get(part.node, ()), part.target_reach(skeleton), fillvalue=0)
        reach[part.node] = np.array([max(column) for column in columns], np.float32)
    return reach


def _bounds(points: Floats) -> Floats:
    bounds = bounding_box(points)
    if not np.abs(bounds).max() < _MAX_EXTENT or np.ptp(bounds, axis=0).max() < 1 / _MAX_EXTENT:
        raise GltfError("its nodes give it no size that can be drawn")
    return bounds


def _is_cut(points: Floats) -> bool:
    """Whether its lowest tenth is nearly as wide as it is anywhere, which legs are not."""
    x, y, _ = points.T
    return bool(np.ptp(x[y <= y.min() + np.ptp(y) / 10]) > np.ptp(x) / 2)


def _spring_joints(
    vrm: Vrm0Extension | Vrm1Extension, skeleton: Skeleton
) -> tuple[SpringJoint, ...]:
    joints = {each.node: each for each in vrm.joints(skeleton) if np.abs(each.tail).max() > 1e-6}
    if len(joints) > _MAX_SPRING_JOINTS:
        raise GltfError(f"it has more than {_MAX_SPRING_JOINTS:,} spring bones")
    if len(frozenset().union(*{joint.colliders for joint in joints.values()})) > _MAX_COLLIDERS:
        raise GltfError(f"it has more than {_MAX_COLLIDERS} colliders")
    return tuple(joints.values())
