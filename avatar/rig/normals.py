"""Normals from a mesh's own triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats


def vertex_normals(points: NDArray[Any], triangles: NDArray[Any]) -> Floats:
    """The mean direction of the triangles round each point, by area; zero where there are none."""
    a, b, c = points[triangles.T]
    faces = np.cross(b - a, c - a)
    sums = np.stack(
        [np.bincount(triangles.ravel(), axis.repeat(3), len(points)) for axis in faces.T], axis=1
    )
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    return np.asarray(sums / np.maximum(lengths, 1e-30), np.float32)


def normal_changes(points: Floats, moves: Floats, triangles: NDArray[Any]) -> Floats:
    """How the normals change when the points move."""
    moved = np.count_nonzero(moves, axis=1) > 0
    touched = triangles[moved[triangles].any(axis=1)]
    affected = np.zeros(len(points), bool)
    affected[touched] = True
    around = triangles[affected[triangles].any(axis=1)]
    change = vertex_normals(points + moves, around) - vertex_normals(points, around)
    change[~affected] = 0
    return change
