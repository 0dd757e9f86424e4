"""A character's file, repacked as one GLB to which more data can be added."""

import json
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from avatar.errors import MienError, wrap_os_errors
from avatar.rig.gltf.document import MESHOPT_EXTENSIONS, GltfDocument
from avatar.rig.gltf.schema import GltfError, split_glb

_FLOAT: Final = 5126
_LARGEST = 2**32 - 1
_VRM = ("VRM", "VRMC_vrm")
_IMAGE_TYPES = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg", b"RI": "image/webp"}


class GlbBuilder:
    """`fields` is the file's own description, to be edited. A VRM's licence goes to `extras`."""

    def __init__(self, path: Path) -> None:
        self._pieces: list[Iterable[bytes | memoryview]] = []
        self._length = 0
        try:
            with wrap_os_errors(path, "cannot be read"):
                self.document = GltfDocument(path)
                self.fields: dict[str, Any] = json.loads(
                    split_glb(path.read_bytes())[0], strict=False
                )
                self._take_in_data()
                self._make_plain()
        except GltfError as error:
            raise MienError(f"Cannot copy the avatar {path}: {error}.") from error

    def add_floats(
        self, pieces: Iterable[bytes], count: int, kind: str, width: int, **more: object
    ) -> int:
        """A new accessor of `count` elements, whose `pieces` are not read until it is written."""
        self.fields["bufferViews"].append(self._place(pieces, 4 * width * count))
        view = len(self.fields["bufferViews"]) - 1
        accessor = {"bufferView": view, "componentType": _FLOAT, "count": count, "type": kind}
        self.fields["accessors"].append(accessor | more)
        return len(self.fields["accessors"]) - 1

    def pieces(self) -> Iterator[bytes | memoryview]:
        """The whole file, a little at a time."""
        fields = self.fields | {"buffers": [{"byteLength": self._length}]}
        text = json.dumps(fields, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        if (total := 28 + len(text) + self._length) > _LARGEST:
            raise MienError("the animation is too long for a GLB file, which holds 4 GB")
        yield struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON") + text
        yield struct.pack("<I4s", self._length, b"BIN\0")
        for pieces in self._pieces:
            yield from pieces

    def _take_in_data(self) -> None:
        """Every view is unpacked, and every picture in a file of its own is brought inside."""
        views = self.fields.setdefault("bufferViews", [])
        for index, view in enumerate(views):
            data = self.document.view(index)
            view.update(self._place([data], len(data)))
            view.pop("extensions", None)
        for image in self.fields.get("images", ()):
            if uri := image.pop("uri", None):
                picture = self.document.fetch(uri)
                kind = image.get("mimeType") or _IMAGE_TYPES.get(picture[:2], "image/png")
                image.update(bufferView=len(views), mimeType=kind)
                views.append(self._place([picture], len(picture)))

    def _make_plain(self) -> None:
        """A VRM must stand in a T-pose and face its version's way, so the copy is no VRM."""
        extensions = self.fields.get("extensions", {})
        for name in extensions.keys() & _VRM:
            meta = extensions.pop(name).get("meta", {})
            self.fields.setdefault("asset", {"version": "2.0"})["extras"] = {"vrmMeta": meta}
        gone = (*MESHOPT_EXTENSIONS, *_VRM)
        for listing in ("extensionsUsed", "extensionsRequired"):
            if kept := [each for each in self.fields.pop(listing, ()) if each not in gone]:
                self.fields[listing] = kept

    def _place(self, pieces: Iterable[bytes | memoryview], size: int) -> dict[str, int]:
        start, padding = self._length, bytes(-size % 4)
        self._pieces += (pieces, [padding])
        self._length += size + len(padding)
        return {"buffer": 0, "byteOffset": start, "byteLength": size}
