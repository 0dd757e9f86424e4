"""LAFTER's zoom law (Oliver et al. 1997, section 3.2)."""

import math
from typing import Final, NamedTuple

_NARROWEST: Final = 0.04
# Nearer the parabola's turning point, the smallest change of field is a long way for the motor.
_LEAST_SLOPE: Final = 0.1


class Lens(NamedTuple):
    """The share of the widest view that is seen, as a second-order polynomial.

    Its variable is the zoom's position, from 0 (wide) to 1. The pan and tilt gains are multiplied
    by it. The paper fits the magnification, its inverse; a long lens's magnification rises too
    steeply for a parabola.
    """

    linear: float
    square: float

    def field(self, position: float) -> float:
        # Beyond 1 lies digital zoom, where the parabola would rise again.
        position = min(position, 1)
        return max(_NARROWEST, 1 + position * (self.linear + position * self.square))

    def zoom_rate(self, position: float) -> float:
        """How fast the logarithm of the magnification grows with the position."""
        return max(_LEAST_SLOPE, -self.linear - 2 * position * self.square) / self.field(position)

    def most_zoom(self) -> float:
        """The logarithm of the greatest magnification."""
        turning = (-self.linear - _LEAST_SLOPE) / (2 * self.square) if self.square > 0 else 1
        return -math.log(self.field(max(0, min(1, turning))))
