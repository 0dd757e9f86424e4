"""The head's pose, and the face's shape with the pose taken out."""

import math
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.landmarks import POINTS, RIGID
from perception.reading import Floats

Matrix = NDArray[np.float64]
Triple = tuple[float, float, float]

FIELD_OF_VIEW: Final = 62.0
"""Degrees across the picture's longer side, as on a usual webcam. Distances assume it."""

_TO_GLTF = np.array([[1.0], [-1], [-1]])


class AlignedFace(NamedTuple):
    """A face laid over the mean face.

    `shape` is in centimetres from the point between the eyes: X to the person's left, Y up and Z
    forwards. `turn` takes those axes to the camera's, `scale` is in pixels a centimetre, and
    `origin` is the pixel (x + iy) between the eyes.
    """

    shape: Floats
    rotation: Matrix
    scale: float
    origin: complex


class ProcrustesAligner:
    """Fits the rigid points of `mean_face` to tracked ones, by Procrustes' method."""

    def __init__(self, mean_face: Floats) -> None:
        rigid = mean_face[list(RIGID)]
        self._centre = rigid.mean(axis=0)
        spread = rigid - self._centre
        # One product with these rows gives both the cross-covariance and the tracked centre.
        self._moments = np.zeros((4, POINTS), np.float32)
        self._moments[:3, RIGID] = spread.T / (spread**2).sum()
        self._moments[3, RIGID] = 1 / len(RIGID)

    def __call__(self, points: Floats) -> AlignedFace:
        # The picture's axes are the camera's turned half round X, so Procrustes may work in them.
        moments = self._moments @ points
        sizes, left, right = cv2.SVDecomp(moments[:3])
        back = left @ right
        scale = sum(sizes.ravel().tolist())
        origin = moments[3] - scale * (self._centre @ back)
        shape = (points - origin) @ (back.T / scale)
        x, y, _ = origin.tolist()
        return AlignedFace(shape, back.T * _TO_GLTF, scale, complex(x, y))


def head_position(aligned: AlignedFace, size: tuple[int, int]) -> Triple:
    """The point between the eyes in metres from the camera, for a head of the mean size."""
    focal = max(size) / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
    metres = 0.01 / aligned.scale
    offset = (aligned.origin - complex(*size) / 2) * metres
    return offset.real, -offset.imag, -focal * metres


def euler_angles(turn: Matrix) -> Triple:
    """Intrinsic yaw, pitch and roll, in degrees."""
    (_, _, ahead_x), (left_y, up_y, ahead_y), (_, _, ahead_z) = turn.tolist()
    return (
        math.degrees(math.atan2(ahead_x, ahead_z)),
        math.degrees(math.atan2(-ahead_y, math.hypot(ahead_x, ahead_z))),
        math.degrees(math.atan2(left_y, up_y)),
    )


def rotation_matrix(angles: Triple) -> Matrix:
    """The rotation that has these angles."""
    yaw, pitch, roll = (
        cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians(angles))[:, [1, 0, 2]]
    )
    return np.asarray(yaw @ pitch @ roll)


class ReferencePose:
    """The pose that a person calls straight ahead, for when the camera is off to a side."""

    def __init__(self, angles: Triple, position: Triple) -> None:
        self.angles, self.position = angles, position
        x, y, z = position
        towards_camera = euler_angles(np.outer((-x, -y, -z), (0, 0, 1)))[:2]
        self._back = rotation_matrix(angles).T
        self._axes = self._back @ rotation_matrix((*towards_camera, 0)).T

    def __call__(self, turn: Matrix, position: Triple) -> tuple[Matrix, Triple]:
        """A pose as a camera straight ahead, at the same distance, would see it."""
        x, y, z = (self._axes @ np.subtract(position, self.position)).tolist()
        return self._back @ turn, (x, y, z - math.hypot(*self.position))
