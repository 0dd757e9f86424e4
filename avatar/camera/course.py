"""Where a shot is going, from where it has just been."""

from collections import deque
from typing import Final

import numpy as np

from avatar.camera.base import Aim, Numbers, picture_units

# Longer is less noisy, and slower to see a change of pace.
_FITTED_SECONDS: Final = (0.8, 0.85, 0.65)
_LEAST_FITTED: Final = 4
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
# A fit is trusted while it misses the aims by less than this and this share of the way that it
# covers, and not at all at twice that. A lunge fits badly, and is over before a camera can join it.
_NOISE: Final = np.array([0.002, 0.0025, 0.006])
_MISFIT: Final = 0.006
_TRUSTING_SECONDS: Final = 1.2


class Course:
    """Fits a curve to the latest aims, where the paper has a Kalman filter.

    The curve is a parabola or, for someone who goes to and fro, a swing at their own rhythm.
    Looking ahead magnifies noise, so it is done only on an axis that is plainly on the move. A jump
    starts the fit afresh, so that it is not taken for speed and overshot.

    `seconds` is the time of the last aim, and `wander` how far the aims have ranged lately.
    """

    def __init__(self) -> None:
        self._since = self.seconds = -np.inf
        self._count = 0
        self.wander: Numbers = np.zeros(3)
        self._seen: deque[tuple[float, Aim]] = deque()
        self._fit: Numbers = np.zeros((3, 3))
        self._rhythm: Numbers = np.full(3, _RHYTHMS[0])
        self._calm: Aim = np.zeros(3)
        self._moving: Numbers = np.zeros(3)
        self._trust: Numbers = np.zeros(3)

    def add(self, aim: Aim, seconds: float) -> None:
        """Note the aim that was wanted at `seconds`."""
        elapsed, units = min(seconds - self.seconds, _LONGEST_GAP), picture_units(aim)
        surprise = abs(aim - (_terms(elapsed, self._rhythm) * self._fit).sum(axis=0))
        # Until there is a fit, a run would look like one jump after another.
        jumped = self._count >= _LEAST_FITTED and (surprise > _JUMP * units).any()
        if jumped or elapsed == _LONGEST_GAP:
            self._since, self._count, self._trust = seconds, 0, np.zeros(3)
        self._count += 1
        self.seconds = seconds
        self._seen.append((seconds, aim))
        while self._seen[0][0] < seconds - _RHYTHM_SECONDS:
            self._seen.popleft()
        times, aims = map(np.array, zip(*self._seen, strict=True))
        lately, since = times >= seconds - _WANDER_SECONDS, times >= self._since
        self.wander = np.ptp(aims[lately], axis=0)
        gone = np.ptp(aims[lately & (times >= min(seconds, self._since + _DOUBT_SECONDS))], axis=0)
        self._moving = (gone / (_FIDGET * units) - 1).clip(0, 1)
        doubt = self._refit(times[since] - seconds, aims[since], _NOISE * units)
        self._trust = np.minimum((2 - doubt).clip(0, 1), self._trust + elapsed / _TRUSTING_SECONDS)

    def ahead(self, seconds: float) -> tuple[Aim, Aim]:
        """The aim and its speed, `seconds` after the last that was seen."""
        (aim, speed, change), weight = self._fit, self._moving * self._trust
        _, sine, versine = _terms(seconds, self._rhythm)
        later = aim + speed * sine + change * versine
        final = speed * np.cos(self._rhythm * seconds) + change * sine
        return self._calm + (later - self._calm) * weight, final * weight

    def _refit(self, times: Numbers, aims: Numbers, noise: Numbers) -> Numbers:
        """Returns how badly it fits: 1 is the worst that is fully trusted."""
        doubt = np.full(3, np.inf)
        self._calm = aims[times > -_CALM_SECONDS].mean(axis=0)
        self._fit = np.array([aims[-1], np.zeros(3), np.zeros(3)])
        self._rhythm = _rhythm(times, aims)
        for axis, seconds in enumerate(_FITTED_SECONDS):
            if (recent := times >= -seconds).sum() >= _LEAST_FITTED:
                terms = _terms(times[recent], self._rhythm[axis])
                self._fit[:, axis] = np.linalg.lstsq(terms.T, aims[recent, axis])[0]
                miss = np.std(self._fit[:, axis] @ terms - aims[recent, axis])
                doubt[axis] = miss / (noise[axis] + _MISFIT * np.ptp(aims[recent, axis]))
        return doubt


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
