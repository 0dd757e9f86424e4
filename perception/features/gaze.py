"""Gaze angles, and the eight eyeLook shapes that say the same thing."""

from typing import Final

import numpy as np

from perception.names import BLENDSHAPES
from perception.reading import Floats, Gaze

FULL_LOOK: Final = 30.0
"""The degrees that an eyeLook weight of 1 stands for."""

# For each direction of the gaze (left, down, right, up), the shape of each eye that shows it.
LOOKS: Final = np.array(
    [
        [BLENDSHAPES.index(f"eyeLook{left}Left"), BLENDSHAPES.index(f"eyeLook{right}Right")]
        for left, right in (("Out", "In"), ("Down", "Down"), ("In", "Out"), ("Up", "Up"))
    ]
)


def set_looks(weights: Floats, gaze: Gaze) -> None:
    """Write a gaze into a vector of blendshape weights."""
    yaw, pitch = gaze.yaw / FULL_LOOK, gaze.pitch / FULL_LOOK
    weights[LOOKS.T] = [min(max(look, 0), 1) for look in (yaw, pitch, -yaw, -pitch)]


def gaze_of(weights: Floats) -> Gaze:
    """The gaze that a vector of blendshape weights shows."""
    left, down, right, up = (weights[LOOKS].mean(axis=1) * FULL_LOOK).tolist()
    return Gaze(left - right, down - up)
