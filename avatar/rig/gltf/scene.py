"""A document's scene, as a character."""

from typing import Any, Final

import numpy as np

from avatar.rig.character import POSITION, Character, Part
from avatar.rig.gltf.document import BadGltf, Document, pick
from avatar.rig.gltf.meshes import Meshes
from avatar.rig.skeleton import Skeleton, find_bones
from avatar.rig.vrm.spring_bones import read_joints
from perception.reading import Floats

MOST_NODES: Final = 10_000
MOST_DEPTH: Final = 200


def read_character(document: Document, name: str) -> Character:
    """The default scene, or the first; in a file with no scenes, every node."""
    gltf = document.gltf
    parents = _parents(gltf.nodes)
    order = {node: place for place, node in enumerate(parents)}
    roots = [node for node, parent in parents.items() if parent is None]
    shown = set(pick(gltf.scenes, gltf.scene or 0, "scene").nodes or () if gltf.scenes else roots)
    meshes = Meshes(document, order)
    parts: list[Part] = []
    for node, parent in parents.items():
        if node in shown or parent in shown:
            shown.add(node)
            parts += meshes.parts(node)
    if not parts:
        raise BadGltf("it has no triangles to draw")
    skeleton = Skeleton(
        parents=[-1 if parent is None else order[parent] for parent in parents.values()],
        local=np.stack([_local_matrix(gltf.nodes[node]) for node in order]),
        bones=find_bones([str(gltf.nodes[node].name) for node in order]),
    )
    joints = {joint.node: joint for joint in read_joints(gltf, order, skeleton) if any(joint.tail)}
    bounds, head_bounds = _bounds(parts, skeleton)
    return Character(name, tuple(parts), skeleton, bounds, head_bounds, tuple(joints.values()))


def _parents(nodes: list[Any]) -> dict[int, int | None]:
    """Each node's parent, with parents listed before their children."""
    if len(nodes) > MOST_NODES:
        raise BadGltf(f"it has more than {MOST_NODES:,} nodes")
    children = [child for node in nodes for child in node.children or ()]
    for child in children:
        pick(nodes, child, "node")
    if len(set(children)) < len(children):
        raise BadGltf("a node has two parents")
    queue = sorted(set(range(len(nodes))) - set(children))
    parents: dict[int, int | None] = dict.fromkeys(queue)
    depths = dict.fromkeys(queue, 1)
    for node in queue:
        if depths[node] > MOST_DEPTH:
            raise BadGltf(f"its nodes are nested more than {MOST_DEPTH} deep")
        for child in nodes[node].children or ():
            parents[child], depths[child] = node, depths[node] + 1
            queue.append(child)
    if len(parents) < len(nodes):
        raise BadGltf("its nodes form a loop")
    return parents


def _local_matrix(node: Any) -> Floats:
    if node.matrix:
        return np.array(node.matrix, np.float32).reshape(4, 4).T
    quaternion = np.array(node.rotation or (0, 0, 0, 1), float)
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * (node.scale or 1)
    matrix[:3, 3] = node.translation or 0
    return matrix


def _bounds(parts: list[Part], skeleton: Skeleton) -> tuple[Floats, Floats]:
    """The corners of the whole figure, and of what its head bone carries."""
    in_head = skeleton.branch("head")
    points = np.concatenate([p.skin.place(p.vertices[:, POSITION], skeleton.rest) for p in parts])
    share = np.concatenate(
        [(in_head[p.skin.nodes][p.skin.joints] * p.skin.weights).sum(axis=1) for p in parts]
    )
    if not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise BadGltf("its nodes give it no size that can be drawn")
    head = points[share > 0.5]
    if not len(head) or not np.ptp(head, axis=0).any():
        head = points
    return np.stack([points.min(0), points.max(0)]), np.stack([head.min(0), head.max(0)])
