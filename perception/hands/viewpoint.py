"""A virtual camera that is turned to one face, and the space in which that person's body is solved.

The networks see only a crop, so they measure a rotation against the ray through it, not against the
camera's axis. The view's space has those axes for the face: metres from the point between the eyes,
X to the image's right, Y up, and Z to the camera. A direction from the camera is a complex number:
the x + iy of the point on it that is one metre further along -Z.
"""

import math
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import NDArray

from perception.geometry import Matrix, ReferencePose, focal_length, rotation_matrix
from perception.reading import Head, Triple

Directions = NDArray[np.complex128]

_NECK: Final = np.array([0, -0.09, -0.08])
_NEAREST: Final = 0.05


def turn_towards(x: float, y: float, z: float) -> Matrix:
    """The least rotation that takes a camera's axis to a point in front of it."""
    length = math.hypot(x, y, z)
    x, y, z = -x / length, -y / length, -z / length
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def ray(pixel: complex, size: tuple[int, int]) -> Triple:
    """The point behind a pixel, in the camera's space, at a depth of one metre."""
    offset = (pixel - complex(*size) / 2) / focal_length(size)
    return offset.real, -offset.imag, -1.0


class Viewpoint:
    """The view of a head whose pose was reported against `reference`, in a frame of `size`.

    `head` takes the head's space to the view's, and `neck` is the point that it turns about. The
    camera is at a Z of `distance`, and has the face at `position` in its own space.
    """

    def __init__(self, head: Head, reference: ReferencePose | None, size: tuple[int, int]) -> None:
        rotation, position = rotation_matrix(head[:3]), head.position
        if reference:
            rotation, position = reference.undo(rotation, position)
        self.head, self.position, self.reference, self.size = rotation, position, reference, size
        self.neck, self.distance = rotation @ _NECK, math.hypot(*position)

    @cached_property
    def axes(self) -> Matrix:
        """The rotation from the view's axes to the camera's."""
        return turn_towards(*self.position)

    @cached_property
    def _homography(self) -> tuple[list[list[float]], complex, float]:
        return self.axes.tolist(), complex(*self.size) / 2, focal_length(self.size)

    def direction[Points: (complex, Directions)](self, pixel: Points) -> Points:
        """The direction of a pixel, or of each of an array."""
        ((xx, xy, xz), (yx, yy, yz), (zx, zy, zz)), centre, focal = self._homography
        offset = pixel - centre
        x, y = offset.real, offset.imag
        across = x * complex(xx, xy) - y * complex(yx, yy) - focal * complex(zx, zy)
        return across / (focal * zz - x * xz + y * yz)

    def pixel[Points: (complex, Directions)](self, direction: Points) -> Points:
        """The inverse of `direction`."""
        ((xx, xy, xz), (yx, yy, yz), (zx, zy, zz)), centre, focal = self._homography
        x, y = direction.real, direction.imag
        across = x * complex(xx, -yx) + y * complex(xy, -yy) - complex(xz, -yz)
        return centre + focal * across / (zz - x * zx - y * zy)

    def project(self, points: Matrix) -> Directions:
        """The directions of points in the view's space, one to a row."""
        return np.asarray((points[:, 0] + 1j * points[:, 1]) / self.range(points[:, 2]))

    def range(self, depths: Matrix) -> Matrix:
        """Metres from the camera to some values of Z. Nothing is nearer than a lens can focus."""
        return np.maximum(self.distance - depths, _NEAREST)

    def point(self, direction: complex, depth: float) -> Triple:
        """The point in a direction that has this Z."""
        across = direction * max(self.distance - depth, _NEAREST)
        return across.real, across.imag, depth

    def rotation(self, rotation: Matrix, pixel: complex) -> Matrix:
        """A rotation that was measured against the ray through a pixel, in the view's axes."""
        return np.asarray(self.axes.T @ turn_towards(*ray(pixel, self.size)) @ rotation)
