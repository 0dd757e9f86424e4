"""A wireframe's state vector, and steps from one state to another.

It holds yaw, pitch and roll in radians, with the roll about the camera's axis; the pixel between
the eyes; the log of the pixels in a centimetre; WIREFRAME_UNITS in centimetres; and the person's
proportions, in standard deviations. A step has the same layout, except that it shifts the face in
centimetres, along and above the line of the eyes. It may leave off the end.
"""

import cmath
import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from perception.crop import MARGIN, SquareCrop
from perception.features.geometric import WIREFRAME_UNITS
from perception.geometry import Matrix

State = NDArray[np.float64]

YAW, PITCH, ROLL, X, Y, SCALE = range(6)
POSE: Final = slice(6)
UNITS: Final = slice(POSE.stop, POSE.stop + len(WIREFRAME_UNITS))
MOVING: Final = UNITS.stop
"""How many of the elements change from frame to frame."""
PROPORTIONS: Final = slice(MOVING, MOVING + 12)
SHAPE: Final = slice(UNITS.start, PROPORTIONS.stop)

HEIGHT: Final = 16.6
"""Centimetres from mid-forehead to chin."""
_MIDDLE = 2.9j
_DEPTH = 2.5
"""The middle of the face's outline is this far behind the point between the eyes."""


def origin_of(state: State) -> complex:
    return complex(state[X], state[Y])


def centimetre_of(state: State) -> complex:
    """One centimetre along the line of the eyes, in pixels, were the head not turned."""
    return cmath.exp(complex(state[SCALE], -state[ROLL]))


def rotation_of(state: State) -> Matrix:
    (cy, sy), (cp, sp), (cr, sr) = ((math.cos(each), math.sin(each)) for each in state[:3].tolist())
    unrolled = np.array([[cy, sy * sp, sy * cp], [0, cp, -sp], [-sy, cy * sp, cy * cp]])
    return np.asarray(np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]]) @ unrolled)


def apply_step(state: State, step: NDArray[np.floating]) -> State:
    after = state.copy()
    after[: len(step)] += step
    origin = origin_of(state) + centimetre_of(state) * complex(step[X], -step[Y])
    after[X], after[Y] = origin.real, origin.imag
    return after


def step_between(start: State, end: State) -> State:
    step = end - start
    shift = complex(step[X], step[Y]) / centimetre_of(start)
    step[X], step[Y] = shift.real, -shift.imag
    return step


def crop_of(state: State) -> SquareCrop:
    centimetre = centimetre_of(state)
    middle = _MIDDLE - _DEPTH * math.sin(state[YAW])
    return SquareCrop(origin_of(state) + centimetre * middle, MARGIN * HEIGHT * centimetre)


def state_in(crop: SquareCrop, yaw: float = 0.0) -> State:
    """The mean neutral face, placed in a crop."""
    state, centimetre = np.zeros(SHAPE.stop), crop.edge / (MARGIN * HEIGHT)
    origin = crop.centre - centimetre * (_MIDDLE - _DEPTH * math.sin(yaw))
    roll, scale = -cmath.phase(centimetre), math.log(abs(centimetre))
    state[POSE] = yaw, 0, roll, origin.real, origin.imag, scale
    return state
