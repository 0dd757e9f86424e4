"""LAFTER's PD controller (Oliver et al. 1997, section 3.2), with target prediction.

It departs from the paper three times. The two terms set the acceleration and not the speed, so a
steady walk leaves no lag and the image never jerks. The error is the one predicted for when the
camera can act, so that latency does not make it oscillate. And the prediction is a least-squares
fit, where the paper has a Kalman filter.
"""

import threading
from collections import deque
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.cameraman.camera import ZOOM, Aim, Doubles, SteerableCamera, frame_units

CONTROL_PERIOD: Final = 0.01
"""Seconds from one step of the controller to the next."""
_TARGET_TIMEOUT: Final = 0.35
"""Seconds with no new target, after which the camera is stopped."""

# Windows are in seconds. A longer one is less noisy, and slower to see a change of speed.
_FIT_WINDOWS: Final = (0.8, 0.85, 0.65)
_MIN_SAMPLES: Final = 4
_MEAN_WINDOW: Final = 0.2
_SPREAD_WINDOW: Final = 1.5
_FREQUENCY_WINDOW: Final = 3.0
_MAX_GAP: Final = 0.5
# While a camera slews after a jump, its aim at each frame's time is uncertain.
_SETTLING_TIME: Final = 0.5
# In radians a second. At the lowest, the sinusoid is in effect a parabola.
_FREQUENCY_RANGE: Final = (0.01, 2.5)
# In frame heights, as are those below. An innovation larger than this is a jump.
_JUMP_THRESHOLD: Final = np.array([0.05, 0.04, 0.06])
# Extrapolation fades in between this much travel and twice as much.
_MOTION_THRESHOLD: Final = np.array([0.02, 0.015, 0.02])
# A fit has full confidence while its residual is under this noise plus this fraction of its range,
# and none at twice that. A sudden shift fits badly, and is over before a camera can follow it.
_NOISE: Final = np.array([0.002, 0.0025, 0.006])
_RELATIVE_RESIDUAL: Final = 0.006
_CONFIDENCE_RAMP: Final = 1.2

_PROPORTIONAL: Final = 170.0
_DERIVATIVE: Final = 30.0
# An uncalibrated camera may be five times faster than the defaults say.
_UNCALIBRATED_PACE: Final = 0.12
# In frame heights a second.
_MAX_SPEED: Final = np.array([3.0, 2.0, 2.0])
_REST_SPEED: Final = 0.01
# A change of size is noticed less than a shift.
_DEAD_ZONE_SCALE: Final = np.array([1.0, 1.0, 1.6])
# Fractions of the dead zone.
_ZOOM_THRESHOLD: Final = 0.2
_SETTLE_THRESHOLD: Final = 0.5
# In seconds.
_MAX_EXTRAPOLATION: Final = 0.25
# A motor creeps at its lowest speed if the target is this many seconds away; nearer, it overshoots.
_MIN_CREEP_TIME: Final = 0.2

_Mask = NDArray[np.bool_]


class TargetPredictor:
    """Extrapolates the target aim from a least-squares fit to its recent history.

    The model is a sinusoid at the estimated frequency of someone who sways, which tends to a
    parabola for someone who does not. Extrapolation amplifies noise, so it applies only to an axis
    that is clearly moving. A jump restarts the fit, so that it is not taken for speed and overshot.

    `seconds` is the time of the last target, and `spread` the recent targets' range on each axis.
    """

    def __init__(self) -> None:
        self._since = self.seconds = -np.inf
        self._count = 0
        self.spread: Doubles = np.zeros(3)
        self._history: deque[tuple[float, Aim]] = deque()
        self._coefficients: Doubles = np.zeros((3, 3))
        self._frequency: Doubles = np.full(3, _FREQUENCY_RANGE[0])
        self._mean: Aim = np.zeros(3)
        self._moving: Doubles = np.zeros(3)
        self._confidence: Doubles = np.zeros(3)

    def add(self, aim: Aim, seconds: float) -> None:
        """Add the target for the time `seconds`."""
        elapsed, units = min(seconds - self.seconds, _MAX_GAP), frame_units(aim)
        innovation = abs(aim - (_basis(elapsed, self._frequency) * self._coefficients).sum(axis=0))
        # Until there is a fit, a run would look like one jump after another.
        jumped = self._count >= _MIN_SAMPLES and (innovation > _JUMP_THRESHOLD * units).any()
        if jumped or elapsed == _MAX_GAP:
            self._since, self._count, self._confidence = seconds, 0, np.zeros(3)
        self._count += 1
        self.seconds = seconds
        self._history.append((seconds, aim))
        while self._history[0][0] < seconds - _FREQUENCY_WINDOW:
            self._history.popleft()
        times, aims = map(np.array, zip(*self._history, strict=True))
        recent_window, since = times >= seconds - _SPREAD_WINDOW, times >= self._since
        self.spread = np.ptp(aims[recent_window], axis=0)
        settled = times >= min(seconds, self._since + _SETTLING_TIME)
        travel = np.ptp(aims[recent_window & settled], axis=0)
        self._moving = (travel / (_MOTION_THRESHOLD * units) - 1).clip(0, 1)
        misfit = self._refit(times[since] - seconds, aims[since], _NOISE * units)
        ramp = self._confidence + elapsed / _CONFIDENCE_RAMP
        self._confidence = np.minimum((2 - misfit).clip(0, 1), ramp)

    def predict(self, seconds: float) -> tuple[Aim, Aim]:
        """The target and its speed, `seconds` after the last one that was added."""
        (aim, speed, acceleration), weight = self._coefficients, self._moving * self._confidence
        _, sine, versine = _basis(seconds, self._frequency)
        predicted = aim + speed * sine + acceleration * versine
        predicted_speed = speed * np.cos(self._frequency * seconds) + acceleration * sine
        return self._mean + (predicted - self._mean) * weight, predicted_speed * weight

    def _refit(self, times: Doubles, aims: Doubles, noise: Doubles) -> Doubles:
        """Fit again, and return each axis's residual, where up to 1 has full confidence."""
        misfit = np.full(3, np.inf)
        self._mean = aims[times > -_MEAN_WINDOW].mean(axis=0)
        self._coefficients = np.array([aims[-1], np.zeros(3), np.zeros(3)])
        self._frequency = _estimate_frequency(times, aims)
        for axis, seconds in enumerate(_FIT_WINDOWS):
            if (recent := times >= -seconds).sum() >= _MIN_SAMPLES:
                basis = _basis(times[recent], self._frequency[axis])
                self._coefficients[:, axis] = np.linalg.lstsq(basis.T, aims[recent, axis])[0]
                residual = np.std(self._coefficients[:, axis] @ basis - aims[recent, axis])
                tolerance = noise[axis] + _RELATIVE_RESIDUAL * np.ptp(aims[recent, axis])
                misfit[axis] = residual / tolerance
        return misfit


def _basis(times: Doubles | float, frequency: Doubles | float) -> Doubles:
    """The weights of a sinusoid's position, speed and acceleration at 0 in its value at `times`."""
    phase = np.multiply(times, frequency)
    sine, versine = np.sin(phase) / frequency, (1 - np.cos(phase)) / frequency**2
    return np.array([np.ones_like(phase), sine, versine])


def _estimate_frequency(times: Doubles, aims: Doubles) -> Doubles:
    """Radians a second, by regressing acceleration on displacement, as in x'' = -w² x."""
    if times[0] > -_SPREAD_WINDOW:
        return np.full(3, _FREQUENCY_RANGE[0])
    grid, step = np.linspace(times[0], 0, 25, retstep=True)
    resampled = np.transpose([np.interp(grid, times, each) for each in aims.T])
    acceleration = (resampled[8:] - 2 * resampled[4:-4] + resampled[:-8]) / (4 * step) ** 2
    displacement = resampled[4:-4] - resampled[4:-4].mean(axis=0)
    squared = -(acceleration * displacement).sum(axis=0) / ((displacement**2).sum(axis=0) + 1e-9)
    return np.asarray(np.sqrt(squared.clip(*np.square(_FREQUENCY_RANGE))))


class PdController:
    """Drives `camera` to its targets. One thread may set them while another ticks.

    A camera at rest stays so until the target is `dead_zone` frame heights away. It then goes all
    the way, and follows until the target has settled. `pace` scales the proportional gain and the
    velocity feed-forward, so a value under 1 follows more slowly.
    """

    def __init__(self, camera: SteerableCamera, dead_zone: float, pace: float = 1.0) -> None:
        self._camera, self._dead_zone = camera, dead_zone * _DEAD_ZONE_SCALE
        self._pace = pace if camera.calibrated else pace * _UNCALIBRATED_PACE
        self._predictor = TargetPredictor()
        self._speeds: Aim = np.zeros(3)
        self._following = np.zeros(3, bool)
        self._time: float | None = None
        self._lock = threading.Lock()

    def set_target(self, aim: Aim, seconds: float) -> None:
        """Say where the camera should have been aimed for the frame of `seconds`."""
        with self._lock:
            self._predictor.add(self._camera.clamp(aim), seconds)

    def tick(self, now: float) -> None:
        """Set the camera's speeds."""
        with self._lock:
            # After a stall, one long step would throw the speeds far off.
            elapsed = CONTROL_PERIOD if self._time is None else now - self._time
            elapsed, self._time = min(elapsed, 2 * CONTROL_PERIOD), now
            if now - self._predictor.seconds > _TARGET_TIMEOUT:
                self._speeds = np.zeros(3)
                self._camera.drive(self._speeds, now)
            else:
                self._camera.drive(self._steer(now, elapsed), now)

    def _steer(self, now: float, elapsed: float) -> Aim:
        current = self._camera.predicted_aim(now)
        # Gain scheduling by the zoom curve: the gains below act in frame heights at any zoom.
        units = frame_units(current)
        target, target_speed = self._target(now)
        error, speed_error = (target - current) / units, (target_speed - self._speeds) / units
        acceleration = self._pace * _PROPORTIONAL * error + _DERIVATIVE * speed_error
        speeds = (self._speeds / units + acceleration * elapsed).clip(-_MAX_SPEED, _MAX_SPEED)
        min_speeds = self._camera.min_speeds(now) / units
        slow = abs(speeds) < _REST_SPEED + min_speeds / 2
        moving = self._apply_dead_zone(abs(error), slow, units)
        self._speeds = speeds * units * moving
        far = error * np.sign(speeds) > _MIN_CREEP_TIME * min_speeds
        creeping = far & (abs(speeds) < min_speeds)
        return np.asarray(np.where(creeping, np.sign(speeds) * min_speeds, speeds) * units * moving)

    def _target(self, now: float) -> tuple[Aim, Aim]:
        camera, age = self._camera, now - self._predictor.seconds
        # With an uncalibrated delay, the camera's own moves would be taken for the face's.
        if not camera.calibrated:
            return self._predictor.predict(0)[0], np.zeros(3)
        target, speed = self._predictor.predict(camera.latency + min(age, _MAX_EXTRAPOLATION))
        clamped = camera.clamp(target)
        trusted = (clamped == target) & (age < _MAX_EXTRAPOLATION)
        return clamped, speed * trusted * self._pace

    def _apply_dead_zone(self, error: Doubles, slow: _Mask, units: Doubles) -> _Mask:
        """Which axes may move, with hysteresis."""
        tolerance = _SETTLE_THRESHOLD * self._dead_zone
        still = self._predictor.spread < tolerance * units
        # With uncalibrated speeds its own creeping shifts the target, which would keep it hunting.
        done = slow & (still | (not self._camera.calibrated)) & (error < tolerance)
        following = (error > self._dead_zone) | (self._following & ~done)
        # A small zoom goes unnoticed during a pan or tilt.
        if following[:ZOOM].any():
            worthwhile = error[ZOOM] > _ZOOM_THRESHOLD * self._dead_zone[ZOOM]
            following[ZOOM] = self._following[ZOOM] or worthwhile
        self._following = following
        # Pan and tilt go together, and a zoom would magnify whatever error they had left.
        return np.array([following.any(), following.any(), following[ZOOM]])
