"""The screen and its camera in the real world, from the options."""

import math
from argparse import Namespace
from typing import Final

import numpy as np

from avatar.cameraman.camera import Doubles
from avatar.portal.projection import ViewpointFilter, WebcamMount
from perception.geometry import FIELD_OF_VIEW

# In metres.
_INCH: Final = 0.0254
_BEZEL: Final = 0.015
_MIN_DISTANCE: Final = 0.5
_EDGES: Final = {
    "top": (0, 1),
    "bottom": (0, -1),
    "left": (-1, 0),
    "right": (1, 0),
    "middle": (0, 0),
}


class ScreenGeometry:
    """A screen of `pixels`, and the `viewer` before it, who is at home a diagonal away."""

    def __init__(self, options: Namespace, pixels: tuple[int, int]) -> None:
        diagonal, place = options.screen * _INCH, options.camera_at
        self._pixels, self._pitch = np.array(pixels), diagonal / math.hypot(*pixels)
        if place in _EDGES:
            place = (self._pixels * self._pitch / 2 + _BEZEL) * _EDGES[place]
        (x, y), away = place, max(diagonal, _MIN_DISTANCE)
        tilt = options.camera_tilt
        tilt = math.degrees(math.atan2(y, away)) if tilt is None else tilt
        webcam = WebcamMount((x, y, 0), options.fov or FIELD_OF_VIEW, tilt)
        self.viewer = ViewpointFilter(webcam, np.array([0, 0, away]))

    def to_window(self, eye: Doubles, corner: tuple[int, int], size: tuple[int, int]) -> Doubles:
        """The eye in heights of a window, whose top left `corner` and `size` are in pixels."""
        right, down = (corner + (size - self._pixels) / 2) * self._pitch
        return np.asarray((eye - (right, -down, 0)) / (size[1] * self._pitch))
