import base64
import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

from avatar.rig import load_character

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Gltf:
    """A glTF file written straight from the specification, which starts as one triangle."""

    def __init__(self, folder):
        self.folder = folder
        self.data = bytearray()
        self.json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.attributes = {
            "POSITION": self.accessor([[0, 0, 0], [1, 0, 0], [0, 1, 0]]),
            "NORMAL": self.accessor([[0, 0, 1]] * 3),
        }
        self.primitive = {"attributes": self.attributes}
        self.mesh = {"primitives": [self.primitive]}
        self.json |= {"meshes": [self.mesh], "nodes": [{"mesh": 0}]}

    def view(self, data, **more):
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **more}
        self.json["bufferViews"].append(view)
        self.data += data + bytes(-len(data) % 4)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, rows, kind="f4", gap=0, **more):
        """With a `gap`, that many bytes of something else come before each row."""
        rows = np.array(rows, kind)
        data = b"".join(b"\xff" * gap + row.tobytes() for row in rows)
        stride = {"byteStride": gap + rows[0].nbytes} if gap else {}
        accessor = {
            "bufferView": self.view(data, **stride),
            "byteOffset": gap,
            "componentType": COMPONENTS[kind],
            "type": TYPES[rows.shape[1]],
            "count": len(rows),
        }
        self.json["accessors"].append(accessor | more)
        return len(self.json["accessors"]) - 1

    def node(self, name, parent=None, **more):
        self.json["nodes"].append({"name": name, **more})
        if parent is not None:
            self.json["nodes"][parent].setdefault("children", []).append(
                len(self.json["nodes"]) - 1
            )
        return len(self.json["nodes"]) - 1

    def targets(self, *names):
        """Morph targets, of which the nth lifts the whole triangle by n + 1 towards the viewer."""
        lifts = (self.accessor([[0, 0, n + 1]] * 3) for n in range(len(names)))
        self.primitive["targets"] = [{"POSITION": lift} for lift in lifts]
        self.mesh["extras"] = {"targetNames": names}

    def extend(self, name, value):
        self.json.setdefault("extensions", {})[name] = value

    def texture(self, pixels, kind="PNG", **options):
        image = io.BytesIO()
        Image.fromarray(np.array(pixels, options.pop("depth", "u1"))).save(image, kind, **options)
        images = self.json.setdefault("images", [])
        images.append({"bufferView": self.view(image.getvalue())})
        self.json.setdefault("textures", []).append({"source": len(images) - 1})
        return len(images) - 1

    def material(self, **fields):
        self.json["materials"] = [fields]
        self.primitive["material"] = 0

    def write(self, form="glb", uri=None):
        buffer = {"byteLength": len(self.data)}
        if form == "embedded":
            buffer["uri"] = "data:application/gltf-buffer;base64,"
            buffer["uri"] += base64.b64encode(self.data).decode()
        elif form == "beside":
            (self.folder / "the data.bin").write_bytes(self.data)
            buffer["uri"] = uri or "the%20data.bin"
        text = json.dumps({"buffers": [buffer]} | self.json).encode()
        if form == "glb":
            text += b" " * (-len(text) % 4)
            body = struct.pack("<I4s", len(text), b"JSON") + text
            body += struct.pack("<I4s", len(self.data), b"BIN") + self.data
            text = struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body
        path = self.folder / ("figure.glb" if form == "glb" else "figure.gltf")
        path.write_bytes(text)
        return path

    def load(self, form="glb"):
        return load_character(self.write(form))


@pytest.fixture
def gltf(tmp_path):
    folder = tmp_path / "avatar"
    folder.mkdir()
    return Gltf(folder)
