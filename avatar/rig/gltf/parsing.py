"""From a file's bytes to pygltflib's records.

msgspec fills them, since it names a field of the wrong type, and takes milliseconds where
pygltflib's own reader takes a second over the thousand accessors of a VRoid export.
"""

import json
import struct
from typing import Any, Final

import msgspec
from pygltflib import GLTF2

from avatar.rig.gltf.faults import BadGltf

MOST_JSON_OBJECTS: Final = 1_000_000

_UNUSED: Final = ("animations", "cameras")
_CHUNK: Final = struct.Struct("<I4s")


def unpack(data: bytes) -> tuple[str, memoryview]:
    """The JSON in a GLB or a JSON file, and the binary data that a GLB has after it."""
    if not data:
        raise BadGltf("it is empty")
    chunks = _chunks(data) if data.startswith(b"glTF") else {b"JSON": memoryview(data)}
    text = str(chunks.get(b"JSON", b""), "utf-8-sig", "replace").strip("\0 \t\r\n")
    return text, chunks.get(b"BIN\0", memoryview(b""))


def parse(data: bytes) -> tuple[Any, memoryview]:
    """As `unpack`, with the JSON as a checked description."""
    text, binary = unpack(data)
    if not text.startswith("{"):
        raise BadGltf("it is not a glTF, GLB or VRM file")
    if text.count("{") > MOST_JSON_OBJECTS:
        raise BadGltf(f"its description has more than {MOST_JSON_OBJECTS:,} objects")
    try:
        fields = json.loads(text, object_hook=_tidied, strict=False)
    except json.JSONDecodeError as error:
        raise BadGltf(f"its JSON is broken ({error})") from None
    except RecursionError:
        raise BadGltf("its JSON is nested too deep") from None
    # Version 1 has other types for most fields, and should be told so before any of them.
    version = fields.get("asset", {}).get("version", "2.0")
    if not str(version).startswith("2."):
        raise BadGltf(f"it is glTF {version!s:.20}, and Mien reads glTF 2")
    # Mien measures for itself, and exporters in JavaScript write null for a bound that is infinite.
    for accessor in fields.get("accessors", ()):
        accessor.update(min=[], max=[])
    used = {name: value for name, value in fields.items() if name not in _UNUSED}
    try:
        gltf = msgspec.convert(used, GLTF2, strict=False, dec_hook=lambda kind, item: kind(**item))
    except msgspec.ValidationError as error:
        raise BadGltf(f"it is not valid glTF ({error!s:.160})") from None
    return gltf, binary


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    length = int.from_bytes(data[8:12], "little")
    if len(data) < max(12, length):
        raise BadGltf("it is cut short")
    if data[4] != 2:
        raise BadGltf(f"it is glTF {data[4]}, and Mien reads glTF 2")
    chunks, start = {}, 12
    # Any chunks after the first two belong to extensions.
    for _ in range(2):
        if start + _CHUNK.size <= length:
            size, kind = _CHUNK.unpack_from(data, start)
            start += _CHUNK.size + size
            chunks[kind] = memoryview(data)[start - size : start]
    return chunks


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the nulls that some exporters write for nothing, or extras that are no object."""
    return {
        name: value
        for name, value in fields.items()
        if value is not None and (name != "extras" or isinstance(value, dict))
    }
