"""Rotations as unit quaternions, in glTF's order: x, y, z and w."""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

Quaternion = tuple[float, float, float, float]

IDENTITY: Final = (0.0, 0.0, 0.0, 1.0)


def quaternion_matrix(quaternion: Sequence[float]) -> NDArray[np.float64]:
    """The 3x3 rotation matrix of a quaternion in glTF's order: x, y, z and w."""
    x, y, z, w = np.array(quaternion, float) / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def quaternion(rotation: NDArray[Any]) -> Quaternion:
    """A rotation matrix as x, y, z and w, with w not negative, by Shepperd's method."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is a multiple of the answer, and that with the largest diagonal is the most exact.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    diagonal = [row[index] for index, row in enumerate(rows)]
    best = rows[diagonal.index(max(diagonal))]
    length = math.copysign(math.hypot(*best), best[3])
    x, y, z, w = (each / length + 0 for each in best)
    return x, y, z, w


def nlerp(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    """Normalised linear interpolation, the short way round."""
    weight = math.copysign(share, math.sumprod(start, end))
    x, y, z, w = (a * (1 - share) + b * weight for a, b in zip(start, end, strict=True))
    length = math.hypot(x, y, z, w)
    return x / length, y / length, z / length, w / length
