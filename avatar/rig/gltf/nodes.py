"""A document's tree of nodes."""

from typing import Any, Final

import numpy as np

from avatar.rig.gltf.faults import BadGltf, pick
from perception.reading import Floats

MOST_NODES: Final = 10_000
MOST_DEPTH: Final = 200


def node_parents(nodes: list[Any]) -> dict[int, int | None]:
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


def local_matrix(node: Any) -> Floats:
    """From the node's space to its parent's."""
    if node.matrix:
        return np.array(node.matrix, np.float32).reshape(4, 4).T
    quaternion = np.array(node.rotation or (0, 0, 0, 1), float)
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * (node.scale or 1)
    matrix[:3, 3] = node.translation or 0
    return matrix
