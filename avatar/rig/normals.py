"""Normals from a mesh's own triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats


def vertex_normals(points: NDArray[Any], triangles: NDArray[Any]) -> Floats:
    """The mean direction of the triangles round each point, by area; zero where there are none."""
    # NumPy is slow along short rows, so each axis is a row here.
    corners = points.T.take(triangles.T, axis=1)
    (x, y, z), (u, v, w) = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    faces = y * w - z * v, z * u - x * w, x * v - y * u
    sums = np.array([np.bincount(triangles.ravel(), axis.repeat(3), len(points)) for axis in faces])
    lengths = np.linalg.norm(sums, axis=0)
    return np.ascontiguousarray((sums / np.maximum(lengths, 1e-30)).T, np.float32)


def normal_changes(points: Floats, moves: Floats, triangles: NDArray[Any]) -> Floats:
    """How the normals change when the points move."""
    x, y, z = moves.T != 0
    affected = np.zeros(len(points), bool)
    affected[_touching(x | y | z, triangles)] = True
    around = _touching(affected, triangles)
    change = vertex_normals(points + moves, around) - vertex_normals(points, around)
    return np.where(affected[:, None], change, 0)


def _touching(chosen: NDArray[np.bool_], triangles: NDArray[Any]) -> NDArray[Any]:
    a, b, c = chosen.take(triangles).T
    return triangles.compress(a | b | c, axis=0)
