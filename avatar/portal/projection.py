"""Head-coupled perspective, for LAFTER's virtual window (Oliver et al. 1997, section 7).

The viewer's eye position sets an off-axis projection, or steers a distant camera. Positions are
from the centre of the screen: X to the viewer's right, Y up, Z towards the viewer.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from avatar.cameraman.camera import FOCAL_LENGTH, Aim, Doubles
from avatar.easing import DROPOUT_HOLD, smoothstep
from perception.geometry import FIELD_OF_VIEW
from perception.reading import Floats, Reading
from perception.smoothing import smoothing_factor

# The near plane is a fraction of the eye's distance; the far one is in heights behind the screen.
_NEAR_PLANE: Final = 0.05
_FAR_PLANE: Final = 400.0

_RETURN_SECONDS: Final = 1.5
"""Seconds for the view to ease home, once the viewer has been lost for `DROPOUT_HOLD`."""

_ACQUIRE_SECONDS: Final = 0.5
# Seconds: enough to hide the steps between a camera's frames on a faster display. Depth is noisier.
_TIME_CONSTANTS: Final = (0.03, 0.03, 0.12)
# Metres: the least and the greatest X, Y and Z.
_EYE_BOUNDS: Final = (-10.0, -10.0, 0.1), (10.0, 10.0, 10.0)

# At home a distant camera is zoomed in this much, so that it has room to widen.
_HOME_MAGNIFICATION: Final = 1.3


class WebcamMount(NamedTuple):
    """The pose and lens of the camera that watches the viewer.

    `position` is in metres. `field_of_view` is in degrees across the image's longer side, and
    `tilt` is how many degrees it looks down.
    """

    position: tuple[float, float, float]
    field_of_view: float = FIELD_OF_VIEW
    tilt: float = 0.0

    def eye(self, head_position: tuple[float, float, float]) -> Doubles:
        """Convert a `Head.position` to metres from the centre of the screen."""
        x, y, z = head_position
        # A head's size gives its lateral position with any lens; only depth depends on the lens.
        depth = -z * _half_tangent(FIELD_OF_VIEW) / _half_tangent(self.field_of_view)
        cos, sin = math.cos(math.radians(self.tilt)), math.sin(math.radians(self.tilt))
        return np.asarray(np.add(self.position, (-x, y * cos - depth * sin, y * sin + depth * cos)))


def off_axis_projection(eye: Doubles, aspect: float) -> Floats:
    """The view-projection matrix of an asymmetric frustum from `eye` through the screen.

    The screen is 1 high and `aspect` wide. A point in its plane projects to the same pixel wherever
    the eye is.
    """
    x, y, z = eye.tolist()
    near, far = _NEAR_PLANE * z, z + _FAR_PLANE
    frustum = np.array(
        [
            [2 * z / aspect, 0, -2 * x / aspect, 0],
            [0, 2 * z, -2 * y, 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    return np.asarray(frustum @ translation_matrix(-eye), np.float32)


def translation_matrix(offset: Doubles, scale: float = 1.0) -> Floats:
    """The 4x4 matrix that scales uniformly and then translates."""
    matrix = np.diag(np.array([scale, scale, scale, 1], np.float32))
    matrix[:3, 3] = offset
    return matrix


def _half_tangent(degrees: float) -> float:
    return math.tan(math.radians(degrees / 2))


class ViewpointFilter:
    """The main face's eye position in metres, low-pass filtered so that it never jumps.

    It eases from one viewer to the next, and back to `home` when there is none.
    """

    def __init__(self, webcam: WebcamMount, home: Doubles) -> None:
        self.home = home
        self._webcam = webcam
        self._eye = self._measured = self._origin = home
        self._correction: Doubles = np.zeros(3)
        self._face_id: int | None = None
        self._seconds = self._changed_at = -np.inf

    def update(self, reading: Reading | None, seconds: float) -> Doubles:
        """The eye at `seconds`, given the newest reading, or None if there is none."""
        face = reading.faces[0] if reading and reading.faces else None
        elapsed, self._seconds = seconds - self._seconds, seconds
        if (face_id := face.id if face else None) != self._face_id:
            self._face_id, self._origin = face_id, self._eye
            # At the first update there is nothing to ease from.
            self._changed_at = -np.inf if elapsed == np.inf else seconds
        age = seconds - self._changed_at
        if face:
            self._measured = self._webcam.eye(face.head.position).clip(*_EYE_BOUNDS)
            target, blend = self._measured + self._correction, smoothstep(age / _ACQUIRE_SECONDS)
        else:
            target, blend = self.home, smoothstep((age - DROPOUT_HOLD) / _RETURN_SECONDS)
        wanted = self._origin + (target - self._origin) * blend
        alphas = [smoothing_factor(elapsed, each) for each in _TIME_CONSTANTS]
        self._eye = self._eye + (wanted - self._eye) * alphas
        return self._eye

    def recentre(self) -> None:
        """Take the viewer to be straight in front of the screen's centre, wherever they are now."""
        if self._face_id is not None:
            self._correction = -self._measured * (1, 1, 0)
            self._origin, self._changed_at = self._eye, self._seconds


def aim_for_viewpoint(eye: Doubles, home: Doubles) -> Aim:
    """Aim a distant camera along the line from the eye through the centre of the screen.

    As at a real window, a step to the right shows more of the left, and leaning in shows more.
    """
    x, y, z = eye.tolist()
    pan, tilt = -math.atan2(x, z), -math.atan2(y, math.hypot(x, z))
    zoom = math.log(_HOME_MAGNIFICATION * z / home[2])
    return np.array([FOCAL_LENGTH * pan, FOCAL_LENGTH * tilt, zoom])
