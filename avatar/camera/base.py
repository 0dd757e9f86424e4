"""What the controller needs of a camera, whether it is a crop or has motors."""

import math
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

Aim = Numbers
"""Pan, tilt and zoom.

Pan and tilt run right and up from home, in heights of the source's widest picture. Zoom is the
natural logarithm of the magnification, so that equal steps look equal.
"""

PAN: Final = 0
TILT: Final = 1
ZOOM: Final = 2


def field_of(aim: Aim) -> float:
    """How much of the widest picture's height is in view."""
    return math.exp(-aim[ZOOM])


def picture_units(aim: Aim) -> Numbers:
    """What one picture's height is on each axis. A change of zoom looks the same at any zoom."""
    field = field_of(aim)
    return np.array([field, field, 1.0])


class Camera(Protocol):
    """Something that pans, tilts and zooms at the speeds that it is given.

    `lead` is the seconds from a move in the scene until the camera can answer it. `known` is false
    while that and the camera's speeds are guesses.
    """

    lead: float
    known: bool

    def locate(self, boxes: Numbers, seconds: float) -> Numbers:
        """Where faces are, in `Aim`'s units, that came in the picture of `seconds`.

        A row is a middle, right and up from the picture's middle, and a height.
        """

    def within_limits(self, aim: Aim) -> Aim:
        """The nearest aim that is allowed."""

    def heading(self, now: float) -> Aim:
        """Where it would come to rest if it were stopped now."""

    def slowest(self, now: float) -> Aim:
        """The least speeds that it has, short of a stop."""

    def drive(self, speeds: Aim, now: float) -> None:
        """Move at these speeds, a second."""
