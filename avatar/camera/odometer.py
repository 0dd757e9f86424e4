"""Where a motor is, from what it was told and what it has said."""

from collections import deque
from typing import Final

import numpy as np

_KEPT: Final = 256
# A motor gains speed by degrees: a part of it after each of these shares of the lag.
_INERTIA: Final = (0.3, 0.9, 1.8)


class Odometer:
    """Adds up the speeds that a motor was given, which act `lag` seconds late.

    Reports of its true position correct the sum. With none it is dead reckoning from zero.
    """

    def __init__(self, lag: float) -> None:
        self._lag = lag
        self._path: deque[tuple[float, float, float]] = deque([(0.0, 0.0, 0.0)], _KEPT)
        self._errors: deque[tuple[float, float]] = deque(maxlen=_KEPT)

    def told(self, speed: float, now: float) -> None:
        """Note the speed that it has from now on."""
        if speed != self._path[-1][2]:
            self._path.append((now, self._reckoned(now), speed))

    def retract(self, seconds: float) -> None:
        """What it was told from then on never reached it."""
        while len(self._path) > 1 and self._path[-1][0] >= seconds:
            self._path.pop()

    def reported(self, position: float, seconds: float) -> None:
        """Note where it says that it was."""
        self._errors.append((seconds, position - self._lagged(seconds)))

    def at(self, seconds: float) -> float:
        """Where it was."""
        error = np.interp(seconds, *np.transpose(self._errors)) if self._errors else 0.0
        return self._lagged(seconds) + float(error)

    def heading(self, now: float) -> float:
        """Where it will be when all that it has been told has acted."""
        return self._reckoned(now) + (self._errors[-1][1] if self._errors else 0.0)

    def _lagged(self, seconds: float) -> float:
        return sum(self._reckoned(seconds - self._lag * share) for share in _INERTIA) / len(
            _INERTIA
        )

    def _reckoned(self, seconds: float) -> float:
        legs = (leg for leg in reversed(self._path) if leg[0] <= seconds)
        start, position, speed = next(legs, self._path[0])
        return position + speed * (seconds - start)
