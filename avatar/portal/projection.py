"""LAFTER's virtual window (Oliver et al. 1997, section 7): the viewer steers a distant camera."""

import math
from typing import Final, NamedTuple

import numpy as np

from avatar.cameraman.camera import FOCAL_LENGTH, Aim, Doubles
from avatar.easing import DROPOUT_HOLD, smoothing_factor, smoothstep
from perception.geometry import FIELD_OF_VIEW
from perception.reading import Floats, Reading

# MERGED from avatar.camera.glass:
# The geometry of a screen that is looked through.
#
# Places are from the middle of the glass: X to the viewer's right, Y up, Z towards the viewer.

_NEAR_PLANE: Final = 0.05
_FAR: Final = 400.0


class WebcamMount(NamedTuple):
    """The camera that watches the viewer.

    `place` is in metres from the middle of the screen. `field_of_view` is in degrees across its
    picture's longer side, and `tilt` is how many degrees it looks down.
    """

    place: tuple[float, float, float]
    field_of_view: float = FIELD_OF_VIEW
    tilt: float = 0.0

    def eye(self, position: tuple[float, float, float]) -> Doubles:
        """Where a `Head.position` is, in metres from the middle of the screen."""
        x, y, z = position
        # A head's size gives its sideways place whatever the lens; only its distance needs one.
        away = -z * _half_tangent(FIELD_OF_VIEW) / _half_tangent(self.field_of_view)
        cos, sin = math.cos(math.radians(self.tilt)), math.sin(math.radians(self.tilt))
        return np.asarray(np.add(self.place, (-x, y * cos - away * sin, y * sin + away * cos)))


def off_axis_projection(eye: Doubles, aspect: float) -> Floats:
    """From the scene to clip space, for glass that is 1 high and `aspect` wide.

    Whatever lies on the glass keeps its place in the picture, wherever the eye is.
    """
    x, y, z = eye.tolist()
    near, far = _NEAR_PLANE * z, z + _FAR
    lens = np.array(
        [
            [2 * z / aspect, 0, -2 * x / aspect, 0],
            [0, 2 * z, -2 * y, 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    return np.asarray(lens @ translation_matrix(-eye), np.float32)


def translation_matrix(by: Doubles, scale: float = 1.0) -> Floats:
    """The matrix that scales and then moves."""
    matrix = np.diag(np.array([scale, scale, scale, 1], np.float32))
    matrix[:3, 3] = by
    return matrix


def _half_tangent(degrees: float) -> float:
    return math.tan(math.radians(degrees / 2))


# MERGED from avatar.camera.viewer:
# Where the person who looks through the window is.

GOING_HOME: Final = 1.5
"""Seconds for the view to ease home, once the viewer has been lost for `DROPOUT_HOLD`."""

_TAKING_UP: Final = 0.5
# Enough to hide the steps between a camera's frames on a faster display. Distance is noisier.
_GLIDE: Final = (0.03, 0.03, 0.12)
_NEAREST: Final = 0.1
_FURTHEST: Final = 10.0


class ViewpointFilter:
    """Follows the main face, and never jumps. Places are metres from the middle of the screen."""

    def __init__(self, webcam: WebcamMount, home: Doubles) -> None:
        self.home = home
        self._webcam = webcam
        self._eye = self._seen = self._left = home
        self._correction: Doubles = np.zeros(3)
        self._who: int | None = None
        self._seconds: float | None = None
        self._changed = -np.inf

    def update(self, reading: Reading | None, seconds: float) -> Doubles:
        """The eye at `seconds`, given the newest reading, or None if there is none."""
        face = reading.faces[0] if reading and reading.faces else None
        if (who := face.id if face else None) != self._who:
            self._who, self._left = who, self._eye
            self._changed = -np.inf if self._seconds is None else seconds
        elapsed = np.inf if self._seconds is None else seconds - self._seconds
        self._seconds, age = seconds, seconds - self._changed
        if face:
            self._seen = self._webcam.eye(face.head.position).clip(-_FURTHEST, _FURTHEST)
            self._seen[2] = max(self._seen[2], _NEAREST)
            goal, share = self._seen + self._correction, smoothstep(age / _TAKING_UP)
        else:
            goal, share = self.home, smoothstep((age - DROPOUT_HOLD) / GOING_HOME)
        wanted = self._left + (goal - self._left) * share
        self._eye = self._eye + (wanted - self._eye) * [
            smoothing_factor(elapsed, t) for t in _GLIDE
        ]
        return self._eye

    def recentre(self) -> None:
        """Take the viewer to be straight before the middle of the screen, wherever they are now."""
        if self._who is not None and self._seconds is not None:
            self._correction = -self._seen * (1, 1, 0)
            self._left, self._changed = self._eye, self._seconds


# At home it is zoomed in this much, so that it has room to widen.
_MAGNIFICATION: Final = 1.3


def aim_for_viewpoint(eye: Doubles, home: Doubles) -> Aim:
    """Look along the line from the eye through the middle of the glass.

    As at a real window, a step to the right shows more of the left, and leaning in shows more.
    """
    x, y, z = eye.tolist()
    pan, tilt = -math.atan2(x, z), -math.atan2(y, math.hypot(x, z))
    return np.array(
        [FOCAL_LENGTH * pan, FOCAL_LENGTH * tilt, math.log(_MAGNIFICATION * z / home[2])]
    )
