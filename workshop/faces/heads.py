"""The two morphable head models from which synthetic people are made."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from perception.names import BLENDSHAPES
from perception.reading import Floats
from workshop.data import data_path
from workshop.faces import atlas

Indices = NDArray[np.int32]

_STEPS = np.arange(96) + 0.5
_HEIGHTS = 1 - 2 * _STEPS / len(_STEPS)
_SPIRAL = np.exp(1j * np.pi * (1 + 5**0.5) * _STEPS) * np.sqrt(1 - _HEIGHTS**2)
DIRECTIONS = np.stack([_SPIRAL.real, _HEIGHTS, _SPIRAL.imag], axis=1).astype(np.float32)
"""A Fibonacci sphere. Visibility is precomputed along each."""


class HeadPart(IntEnum):
    """What a vertex belongs to."""

    SKIN = 0
    MOUTH = 1
    TONGUE = 2
    TEETH = 3
    LEFT_EYE = 4
    RIGHT_EYE = 5
    LASHES = 6


@dataclass(frozen=True, eq=False)
class HeadRig:
    """A linear morphable head in centimetres, facing +Z with +X its own left, placed as
    ICT-FaceKit's is.

    `shapes` holds the displacements of the 52 ARKit blendshapes, which leave the eyeballs alone.
    `identities` holds identity modes of unit variance, and may be empty. `atlas_xy` gives each
    vertex's position on the texture atlas.
    """

    vertices: Floats
    quads: Indices
    parts: Indices
    shapes: Floats
    identities: Floats
    atlas_xy: Floats

    def trimmed(self, keep: NDArray[np.bool_]) -> HeadRig:
        """Only the quads that lie wholly on kept vertices, with the lashes last for blending."""
        quads = self.quads[keep[self.quads].all(axis=1)]
        quads = quads[np.argsort(self.parts[quads[:, 0]], kind="stable")]
        used, renumbered = np.unique(quads, return_inverse=True)
        return HeadRig(
            self.vertices[used],
            renumbered.reshape(-1, 4).astype(np.int32),
            self.parts[used],
            np.ascontiguousarray(self.shapes[:, used]),
            np.ascontiguousarray(self.identities[:, used]),
            self.atlas_xy[used],
        )

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """The vertex-quad incidence matrix."""
        quad = np.repeat(np.arange(len(self.quads)), 4)
        return sparse.csr_array((np.ones(len(quad), np.float32), (self.quads.ravel(), quad)))

    def normals(self, vertices: Floats) -> Floats:
        """Vertex normals, not of unit length."""
        a, b, c, d = (vertices.take(corner, axis=0) for corner in self.quads.T)
        return np.asarray(self.incidence @ np.cross(c - a, d - b))

    def smoothed(self, values: Floats, rounds: int) -> Floats:
        """Laplacian smoothing of columns of per-vertex values."""
        counts = 4 * self.incidence.sum(axis=1)[:, None]
        for _ in range(rounds):
            values = self.incidence @ (self.incidence.T @ values) / counts
        return values

    @cached_property
    def visibility(self) -> Floats:
        """How lit each vertex of the neutral head is from each of DIRECTIONS, by shadow mapping."""
        skin = self.quads[self.parts[self.quads[:, 0]] == HeadPart.SKIN]
        cloud = np.concatenate([self.vertices[skin].mean(axis=1), self.vertices[skin[:, 0]]])
        lit = []
        for direction in DIRECTIONS:
            across = np.linalg.svd(direction[None])[2][1:].T
            cells, queries = (
                tuple((p @ across * 4 + 128).astype(int).T) for p in (cloud, self.vertices)
            )
            nearest = np.full((256, 256), -99, np.float32)
            np.maximum.at(nearest, cells, cloud @ direction)
            nearest = cv2.morphologyEx(nearest, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
            lit.append(np.clip(1.6 + (self.vertices @ direction - nearest[queries]) / 0.7, 0, 1))
        return np.ascontiguousarray(self.smoothed(np.transpose(lit), 3).T, np.float32)


def read_obj(path: Path) -> tuple[Floats, dict[str, Indices]]:
    """An OBJ file's vertices, and its quads by group or material. A triangle repeats a corner."""
    vertices: list[list[str]] = []
    groups: dict[str, list[list[int]]] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        match line.split():
            case ["v", *position]:
                vertices.append(position)
            case ["g" | "usemtl", name]:
                quads = groups.setdefault(name, [])
            case ["f", *corners]:
                numbers = [int(corner.split("/")[0]) - 1 for corner in corners]
                quads.append([*numbers, numbers[-1]][:4])
    return np.array(vertices, np.float32), {
        name: np.array(quads, np.int32) for name, quads in groups.items()
    }


_ICT_PARTS = {
    HeadPart.MOUTH: (11248, 17039),
    HeadPart.TEETH: (17039, 21451),
    HeadPart.LEFT_EYE: (21451, 22221),
    HeadPart.RIGHT_EYE: (23021, 23791),
    HeadPart.LASHES: (25351, 26719),
}
_ICT_EYE_SOCKETS = slice(13294, 14062)
_ICT_GUMS_AND_TONGUE = slice(14062, 17039)
# The irises, which are painted instead; the films over the eyes; all but one layer of each lash.
_ICT_UNUSED = (
    (22221, 23021),
    (23791, 25351),
    (25465, 25693),
    (25807, 26035),
    (26149, 26377),
    (26491, 26719),
)


@cache
def ict_head() -> HeadRig:
    """ICT-FaceKit (USC Institute for Creative Technologies, MIT)."""
    folder = data_path("heads/ict-facekit")
    vertices, groups = read_obj(folder / "generic_neutral_mesh.obj")
    x, y, z = vertices.T
    parts = np.full(len(vertices), HeadPart.SKIN, np.int32)
    for part, (first, end) in _ICT_PARTS.items():
        parts[first:end] = part
    parts[_ICT_EYE_SOCKETS] = HeadPart.SKIN

    with np.load(folder / "expression_deltas.npz") as stored:
        own = dict(zip(stored["names"].tolist(), stored["deltas"], strict=True))
    named = {name.replace("_L", "Left").replace("_R", "Right"): own[name] for name in own}
    for name in ("browInnerUp", "cheekPuff"):
        named[name] = named[f"{name}Left"] + named[f"{name}Right"]
    for side in ("Left", "Right"):
        # ARKit's cheek squint lifts the whole cheek, which this rig keeps as a shape of its own.
        named[f"cheekSquint{side}"] = 0.6 * (
            named[f"cheekSquint{side}"] + named[f"cheekRaiser{side}"]
        )

    # The rig has no tongueOut, so the tongue is found between the lower teeth and drawn forwards.
    tongue = np.zeros(len(vertices), np.float32)
    within = atlas.ramp(np.hypot(x / 2.5, np.maximum(z - 5.5, 0) / 4.4), 1.0, 0.85)
    lower_jaw = np.linalg.norm(named["jawForward"], axis=1) > 0.3
    tongue[_ICT_GUMS_AND_TONGUE] = (within * atlas.ramp(y, -4.6, -4.0) * lower_jaw)[
        _ICT_GUMS_AND_TONGUE
    ]
    parts[tongue > 0.3] = HeadPart.TONGUE
    reach = tongue * atlas.ramp(z, 3, 9)
    droop = tongue * atlas.ramp(z, 7.5, 10)
    named["tongueOut"] = np.stack([-0.05 * x * reach, reach - 1.9 * droop, 5 * reach], axis=1)

    shapes = np.stack([named[name] for name in BLENDSHAPES]).astype(np.float32)
    shapes[:, np.isin(parts, (HeadPart.LEFT_EYE, HeadPart.RIGHT_EYE))] = 0
    with np.load(folder / "identity_deltas_first40.npz") as stored:
        identities = stored["deltas"].astype(np.float32)

    # Drawing time goes by triangles, so what is never seen is left out.
    keep = z > -6.5
    for first, end in _ICT_UNUSED:
        keep[first:end] = False
    keep[(parts == HeadPart.TEETH) & (z < 7.2)] = False
    keep[(parts == HeadPart.TEETH) & (np.abs(y + 3.3) > 1.5)] = False
    keep[np.isin(parts, (HeadPart.LEFT_EYE, HeadPart.RIGHT_EYE)) & (z < 7.3)] = False
    keep[_ICT_EYE_SOCKETS] &= z[_ICT_EYE_SOCKETS] > 8
    quads = np.concatenate(list(groups.values()))
    return HeadRig(vertices, quads, parts, shapes, identities, atlas.unwrap(vertices)).trimmed(keep)


_MAKEHUMAN_PARTS = {
    "body": HeadPart.SKIN,
    "helper-tongue": HeadPart.TONGUE,
    "helper-upper-teeth": HeadPart.TEETH,
    "helper-lower-teeth": HeadPart.TEETH,
    "helper-l-eye": HeadPart.LEFT_EYE,
    "helper-r-eye": HeadPart.RIGHT_EYE,
    **{f"helper-{side}-eyelashes-{row}": HeadPart.LASHES for side in "lr" for row in (1, 2)},
}
_MAKEHUMAN_SCALE = 10
_MAKEHUMAN_OFFSET = (0, 3.55 - 72.84, 7.95 - 12.45)

_MAKEHUMAN_ANCHORS = {
    "eye outer": (-4.35, 3.55),
    "lid top": (-3.2, 3.97),
    "eye inner": (-1.9, 3.4),
    "under": (-3.2, 3.15),
    "nose wing": (-1.7, -0.5),
    "nose base": (0, -1.15),
    "mouth corner": (-2.55, -3.2),
    "bow": (-0.75, -2.3),
    "lip top": (0, -2.42),
    "seam": (0, -3.22),
    "seam side": (-1.6, -3.2),
    "lower lip side": (-1.7, -3.95),
    "lip bottom": (0, -4.35),
    "chin": (0, -7.7),
    "jaw": (-6.0, -2.8),
    "temple": (-7.0, 3.4),
}
"""Where the atlas's anchors lie on this head."""


@cache
def makehuman_head() -> HeadRig:
    """MakeHuman's base mesh with Mika Suominen's face units (CC0)."""
    folder = data_path("heads/makehuman-faceunits")
    vertices, groups = read_obj(folder / "base.obj")
    vertices = (vertices * _MAKEHUMAN_SCALE + _MAKEHUMAN_OFFSET).astype(np.float32)
    x, y, z = vertices.T
    parts = np.zeros(len(vertices), np.int32)
    for name, part in _MAKEHUMAN_PARTS.items():
        parts[groups[name]] = part
    cavity = (np.abs(x) < 3.4) & (np.abs(y + 3.3) < 3.2) & (z > 0) & (z < 10.2 - 0.27 * x**2)
    parts[cavity & (parts == HeadPart.SKIN)] = HeadPart.MOUTH

    shapes = np.zeros((len(BLENDSHAPES), *vertices.shape), np.float32)
    for shape, name in zip(shapes, BLENDSHAPES, strict=True):
        rows = np.loadtxt(folder / f"faceunits/{name}.target")
        shape[rows[:, 0].astype(int)] = rows[:, 1:] * _MAKEHUMAN_SCALE
    shapes[:, np.isin(parts, (HeadPart.LEFT_EYE, HeadPart.RIGHT_EYE))] = 0

    flat = atlas.thin_plate_warp(
        atlas.both_sides(list(_MAKEHUMAN_ANCHORS.values())),
        atlas.both_sides([atlas.anchor(name) for name in _MAKEHUMAN_ANCHORS]),
        vertices[:, :2],
    )
    places = atlas.unwrap(np.column_stack([flat, z]))
    quads = np.concatenate([groups[name] for name in _MAKEHUMAN_PARTS])
    whole = HeadRig(vertices, quads, parts, shapes, shapes[:0], places)
    return whole.trimmed((y > -19) & (np.abs(x) < 17))
