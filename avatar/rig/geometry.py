"""Vector arithmetic on rows of points."""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats


def bounding_box(points: Floats | Sequence[Floats]) -> Floats:
    """The lowest and the highest corner of the box round some points."""
    return np.array([np.min(points, axis=0), np.max(points, axis=0)], np.float32)


def euler_matrix(yaw: float, pitch: float, roll: float) -> Floats:
    """The matrix of intrinsic turns about Y, then X, then Z, in degrees."""
    (cy, sy), (cp, sp), (cr, sr) = (
        (math.cos(angle), math.sin(angle)) for angle in map(math.radians, (yaw, pitch, roll))
    )
    return np.array(
        [
            [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp],
            [cp * sr, cp * cr, -sp],
            [cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp],
        ],
        np.float32,
    )


Vector = tuple[float, float, float]

_IDENTITY: Final = np.eye(3)
_NUDGE: Final = np.cross(_IDENTITY, (3e-8, 5e-8, 7e-8))


def normalised(vectors: NDArray[Any]) -> NDArray[Any]:
    """Each vector at a length of 1. A zero stays zero."""
    scaled: NDArray[Any] = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-30)
    return scaled


def transform_points(matrices: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """Each point moved by its own 4x4 matrix."""
    moved: NDArray[Any] = np.vecdot(matrices[..., :3, :3], points[..., None, :])
    moved += matrices[..., :3, 3]
    return moved


def shortest_arc(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    """The 3x3 matrices of the least rotations that take unit vectors to others."""
    # Two reflections make a rotation. The nudge picks a way round between opposite vectors.
    half = normalised(start + end + start @ _NUDGE)
    first = _IDENTITY - 2 * start[..., :, None] * start[..., None, :]
    return np.asarray(first - 2 * half[..., :, None] * (half[..., None, :] @ first))


# MERGED from avatar.rig.normals:
# Normals from a mesh's own triangles.


def vertex_normals(points: NDArray[Any], triangles: NDArray[Any]) -> Floats:
    """The mean direction of the triangles round each point, by area; zero where there are none."""
    # NumPy is slow along short rows, so each axis is a row here.
    corners = points.T.take(triangles.T, axis=1)
    (x, y, z), (u, v, w) = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    faces = y * w - z * v, z * u - x * w, x * v - y * u
    sums = np.array([np.bincount(triangles.ravel(), axis.repeat(3), len(points)) for axis in faces])
    lengths = np.linalg.norm(sums, axis=0)
    return np.ascontiguousarray((sums / np.maximum(lengths, 1e-30)).T, np.float32)


def normal_deltas(points: Floats, moves: Floats, triangles: NDArray[Any]) -> Floats:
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
