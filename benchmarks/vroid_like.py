"""A synthetic avatar with the build of a VRoid export: 50,000 triangles in 20 MB of VRM 1.0.

What matters is its cost and not its beauty: a face of seven materials with 57 dense morph targets,
outlines, normal maps, a matcap, 2048-pixel textures, and two layers of hair on 180 spring bones.
"""

import json
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from avatar.rig.geometry import vertex_normals

Array = NDArray[Any]
Surface = Callable[[Array, Array], Sequence[Any]]

_HEAD = np.array([0.0, 1.47, 0.0])
_SKULL = np.array([0.088, 0.108, 0.095])
_SPINE = {"hips": 0.9, "spine": 1.0, "chest": 1.1, "upperChest": 1.2, "neck": 1.32, "head": 1.39}
_LIMBS = {
    "upperChest": {"UpperArm": (0.12, 1.27), "LowerArm": (0.35, 1.27), "Hand": (0.56, 1.27)},
    "hips": {"UpperLeg": (0.08, 0.86), "LowerLeg": (0.08, 0.48), "Foot": (0.08, 0.08)},
}
_TARGETS, _LOCKS = 57, 60
# Each preset is how far it stretches the mouth across and down, and shuts the left and right eyes.
_PRESETS = {
    "aa": (0, 4, 0, 0), "ih": (0.3, 1, 0, 0), "ou": (-0.5, 2, 0, 0), "ee": (0.3, 2, 0, 0),
    "oh": (-0.3, 4, 0, 0), "blink": (0, 0, 0.9, 0.9), "blinkLeft": (0, 0, 0.9, 0),
    "blinkRight": (0, 0, 0, 0.9), "happy": (0.7, 2, 0.8, 0.8), "angry": (-0.2, 0, 0.4, 0.4),
    "sad": (-0.4, 0, 0.2, 0.2), "relaxed": (0.5, 0, 0.1, 0.1), "surprised": (-0.2, 3, -0.2, -0.2),
}  # fmt: skip


class _GlbBuilder:
    def __init__(self) -> None:
        self.data = bytearray()
        self.lists: dict[str, list[Any]] = {}
        self.places: list[Array] = []
        self.rng = np.random.default_rng(0)

    def add(self, kind: str, item: Any) -> int:
        self.lists.setdefault(kind, []).append(item)
        return len(self.lists[kind]) - 1

    def view(self, data: bytes) -> int:
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.data += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view)

    def accessor(self, rows: Array, kind: str = "f4") -> int:
        rows = rows.astype(kind)
        accessor = {
            "bufferView": self.view(rows.tobytes()),
            "componentType": {"f4": 5126, "u2": 5123, "u4": 5125}[kind],
            "type": {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}"),
            "count": len(rows),
            "min": rows.min(axis=0).tolist(),
            "max": rows.max(axis=0).tolist(),
        }
        return self.add("accessors", accessor)

    def node(self, name: str, place: Any, parent: int | None) -> int:
        self.places.append(np.array(place, float))
        shift = self.places[-1] - (0 if parent is None else self.places[parent])
        node = self.add("nodes", {"name": name, "translation": shift.tolist()})
        if parent is not None:
            self.lists["nodes"][parent].setdefault("children", []).append(node)
        return node

    def texture(self, side: int, colour: Sequence[int], grain: int = 0, disc: bool = False) -> Any:
        """A mottled image, whose `grain` keeps it from packing smaller than painted ones do."""
        mottle = cv2.resize(self.rng.normal(0, 3 * grain, (24, 24)), (side, side))
        mottle += self.rng.integers(0, grain + 1, (side, side))
        pixels = np.full((side, side, 4), 255, np.uint8)
        pixels[..., :3] = np.clip(mottle[..., None] + colour[::-1], 0, 255)
        if disc:
            radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
            pixels[..., 3] = 255 * np.clip(12 * (1 - radius), 0, 1)
        png = self.view(cv2.imencode(".png", pixels)[1].tobytes())
        image = self.add("images", {"bufferView": png, "mimeType": "image/png"})
        return {"index": self.add("textures", {"source": image})}

    def material(self, base: Any, mode: str, normal: Any, emission: Any, **mtoon: Any) -> int:
        toon = {"specVersion": "1.0", "shadeColorFactor": [0.8, 0.6, 0.65], **mtoon}
        material = {
            "pbrMetallicRoughness": {"baseColorTexture": base},
            "normalTexture": normal,
            "emissiveTexture": emission,
            "emissiveFactor": [1, 1, 1],
            "alphaMode": mode,
            "doubleSided": mode != "OPAQUE",
            "extensions": {"VRMC_materials_mtoon": toon | {"shadeMultiplyTexture": base}},
        }
        return self.add("materials", material)

    def primitive(
        self, material: int, *patches: tuple[Surface, int, int, Sequence[int]], face: bool = False
    ) -> dict[str, Any]:
        """Grids of quads, each on a surface of U and V and held by the nearest of its bones."""
        pieces, count = [], 0
        for surface, across, down, bones in patches:
            grid = np.meshgrid(np.linspace(0, 1, across + 1), np.linspace(0, 1, down + 1))
            u, v = (axis.ravel() for axis in grid)
            points = np.stack(np.broadcast_arrays(*surface(u, v)), axis=1)
            first = count + np.flatnonzero((u < 1) & (v < 1))
            quads = first[:, None] + [0, across + 1, 1, 1, across + 1, across + 2]
            pull = np.linalg.norm(points[:, None] - np.array(self.places)[bones], axis=2) ** -4
            nearest = np.argsort(-pull, axis=1)[:, :4]
            weights = np.take_along_axis(pull, nearest, axis=1)
            held = np.array(bones)[nearest], weights / weights.sum(axis=1, keepdims=True)
            padded = (np.pad(rows, ((0, 0), (0, 4 - rows.shape[1]))) for rows in held)
            pieces.append((points, np.c_[u, v], quads.reshape(-1, 3), *padded))
            count += len(points)
        points, uvs, triangles, joints, weights = map(np.concatenate, zip(*pieces, strict=True))
        attributes = {
            "POSITION": self.accessor(points),
            "NORMAL": self.accessor(vertex_normals(points, triangles)),
            "TEXCOORD_0": self.accessor(uvs),
            "JOINTS_0": self.accessor(joints, "u2"),
            "WEIGHTS_0": self.accessor(weights),
        }
        indices = self.accessor(triangles.reshape(-1, 1), "u4")
        primitive = {"attributes": attributes, "indices": indices, "material": material}
        if face:
            recipes = [*_PRESETS.values(), *self.rng.uniform(0, 1, (_TARGETS - len(_PRESETS), 4))]
            primitive["targets"] = [
                {"POSITION": self.accessor(moves), "NORMAL": self.accessor(moves)}
                for moves in (_morph_target(points, *recipe) for recipe in recipes)
            ]
        return primitive


def _morph_target(points: Array, wide: float, tall: float, left: float, right: float) -> Array:
    moves = np.zeros_like(points)
    for x, y, reach, stretch in (
        (0, -0.06, 0.005, (wide, tall)),
        (0.036, -0.01, 0.02, (0, -left)),
        (-0.036, -0.01, 0.02, (0, -right)),
    ):
        away = points[:, :2] - _HEAD[:2] - (x, y)
        near = (np.abs(away) < (0.026, reach)).all(axis=1) & (points[:, 2] > 0)
        moves[near, :2] += away[near] * stretch
    # The features stay on the skull as they slide over it.
    depth = [
        np.sqrt(np.clip(1 - (((p - _HEAD)[:, :2] / _SKULL[:2]) ** 2).sum(axis=1), 0, 1))
        for p in (points, points + moves)
    ]
    moves[:, 2] = (depth[1] - depth[0]) * _SKULL[2]
    return moves


def _on_skull(azimuth: Any, down: Any, lift: float = 1.0) -> Any:
    way = np.sin(down) * np.sin(azimuth), np.cos(down), np.sin(down) * np.cos(azimuth)
    return [_HEAD[n] + lift * _SKULL[n] * way[n] for n in range(3)]


def _decal(azimuth: float, down: float, width: float, height: float, lift: float) -> Surface:
    return lambda u, v: _on_skull(azimuth + (u - 0.5) * width, down + (v - 0.5) * height, lift)


def _tube(x: float, heights: Sequence[float], radii: Sequence[float], flat: float = 1) -> Surface:
    def surface(u: Array, v: Array) -> Any:
        y, radius = (np.interp(v, np.linspace(0, 1, len(k)), k) for k in (heights, radii))
        return x + radius * np.sin(u * 2 * np.pi), y, flat * radius * np.cos(u * 2 * np.pi)

    return surface


def _arm(side: int, reach: float, radius: float) -> Surface:
    def surface(u: Array, v: Array) -> Any:
        around, thick = -side * u * 2 * np.pi, radius * (1 - 0.4 * v) * np.minimum(1, 0.1 + 12 * v)
        return side * (0.08 + reach * v), 1.27 - thick * np.sin(around), thick * np.cos(around)

    return surface


def _lock(azimuth: float, lift: float) -> Surface:
    length = 1.3 if np.cos(azimuth) > 0.6 else 4.0

    def surface(u: Any, v: Any) -> Any:
        down, around = 0.05 + v * length, u * 2 * np.pi
        taper = np.sqrt(1.001 - v**4)
        across = azimuth + 0.16 * taper * np.sin(around)
        x, y, z = _on_skull(across, np.minimum(down, 1.6), lift + 0.03 * taper * np.cos(around))
        return x, y - 0.1 * np.maximum(down - 1.6, 0), z

    return surface


def write_vroid_like(path: Path) -> None:
    """Write it. It is the same every time."""
    file = _GlbBuilder()
    bones: dict[str, int] = {}
    for name, height in _SPINE.items():
        bones[name] = file.node(name, (0, height, 0), len(bones) - 1 if bones else None)
    trunk, head = list(bones.values()), [bones["head"]]
    limbs = {}
    for side, word in ((1, "left"), (-1, "right")):
        bones[f"{word}Eye"] = file.node(f"{word}Eye", (0.02 * side, 1.46, 0.02), head[0])
        for root, chain in _LIMBS.items():
            limbs[side, root] = [bones[root]]
            for name, (x, y) in chain.items():
                bones[word + name] = file.node(word + name, (side * x, y, 0), limbs[side, root][-1])
                limbs[side, root].append(bones[word + name])
    locks = []
    for number in range(_LOCKS):
        surface = _lock(number * 2 * np.pi / _LOCKS, 1.08 + 0.07 * (number % 2))
        chain = list(head)
        for along in (0.3, 0.55, 0.8, 1.0):
            chain.append(file.node(f"hair {number} {along}", surface(0.25, along), chain[-1]))
        locks.append((surface, 7, 26, chain))

    black, flat = file.texture(8, (0, 0, 0)), file.texture(8, (128, 128, 255))
    lined = {
        "outlineWidthMode": "worldCoordinates",
        "outlineWidthFactor": 0.0008,
        "outlineColorFactor": [0.06, 0.01, 0.015],
        "matcapTexture": file.texture(512, (20, 20, 24), 3),
        "parametricRimColorFactor": [0.1, 0.1, 0.1],
    }

    def cloth(side: int, colour: Sequence[int], mode: str, glow: Any = black, **more: Any) -> int:
        normal = file.texture(1024, (128, 128, 250), 1)
        return file.material(file.texture(side, colour, 1), mode, normal, glow, **lined, **more)

    def decals(colour: Sequence[int], mode: str, layer: int, azimuth: float, *shape: float) -> Any:
        base = file.texture(512, colour, 2, disc=True)
        material = file.material(base, mode, flat, black, renderQueueOffsetNumber=layer - 6)
        sides = {-azimuth, azimuth}
        patches = [(_decal(at, *shape, 1.004 + 0.003 * layer), 8, 8, head) for at in sides]
        return file.primitive(material, *patches, face=True)

    skin, widths = (255, 222, 205), file.texture(1024, (200, 200, 200), 1)
    meshes = {
        "Face": [
            file.primitive(
                cloth(
                    1024, skin, "MASK", outlineWidthMultiplyTexture=widths, shadingShiftFactor=0.5
                ),
                (_decal(0, np.pi / 2, 2 * np.pi, 3.1, 1), 56, 48, head),
                face=True,
            ),
            decals((150, 50, 60), "MASK", 0, 0.0, 2.16, 0.36, 0.06),
            decals((60, 30, 30), "MASK", 0, 0.42, 1.655, 0.52, 0.33),
            decals((250, 250, 255), "MASK", 1, 0.42, 1.67, 0.46, 0.29),
            decals((60, 110, 190), "BLEND", 2, 0.41, 1.67, 0.26, 0.28),
            decals((255, 255, 255), "BLEND", 3, 0.44, 1.62, 0.08, 0.07),
            decals((90, 60, 50), "BLEND", 4, 0.43, 1.41, 0.42, 0.04),
        ],
        "Body": [
            file.primitive(
                cloth(2048, skin, "MASK"),
                (
                    _tube(0, (1.4, 1.31, 1.27, 1.05, 0.84), (0.03, 0.035, 0.11, 0.09, 0.13), 0.7),
                    36,
                    40,
                    trunk,
                ),
                *((_arm(side, 0.58, 0.036), 20, 70, limbs[side, "upperChest"]) for side in (1, -1)),
                *(
                    (_tube(0.08 * side, (0.88, 0.05), (0.07, 0.03)), 20, 30, limbs[side, "hips"])
                    for side in (1, -1)
                ),
            ),
            file.primitive(
                cloth(2048, (235, 240, 250), "MASK"),
                (
                    _tube(0, (1.32, 1.28, 1.15, 0.95), (0.045, 0.125, 0.125, 0.125), 0.72),
                    44,
                    40,
                    trunk,
                ),
                *((_arm(side, 0.3, 0.048), 24, 26, limbs[side, "upperChest"]) for side in (1, -1)),
            ),
            file.primitive(
                cloth(1024, (40, 50, 90), "MASK"),
                (_tube(0, (0.98, 0.6), (0.12, 0.24)), 62, 37, trunk),
            ),
        ],
        "Hair": [
            file.primitive(
                cloth(1024, (120, 75, 60), "MASK", file.texture(512, (14, 10, 8), 3)), *locks
            )
        ],
    }
    unbind = np.tile(np.eye(4), (len(file.places), 1, 1))
    unbind[:, 3, :3] = np.negative(file.places)
    binds = file.accessor(unbind.reshape(-1, 16))
    file.add("skins", {"joints": list(range(len(unbind))), "inverseBindMatrices": binds})
    shown = [
        file.add(
            "nodes", {"mesh": file.add("meshes", {"name": name, "primitives": parts}), "skin": 0}
        )
        for name, parts in meshes.items()
    ]
    extensions = {"VRMC_vrm": _vrm(bones, shown[0]), "VRMC_springBone": _springs(bones, locks)}
    description = file.lists | {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, *shown]}],
        "buffers": [{"byteLength": len(file.data)}],
        "extensionsUsed": [*extensions, "VRMC_materials_mtoon"],
        "extensions": extensions,
    }
    text = json.dumps(description).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack(
        "<4sIII4s", b"glTF", 2, 28 + len(text) + len(file.data), len(text), b"JSON"
    )
    path.write_bytes(header + text + struct.pack("<I4s", len(file.data), b"BIN") + file.data)


def _vrm(bones: dict[str, int], face: int) -> dict[str, Any]:
    presets: dict[str, Any] = {
        name: {"morphTargetBinds": [{"node": face, "index": index, "weight": 1}]}
        for index, name in enumerate(_PRESETS)
    }
    presets["happy"] |= {"overrideBlink": "blend"}
    return {
        "specVersion": "1.0",
        "meta": {
            "name": "Stand-in",
            "authors": ["Mien"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
        },
        "humanoid": {"humanBones": {name: {"node": node} for name, node in bones.items()}},
        "expressions": {"preset": presets},
        "lookAt": {"type": "bone"},
    }


def _springs(bones: dict[str, int], locks: list[Any]) -> dict[str, Any]:
    spheres = [("head", (0, 0.08, 0), 0.08), ("neck", (0, 0, 0), 0.04)]
    spheres += [("upperChest", (x, 0, 0), 0.06) for x in (-0.05, 0, 0.05)]
    for side, word in ((1, "left"), (-1, "right")):
        for bone in ("UpperArm", "LowerArm"):
            spheres += [(word + bone, (side * x, 0, 0), 0.035) for x in (0, 0.05, 0.1, 0.15)]
    joint = {"hitRadius": 0.01, "stiffness": 0.8, "gravityPower": 0.05, "dragForce": 0.4}
    return {
        "specVersion": "1.0",
        "colliders": [
            {"node": bones[bone], "shape": {"sphere": {"offset": offset, "radius": radius}}}
            for bone, offset, radius in spheres
        ],
        "colliderGroups": [{"colliders": list(range(len(spheres)))}],
        "springs": [
            {"joints": [joint | {"node": node} for node in chain[1:]], "colliderGroups": [0]}
            for *_, chain in locks
        ],
    }
