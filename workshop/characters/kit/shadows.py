"""What light can reach, traced once: soft shadows for the vertex colours, and buried triangles."""

from collections.abc import Sequence

import numpy as np
from embreex import mesh_construction, rtcore_scene

from workshop.characters.kit.curves import Array, unit
from workshop.characters.kit.mesh import Mesh, joined

_RAYS = 320
_LAMP = unit((-0.3, 0.62, 0.72))


def daylight(meshes: Sequence[Mesh]) -> list[Array]:
    """For each vertex, the share of light that reaches it from a sky with a broad lamp in it."""
    whole = joined(meshes)
    scene = _scene(whole)
    normals = unit(whole.normals)
    starts = (whole.points + 0.5 * normals).astype(np.float32)
    reached, offered = np.zeros((2, len(starts)))
    for way in _sky():
        weight = np.maximum(normals @ way, 0) * (1 + 7 * max(float(way @ _LAMP), 0) ** 6)
        facing = np.flatnonzero(weight)
        ways = np.tile(way.astype(np.float32), (len(facing), 1))
        reached[facing] += weight[facing] * (scene.run(starts[facing], ways, query="OCCLUDED") < 0)
        offered += weight
    light = reached / np.maximum(offered, 1e-9)
    return np.split(light, np.cumsum([len(mesh.points) for mesh in meshes[:-1]]))


def unburied(mesh: Mesh, others: Sequence[Mesh]) -> Mesh:
    """The mesh without the triangles that cannot be seen from any side, which only cost time."""
    scene = _scene(joined([mesh, *others]))
    corners = mesh.points[mesh.triangles]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    spots = np.concatenate([corners, (corners + np.roll(corners, 1, axis=1)) / 2], axis=1)
    starts = (spots + 0.3 * normals[:, None]).astype(np.float32)
    seen = np.zeros(len(corners), bool)
    for way in _sky():
        asked = np.flatnonzero(~seen & (normals @ way > 0.1))
        origins = starts[asked].reshape(-1, 3)
        ways = np.tile(way.astype(np.float32), (len(origins), 1))
        seen[asked] = (scene.run(origins, ways, query="OCCLUDED") < 0).reshape(-1, 6).any(axis=1)
    return mesh.keeping(seen)


def _scene(mesh: Mesh) -> rtcore_scene.EmbreeScene:
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh.points[mesh.triangles].astype(np.float32))
    return scene


def _sky() -> Array:
    """Directions spread evenly over the sphere, on a Fibonacci spiral."""
    steps = np.arange(_RAYS) + 0.5
    y, angle = 1 - 2 * steps / _RAYS, steps * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - y * y) * np.cos(angle), y, np.sqrt(1 - y * y) * np.sin(angle)], 1)


def softened(light: Array, mesh: Mesh) -> Array:
    """The light, shared with neighbours: a buried vertex would blot the triangles round it."""
    corners = mesh.triangles.ravel()
    around = np.bincount(corners, light[mesh.triangles].mean(axis=1).repeat(3), len(light))
    return np.asarray(around / np.maximum(np.bincount(corners, minlength=len(light)), 1))
