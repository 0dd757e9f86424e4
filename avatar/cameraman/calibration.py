"""Calibrating a PTZ camera by system identification.

Calibration is needed because the same VISCA speed code turns one model six times as fast as
another. The camera is driven at a series of speeds, and its position reports are compared with the
global motion of its image. That gives its latency, unit sizes, speeds and zoom curve.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

import cv2
import numpy as np

from avatar.cameraman.camera import PAN, TILT, ZOOM, Aim, Doubles
from avatar.cameraman.ptz import DEFAULT_CALIBRATION, Direction, PtzCalibration, ZoomCurve
from avatar.cameraman.visca.link import STOP, PositionReport, SpeedCodes, ViscaLink
from avatar.cameraman.visca.messages import FULL_ZOOM, MAX_SPEED_CODES
from avatar.sources.frame import Frame

_HEIGHT: Final = 240
_MIN_POINTS: Final = 12
_UNKNOWN_MOTION: Final = np.full(3, np.nan)

_DELAYS: Final = np.arange(-0.05, 1.0, 0.005)
_ACCELERATION_TIME: Final = 0.3
_MIN_R_SQUARED: Final = 0.75
_MIN_ZOOM_RANGE: Final = 0.3
# Frames are compared this many apart, since one frame's move may be under one position unit.
_STRIDE: Final = 4

_TRIAL_SECONDS: Final = 0.65
_PAUSE_SECONDS: Final = 0.3
_MAX_DELAY: Final = 1.0
_ZOOM_TIMEOUT: Final = 10.0
_NEARLY_OUT, _NEARLY_IN = 16, 0.9 * FULL_ZOOM
_SLOW_CODE: Final = 6
# In frame heights a second. Faster codes are not needed, and trying them might reach an end stop.
_FAST_ENOUGH: Final = (1.0, 0.5)


def _global_motion(before: cv2.typing.MatLike, after: cv2.typing.MatLike) -> Aim:
    """Pan and tilt in frame heights, and log zoom, between two grey images. NaN if unclear.

    Shi-Tomasi corners are tracked by pyramidal Lucas-Kanade optical flow. A homography is fitted by
    RANSAC, so that people who move about are rejected as outliers.
    """
    corners = cv2.goodFeaturesToTrack(before, 80, 0.01, 12)
    if corners is None or before.shape != after.shape:
        return _UNKNOWN_MOTION
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
    centre, kept = (np.array(before.shape[::-1]) - 1) / 2, found.ravel() == 1
    if kept.sum() < _MIN_POINTS:
        return _UNKNOWN_MOTION
    warp, inliers = cv2.findHomography(corners[kept] - centre, moved[kept] - centre, cv2.RANSAC, 1)
    if warp is None or inliers.sum() < _MIN_POINTS or (area := np.linalg.det(warp)) <= 0:
        return _UNKNOWN_MOTION
    return np.array([-warp[0, 2] / _HEIGHT, warp[1, 2] / _HEIGHT, math.log(area) / 2])


class CalibrationError(Exception):
    """Why a camera cannot be calibrated, in words that follow "because"."""


class SpeedTrial(NamedTuple):
    """An interval at constant speed codes, starting from rest. Times are in seconds."""

    codes: SpeedCodes
    start: float
    end: float


class CalibrationLog:
    """The trials, position reports and image motion, and the least-squares fits to them.

    One thread may add reports while another does the rest.
    """

    def __init__(self) -> None:
        self.trials: list[SpeedTrial] = []
        self._reports: list[list[tuple[float, int]]] = [[], [], []]
        self._motions: list[tuple[float, ...]] = []
        self._last_image: cv2.typing.MatLike | None = None

    def add_reports(self, reports: Iterable[PositionReport]) -> None:
        for axis, seconds, position in reports:
            self._reports[axis].append((seconds, position))

    def add_frame(self, frame: Frame) -> None:
        size = max(1, round(_HEIGHT * frame.image.shape[1] / frame.image.shape[0])), _HEIGHT
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        after = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        before, self._last_image = self._last_image, after
        motion = _UNKNOWN_MOTION if before is None else _global_motion(before, after)
        self._motions.append((frame.seconds, *motion))

    def has_every_axis(self) -> bool:
        return all(self._reports)

    def latest(self, axis: int) -> int:
        return self._reports[axis][-1][1]

    def position_sign(self, axis: int) -> int:
        """1 if a positive speed code makes the position grow, and otherwise -1."""
        votes = np.nansum([self.fit_speed(t, axis)[0] * t.codes[axis] for t in self.trials])
        return 1 if votes > 0 else -1

    def fit_speed(self, trial: SpeedTrial, axis: int) -> tuple[float, float]:
        """A trial's speed in position units a second, and its lag in seconds. NaN if unclear."""
        times, positions = self._positions(axis)
        begin, end = trial.start + _ACCELERATION_TIME, trial.end + DEFAULT_CALIBRATION.lag / 2
        steady = (times > begin) & (times < end)
        if steady.sum() < 2 or not np.ptp(positions[steady]):
            return np.nan, np.nan
        speed, start = np.polyfit(times[steady] - trial.start, positions[steady], 1)
        return speed, (np.interp(trial.start, times, positions) - start) / speed

    def fit_pan_tilt(self) -> tuple[float, tuple[float, float]]:
        """The image's delay, by grid search, and its motion for a unit of pan and of tilt."""
        motions = np.array(self._motions)
        motions = motions[motions[:, 0] >= self.trials[0].start]
        if len(motions) <= _STRIDE:
            raise CalibrationError("its picture has too few frames")
        fits = {d: [self._fit_step_size(motions, axis, d) for axis in (PAN, TILT)] for d in _DELAYS}
        delay = max(fits, key=lambda each: sum(r_squared for _, r_squared in fits[each]))
        (pan, pan_fit), (tilt, tilt_fit) = fits[delay]
        if min(pan_fit, tilt_fit) < _MIN_R_SQUARED:
            raise CalibrationError("the source's picture did not move with it")
        return float(delay), (pan, tilt)

    def fit(self, delay: float, step_sizes: tuple[float, float, float]) -> PtzCalibration:
        axes = PAN, TILT, ZOOM
        pan, tilt, zoom = (self._fit_speeds(axis, abs(step_sizes[axis])) for axis in axes)
        speeds = pan, tilt, zoom
        pan_sign: Direction = 1 if self.position_sign(PAN) * step_sizes[PAN] > 0 else -1
        tilt_sign: Direction = 1 if self.position_sign(TILT) * step_sizes[TILT] > 0 else -1
        lags = [self.fit_speed(t, axis)[1] for t in self.trials for axis in axes if t.codes[axis]]
        lag = float(np.nanmedian(lags).clip(0, _ACCELERATION_TIME))
        lens = self._fit_zoom_curve(delay, step_sizes[ZOOM])
        return PtzCalibration(step_sizes, (pan_sign, tilt_sign, 1), speeds, lens, lag, delay)

    def _positions(self, axis: int) -> Doubles:
        return np.array(self._reports[axis].copy()).T

    def _fit_step_size(self, motions: Doubles, axis: int, delay: float) -> tuple[float, float]:
        """The image's motion for one position unit, and the R² of that fit through the origin."""
        positions = np.interp(motions[:, 0] - delay, *self._positions(axis))
        travelled = positions[_STRIDE:] - positions[:-_STRIDE]
        moved = np.convolve(motions[1:, 1 + axis], np.ones(_STRIDE), "valid")
        travelled, moved = travelled[np.isfinite(moved)], moved[np.isfinite(moved)]
        if not (product := float(travelled @ moved)):
            return 0.0, 0.0
        squares = float(travelled @ travelled)
        return product / squares, product**2 / float(squares * (moved @ moved))

    def _fit_speeds(self, axis: int, step: float) -> tuple[float, ...]:
        """Each code's speed. Those that were not tried are interpolated geometrically."""
        tried = {abs(t.codes[axis]): abs(self.fit_speed(t, axis)[0]) for t in self.trials}
        if not (codes := sorted(code for code, speed in tried.items() if code and speed > 0)):
            raise CalibrationError("one of its motors did not move")
        # A trial that met an end stop seems slower than the one before it.
        logs = np.maximum.accumulate(np.log([tried[code] * step for code in codes]))
        return tuple(np.exp(np.interp(range(1, codes[-1] + 1), codes, logs)).tolist())

    def _fit_zoom_curve(self, delay: float, step: float) -> ZoomCurve:
        """Fitted as far as the image could be tracked: zoomed in, it may be a blank wall."""
        start = next(trial.start for trial in self.trials if trial.codes[ZOOM])
        times, _, _, zooms = np.array([each for each in self._motions if each[0] > start]).T
        positions = np.interp(times - delay, *self._positions(ZOOM)) * step
        fields = np.exp(-np.cumsum(zooms))
        seen = np.isfinite(fields) & (np.arange(len(times)) <= positions.argmax())
        positions, fields = positions[seen], fields[seen]
        if positions.max(initial=0) < _MIN_ZOOM_RANGE:
            raise CalibrationError("the middle of its picture has too little detail")
        terms = np.column_stack([positions, positions**2]) / fields[:, None]
        return ZoomCurve(*np.linalg.lstsq(terms, 1 - 1 / fields)[0].tolist())


class PtzCalibrator:
    """Runs the trials, in about half a minute, while another thread calls `tick`.

    Moves are requested frame by frame, so they time out if the frames stop coming.
    """

    def __init__(self, link: ViscaLink, frames: Iterator[Frame]) -> None:
        self._link, self._frames = link, frames
        self._log = CalibrationLog()
        self._now = self._last_command = 0.0
        self.home: tuple[float, float] | None = None

    def tick(self, now: float) -> None:
        before = self._link.sent
        self._log.add_reports(self._link.poll(now))
        if self._link.sent != before or self._link.lost_at is not None:
            self._last_command = now

    def measure(self) -> PtzCalibration:
        """The calibration, or `CalibrationError`. The frames' times must be on `tick`'s clock."""
        log = self._log
        self._hold(STOP, 0)
        self._hold(STOP, 3, until=log.has_every_axis)
        if not log.has_every_axis():
            raise CalibrationError("it does not report its position")
        self.home = log.latest(PAN), log.latest(TILT)
        self._zoom_out()
        for direction in (1, -1):
            self._trial((direction * _SLOW_CODE, direction * _SLOW_CODE, 0))
        self._hold(STOP, _MAX_DELAY)
        self._sweep_pan_tilt_speeds(log.fit_pan_tilt()[1])
        self._hold(STOP, _MAX_DELAY)
        delay, step_sizes = log.fit_pan_tilt()
        for code in (1, 2, 4, 6, 8):
            self._trial((0, 0, code))
        self._hold((0, 0, 6), _ZOOM_TIMEOUT, until=lambda: log.latest(ZOOM) > _NEARLY_IN)
        # Older cameras count only to 1023, and have met their end stop by now.
        full = FULL_ZOOM if log.latest(ZOOM) > _NEARLY_IN else max(1, log.latest(ZOOM))
        self._zoom_out()
        return log.fit(delay, (*step_sizes, 1 / full))

    def _sweep_pan_tilt_speeds(self, step_sizes: tuple[float, float]) -> None:
        log, axes = self._log, {PAN, TILT}
        for code in (1, 2, *range(4, max(MAX_SPEED_CODES) + 1, 2)):
            pan, tilt = (code * self._towards_home(axis) * (axis in axes) for axis in (PAN, TILT))
            trial = self._trial((pan, tilt, 0))
            for axis in list(axes):
                speed = abs(log.fit_speed(trial, axis)[0] * step_sizes[axis])
                if code >= MAX_SPEED_CODES[axis] or speed > _FAST_ENOUGH[axis]:
                    axes.remove(axis)
            if not axes:
                return

    def _towards_home(self, axis: int) -> int:
        assert self.home
        offset = (self._log.latest(axis) - self.home[axis]) * self._log.position_sign(axis)
        return -1 if offset > 0 else 1

    def _zoom_out(self) -> None:
        self._hold((0, 0, -8), _ZOOM_TIMEOUT, until=lambda: self._log.latest(ZOOM) < _NEARLY_OUT)
        self._hold(STOP, _PAUSE_SECONDS)

    def _trial(self, codes: SpeedCodes) -> SpeedTrial:
        asked = self._now
        self._hold(codes, _TRIAL_SECONDS)
        # The wait for the last message's reply is no part of the motors' lag.
        start = max(asked, self._last_command)
        self._log.trials.append(trial := SpeedTrial(codes, start, self._now))
        self._hold(STOP, _PAUSE_SECONDS)
        return trial

    def _hold(self, codes: SpeedCodes, seconds: float, until: Callable[[], bool] = bool) -> None:
        end = self._now + seconds
        while not until():
            self._link.move(codes, self._now)
            frame = next(self._frames, None)
            if frame is None:
                self._link.move(STOP, self._now)
                raise CalibrationError("its picture ended")
            self._now = frame.seconds
            self._log.add_frame(frame)
            if self._now >= end:
                return
