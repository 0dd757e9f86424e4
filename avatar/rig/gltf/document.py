"""One glTF file: its description, and checked access to the bytes that it points at."""

import base64
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Final, Literal
from urllib.parse import unquote, urlsplit

import meshopt
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from avatar.rig.gltf.schema import GltfError, GltfStruct, extension, item_at, parse
from perception.reading import Floats

# MERGED from avatar.rig.gltf.compression:
# Buffer views that meshoptimizer has packed.

MESHOPT_EXTENSIONS: Final = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_ANY_STRIDE: Final = range(4, 257, 4)
_STRIDES: Final = {
    ("ATTRIBUTES", "NONE"): _ANY_STRIDE,
    ("ATTRIBUTES", "EXPONENTIAL"): _ANY_STRIDE,
    ("ATTRIBUTES", "OCTAHEDRAL"): (4, 8),
    ("ATTRIBUTES", "COLOR"): (4, 8),
    ("ATTRIBUTES", "QUATERNION"): (8,),
    ("TRIANGLES", "NONE"): (2, 4),
    ("INDICES", "NONE"): (2, 4),
}


class _Meshopt(GltfStruct):
    """Where a view's packed bytes are, and what they unpack to."""

    buffer: int
    byte_length: int
    byte_stride: Annotated[int, Meta(gt=0)]
    count: Annotated[int, Meta(gt=0)]
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    byte_offset: int = 0
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"

    def unpack(self, data: memoryview) -> memoryview:
        """The view's plain bytes."""
        # The decoder checks the data, but takes these on trust.
        ragged = self.mode == "TRIANGLES" and self.count % 3
        if ragged or self.byte_stride not in _STRIDES.get((self.mode, self.filter), ()):
            raise GltfError("its meshopt data has a stride or a count that its mode does not allow")
        try:
            rows = meshopt.decode_gltf_buffer(
                bytes(data), self.count, self.byte_stride, self.mode, self.filter
            )
        except (RuntimeError, ValueError) as error:
            raise GltfError("its meshopt data is damaged") from error
        return memoryview(rows.tobytes())


def _meshopt_of(view: Any) -> _Meshopt | None:
    """How a buffer view is packed, if it is."""
    return next(
        filter(None, (extension(view, name, _Meshopt) for name in MESHOPT_EXTENSIONS)), None
    )


MOST_BYTES: Final = 256 * 2**20
MOST_ELEMENTS: Final = 6_000_000
MOST_VALUES: Final = 400_000_000

_KNOWN_EXTENSIONS: Final = {
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_sheen",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "VRM",
    "VRMC_materials_hdr_emissiveMultiplier",
    "VRMC_materials_mtoon",
    "VRMC_node_constraint",
    "VRMC_springBone",
    "VRMC_springBone_extended_collider",
    "VRMC_vrm",
    *MESHOPT_EXTENSIONS,
}
_COMPONENTS: Final = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS: Final = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class GltfDocument:
    """A parsed file. `gltf` is its description, in pygltflib's records."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent.resolve()
        self._bytes_left = MOST_BYTES
        self._values_left = MOST_VALUES
        self._buffers: dict[int, bytes | memoryview] = {}
        self._views: dict[int, memoryview] = {}
        self.gltf, self._inside = parse(self._read_file(path))
        if not str(self.gltf.asset.version).startswith("2."):
            raise GltfError(f"it is glTF {self.gltf.asset.version}, and Mien reads glTF 2")
        if unknown := set(self.gltf.extensionsRequired or ()) - _KNOWN_EXTENSIONS:
            raise GltfError(f"it needs {', '.join(sorted(unknown))}, which Mien does not support")

    def fetch(self, uri: str) -> bytes:
        """The bytes of a data URI, or of a file in the avatar's own folder."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        name = unquote(uri)
        # On Windows even resolving a path that names a server would contact it.
        if not urlsplit(uri).scheme and not PureWindowsPath(name).anchor:
            path = (self._folder / name).resolve()
            if path.is_relative_to(self._folder):
                if not path.is_file():
                    raise GltfError(f"it needs {name!r}, which is missing")
                return self._read_file(path)
        raise GltfError(f"it refers to {uri[:80]!r}, which is outside its own folder")

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view, unpacked."""
        view = item_at(self.gltf.bufferViews, index, "buffer view")
        if index not in self._views:
            if packed := _meshopt_of(view):
                self._spend(packed.count * packed.byte_stride)
                data = self._slice(packed.buffer, packed.byte_offset, packed.byte_length)
                self._views[index] = packed.unpack(data)
            else:
                self._views[index] = self._slice(view.buffer, view.byteOffset or 0, view.byteLength)
        return self._views[index]

    def count(self, index: int) -> int:
        """How many elements an accessor has."""
        count = item_at(self.gltf.accessors, index, "accessor").count
        if not isinstance(count, int) or not 0 < count <= MOST_ELEMENTS:
            raise GltfError(f"accessor {index} must have from 1 to {MOST_ELEMENTS:,} elements")
        return count

    def floats(self, index: int, rows: NDArray[np.intp] | None = None) -> Floats:
        """An accessor's elements, or some of them, scaled to 0..1 or -1..1 if normalised."""
        values = self._values(index, rows)
        floats = values.astype(np.float32)
        if self.gltf.accessors[index].normalized:
            floats = np.maximum(floats / np.iinfo(values.dtype).max, -1)
        if not np.isfinite(floats).all():
            raise GltfError(f"accessor {index} holds values that are not numbers")
        return floats

    def indices(
        self, index: int, limit: int, rows: NDArray[np.intp] | None = None
    ) -> NDArray[np.intp]:
        """An accessor's elements, or some of them, which must be whole numbers below `limit`."""
        values = self._values(index, rows)
        if values.dtype.kind != "u" or values.max() >= limit:
            raise GltfError(f"accessor {index} holds indices that are out of range")
        return values.astype(np.intp)

    def _values(self, index: int, rows: NDArray[np.intp] | None) -> NDArray[Any]:
        count, accessor = self.count(index), self.gltf.accessors[index]
        if accessor.componentType not in _COMPONENTS or accessor.type not in _WIDTHS:
            raise GltfError(f"accessor {index} is of an unknown type")
        if rows is not None and rows.max() >= count:
            raise GltfError(f"accessor {index} has fewer elements than its mesh has vertices")
        component, width = _COMPONENTS[accessor.componentType], _WIDTHS[accessor.type]
        # A small file can name one large accessor over and over.
        self._values_left -= width * (count if rows is None or accessor.sparse else len(rows))
        if self._values_left < 0:
            raise GltfError(f"its meshes hold more than {MOST_VALUES:,} values")
        # UniVRM writes -1 for none.
        if accessor.bufferView in (None, -1):
            values = np.broadcast_to(np.zeros(1, component), (count, width))
        else:
            values = self._array(accessor, (count, width), component)
        if (sparse := accessor.sparse) and sparse.count:
            row_type = _COMPONENTS[sparse.indices.componentType]
            changed = self._array(sparse.indices, (sparse.count, 1), row_type)[:, 0]
            values = values.copy()
            values[changed] = self._array(sparse.values, (sparse.count, width), component)
        return values if rows is None else values[rows]

    def _slice(self, index: int, start: int, length: int) -> memoryview:
        buffer = item_at(self.gltf.buffers, index, "buffer")
        if index not in self._buffers:
            self._buffers[index] = self.fetch(buffer.uri) if buffer.uri else self._inside
        if not 0 <= start <= start + length <= len(self._buffers[index]):
            raise GltfError(f"it is cut short: a view runs past the end of buffer {index}")
        return memoryview(self._buffers[index])[start : start + length]

    def _array(self, source: Any, shape: tuple[int, int], component: str) -> NDArray[Any]:
        data, start = self.view(source.bufferView), source.byteOffset or 0
        size = np.dtype(component).itemsize
        row = size * shape[1]
        stride = self.gltf.bufferViews[source.bufferView].byteStride or row
        if start < 0 or stride < row or start + stride * (shape[0] - 1) + row > len(data):
            raise GltfError(f"an accessor does not fit in buffer view {source.bufferView}")
        return np.ndarray(shape, component, data, start, (stride, size))

    def _read_file(self, path: Path) -> bytes:
        self._spend(path.stat().st_size)
        return path.read_bytes()

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise GltfError(f"it is larger than {MOST_BYTES // 2**20} MB")


# MERGED from avatar.rig.gltf.nodes:
# A document's tree of nodes.

MOST_NODES: Final = 10_000
MOST_DEPTH: Final = 200


def node_parents(nodes: list[Any]) -> dict[int, int | None]:
    """Each node's parent, with parents listed before their children."""
    if len(nodes) > MOST_NODES:
        raise GltfError(f"it has more than {MOST_NODES:,} nodes")
    children = [child for node in nodes for child in node.children or ()]
    for child in children:
        item_at(nodes, child, "node")
    if len(set(children)) < len(children):
        raise GltfError("a node has two parents")
    queue = sorted(set(range(len(nodes))) - set(children))
    parents: dict[int, int | None] = dict.fromkeys(queue)
    depths = dict.fromkeys(queue, 1)
    for node in queue:
        if depths[node] > MOST_DEPTH:
            raise GltfError(f"its nodes are nested more than {MOST_DEPTH} deep")
        for child in nodes[node].children or ():
            parents[child], depths[child] = node, depths[node] + 1
            queue.append(child)
    if len(parents) < len(nodes):
        raise GltfError("its nodes form a loop")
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
