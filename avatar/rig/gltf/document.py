"""One glTF file: bounds-checked access to its buffers, accessors and node hierarchy."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Final, Literal
from urllib.parse import unquote, urlsplit

import meshopt
import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from numpy.typing import NDArray

from avatar.rig.gltf.draco import DRACO_EXTENSION, DracoMesh, claimed_size, decode_draco
from avatar.rig.gltf.schema import (
    MALFORMED,
    GltfAccessor,
    GltfArray,
    GltfError,
    GltfNode,
    GltfPrimitive,
    GltfRefusal,
    GltfStruct,
    Topology,
    existing_items,
    extension,
    fault_cause,
    item_at,
    parse,
)
from perception.quaternions import quaternion_matrix
from perception.reading import Floats

MESHOPT_EXTENSIONS: Final = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_ANY_MESHOPT_STRIDE: Final = range(4, 257, 4)
_MESHOPT_STRIDES: Final = {
    ("ATTRIBUTES", "NONE"): _ANY_MESHOPT_STRIDE,
    ("ATTRIBUTES", "EXPONENTIAL"): _ANY_MESHOPT_STRIDE,
    ("ATTRIBUTES", "OCTAHEDRAL"): (4, 8),
    ("ATTRIBUTES", "COLOR"): (4, 8),
    ("ATTRIBUTES", "QUATERNION"): (8,),
    ("TRIANGLES", "NONE"): (2, 4),
    ("INDICES", "NONE"): (2, 4),
}

MAX_TRIANGLES: Final = 1_000_000
_MAX_MEGABYTES: Final = 256
_MAX_ELEMENTS: Final = 6_000_000
_MAX_NODES: Final = 10_000
_MAX_DEPTH: Final = 200
_MAX_WARNINGS: Final = 20

_READ_EXTENSIONS: Final = {
    "EXT_texture_avif",
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "VRM",
    "VRMC_materials_hdr_emissiveMultiplier",
    "VRMC_materials_mtoon",
    "VRMC_node_constraint",
    "VRMC_springBone",
    "VRMC_springBone_extended_collider",
    "VRMC_springBone_limit",
    "VRMC_vrm",
    DRACO_EXTENSION,
    *MESHOPT_EXTENSIONS,
}
_IRRELEVANT_EXTENSIONS: Final = {
    "EXT_lights_ies",
    "EXT_lights_image_based",
    "FB_ngon_encoding",
    "GODOT_single_root",
    "KHR_animation_pointer",
    "KHR_lights_punctual",
    "KHR_materials_variants",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_xmp",
    "KHR_xmp_json_ld",
    "MSFT_lod",
}
"""Lights, animation, metadata and alternatives: a character looks the same without them."""
_COMPONENTS: Final = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS: Final = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class _Meshopt(GltfStruct):
    """A buffer view that meshoptimizer has compressed: where its bytes are, and their layout."""

    buffer: int
    byte_length: int
    byte_stride: Annotated[int, Meta(gt=0)]
    count: Annotated[int, Meta(gt=0)]
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    byte_offset: int = 0
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"

    def decompress(self, data: memoryview) -> memoryview:
        """The view's uncompressed bytes."""
        # The decoder checks the data, but trusts the stride and the count.
        ragged = self.mode == "TRIANGLES" and self.count % 3
        if ragged or self.byte_stride not in _MESHOPT_STRIDES.get((self.mode, self.filter), ()):
            raise GltfRefusal(
                "its meshopt data has a stride or a count that its mode does not allow"
            )
        try:
            rows = meshopt.decode_gltf_buffer(
                bytes(data), self.count, self.byte_stride, self.mode, self.filter
            )
        except (RuntimeError, ValueError) as error:
            raise GltfRefusal("its meshopt data is damaged") from error
        return memoryview(rows.tobytes())


class _Draco(GltfStruct):
    """A primitive that Draco has compressed: where its bytes are, and each attribute's id."""

    buffer_view: int
    attributes: dict[str, int]


class Quota:
    """A limit on a running total, which bounds the memory that a file can claim."""

    def __init__(self, limit: int, refusal: str) -> None:
        self._left, self._refusal = limit, refusal.format(limit)

    def spend(self, amount: int) -> None:
        """Add to the total, and refuse the file if that passes the limit."""
        self._left -= amount
        if self._left < 0:
            raise GltfRefusal(self._refusal)


class GltfDocument:
    """A parsed file, whose JSON is `gltf`. `warnings` says what in it could not be used."""

    def __init__(self, path: Path) -> None:
        self.warnings: list[str] = []
        self._folder = path.parent.resolve()
        self._byte_quota = Quota(_MAX_MEGABYTES * 2**20, f"it is larger than {_MAX_MEGABYTES} MB")
        self._value_quota = Quota(400_000_000, "its meshes hold more than {:,} values")
        self._draco_quota = Quota(MAX_TRIANGLES, "its Draco data claims more than {:,} triangles")
        self._buffers: dict[int | None, bytes | memoryview] = {}
        self._views: dict[int | None, memoryview] = {}
        self.gltf, self._binary_chunk = parse(self._read_file(path))
        self._accessors = list(self.gltf.accessors)
        self._draco_meshes: dict[int, DracoMesh] = {}
        self._decoded: dict[int, NDArray[Any]] = {}
        self._check_extensions()

    def warn(self, sentence: str) -> None:
        """Note, once, something that cannot be used."""
        if len(self.warnings) >= _MAX_WARNINGS:
            sentence = "more of it cannot be used, too"
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    @contextmanager
    def skipping(self, consequence: str) -> Iterator[None]:
        """Leave the block at a fault that is confined to it, and warn of the `consequence`."""
        try:
            yield
        except GltfRefusal:
            raise
        except (GltfError, *MALFORMED) as error:
            self.warn(f"{consequence}: {' '.join(fault_cause(error).split())}")

    def check_bind(self, expression: str, mesh: int | None, target: int) -> None:
        """Warn if an expression binds a morph target that does not exist."""
        meshes = existing_items(self.gltf.meshes, [-1 if mesh is None else mesh])
        if not any(0 <= target < len(p.targets) for each in meshes for p in each.primitives):
            self.warn(f"expression {expression[:40]!r} binds a shape that the file does not have")

    def fetch(self, uri: str) -> bytes:
        """The bytes of a data URI, or of a file in the character's own folder."""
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
        raise GltfRefusal(f"it refers to {uri[:80]!r}, which is outside its own folder")

    def view(self, index: int | None) -> memoryview:
        """The bytes of a buffer view, decompressed."""
        view = item_at(self.gltf.buffer_views, index, "buffer view")
        if index not in self._views:
            compressions = (extension(view, name, _Meshopt) for name in MESHOPT_EXTENSIONS)
            if packed := next(filter(None, compressions), None):
                self._byte_quota.spend(packed.count * packed.byte_stride)
                data = self._slice(packed.buffer, packed.byte_offset, packed.byte_length)
                self._views[index] = packed.decompress(data)
            else:
                self._views[index] = self._slice(view.buffer, view.byte_offset, view.byte_length)
        return self._views[index]

    def decompress(self, primitive: GltfPrimitive) -> GltfPrimitive:
        """The primitive, with new accessors for whatever Draco has compressed in it."""
        if not (packed := extension(primitive, DRACO_EXTENSION, _Draco)):
            return primitive
        if packed.buffer_view not in self._draco_meshes:
            data = self.view(packed.buffer_view)
            triangles, vertices = claimed_size(data)
            self._draco_quota.spend(max(triangles, vertices // 3))
            self._draco_meshes[packed.buffer_view] = decode_draco(data)
        mesh = self._draco_meshes[packed.buffer_view]
        attributes = dict(primitive.attributes)
        for name in packed.attributes.keys() & attributes.keys():
            if (values := mesh.attributes.get(packed.attributes[name])) is None:
                raise GltfError(f"its Draco data has no {name:.40}")
            form = item_at(self.gltf.accessors, attributes[name], "accessor")
            attributes[name] = self._add_accessor(values, form)
        indices = self._add_accessor(mesh.indices, GltfAccessor(component_type=5125, type="SCALAR"))
        # Draco gives separate triangles even where the primitive was a strip.
        return replace(primitive, attributes=attributes, indices=indices, mode=Topology.TRIANGLES)

    def count(self, index: int) -> int:
        """How many elements an accessor has."""
        count = item_at(self._accessors, index, "accessor").count
        if count > _MAX_ELEMENTS:
            raise GltfRefusal(f"accessor {index} has more than {_MAX_ELEMENTS:,} elements")
        if count <= 0:
            raise GltfError(f"accessor {index} has no elements")
        return count

    def floats(self, index: int, rows: NDArray[np.intp] | None = None) -> Floats:
        """An accessor's elements, or some of them, scaled to 0..1 or -1..1 if normalised."""
        values = self._values(index, rows)
        floats = values.astype(np.float32)
        if self._accessors[index].normalized and values.dtype.kind != "f":
            floats = np.maximum(floats / np.iinfo(values.dtype).max, -1)
        if not np.isfinite(floats).all():
            self.warn("it holds values that are not numbers, which are taken as 0")
            floats[~np.isfinite(floats)] = 0
        return floats

    def indices(self, index: int, limit: int) -> NDArray[np.intp]:
        """An accessor's elements, which must be whole numbers below `limit`."""
        values = self._values(index, None)
        if values.dtype.kind != "u" or values.max() >= limit:
            raise GltfError(f"accessor {index} holds indices that are out of range")
        return values.astype(np.intp)

    def _check_extensions(self) -> None:
        required = set(self.gltf.extensions_required)
        of_materials = (material.extensions for material in self.gltf.materials)
        present = required.union(self.gltf.extensions_used, *of_materials)
        unknown = sorted(present - _READ_EXTENSIONS - _IRRELEVANT_EXTENSIONS)
        # Without any other kind, the geometry itself may be wrong.
        if needed := [name for name in unknown if name in required and "_materials_" not in name]:
            raise GltfError(f"it needs {', '.join(needed):.200}, which Mien does not support")
        if unknown:
            names = " ".join(", ".join(unknown).split())
            self.warn(f"it is drawn without {names:.200}, which Mien does not support")

    def _add_accessor(self, values: NDArray[Any], form: GltfAccessor) -> int:
        """The index of a new accessor for decoded values.

        Exporters share accessors between Draco primitives and miscount them, so the file's own
        gives only the `form` of a value.
        """
        self._decoded[len(self._accessors)] = values
        self._accessors.append(replace(form, count=len(values), sparse=None))
        return len(self._accessors) - 1

    def _values(self, index: int, rows: NDArray[np.intp] | None) -> NDArray[Any]:
        count, accessor = self.count(index), self._accessors[index]
        if accessor.component_type not in _COMPONENTS or accessor.type not in _WIDTHS:
            raise GltfError(f"accessor {index} is of an unknown type")
        if rows is not None and rows.max() >= count:
            raise GltfError(f"accessor {index} has fewer elements than its mesh has vertices")
        component, width = _COMPONENTS[accessor.component_type], _WIDTHS[accessor.type]
        # A small file can name one large accessor over and over.
        self._value_quota.spend(width * (count if rows is None or accessor.sparse else len(rows)))
        if index in self._decoded:
            # DracoPy widens short integers, and makes floats of signed ones.
            values = self._decoded[index].astype(component, copy=False)
        # UniVRM writes -1 for none.
        elif accessor.buffer_view in (None, -1):
            values = np.broadcast_to(np.zeros(1, component), (count, width))
        else:
            values = self._array(accessor, (count, width), component)
        if (sparse := accessor.sparse) and sparse.count:
            row_type = _COMPONENTS[sparse.indices.component_type]
            changed = self._array(sparse.indices, (sparse.count, 1), row_type)[:, 0]
            values = values.copy()
            values[changed] = self._array(sparse.values, (sparse.count, width), component)
        return values if rows is None else values[rows]

    def _slice(self, index: int | None, start: int, length: int) -> memoryview:
        buffer = item_at(self.gltf.buffers, index, "buffer")
        if index not in self._buffers:
            try:
                self._buffers[index] = self.fetch(buffer.uri) if buffer.uri else self._binary_chunk
            except (GltfError, ValueError) as error:
                raise GltfRefusal(fault_cause(error)) from error
        if not 0 <= start <= start + length <= len(self._buffers[index]):
            raise GltfRefusal(f"it is cut short: a view runs past the end of buffer {index}")
        return memoryview(self._buffers[index])[start : start + length]

    def _array(self, source: GltfArray, shape: tuple[int, int], component: str) -> NDArray[Any]:
        data, start = self.view(source.buffer_view), source.byte_offset
        size = np.dtype(component).itemsize
        row = size * shape[1]
        view = item_at(self.gltf.buffer_views, source.buffer_view, "buffer view")
        stride = view.byte_stride or row
        if start < 0 or stride < row or start + stride * (shape[0] - 1) + row > len(data):
            raise GltfError(f"an accessor does not fit in buffer view {source.buffer_view}")
        return np.ndarray(shape, component, data, start, (stride, size))

    def _read_file(self, path: Path) -> bytes:
        self._byte_quota.spend(path.stat().st_size)
        return path.read_bytes()


def node_parents(nodes: Sequence[GltfNode]) -> dict[int, int | None]:
    """Each node's parent, with parents listed before their children."""
    if len(nodes) > _MAX_NODES:
        raise GltfError(f"it has more than {_MAX_NODES:,} nodes")
    children = [child for node in nodes for child in node.children]
    for child in children:
        item_at(nodes, child, "node")
    if len(set(children)) < len(children):
        raise GltfError("a node has two parents")
    queue = sorted(set(range(len(nodes))) - set(children))
    parents: dict[int, int | None] = dict.fromkeys(queue)
    depths = dict.fromkeys(queue, 1)
    for node in queue:
        if depths[node] > _MAX_DEPTH:
            raise GltfError(f"its nodes are nested more than {_MAX_DEPTH} deep")
        for child in nodes[node].children:
            parents[child], depths[child] = node, depths[node] + 1
            queue.append(child)
    if len(parents) < len(nodes):
        raise GltfError("its nodes form a loop")
    return parents


def local_matrix(node: GltfNode) -> Floats:
    """The 4x4 matrix from the node's space to its parent's, as given or from its TRS."""
    if node.matrix:
        return np.array(node.matrix, np.float32).reshape(4, 4).T
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = quaternion_matrix(node.rotation or (0, 0, 0, 1)) * (node.scale or 1)
    matrix[:3, 3] = node.translation or 0
    return matrix
