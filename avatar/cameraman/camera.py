"""The coordinates and interface of a pan-tilt-zoom camera, and a digital one that crops."""

import math
from typing import Final, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.reading import Box, Picture

Doubles = NDArray[np.float64]
Size = tuple[int, int]

Aim = Doubles
"""Pan, tilt and zoom.

Pan and tilt run right and up from home, in heights of the frame at its widest. Zoom is the
natural logarithm of the magnification, so that equal steps look equal.
"""

PAN: Final = 0
TILT: Final = 1
ZOOM: Final = 2

FOCAL_LENGTH: Final = 1.54
"""A typical focal length at the widest, in frame heights. Only faces near the edge depend on it."""


def field_fraction(aim: Aim) -> float:
    """The field of view's height, as a fraction of the widest."""
    return math.exp(-aim[ZOOM])


def frame_units(aim: Aim) -> Doubles:
    """One frame height at this zoom, on each axis of an `Aim`. Log zoom needs no scaling."""
    field = field_fraction(aim)
    return np.array([field, field, 1.0])


class SteerableCamera(Protocol):
    """A camera that pans, tilts and zooms under velocity control.

    `latency` is the seconds from a move in the scene until the camera can respond. `calibrated` is
    false while that and the camera's speeds are only defaults.
    """

    latency: float
    calibrated: bool

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        """Convert faces in the frame of `seconds` from frame heights to `Aim`'s units.

        Each row is a face's centre, right and up from the frame's centre, and its height.
        """

    def clamp(self, aim: Aim) -> Aim:
        """The nearest aim that is allowed."""

    def predicted_aim(self, now: float) -> Aim:
        """Where it would come to rest if it were stopped now."""

    def min_speeds(self, now: float) -> Aim:
        """The lowest non-zero speed on each axis, or 0 if speeds are continuous."""

    def drive(self, speeds: Aim, now: float) -> None:
        """Move at these speeds, in `Aim`'s units a second."""


def largest_crop(source: Size, output: Size) -> tuple[float, float]:
    """The largest part of the source with the output's shape, in heights of the source."""
    aspect = output[0] / output[1]
    height = min(1.0, source[0] / source[1] / aspect)
    return height * aspect, height


class DigitalPtz:
    """A `SteerableCamera` that crops: it stays inside the source, and within `max_zoom`."""

    latency = 0.0
    calibrated = True

    def __init__(self, source: Size, output: Size, max_zoom: float) -> None:
        self._source_shape = np.array([source[0] / source[1], 1.0])
        self._shape = np.array(largest_crop(source, output))
        self._max_zoom = math.log(max_zoom)
        self.jump_to(np.zeros(3))

    def jump_to(self, aim: Aim) -> None:
        """Move there instantly, and stop."""
        # One value, so that another thread never sees half of a change.
        self._motion = self.clamp(aim), np.zeros(3), 0.0

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        return boxes.copy()

    def clamp(self, aim: Aim) -> Aim:
        zoom = min(self._max_zoom, max(0.0, aim[ZOOM]))
        slack = np.maximum(0, self._source_shape - self._shape * math.exp(-zoom)) / 2
        return np.array([*aim[:ZOOM].clip(-slack, slack), zoom])

    def predicted_aim(self, now: float) -> Aim:
        aim, speeds, since = self._motion
        return self.clamp(aim + speeds * (now - since))

    def min_speeds(self, now: float) -> Aim:
        return np.zeros(3)

    def drive(self, speeds: Aim, now: float) -> None:
        self._motion = self.predicted_aim(now), speeds, now


class CropWindow:
    """The `box` of a `source` frame that an aim shows, in pixels, to be scaled to `output`."""

    def __init__(self, aim: Aim, source: Size, output: Size) -> None:
        self._output = output
        height = largest_crop(source, output)[1] * field_fraction(aim) * source[1]
        self._scale = output[1] / height
        centre = np.divide(source, 2) + np.array([aim[PAN], -aim[TILT]]) * source[1]
        self._corner = centre - np.divide(output, 2 * self._scale)
        self.box = Box(*np.append(self._corner, np.divide(output, self._scale)).tolist())

    def apply(self, image: Picture) -> Picture:
        """Crop and scale with subpixel accuracy, so that a slow move does not step."""
        if self.box == (0, 0, *self._output) and image.shape[1::-1] == self._output:
            return image
        corner, scale = self._corner, self._scale
        region: cv2.typing.MatLike = image
        # Bilinear interpolation aliases when it shrinks by much, so halve first, as a mipmap does.
        while scale < 0.6 and min(region.shape[:2]) > 1:
            even = region[: region.shape[0] // 2 * 2, : region.shape[1] // 2 * 2]
            region = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            corner, scale = corner / 2, scale * 2
        # OpenCV cannot warp an image as long as a panorama.
        left, top = np.maximum(0, corner.astype(int) - 1)
        right, bottom = (corner + np.divide(self._output, scale)).astype(int) + 2
        region, corner = region[top:bottom, left:right], corner - (left, top)
        # OpenCV counts from the centre of a pixel.
        affine = np.column_stack([np.eye(2) * scale, (0.5 - corner) * scale - 0.5])
        warped = cv2.warpAffine(region, affine, self._output, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(warped, np.uint8)
