"""Head pose: Procrustes alignment of landmarks, Euler angles, and the pinhole camera model."""

import math
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.landmarks import POINTS, RIGID
from perception.reading import Floats, Triple

Matrix = NDArray[np.float64]

FIELD_OF_VIEW: Final = 62.0
"""Degrees across the image's longer side, as on a typical webcam. Distances assume it."""

_TO_GLTF = np.array([[1.0], [-1], [-1]])


class AlignedFace(NamedTuple):
    """A face's landmarks with the similarity transform to the mean face taken out.

    `shape` is in centimetres from the point between the eyes: X to the person's left, Y up and Z
    forwards. `rotation` takes those axes to the camera's, `scale` is in pixels per centimetre, and
    `origin` is the pixel (x + iy) between the eyes.
    """

    shape: Floats
    rotation: Matrix
    scale: float
    origin: complex


class ProcrustesAligner:
    """Procrustes alignment, by SVD, of the RIGID landmarks of `mean_face` to tracked ones."""

    def __init__(self, mean_face: Floats) -> None:
        rigid = mean_face[list(RIGID)]
        self._centre = rigid.mean(axis=0)
        centred = rigid - self._centre
        # One product with these rows gives both the cross-covariance and the tracked centre.
        self._moments = np.zeros((4, POINTS), np.float32)
        self._moments[:3, RIGID] = centred.T / (centred**2).sum()
        self._moments[3, RIGID] = 1 / len(RIGID)

    def __call__(self, points: Floats) -> AlignedFace:
        # The SVD can work in the image's axes: they are the camera's, rotated 180 degrees about X.
        moments = self._moments @ points
        singular_values, left, right = cv2.SVDecomp(moments[:3])
        inverse = left @ right
        scale = sum(singular_values.ravel().tolist())
        origin = moments[3] - scale * (self._centre @ inverse)
        shape = (points - origin) @ (inverse.T / scale)
        x, y, _ = origin.tolist()
        return AlignedFace(shape, inverse.T * _TO_GLTF, scale, complex(x, y))


def focal_length(size: tuple[int, int]) -> float:
    """In pixels, for an image of this width and height."""
    return max(size) / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))


def head_position(aligned: AlignedFace, size: tuple[int, int]) -> Triple:
    """The point between the eyes in metres from the camera, for a head of the mean size."""
    metres = 0.01 / aligned.scale
    offset = (aligned.origin - complex(*size) / 2) * metres
    return offset.real, -offset.imag, -focal_length(size) * metres


def euler_angles(rotation: Matrix) -> Triple:
    """Intrinsic yaw, pitch and roll, in degrees, with the signs of `Head`."""
    (_, _, ahead_x), (left_y, up_y, ahead_y), (_, _, ahead_z) = rotation.tolist()
    return (
        math.degrees(math.atan2(ahead_x, ahead_z)),
        math.degrees(math.atan2(-ahead_y, math.hypot(ahead_x, ahead_z))),
        math.degrees(math.atan2(left_y, up_y)),
    )


def rotation_matrix(angles: Triple) -> Matrix:
    """The inverse of `euler_angles`."""
    yaw, pitch, roll = map(math.radians, angles)
    vectors = np.array([(0, yaw, 0), (pitch, 0, 0), (0, 0, roll)])
    y, x, z = (cv2.Rodrigues(vector)[0] for vector in vectors)
    return np.asarray(y @ x @ z)


class ReferencePose:
    """The head pose that counts as straight ahead, for when the camera is off to one side."""

    def __init__(self, angles: Triple, position: Triple) -> None:
        self.angles, self.position = angles, position
        x, y, z = position
        towards_camera = euler_angles(np.outer((-x, -y, -z), (0, 0, 1)))[:2]
        self._inverse = rotation_matrix(angles).T
        self._axes = self._inverse @ rotation_matrix((*towards_camera, 0)).T

    def __call__(self, rotation: Matrix, position: Triple) -> tuple[Matrix, Triple]:
        """A pose as a camera straight ahead, at the same distance, would see it."""
        x, y, z = (self._axes @ np.subtract(position, self.position)).tolist()
        return self.level(rotation), (x, y, z - math.hypot(*self.position))

    def level(self, rotation: Matrix) -> Matrix:
        """A rotation as a camera straight ahead would see it."""
        return np.asarray(self._inverse @ rotation)

    def undo(self, rotation: Matrix, position: Triple) -> tuple[Matrix, Triple]:
        """The pose that the real camera saw, from one that this reference gave."""
        offset = np.add(position, (0, 0, math.hypot(*self.position)))
        x, y, z = (offset @ self._axes + self.position).tolist()
        return self._inverse.T @ rotation, (x, y, z)
