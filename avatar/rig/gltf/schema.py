"""From a file's bytes to pygltflib's records.

msgspec fills them, since it names a field of the wrong type, and takes milliseconds where
pygltflib's own reader takes a second over the thousand accessors of a VRoid export.
"""

import json
import struct
from collections.abc import Sequence
from typing import Annotated, Any, Final, dataclass_transform

import msgspec
from pygltflib import GLTF2

# MERGED from avatar.rig.gltf.faults:
# Saying what is wrong with a file.


class GltfError(Exception):
    """Why a file cannot be used, worded to follow its name."""


def item_at[Item](items: Sequence[Item], index: object, kind: str) -> Item:
    """The item that a file refers to by number."""
    if not isinstance(index, int) or not 0 <= index < len(items):
        raise GltfError(f"it refers to {kind} {index!r:.40}, which it does not have")
    return items[index]


def existing_items[Item](items: Sequence[Item], indices: Sequence[int]) -> list[Item]:
    """Those of the numbered items that exist. Editors leave numbers behind when they delete."""
    return [items[index] for index in dict.fromkeys(indices) if 0 <= index < len(items)]


# MERGED from avatar.rig.gltf.extension:
# Typed records for the extensions that pygltflib leaves as plain dictionaries.

Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
"""Bounded, which also keeps out the NaN that Python's JSON reader lets in."""
Pair = tuple[Number, Number]
Triple = tuple[Number, Number, Number]


@dataclass_transform(frozen_default=True)
class GltfStruct(msgspec.Struct, rename="camel", frozen=True):
    """An object of an extension's schema. Fields that Mien has no use for are left out."""


def extension[T](owner: Any, name: str, kind: type[T]) -> T | None:
    """The extension of this name on a glTF object, if it has one."""
    extensions = owner.extensions
    if not extensions or name not in extensions:
        return None
    return convert(extensions[name], name, kind)


def convert[T](value: object, name: str, kind: type[T]) -> T:
    """A dictionary from the file, checked against a record's fields."""
    try:
        return msgspec.convert(_without_nulls(value), kind, strict=False)
    except msgspec.ValidationError as error:
        raise GltfError(f"its {name} is not valid ({str(error)[:160]})") from None


def _without_nulls(value: object) -> object:
    """Some exporters write null for a field that they mean to leave out."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


MOST_JSON_OBJECTS: Final = 1_000_000

_UNUSED: Final = ("animations", "cameras")
_CHUNK: Final = struct.Struct("<I4s")


def split_glb(data: bytes) -> tuple[str, memoryview]:
    """The JSON in a GLB or a JSON file, and the binary data that a GLB has after it."""
    if not data:
        raise GltfError("it is empty")
    chunks = _chunks(data) if data.startswith(b"glTF") else {b"JSON": memoryview(data)}
    text = str(chunks.get(b"JSON", b""), "utf-8-sig", "replace").strip("\0 \t\r\n")
    return text, chunks.get(b"BIN\0", memoryview(b""))


def parse(data: bytes) -> tuple[Any, memoryview]:
    """As `split_glb`, with the JSON as a checked description."""
    text, binary = split_glb(data)
    if not text.startswith("{"):
        raise GltfError("it is not a glTF, GLB or VRM file")
    if text.count("{") > MOST_JSON_OBJECTS:
        raise GltfError(f"its description has more than {MOST_JSON_OBJECTS:,} objects")
    try:
        fields = json.loads(text, object_hook=_tidied, strict=False)
    except json.JSONDecodeError as error:
        raise GltfError(f"its JSON is broken ({error})") from None
    except RecursionError:
        raise GltfError("its JSON is nested too deep") from None
    # Version 1 has other types for most fields, and should be told so before any of them.
    version = fields.get("asset", {}).get("version", "2.0")
    if not str(version).startswith("2."):
        raise GltfError(f"it is glTF {version!s:.20}, and Mien reads glTF 2")
    # Mien measures for itself, and exporters in JavaScript write null for a bound that is infinite.
    for accessor in fields.get("accessors", ()):
        accessor.update(min=[], max=[])
    used = {name: value for name, value in fields.items() if name not in _UNUSED}
    try:
        gltf = msgspec.convert(used, GLTF2, strict=False, dec_hook=lambda kind, item: kind(**item))
    except msgspec.ValidationError as error:
        raise GltfError(f"it is not valid glTF ({error!s:.160})") from None
    return gltf, binary


def _chunks(data: bytes) -> dict[bytes, memoryview]:
    length = int.from_bytes(data[8:12], "little")
    if len(data) < max(12, length):
        raise GltfError("it is cut short")
    if data[4] != 2:
        raise GltfError(f"it is glTF {data[4]}, and Mien reads glTF 2")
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
