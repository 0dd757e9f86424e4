"""Mesh primitives, with their skins and morph targets."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from pygltflib import TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES
from scipy.sparse import csc_array, hstack

from avatar.rig.character import COLOUR, NORMAL, POSITION, VERTEX_WIDTH, Morphs, Part, Skin
from avatar.rig.gltf.document import BadGltf, Document, pick
from avatar.rig.gltf.materials import Materials
from avatar.rig.normals import normal_changes, vertex_normals
from perception.reading import Floats

MOST_TRIANGLES: Final = 1_000_000
MOST_MORPH_VALUES: Final = 50_000_000

_COLUMNS: Final = {"POSITION": POSITION, "NORMAL": NORMAL, "COLOR_0": COLOUR}


class Meshes:
    """Reads the parts that nodes hold. `order` gives each glTF node's place in the skeleton."""

    def __init__(self, document: Document, order: dict[int, int]) -> None:
        self._document = document
        self._order = order
        self._materials = Materials(document)
        self._triangles_left = MOST_TRIANGLES
        self._morph_values_left = MOST_MORPH_VALUES

    def parts(self, node_index: int) -> list[Part]:
        """One part for each of the node's primitives, leaving out points and lines."""
        node = self._document.gltf.nodes[node_index]
        if node.mesh is None:
            return []
        mesh = pick(self._document.gltf.meshes, node.mesh, "mesh")
        parts = (
            self._part(node_index, mesh, primitive)
            for primitive in mesh.primitives
            if primitive.mode in (None, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN)
        )
        return [part for part in parts if part]

    def _part(self, node_index: int, mesh: Any, primitive: Any) -> Part | None:
        attributes = vars(primitive.attributes)
        if attributes["POSITION"] is None:
            return None
        count = len(self._document.floats(attributes["POSITION"]))
        corners = self._corners(primitive, count)
        if not len(corners):
            return None
        if attributes["NORMAL"] is None:
            # glTF asks for flat shading here, so no triangle may share a vertex.
            used, triangles = corners.ravel(), np.arange(corners.size).reshape(-1, 3)
        else:
            # Primitives often share one large vertex array, and each uses a little of it.
            used, renumbered = np.unique(corners.ravel(), return_inverse=True)
            triangles = renumbered.reshape(-1, 3)
        vertices = self._vertices(attributes, used, default_colour=1.0)
        if attributes["NORMAL"] is None:
            vertices[:, NORMAL] = vertex_normals(vertices[:, POSITION], triangles)
        material, uv_set = self._materials.get(primitive.material)
        uvs = np.zeros((len(used), 2), np.float32)
        if (accessor := attributes.get(f"TEXCOORD_{uv_set}")) is not None:
            uvs[:] = self._document.floats(accessor)[used]
        columns = [
            self._target(target, used, vertices, triangles) for target in primitive.targets or ()
        ]
        still = csc_array((vertices.size, 0), dtype=np.float32)
        morphs = Morphs(
            names=_target_names(mesh, primitive, len(columns)),
            defaults=np.array(mesh.weights or [0] * len(columns), np.float32).reshape(len(columns)),
            moves=hstack([still, *columns], format="csc"),
        )
        skin = self._skin(node_index, attributes, used)
        name = str(mesh.name or "")
        node = self._order[node_index]
        return Part(name, vertices, uvs, triangles.astype(np.uint32), material, skin, morphs, node)

    def _corners(self, primitive: Any, count: int) -> NDArray[np.intp]:
        run = (
            np.arange(count)
            if primitive.indices is None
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
            raise BadGltf(f"it has more than {MOST_TRIANGLES:,} triangles")
        return corners

    def _vertices(
        self, attributes: dict[str, Any], used: NDArray[np.intp], default_colour: float
    ) -> Floats:
        vertices = np.zeros((len(used), VERTEX_WIDTH), np.float32)
        vertices[:, COLOUR] = default_colour
        for name, columns in _COLUMNS.items():
            if attributes.get(name) is not None:
                values = self._document.floats(attributes[name])[used]
                vertices[:, columns][:, : max(3, values.shape[1])] = values
        return vertices

    def _target(
        self, target: Any, used: NDArray[np.intp], vertices: Floats, triangles: NDArray[np.intp]
    ) -> csc_array:
        attributes = target if isinstance(target, dict) else vars(target)
        moves = self._vertices(attributes, used, default_colour=0.0)
        # Files leave normals out of targets to save room, and a smile lit as a still face is flat.
        if attributes.get("NORMAL") is None:
            moves[:, NORMAL] = normal_changes(vertices[:, POSITION], moves[:, POSITION], triangles)
        rows = np.flatnonzero(moves).astype(np.int32)
        self._morph_values_left -= len(rows)
        if self._morph_values_left < 0:
            raise BadGltf(f"its morph targets hold more than {MOST_MORPH_VALUES:,} values")
        extent = np.array([0, len(rows)], np.int32)
        return csc_array((moves.ravel()[rows], rows, extent), shape=(moves.size, 1))

    def _skin(self, node_index: int, attributes: dict[str, Any], used: NDArray[np.intp]) -> Skin:
        skin_index = self._document.gltf.nodes[node_index].skin
        if skin_index is None or attributes["JOINTS_0"] is None:
            return Skin(
                nodes=np.array([self._order[node_index]]),
                inverse_binds=np.eye(4, dtype=np.float32)[None],
                joints=np.zeros((len(used), 4), np.intp),
                weights=np.tile(np.array([1, 0, 0, 0], np.float32), (len(used), 1)),
            )
        skin = pick(self._document.gltf.skins, skin_index, "skin")
        nodes = np.array([self._order[joint] for joint in skin.joints])
        binds = np.tile(np.eye(4, dtype=np.float32), (len(nodes), 1, 1))
        if skin.inverseBindMatrices is not None:
            binds = self._document.floats(skin.inverseBindMatrices).reshape(-1, 4, 4)
            binds = binds.transpose(0, 2, 1)
        joints = self._document.indices(attributes["JOINTS_0"], len(nodes))[used]
        weights = self._document.floats(attributes["WEIGHTS_0"])[used].reshape(len(used), 4)
        weights[weights.sum(axis=1) <= 0] = (1, 0, 0, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        # Unused slots name joint 0, which would hide that a part is rigid and cheap to draw.
        strongest = np.take_along_axis(joints, weights.argmax(axis=1)[:, None], axis=1)
        pulling = np.where(weights > 0, joints, strongest)
        bones, renumbered = np.unique(pulling.ravel(), return_inverse=True)
        return Skin(nodes[bones], binds[bones], renumbered.reshape(len(used), 4), weights)


def _target_names(mesh: Any, primitive: Any, count: int) -> tuple[str, ...]:
    """glTF has no field for these. Most exporters put them on the mesh, UniVRM on the primitive."""
    for extras in (mesh.extras, primitive.extras):
        if isinstance(extras, dict) and len(extras.get("targetNames", ())) == count > 0:
            return tuple(map(str, extras["targetNames"]))
    return tuple(map(str, range(count)))
