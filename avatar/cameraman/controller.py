"""LAFTER's PD controller (Oliver et al. 1997, section 3.2).

It departs from the paper twice. The two terms set how fast the speed changes and not the speed,
so a steady walk leaves no lag and the picture never jerks. And the error is the one expected by
the time that the camera can act, so that delay does not make it hunt.
"""

import threading
from collections import deque
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.cameraman.camera import ZOOM, Aim, Doubles, SteerableCamera, frame_units

# MERGED from avatar.camera.course:
# Where a shot is going, from where it has just been.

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


class TargetPredictor:
    """Fits a curve to the latest aims, where the paper has a Kalman filter.

    The curve is a parabola or, for someone who goes to and fro, a swing at their own rhythm.
    Looking ahead magnifies noise, so it is done only on an axis that is plainly on the move. A jump
    starts the fit afresh, so that it is not taken for speed and overshot.

    `seconds` is the time of the last aim, and `wander` how far the aims have ranged lately.
    """

    def __init__(self) -> None:
        self._since = self.seconds = -np.inf
        self._count = 0
        self.wander: Doubles = np.zeros(3)
        self._seen: deque[tuple[float, Aim]] = deque()
        self._fit: Doubles = np.zeros((3, 3))
        self._rhythm: Doubles = np.full(3, _RHYTHMS[0])
        self._calm: Aim = np.zeros(3)
        self._moving: Doubles = np.zeros(3)
        self._trust: Doubles = np.zeros(3)

    def add(self, aim: Aim, seconds: float) -> None:
        """Note the aim that was wanted at `seconds`."""
        elapsed, units = min(seconds - self.seconds, _LONGEST_GAP), frame_units(aim)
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

    def _refit(self, times: Doubles, aims: Doubles, noise: Doubles) -> Doubles:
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


def _terms(times: Doubles | float, rhythm: Doubles | float) -> Doubles:
    """What a swing's place, speed and acceleration at time 0 each add to its place at `times`."""
    phase = np.multiply(times, rhythm)
    return np.array([np.ones_like(phase), np.sin(phase) / rhythm, (1 - np.cos(phase)) / rhythm**2])


def _rhythm(times: Doubles, aims: Doubles) -> Doubles:
    """A swing is pulled back in proportion to how far it has gone, by its rhythm squared."""
    if times[0] > -_WANDER_SECONDS:
        return np.full(3, _RHYTHMS[0])
    grid, step = np.linspace(times[0], 0, 25, retstep=True)
    even = np.transpose([np.interp(grid, times, each) for each in aims.T])
    pull = (even[8:] - 2 * even[4:-4] + even[:-8]) / (4 * step) ** 2
    away = even[4:-4] - even[4:-4].mean(axis=0)
    squared = -(pull * away).sum(axis=0) / ((away**2).sum(axis=0) + 1e-9)
    return np.asarray(np.sqrt(squared.clip(*np.square(_RHYTHMS))))


CONTROL_PERIOD: Final = 0.01
"""Seconds from one step of the controller to the next."""
TARGET_TIMEOUT: Final = 0.35
"""Seconds with no word of where to aim, after which the camera is stopped."""

_PROPORTIONAL: Final = 170.0
_DERIVATIVE: Final = 30.0
# A camera that has not been measured may be five times faster than is thought.
_GUESSING_PACE: Final = 0.12
# In pictures a second.
_TOP_SPEED: Final = np.array([3.0, 2.0, 2.0])
_SLOW: Final = 0.01
# A change of size is noticed less than a shift.
_ZONE_SHAPE: Final = np.array([1.0, 1.0, 1.6])
# Shares of the dead zone.
_NOTICED: Final = 0.2
_STILL: Final = 0.5
_LONGEST_GUESS: Final = 0.25
# A motor creeps to its goal if that takes this many seconds. For less it would overshoot.
_WORTH_CREEPING: Final = 0.2

Flags = NDArray[np.bool_]


class PdController:
    """Drives `camera` to the aims that it is given. One thread may aim it while another ticks.

    A camera at rest stays so until the aim is `dead_zone` picture heights away. It then goes all
    the way, and follows until the aim has been still for a while. A `pace` under 1 is lazier.
    """

    def __init__(self, camera: SteerableCamera, dead_zone: float, pace: float = 1.0) -> None:
        self._camera, self._zone = camera, dead_zone * _ZONE_SHAPE
        self._pace = pace if camera.known else pace * _GUESSING_PACE
        self._course = TargetPredictor()
        self._speeds: Aim = np.zeros(3)
        self._following = np.zeros(3, bool)
        self._time: float | None = None
        self._lock = threading.Lock()

    def set_target(self, aim: Aim, seconds: float) -> None:
        """Say where the camera should have been aimed for the picture of `seconds`."""
        with self._lock:
            self._course.add(self._camera.within_limits(aim), seconds)

    def tick(self, now: float) -> None:
        """Set the camera's speeds."""
        with self._lock:
            # After a hold-up, one long step would throw the speeds far off.
            elapsed = (
                CONTROL_PERIOD if self._time is None else min(now - self._time, 2 * CONTROL_PERIOD)
            )
            self._time = now
            if now - self._course.seconds > TARGET_TIMEOUT:
                self._speeds = np.zeros(3)
                self._camera.drive(self._speeds, now)
            else:
                self._camera.drive(self._steer(now, elapsed), now)

    def _steer(self, now: float, elapsed: float) -> Aim:
        heading = self._camera.predicted_aim(now)
        # The lens's polynomial: every gain below acts on the picture, whatever the zoom.
        units = frame_units(heading)
        goal, goal_speed = self._goal(now)
        error, change = (goal - heading) / units, (goal_speed - self._speeds) / units
        push = self._pace * _PROPORTIONAL * error + _DERIVATIVE * change
        speeds = (self._speeds / units + push * elapsed).clip(-_TOP_SPEED, _TOP_SPEED)
        slowest = self._camera.slowest(now) / units
        moving = self._mind_dead_zone(abs(error), abs(speeds) < _SLOW + slowest / 2, units)
        self._speeds = speeds * units * moving
        creeping = (abs(speeds) < slowest) & (error * np.sign(speeds) > _WORTH_CREEPING * slowest)
        return np.asarray(np.where(creeping, np.sign(speeds) * slowest, speeds) * units * moving)

    def _goal(self, now: float) -> tuple[Aim, Aim]:
        camera, age = self._camera, now - self._course.seconds
        # With a guessed delay, the camera's own moves would be taken for the face's.
        if not camera.known:
            return self._course.ahead(0)[0], np.zeros(3)
        goal, speed = self._course.ahead(camera.lead + min(age, _LONGEST_GUESS))
        held = camera.within_limits(goal)
        trusted = (held == goal) & (age < _LONGEST_GUESS)
        return held, speed * trusted * self._pace

    def _mind_dead_zone(self, error: Doubles, slow: Flags, units: Doubles) -> Flags:
        """Which axes may move."""
        still = self._course.wander < _STILL * self._zone * units
        # With guessed speeds its own creeping makes the aim wander, which would keep it hunting.
        done = slow & (still | (not self._camera.known)) & (error < _STILL * self._zone)
        following = (error > self._zone) | (self._following & ~done)
        # A small zoom goes unnoticed during a turn.
        if following[:ZOOM].any():
            following[ZOOM] = self._following[ZOOM] or error[ZOOM] > _NOTICED * self._zone[ZOOM]
        self._following = following
        # Pan and tilt go together, and a zoom would magnify whatever error they had left.
        return np.array([following.any(), following.any(), following[ZOOM]])
