"""The parts of a character, and what Embree ray-traces for them once: ambient occlusion for the
vertex colours, and which triangles are hidden.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np
from embreex import mesh_construction, rtcore_scene

from workshop.characters.modelling.geometry import Array, ModelMesh, merge, mix, unit

_Rgb = tuple[float, float, float]


_RAYS = 320
_KEY_LIGHT = unit((-0.3, 0.62, 0.72))

# Lids and the inside of the mouth are seen only in poses such as this, so they are lit for it.
_OPEN_POSE: Final = {
    "jawOpen": 1.0,
    "mouthUpperUpLeft": 0.8,
    "mouthUpperUpRight": 0.8,
    "mouthLowerDownLeft": 0.6,
    "mouthLowerDownRight": 0.6,
    "eyeBlinkLeft": 1.0,
    "eyeBlinkRight": 1.0,
    "tongueOut": 0.5,
    "browInnerUp": 0.4,
    "browOuterUpLeft": 0.4,
    "browOuterUpRight": 0.4,
}


@dataclass(frozen=True, eq=False)
class ModelPart:
    """A mesh, its material, and its skinning weights by bone.

    `texture` is linear RGB. `shadow` is the light left under full occlusion, which stands for
    bounced and scattered light, and `blur` is how many edges the occlusion is blurred over. The
    rest are as in `avatar.rig`'s `Material`.
    """

    name: str
    mesh: ModelMesh
    roughness: float
    bones: Mapping[str, Array | float] = field(default_factory=lambda: {"head": 1.0})
    texture: Array | None = None
    sheen: _Rgb = (0.0, 0.0, 0.0)
    scatter: _Rgb = (0.0, 0.0, 0.0)
    shadow: _Rgb = (0.14, 0.12, 0.13)
    blur: int = 1

    def weighted(self, weights: Callable[[Array], Mapping[str, Array]]) -> ModelPart:
        """With the skinning weights that a function gives for its points."""
        return replace(self, bones=weights(self.mesh.points))


def bake_occlusion(parts: Sequence[ModelPart]) -> list[ModelPart]:
    """The parts, with the ambient occlusion that they cause multiplied into their tints."""
    at_rest = _ambient_occlusion([part.mesh for part in parts])
    opened = at_rest
    if any(part.mesh.morphs for part in parts):
        opened = _ambient_occlusion([part.mesh.posed(_OPEN_POSE) for part in parts])
    return list(map(_darkened, parts, map(np.maximum, at_rest, opened, strict=True), strict=False))


def cull_hidden(mesh: ModelMesh, others: Sequence[ModelMesh]) -> ModelMesh:
    """The mesh without the triangles that are occluded from every side, which only cost time."""
    scene = _embree_scene(merge([mesh, *others]))
    corners = mesh.points[mesh.triangles]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    spots = np.concatenate([corners, (corners + np.roll(corners, 1, axis=1)) / 2], axis=1)
    starts = (spots + 0.3 * normals[:, None]).astype(np.float32)
    seen = np.zeros(len(corners), bool)
    for direction in _fibonacci_sphere():
        pending = np.flatnonzero(~seen & (normals @ direction > 0.1))
        origins = starts[pending].reshape(-1, 3)
        directions = np.tile(direction.astype(np.float32), (len(origins), 1))
        seen[pending] = (
            (scene.run(origins, directions, query="OCCLUDED") < 0).reshape(-1, 6).any(axis=1)
        )
    return mesh.subset(seen)


def _darkened(part: ModelPart, light: Array) -> ModelPart:
    for _ in range(part.blur):
        light = _blur_over_edges(light, part.mesh)
    return replace(part, mesh=part.mesh.tinted(mix(part.shadow, (1, 1, 1), light)))


def _ambient_occlusion(meshes: Sequence[ModelMesh]) -> list[Array]:
    """For each vertex, the unoccluded share of the light from a sky with a broad key light."""
    whole = merge(meshes)
    scene = _embree_scene(whole)
    normals = unit(whole.normals)
    starts = (whole.points + 0.5 * normals).astype(np.float32)
    reached, offered = np.zeros((2, len(starts)))
    for direction in _fibonacci_sphere():
        weight = np.maximum(normals @ direction, 0) * (
            1 + 7 * max(float(direction @ _KEY_LIGHT), 0) ** 6
        )
        facing = np.flatnonzero(weight)
        directions = np.tile(direction.astype(np.float32), (len(facing), 1))
        reached[facing] += weight[facing] * (
            scene.run(starts[facing], directions, query="OCCLUDED") < 0
        )
        offered += weight
    light = reached / np.maximum(offered, 1e-9)
    return np.split(light, np.cumsum([len(mesh.points) for mesh in meshes[:-1]]))


def _embree_scene(mesh: ModelMesh) -> rtcore_scene.EmbreeScene:
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh.points[mesh.triangles].astype(np.float32))
    return scene


def _fibonacci_sphere() -> Array:
    """Directions spread evenly over the sphere, on a Fibonacci spiral."""
    steps = np.arange(_RAYS) + 0.5
    y, angle = 1 - 2 * steps / _RAYS, steps * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - y * y) * np.cos(angle), y, np.sqrt(1 - y * y) * np.sin(angle)], 1)


def _blur_over_edges(light: Array, mesh: ModelMesh) -> Array:
    """The light, averaged over neighbours: a buried vertex would blot the triangles round it."""
    corners = mesh.triangles.ravel()
    around = np.bincount(corners, light[mesh.triangles].mean(axis=1).repeat(3), len(light))
    return np.asarray(around / np.maximum(np.bincount(corners, minlength=len(light)), 1))
