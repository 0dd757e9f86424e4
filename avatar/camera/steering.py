"""LAFTER's virtual window (Oliver et al. 1997, section 7): the viewer steers a distant camera."""

import math
from typing import Final

import numpy as np

from avatar.camera.base import Aim, Numbers
from avatar.camera.ptz import FOCAL

# At home it is zoomed in this much, so that it has room to widen.
_MAGNIFICATION: Final = 1.3


def aim_through(eye: Numbers, home: Numbers) -> Aim:
    """Look along the line from the eye through the middle of the glass.

    As at a real window, a step to the right shows more of the left, and leaning in shows more.
    """
    x, y, z = eye.tolist()
    pan, tilt = -math.atan2(x, z), -math.atan2(y, math.hypot(x, z))
    return np.array([FOCAL * pan, FOCAL * tilt, math.log(_MAGNIFICATION * z / home[2])])
