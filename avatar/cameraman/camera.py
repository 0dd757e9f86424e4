"""A camera with no motors: a part of a larger picture."""

import math
from typing import Final, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.reading import Box, Picture

FOCAL_LENGTH: Final = 1.54
"""A usual widest focal length, in picture heights. Only faces near the edge depend on it."""

# MERGED from avatar.camera.base:
# What the controller needs of a camera, whether it is a crop or has motors.

Doubles = NDArray[np.float64]

Aim = Doubles
"""Pan, tilt and zoom.

Pan and tilt run right and up from home, in heights of the source's widest picture. Zoom is the
natural logarithm of the magnification, so that equal steps look equal.
"""

PAN: Final = 0
TILT: Final = 1
ZOOM: Final = 2


def field_fraction(aim: Aim) -> float:
    """How much of the widest picture's height is in view."""
    return math.exp(-aim[ZOOM])


def frame_units(aim: Aim) -> Doubles:
    """What one picture's height is on each axis. A change of zoom looks the same at any zoom."""
    field = field_fraction(aim)
    return np.array([field, field, 1.0])


class SteerableCamera(Protocol):
    """Something that pans, tilts and zooms at the speeds that it is given.

    `lead` is the seconds from a move in the scene until the camera can answer it. `known` is false
    while that and the camera's speeds are guesses.
    """

    lead: float
    known: bool

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        """Where faces are, in `Aim`'s units, that came in the picture of `seconds`.

        A row is a middle, right and up from the picture's middle, and a height.
        """

    def within_limits(self, aim: Aim) -> Aim:
        """The nearest aim that is allowed."""

    def predicted_aim(self, now: float) -> Aim:
        """Where it would come to rest if it were stopped now."""

    def slowest(self, now: float) -> Aim:
        """The least speeds that it has, short of a stop."""

    def drive(self, speeds: Aim, now: float) -> None:
        """Move at these speeds, a second."""


Size = tuple[int, int]


def largest_crop(source: Size, output: Size) -> tuple[float, float]:
    """The largest part of the source with the output's shape, in heights of the source."""
    aspect = output[0] / output[1]
    height = min(1.0, source[0] / source[1] / aspect)
    return height * aspect, height


class DigitalPtz:
    """A `Camera` that never leaves the source's picture, nor magnifies it over `most_zoom`."""

    lead = 0.0
    known = True

    def __init__(self, source: Size, output: Size, most_zoom: float) -> None:
        self._whole = np.array([source[0] / source[1], 1.0])
        self._shape = np.array(largest_crop(source, output))
        self._most_zoom = math.log(most_zoom)
        self.cut_to(np.zeros(3))

    def cut_to(self, aim: Aim) -> None:
        """Be there at once."""
        # One value, so that another thread never sees half of a change.
        self._motion = self.within_limits(aim), np.zeros(3), 0.0

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        return boxes.copy()

    def within_limits(self, aim: Aim) -> Aim:
        zoom = min(self._most_zoom, max(0.0, aim[ZOOM]))
        slack = np.maximum(0, self._whole - self._shape * math.exp(-zoom)) / 2
        return np.array([*aim[:ZOOM].clip(-slack, slack), zoom])

    def predicted_aim(self, now: float) -> Aim:
        aim, speeds, since = self._motion
        return self.within_limits(aim + speeds * (now - since))

    def slowest(self, now: float) -> Aim:
        return np.zeros(3)

    def drive(self, speeds: Aim, now: float) -> None:
        self._motion = self.predicted_aim(now), speeds, now


class CropWindow:
    """The `box` of a `source` picture that an aim shows, brought to the `output` size."""

    def __init__(self, aim: Aim, source: Size, output: Size) -> None:
        self._output = output
        self._scale = output[1] / (
            largest_crop(source, output)[1] * field_fraction(aim) * source[1]
        )
        middle = np.divide(source, 2) + np.array([aim[PAN], -aim[TILT]]) * source[1]
        self._corner = middle - np.divide(output, 2 * self._scale)
        self.box = Box(*np.append(self._corner, np.divide(output, self._scale)).tolist())

    def apply(self, picture: Picture) -> Picture:
        """It is placed to a fraction of a pixel, so that a slow move does not step."""
        if self.box == (0, 0, *self._output) and picture.shape[1::-1] == self._output:
            return picture
        corner, scale = self._corner, self._scale
        part: cv2.typing.MatLike = picture
        # Interpolation skips pixels when it shrinks by much, and fine detail would shimmer.
        while scale < 0.6 and min(part.shape[:2]) > 1:
            even = part[: part.shape[0] // 2 * 2, : part.shape[1] // 2 * 2]
            part = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            corner, scale = corner / 2, scale * 2
        # OpenCV warps no picture as long as a panorama.
        left, top = np.maximum(0, corner.astype(int) - 1)
        right, bottom = (corner + np.divide(self._output, scale)).astype(int) + 2
        part, corner = part[top:bottom, left:right], corner - (left, top)
        # OpenCV counts from the middle of a pixel.
        move = np.column_stack([np.eye(2) * scale, (0.5 - corner) * scale - 0.5])
        cut = cv2.warpAffine(part, move, self._output, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cut, np.uint8)
