"""Soft shadows, traced once and kept in the vertex colours."""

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
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, whole.points[whole.triangles].astype(np.float32))
    normals = unit(whole.normals)
    starts = (whole.points + 0.5 * normals).astype(np.float32)
    reached, offered = np.zeros((2, len(starts)))
    for way in _sky():
        weight = np.maximum(normals @ way, 0) * (1 + 7 * max(float(way @ _LAMP), 0) ** 6)
        facing = np.flatnonzero(weight)
        ways = np.tile(way.astype(np.float32), (len(facing), 1))
        reached[facing] += weight[facing] * (scene.run(starts[facing], ways, query="OCCLUDED") < 0)
        offered += weight
    light = _softened(reached / np.maximum(offered, 1e-9), whole)
    return np.split(light, np.cumsum([len(mesh.points) for mesh in meshes[:-1]]))


def _sky() -> Array:
    """Directions spread evenly over the sphere, on a Fibonacci spiral."""
    steps = np.arange(_RAYS) + 0.5
    y, angle = 1 - 2 * steps / _RAYS, steps * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - y * y) * np.cos(angle), y, np.sqrt(1 - y * y) * np.sin(angle)], 1)


def _softened(light: Array, mesh: Mesh) -> Array:
    """A vertex that happens to be buried would otherwise blot the triangles round it."""
    corners = mesh.triangles.ravel()
    around = np.bincount(corners, light[mesh.triangles].mean(axis=1).repeat(3), len(light))
    return np.asarray(around / np.maximum(np.bincount(corners, minlength=len(light)), 1))
