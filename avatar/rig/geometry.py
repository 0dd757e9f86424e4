"""Rotations, transforms and mesh normals, on arrays with a row for each point."""

import math
from collections.abc import Sequence
from typing import Any, Final

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats

Vector = tuple[float, float, float]

_IDENTITY: Final = np.eye(3)
_PERTURBATION: Final = np.cross(_IDENTITY, (3e-8, 5e-8, 7e-8))


def normalised(vectors: NDArray[Any]) -> NDArray[Any]:
    """Each vector scaled to unit length. A zero vector stays zero."""
    scaled: NDArray[Any] = vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-30)
    return scaled


def transform_points(matrices: NDArray[Any], points: NDArray[Any]) -> NDArray[Any]:
    """Each point transformed by its own 4x4 affine matrix."""
    moved: NDArray[Any] = np.vecdot(matrices[..., :3, :3], points[..., None, :])
    moved += matrices[..., :3, 3]
    return moved


def euler_matrix(yaw: float, pitch: float, roll: float) -> Floats:
    """The 3x3 rotation matrix of intrinsic Euler angles about Y, then X, then Z, in degrees."""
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


def shortest_arc(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    """The 3x3 matrices of the shortest-arc rotations from unit vectors `start` to `end`."""
    # Two Householder reflections. The perturbation picks an axis if the vectors are opposite.
    half = normalised(start + end + start @ _PERTURBATION)
    first = _IDENTITY - 2 * start[..., :, None] * start[..., None, :]
    return np.asarray(first - 2 * half[..., :, None] * (half[..., None, :] @ first))


def rotation_about(vector: NDArray[Any]) -> NDArray[Any]:
    """The 3x3 matrix of a rotation vector, whose length is the angle in radians."""
    return cv2.Rodrigues(vector)[0]


def partial_rotation(rotation: NDArray[Any], share: float) -> NDArray[Any]:
    """A share of a 3x3 rotation, about the same axis."""
    return rotation_about(cv2.Rodrigues(rotation)[0] * share)


def length(vector: NDArray[Any]) -> float:
    """The length of one vector. This and the next three are several times as fast as NumPy's."""
    return math.hypot(*vector.tolist())


def unit(vector: NDArray[Any]) -> NDArray[Any]:
    """One vector scaled to unit length. A zero vector stays zero."""
    return np.asarray(vector / (length(vector) or 1.0))


def cross(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The cross product of one vector with another."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array((b * z - c * y, c * x - a * z, a * y - b * x))


def swing(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    """The rotation vector of the shortest arc from one direction to another."""
    (a, b, c), (x, y, z) = start.tolist(), end.tolist()
    u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
    sine = math.hypot(u, v, w)
    scale = sine and math.atan2(sine, a * x + b * y + c * z) / sine
    return np.array((u * scale, v * scale, w * scale))


def frame_along(y: NDArray[Any], x: NDArray[Any]) -> NDArray[Any]:
    """The rotation whose Y axis is the unit vector `y`, and whose X axis is nearest to `x`."""
    z = unit(cross(x, y))
    return np.array((cross(y, z), y, z)).T


def bounding_box(points: Floats | Sequence[Floats]) -> Floats:
    """The minimum and maximum corners of the points' axis-aligned bounding box."""
    return np.array([np.min(points, axis=0), np.max(points, axis=0)], np.float32)


def vertex_normals(points: NDArray[Any], triangles: NDArray[Any]) -> Floats:
    """Area-weighted unit normals. A point that is in no triangle gets a zero vector."""
    # NumPy is slow along short rows, so each axis is a row here.
    corners = points.T.take(triangles.T, axis=1)
    (x, y, z), (u, v, w) = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    faces = y * w - z * v, z * u - x * w, x * v - y * u
    sums = np.array([np.bincount(triangles.ravel(), axis.repeat(3), len(points)) for axis in faces])
    lengths = np.linalg.norm(sums, axis=0)
    return np.ascontiguousarray((sums / np.maximum(lengths, 1e-30)).T, np.float32)


def normal_deltas(points: Floats, deltas: Floats, triangles: NDArray[Any]) -> Floats:
    """How the vertex normals change when the points are displaced by `deltas`."""
    x, y, z = deltas.T != 0
    affected = np.zeros(len(points), bool)
    affected[_incident_triangles(x | y | z, triangles)] = True
    neighbourhood = _incident_triangles(affected, triangles)
    change = vertex_normals(points + deltas, neighbourhood) - vertex_normals(points, neighbourhood)
    return np.where(affected[:, None], change, 0)


def _incident_triangles(selected: NDArray[np.bool_], triangles: NDArray[Any]) -> NDArray[Any]:
    a, b, c = selected.take(triangles).T
    return triangles.compress(a | b | c, axis=0)
