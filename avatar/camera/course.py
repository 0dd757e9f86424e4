"""Where a shot is going, from where it has just been."""

from collections import deque
from typing import Final

import numpy as np

from avatar.camera.base import Aim, Numbers, picture_units

# A face's size is read less exactly than its place.
_FITTED_SECONDS: Final = (0.7, 0.7, 0.9)
_LEAST_FITTED: Final = 6
_CALM_SECONDS: Final = 0.2
_WANDER_SECONDS: Final = 1.5
_RHYTHM_SECONDS: Final = 3.0
_LONGEST_GAP: Final = 0.5
# While a camera races after a jump, it is unsure where it was pointing for each picture.
_DOUBT_SECONDS: Final = 0.5
# In radians a second. At the least, a swing is a parabola.
_RHYTHMS: Final = (0.01, 2.5)
# In pictures, as are those below. Further than this from the expected place is a jump.
_JUMP: Final = np.array([0.05, 0.04, 0.06])
# A move is not believed until it has gone this far, and fully when it has gone twice as far.
_FIDGET: Final = np.array([0.02, 0.015, 0.02])
# A speed is believed only as fast as this, a second: a lunge is over before a camera can join it.
_BELIEF_GROWTH: Final = np.array([2.0, 1.2, 1.0])


class Course:
    """Fits a curve to the latest aims, where the paper has a Kalman filter.

    The curve is a parabola or, for someone who goes to and fro, a swing at their own rhythm.
    Looking ahead magnifies noise, so it is done only on an axis that is plainly on the move. A jump
    starts the fit afresh, so that it is not taken for speed and overshot.

    `seconds` is the time of the last aim, and `wander` how far the aims have ranged lately.
    """

    def __init__(self) -> None:
        self._since = self.seconds = -np.inf
        self.wander: Numbers = np.zeros(3)
        self._seen: deque[tuple[float, Aim]] = deque()
        self._fit: Numbers = np.zeros((3, 3))
        self._rhythm: Numbers = np.full(3, _RHYTHMS[0])
        self._calm: Aim = np.zeros(3)
        self._moving: Numbers = np.zeros(3)
        self._believed: Numbers = np.zeros(3)

    def add(self, aim: Aim, seconds: float) -> None:
        """Note the aim that was wanted at `seconds`."""
        elapsed, units = min(seconds - self.seconds, _LONGEST_GAP), picture_units(aim)
        surprise = abs(aim - (_terms(elapsed, self._rhythm) * self._fit).sum(axis=0))
        if elapsed == _LONGEST_GAP or (surprise > _JUMP * units).any():
            self._since, self._believed = seconds, np.zeros(3)
        self.seconds = seconds
        self._seen.append((seconds, aim))
        while self._seen[0][0] < seconds - _RHYTHM_SECONDS:
            self._seen.popleft()
        times, aims = map(np.array, zip(*self._seen, strict=True))
        lately, since = times >= seconds - _WANDER_SECONDS, times >= self._since
        self.wander = np.ptp(aims[lately], axis=0)
        gone = np.ptp(aims[lately & (times >= min(seconds, self._since + _DOUBT_SECONDS))], axis=0)
        self._moving = (gone / (_FIDGET * units) - 1).clip(0, 1)
        self._refit(times[since] - seconds, aims[since])
        needed = abs(self._fit[1]) + abs(self._fit[2]) + _FIDGET * units
        self._believed = np.minimum(needed, self._believed + _BELIEF_GROWTH * units * elapsed)

    def ahead(self, seconds: float) -> tuple[Aim, Aim]:
        """The aim and its speed, `seconds` after the last that was seen."""
        (aim, speed, change), most = self._fit, self._believed
        _, sine, versine = _terms(seconds, self._rhythm)
        way = (speed * sine + change * versine).clip(-most * abs(seconds), most * abs(seconds))
        final = (speed * np.cos(self._rhythm * seconds) + change * sine).clip(-most, most)
        return self._calm + (aim + way - self._calm) * self._moving, final * self._moving

    def _refit(self, times: Numbers, aims: Numbers) -> None:
        self._calm = aims[times > -_CALM_SECONDS].mean(axis=0)
        self._fit = np.array([aims[-1], np.zeros(3), np.zeros(3)])
        self._rhythm = _rhythm(times, aims)
        for axis, seconds in enumerate(_FITTED_SECONDS):
            if (recent := times >= -seconds).sum() >= _LEAST_FITTED:
                terms = _terms(times[recent], self._rhythm[axis])
                self._fit[:, axis] = np.linalg.lstsq(terms.T, aims[recent, axis])[0]


def _terms(times: Numbers | float, rhythm: Numbers | float) -> Numbers:
    """What a swing's place, speed and acceleration at time 0 each add to its place at `times`."""
    phase = np.multiply(times, rhythm)
    return np.array([np.ones_like(phase), np.sin(phase) / rhythm, (1 - np.cos(phase)) / rhythm**2])


def _rhythm(times: Numbers, aims: Numbers) -> Numbers:
    """A swing is pulled back in proportion to how far it has gone, by its rhythm squared."""
    if times[0] > -_WANDER_SECONDS:
        return np.full(3, _RHYTHMS[0])
    grid, step = np.linspace(times[0], 0, 25, retstep=True)
    even = np.transpose([np.interp(grid, times, each) for each in aims.T])
    pull = (even[8:] - 2 * even[4:-4] + even[:-8]) / (4 * step) ** 2
    away = even[4:-4] - even[4:-4].mean(axis=0)
    squared = -(pull * away).sum(axis=0) / ((away**2).sum(axis=0) + 1e-9)
    return np.asarray(np.sqrt(squared.clip(*np.square(_RHYTHMS))))
