"""Mesh primitives, with their skins and morph targets."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from pygltflib import TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES
from scipy.sparse import csc_array, hstack

from avatar.rig.character import (
    COLOUR,
    NORMAL,
    POSITION,
    VERTEX_WIDTH,
    MeshPart,
    MorphTargets,
    Skin,
)
from avatar.rig.geometry import normal_deltas, vertex_normals
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.materials import MaterialLoader
from avatar.rig.gltf.schema import GltfError, item_at
from perception.reading import Floats

MOST_TRIANGLES: Final = 1_000_000
MOST_PARTS: Final = 2000
MOST_TARGETS: Final = 50_000
MOST_MORPH_VALUES: Final = 50_000_000

_COLUMNS: Final = {"POSITION": POSITION, "NORMAL": NORMAL, "COLOR_0": COLOUR}


class MeshLoader:
    """Reads the parts that nodes hold. `order` gives each glTF node's place in the skeleton."""

    def __init__(
        self, document: GltfDocument, order: dict[int, int], materials: MaterialLoader
    ) -> None:
        self._document = document
        self._order = order
        self._materials = materials
        self._triangles_left = MOST_TRIANGLES
        self._parts_left = MOST_PARTS
        self._targets_left = MOST_TARGETS
        self._morph_values_left = MOST_MORPH_VALUES

    def parts(self, node_index: int) -> list[MeshPart]:
        """One part for each material of the node's mesh, leaving out points and lines."""
        node = self._document.gltf.nodes[node_index]
        if node.mesh is None:
            return []
        mesh = item_at(self._document.gltf.meshes, node.mesh, "mesh")
        # VRoid gives each lock of hair a primitive, and each part costs a call to OpenGL.
        alike: list[tuple[Any, list[NDArray[np.intp]]]] = []
        for primitive in mesh.primitives:
            solid = primitive.mode in (None, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN)
            if solid and primitive.attributes.POSITION is not None:
                if not alike or _vertex_source(alike[-1][0]) != _vertex_source(primitive):
                    alike.append((primitive, []))
                alike[-1][1].append(self._corners(primitive))
        return [
            self._part(node_index, mesh, primitive, np.concatenate(corners))
            for primitive, corners in alike
            if any(map(len, corners))
        ]

    def _part(
        self, node_index: int, mesh: Any, primitive: Any, corners: NDArray[np.intp]
    ) -> MeshPart:
        self._parts_left -= 1
        self._targets_left -= len(primitive.targets or ())
        if self._parts_left < 0:
            raise GltfError(f"it has more than {MOST_PARTS:,} primitives")
        if self._targets_left < 0:
            raise GltfError(f"its primitives have more than {MOST_TARGETS:,} morph targets in all")
        attributes = _present(vars(primitive.attributes))
        if "NORMAL" not in attributes:
            # glTF asks for flat shading here, so no triangle may share a vertex.
            used, triangles = corners.ravel(), np.arange(corners.size).reshape(-1, 3)
        else:
            # Primitives often share one large vertex array, and each uses a little of it.
            used, renumbered = np.unique(corners.ravel(), return_inverse=True)
            triangles = renumbered.reshape(-1, 3)
        vertices = self._vertices(attributes, used, default_colour=1.0)
        if "NORMAL" not in attributes:
            vertices[:, NORMAL] = vertex_normals(vertices[:, POSITION], triangles)
        material = self._materials.get(primitive.material)
        uvs = np.zeros((len(used), len(material.uv_sets), 2), np.float32)
        for column, uv_set in enumerate(material.uv_sets):
            if (accessor := attributes.get(f"TEXCOORD_{uv_set}")) is not None:
                uvs[:, column] = self._document.floats(accessor, used)
        # A toon's normals are drawn by its author, and owe little to its shape.
        relit = None if material.toon or material.unlit else triangles
        columns = [self._target(t, used, vertices, relit) for t in primitive.targets or ()]
        still = csc_array((vertices.size, 0), dtype=np.float32)
        morphs = MorphTargets(
            names=_target_names(mesh, primitive, len(columns)),
            defaults=_default_weights(mesh, len(columns)),
            deltas=hstack([still, *columns], format="csc"),
        )
        skin = self._skin(node_index, attributes, used)
        name = str(mesh.name or "")
        node = self._order[node_index]
        return MeshPart(
            name,
            vertices,
            uvs.reshape(len(used), -1),
            triangles.astype(np.uint32),
            material,
            skin,
            morphs,
            node,
        )

    def _corners(self, primitive: Any) -> NDArray[np.intp]:
        count = self._document.count(primitive.attributes.POSITION)
        run = (
            np.arange(count)
            if primitive.indices in (None, -1)
            else self._document.indices(primitive.indices, count)[:, 0]
        )
        if primitive.mode == TRIANGLE_STRIP:
            corners = np.stack([run[:-2], run[1:-1], run[2:]], axis=1)
            corners[1::2] = corners[1::2][:, [0, 2, 1]]
        elif primitive.mode == TRIANGLE_FAN:
            corners = np.stack([run[1:-1], run[2:], np.full_like(run[2:], run[0])], axis=1)
        else:
            corners = run[: len(run) // 3 * 3].reshape(-1, 3)
        self._triangles_left -= len(corners)
        if self._triangles_left < 0:
            raise GltfError(f"it has more than {MOST_TRIANGLES:,} triangles")
        return corners

    def _vertices(
        self, attributes: dict[str, Any], used: NDArray[np.intp], default_colour: float
    ) -> Floats:
        vertices = np.zeros((len(used), VERTEX_WIDTH), np.float32)
        vertices[:, COLOUR] = default_colour
        for name, columns in _COLUMNS.items():
            if name in attributes:
                values = self._document.floats(attributes[name], used)
                vertices[:, columns][:, : max(3, values.shape[1])] = values
        return vertices

    def _target(
        self,
        target: Any,
        used: NDArray[np.intp],
        vertices: Floats,
        triangles: NDArray[np.intp] | None,
    ) -> csc_array:
        attributes = _present(target if isinstance(target, dict) else vars(target))
        moves = self._vertices(attributes, used, default_colour=0.0)
        # Files leave normals out of targets to save room, and a smile lit as a still face is flat.
        if "NORMAL" not in attributes and triangles is not None and moves.any():
            moves[:, NORMAL] = normal_deltas(vertices[:, POSITION], moves[:, POSITION], triangles)
        rows = np.flatnonzero(moves != 0).astype(np.int32)
        self._morph_values_left -= len(rows)
        if self._morph_values_left < 0:
            raise GltfError(f"its morph targets hold more than {MOST_MORPH_VALUES:,} values")
        extent = np.array([0, len(rows)], np.int32)
        return csc_array((moves.ravel()[rows], rows, extent), shape=(moves.size, 1))

    def _skin(self, node_index: int, attributes: dict[str, Any], used: NDArray[np.intp]) -> Skin:
        skin_index = self._document.gltf.nodes[node_index].skin
        if skin_index in (None, -1) or "JOINTS_0" not in attributes:
            return Skin(
                nodes=np.array([self._order[node_index]]),
                inverse_binds=np.eye(4, dtype=np.float32)[None],
                joints=np.zeros((len(used), 4), np.intp),
                weights=np.tile(np.array([1, 0, 0, 0], np.float32), (len(used), 1)),
            )
        skin = item_at(self._document.gltf.skins, skin_index, "skin")
        nodes = np.array([self._order[joint] for joint in skin.joints])
        binds = np.tile(np.eye(4, dtype=np.float32), (len(nodes), 1, 1))
        if skin.inverseBindMatrices is not None:
            binds = self._document.floats(skin.inverseBindMatrices).reshape(-1, 4, 4)
            binds = binds.transpose(0, 2, 1)
        sets = [n for n in range(4) if f"JOINTS_{n}" in attributes]
        document = self._document
        joints = np.hstack(
            [document.indices(attributes[f"JOINTS_{n}"], len(nodes), used) for n in sets]
        )
        weights = np.hstack([document.floats(attributes[f"WEIGHTS_{n}"], used) for n in sets])
        # With the strongest first, a shader can stop at the last column that a part uses.
        strongest = np.argsort(-weights, axis=1, kind="stable")[:, :4]
        joints = np.take_along_axis(joints, strongest, axis=1)
        weights = np.take_along_axis(weights, strongest, axis=1).reshape(len(used), 4).clip(0)
        weights[weights.sum(axis=1) <= 0] = (1, 0, 0, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        # Unused slots name joint 0, which would hide that a part is rigid and cheap to draw.
        pulling = np.where(weights > 0, joints, joints[:, :1])
        bones, renumbered = np.unique(pulling.ravel(), return_inverse=True)
        return Skin(nodes[bones], binds[bones], renumbered.reshape(len(used), 4), weights)


def _present(attributes: dict[str, Any]) -> dict[str, Any]:
    """Those that name an accessor. pygltflib has None for the others, and old UniVRM -1."""
    return {name: index for name, index in attributes.items() if index not in (None, -1)}


def _vertex_source(primitive: Any) -> object:
    return primitive.material, vars(primitive.attributes), primitive.targets


def _default_weights(mesh: Any, count: int) -> Floats:
    weights = np.array([*(mesh.weights or ()), *[0] * count][:count], np.float32).reshape(count)
    if not np.isfinite(weights).all():
        raise GltfError("a mesh has morph weights that are not numbers")
    return weights


def _target_names(mesh: Any, primitive: Any, count: int) -> tuple[str, ...]:
    """glTF has no field for these. Most exporters put them on the mesh, UniVRM on the primitive."""
    for extras in (mesh.extras, primitive.extras):
        if isinstance(extras, dict) and len(extras.get("targetNames", ())) == count > 0:
            return tuple(map(str, extras["targetNames"]))
    return tuple(map(str, range(count)))
