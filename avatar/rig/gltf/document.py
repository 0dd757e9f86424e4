"""One glTF file: its description, and checked access to the bytes that it points at."""

import base64
import warnings
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, Final, TypeVar
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray
from pygltflib import GLTF2

from perception.reading import Floats

MOST_BYTES: Final = 256 * 2**20
MOST_ELEMENTS: Final = 6_000_000
MOST_VALUES: Final = 400_000_000

_KNOWN_EXTENSIONS: Final = {
    "KHR_materials_sheen",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "VRMC_springBone",
}
_COMPONENTS: Final = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS: Final = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

_Item = TypeVar("_Item")


class BadGltf(Exception):
    """Why a file cannot be used, worded to follow its name."""


def pick(items: Sequence[_Item], index: object, kind: str) -> _Item:
    """The item that a file refers to by number."""
    if not isinstance(index, int) or not 0 <= index < len(items):
        raise BadGltf(f"it refers to {kind} {index!r}, which it does not have")
    return items[index]


class Document:
    """A parsed file. `gltf` is its description, as pygltflib gives it."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent.resolve()
        self._bytes_left = MOST_BYTES
        self._values_left = MOST_VALUES
        self._buffers: dict[int, bytes] = {}
        self.gltf = _parse(self._read_file(path))
        if not str(self.gltf.asset.version).startswith("2."):
            raise BadGltf(f"it is glTF {self.gltf.asset.version}, and Mien reads glTF 2")
        if unknown := set(self.gltf.extensionsRequired or ()) - _KNOWN_EXTENSIONS:
            raise BadGltf(f"it needs {', '.join(sorted(unknown))}, which Mien does not support")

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
                    raise BadGltf(f"it needs {name!r}, which is missing")
                return self._read_file(path)
        raise BadGltf(f"it refers to {uri[:80]!r}, which is outside its own folder")

    def view(self, index: int) -> memoryview:
        """The bytes of a buffer view."""
        view = pick(self.gltf.bufferViews, index, "buffer view")
        buffer = pick(self.gltf.buffers, view.buffer, "buffer")
        if view.buffer not in self._buffers:
            self._buffers[view.buffer] = (
                self.fetch(buffer.uri) if buffer.uri else self.gltf.binary_blob() or b""
            )
        data, start = self._buffers[view.buffer], view.byteOffset or 0
        if not 0 <= start <= start + view.byteLength <= len(data):
            raise BadGltf(f"it is cut short: buffer view {index} runs past the end of its data")
        return memoryview(data)[start : start + view.byteLength]

    def floats(self, index: int) -> Floats:
        """An accessor's values, a row an element, scaled to 0..1 or -1..1 if normalised."""
        values = self._values(index)
        floats = values.astype(np.float32)
        if self.gltf.accessors[index].normalized:
            floats = np.maximum(floats / np.iinfo(values.dtype).max, -1)
        if not np.isfinite(floats).all():
            raise BadGltf(f"accessor {index} holds values that are not numbers")
        return floats

    def indices(self, index: int, limit: int) -> NDArray[np.intp]:
        """An accessor's values, which must be whole numbers below `limit`."""
        values = self._values(index)
        if values.dtype.kind != "u" or values.max() >= limit:
            raise BadGltf(f"accessor {index} holds indices that are out of range")
        return values.astype(np.intp)

    def _values(self, index: int) -> NDArray[Any]:
        accessor = pick(self.gltf.accessors, index, "accessor")
        if not 0 < accessor.count <= MOST_ELEMENTS:
            raise BadGltf(f"accessor {index} must have from 1 to {MOST_ELEMENTS:,} elements")
        component, width = _COMPONENTS[accessor.componentType], _WIDTHS[accessor.type]
        # A small file can name one large accessor over and over.
        self._values_left -= accessor.count * width
        if self._values_left < 0:
            raise BadGltf(f"its meshes hold more than {MOST_VALUES:,} values")
        if accessor.bufferView is None:
            values = np.zeros((accessor.count, width), component)
        else:
            values = self._array(accessor, (accessor.count, width), component)
        if sparse := accessor.sparse:
            row_type = _COMPONENTS[sparse.indices.componentType]
            rows = self._array(sparse.indices, (sparse.count, 1), row_type)[:, 0]
            values = values.copy()
            values[rows] = self._array(sparse.values, (sparse.count, width), component)
        return values

    def _array(self, source: Any, shape: tuple[int, int], component: str) -> NDArray[Any]:
        data, start = self.view(source.bufferView), source.byteOffset or 0
        size = np.dtype(component).itemsize
        row = size * shape[1]
        stride = self.gltf.bufferViews[source.bufferView].byteStride or row
        if start < 0 or stride < row or start + stride * (shape[0] - 1) + row > len(data):
            raise BadGltf(f"an accessor does not fit in buffer view {source.bufferView}")
        return np.ndarray(shape, component, data, start, (stride, size))

    def _read_file(self, path: Path) -> bytes:
        self._bytes_left -= path.stat().st_size
        if self._bytes_left < 0:
            raise BadGltf(f"it is larger than {MOST_BYTES // 2**20} MB")
        return path.read_bytes()


def _parse(data: bytes) -> Any:
    if not data:
        raise BadGltf("it is empty")
    # pygltflib warns of faults that the checks here report, or that do no harm.
    with warnings.catch_warnings(action="ignore"):
        if data.startswith(b"glTF"):
            if len(data) < max(12, int.from_bytes(data[8:12], "little")):
                raise BadGltf("it is cut short")
            if data[4] != 2:
                raise BadGltf(f"it is glTF {data[4]}, and Mien reads glTF 2")
            return GLTF2.load_from_bytes(data)
        text = data.decode("utf-8-sig", errors="replace")
        if not text.lstrip().startswith("{"):
            raise BadGltf("it is not a glTF or GLB file")
        return GLTF2.gltf_from_json(text)
