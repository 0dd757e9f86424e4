"""The geometry of a screen that is looked through.

Places are from the middle of the glass: X to the viewer's right, Y up, Z towards the viewer.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from avatar.camera.base import Numbers
from perception.features.pose import FIELD_OF_VIEW
from perception.reading import Floats

_NEAREST: Final = 0.05
_FAR: Final = 400.0


class Webcam(NamedTuple):
    """The camera that watches the viewer.

    `place` is in metres from the middle of the screen. `field_of_view` is in degrees across its
    picture's longer side, and `tilt` is how many degrees it looks down.
    """

    place: tuple[float, float, float]
    field_of_view: float = FIELD_OF_VIEW
    tilt: float = 0.0

    def eye(self, position: tuple[float, float, float]) -> Numbers:
        """Where a `Head.position` is, in metres from the middle of the screen."""
        x, y, z = position
        # A head's size gives its sideways place whatever the lens; only its distance needs one.
        away = -z * _half_tangent(FIELD_OF_VIEW) / _half_tangent(self.field_of_view)
        cos, sin = math.cos(math.radians(self.tilt)), math.sin(math.radians(self.tilt))
        return np.asarray(np.add(self.place, (-x, y * cos - away * sin, y * sin + away * cos)))


def off_axis(eye: Numbers, aspect: float) -> Floats:
    """From the scene to clip space, for glass that is 1 high and `aspect` wide.

    Whatever lies on the glass keeps its place in the picture, wherever the eye is.
    """
    x, y, z = eye.tolist()
    near, far = _NEAREST * z, z + _FAR
    lens = np.array(
        [
            [2 * z / aspect, 0, -2 * x / aspect, 0],
            [0, 2 * z, -2 * y, 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    return np.asarray(lens @ moved(-eye), np.float32)


def moved(by: Numbers, scale: float = 1.0) -> Floats:
    """The matrix that scales and then moves."""
    matrix = np.diag(np.array([scale, scale, scale, 1], np.float32))
    matrix[:3, 3] = by
    return matrix


def _half_tangent(degrees: float) -> float:
    return math.tan(math.radians(degrees / 2))
