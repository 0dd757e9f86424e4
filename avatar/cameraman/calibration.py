"""Measuring a PTZ camera, by moving it and watching its picture and its reports."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

import cv2
import numpy as np

from avatar.cameraman.camera import PAN, TILT, ZOOM, Aim, Doubles
from avatar.cameraman.ptz import DEFAULT_CALIBRATION, PtzCalibration, Way, ZoomCurve
from avatar.cameraman.visca.link import STOP, PositionReport, SpeedCodes, ViscaLink
from avatar.cameraman.visca.messages import FULL_ZOOM, TOP_CODES
from avatar.sources.frame import Frame
from perception.reading import Picture

# MERGED from avatar.camera.flow:
# How far the whole picture moves from one frame to the next.

_HEIGHT: Final = 240
_LEAST_POINTS: Final = 12


class GlobalMotionEstimator:
    """Follows corners, and goes by the majority, so that people moving about do not count."""

    def __init__(self) -> None:
        self._before: cv2.typing.MatLike | None = None

    def step(self, picture: Picture) -> Aim:
        """The camera's move since the last picture, in picture heights; NaN if it is not clear."""
        size = max(1, round(_HEIGHT * picture.shape[1] / picture.shape[0])), _HEIGHT
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        after = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        before, self._before = self._before, after
        move = None if before is None or before.shape != after.shape else _move(before, after)
        return np.full(3, np.nan) if move is None else move


def _move(before: cv2.typing.MatLike, after: cv2.typing.MatLike) -> Aim | None:
    corners = cv2.goodFeaturesToTrack(before, 80, 0.01, 12)
    if corners is None:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
    middle, kept = (np.array(before.shape[::-1]) - 1) / 2, found.ravel() == 1
    if kept.sum() < _LEAST_POINTS:
        return None
    warp, agreed = cv2.findHomography(corners[kept] - middle, moved[kept] - middle, cv2.RANSAC, 1.0)
    if warp is None or agreed.sum() < _LEAST_POINTS or (area := np.linalg.det(warp)) <= 0:
        return None
    return np.array([-warp[0, 2] / _HEIGHT, warp[1, 2] / _HEIGHT, math.log(area) / 2])


# MERGED from avatar.camera.logbook:
# What a camera did while it was being measured, and the specs that follow from it.

_DELAYS: Final = np.arange(-0.05, 1.0, 0.005)
_SPEEDING_UP: Final = 0.3
_LEAST_AGREEMENT: Final = 0.75
_LEAST_ZOOM_SEEN: Final = 0.3
# Frames are compared this many apart, since one frame's move may be under one position unit.
_STRIDE: Final = 4


class CalibrationError(Exception):
    """Why a camera cannot be measured, in words that follow "because"."""


class SpeedTrial(NamedTuple):
    """A spell at steady speed codes, from rest."""

    codes: SpeedCodes
    start: float
    end: float


class CalibrationLog:
    """One thread may note reports while another does the rest."""

    def __init__(self) -> None:
        self.runs: list[SpeedTrial] = []
        self._reports: list[list[tuple[float, int]]] = [[], [], []]
        self._pictures: list[tuple[float, ...]] = []

    def note_reports(self, reports: Iterable[PositionReport]) -> None:
        for axis, seconds, position in reports:
            self._reports[axis].append((seconds, position))

    def note_picture(self, seconds: float, step: Aim) -> None:
        self._pictures.append((seconds, *step))

    def has_every_axis(self) -> bool:
        return all(self._reports)

    def latest(self, axis: int) -> int:
        return self._reports[axis][-1][1]

    def counting(self, axis: int) -> int:
        """1 if a positive speed code makes the position grow, and otherwise -1."""
        votes = np.nansum([self.line(run, axis)[0] * run.codes[axis] for run in self.runs])
        return 1 if votes > 0 else -1

    def line(self, run: SpeedTrial, axis: int) -> tuple[float, float]:
        """A run's speed in position units, and how late it began. NaN where that is not clear."""
        times, positions = self._track(axis)
        steady = (times > run.start + _SPEEDING_UP) & (
            times < run.end + DEFAULT_CALIBRATION.lag / 2
        )
        if steady.sum() < 2 or not np.ptp(positions[steady]):
            return np.nan, np.nan
        speed, start = np.polyfit(times[steady] - run.start, positions[steady], 1)
        return speed, (np.interp(run.start, times, positions) - start) / speed

    def fit_turns(self) -> tuple[float, tuple[float, float]]:
        """The picture's delay, and how far it moves for a unit of pan and of tilt."""
        pictures = np.array(self._pictures)
        pictures = pictures[pictures[:, 0] >= self.runs[0].start]
        if len(pictures) <= _STRIDE:
            raise CalibrationError("its picture has too few frames")
        fits = {delay: [self._fit(pictures, a, delay) for a in (PAN, TILT)] for delay in _DELAYS}
        delay = max(fits, key=lambda each: sum(agreement for _, agreement in fits[each]))
        (pan, pan_agrees), (tilt, tilt_agrees) = fits[delay]
        if min(pan_agrees, tilt_agrees) < _LEAST_AGREEMENT:
            raise CalibrationError("the source's picture did not move with it")
        return float(delay), (pan, tilt)

    def specs(self, delay: float, steps: tuple[float, float, float]) -> PtzCalibration:
        axes = PAN, TILT, ZOOM
        pan, tilt, zoom = (self._speeds(axis, abs(steps[axis])) for axis in axes)
        ways: list[Way] = [1 if self.counting(axis) * steps[axis] > 0 else -1 for axis in axes]
        lags = [self.line(run, axis)[1] for run in self.runs for axis in axes if run.codes[axis]]
        lag = float(np.nanmedian(lags).clip(0, _SPEEDING_UP))
        lens = self._lens(delay, steps[ZOOM])
        return PtzCalibration(steps, (ways[0], ways[1], 1), (pan, tilt, zoom), lens, lag, delay)

    def _track(self, axis: int) -> Doubles:
        return np.array(self._reports[axis].copy()).T

    def _fit(self, pictures: Doubles, axis: int, delay: float) -> tuple[float, float]:
        """The picture's move for one unit, and how well that explains it, from 0 to 1."""
        positions = np.interp(pictures[:, 0] - delay, *self._track(axis))
        turned = positions[_STRIDE:] - positions[:-_STRIDE]
        moved = np.convolve(pictures[1:, 1 + axis], np.ones(_STRIDE), "valid")
        turned, moved = turned[np.isfinite(moved)], moved[np.isfinite(moved)]
        if not (both := float(turned @ moved)):
            return 0.0, 0.0
        return both / float(turned @ turned), both**2 / float((turned @ turned) * (moved @ moved))

    def _speeds(self, axis: int, step: float) -> tuple[float, ...]:
        """Codes that were not tried lie evenly, by ratio, between those that were."""
        tried = {abs(run.codes[axis]): abs(self.line(run, axis)[0]) for run in self.runs}
        if not (codes := sorted(code for code, speed in tried.items() if code and speed > 0)):
            raise CalibrationError("one of its motors did not move")
        # A run that met an end stop seems slower than the one before it.
        logs = np.maximum.accumulate(np.log([tried[code] * step for code in codes]))
        return tuple(np.exp(np.interp(range(1, codes[-1] + 1), codes, logs)).tolist())

    def _lens(self, delay: float, step: float) -> ZoomCurve:
        """Fitted as far as the picture could be followed: zoomed in, it may be a blank wall."""
        start = next(run.start for run in self.runs if run.codes[ZOOM])
        times, _, _, steps = np.array([each for each in self._pictures if each[0] > start]).T
        positions = np.interp(times - delay, *self._track(ZOOM)) * step
        fields = np.exp(-np.cumsum(steps))
        seen = np.isfinite(fields) & (np.arange(len(times)) <= positions.argmax())
        positions, fields = positions[seen], fields[seen]
        if positions.max(initial=0) < _LEAST_ZOOM_SEEN:
            raise CalibrationError("the middle of its picture has too little detail")
        terms = np.column_stack([positions, positions**2]) / fields[:, None]
        return ZoomCurve(*np.linalg.lstsq(terms, 1 - 1 / fields)[0].tolist())


_RUN_SECONDS: Final = 0.65
_PAUSE_SECONDS: Final = 0.3
_LONGEST_DELAY: Final = 1.0
_LONGEST_ZOOM: Final = 10.0
_NEARLY_OUT, _NEARLY_IN = 16, 0.9 * FULL_ZOOM
_SLOW_CODE: Final = 6
# In pictures a second. Faster codes are not needed, and trying them might reach an end stop.
_FAST_ENOUGH: Final = (1.0, 0.5)


class PtzCalibrator:
    """Takes about half a minute. `tick` must be called meanwhile, as a controller's would be.

    Moves are asked for frame by frame, so they lapse if the frames stop coming.
    """

    def __init__(self, link: ViscaLink, frames: Iterator[Frame]) -> None:
        self._link, self._frames = link, frames
        self._book, self._flow = CalibrationLog(), GlobalMotionEstimator()
        self._now = self._told = 0.0
        self.home: tuple[float, float] | None = None

    def tick(self, now: float) -> None:
        before = self._link.sent
        self._book.note_reports(self._link.poll(now))
        if self._link.sent != before or self._link.lost is not None:
            self._told = now

    def measure(self) -> PtzCalibration:
        """The camera's specs, or `CalibrationError`. The frames' times must be on `tick`'s clock."""
        book = self._book
        self._hold(STOP, 0)
        self._hold(STOP, 3, until=book.has_every_axis)
        if not book.has_every_axis():
            raise CalibrationError("it does not report its position")
        self.home = book.latest(PAN), book.latest(TILT)
        self._zoom_out()
        for way in (1, -1):
            self._run((way * _SLOW_CODE, way * _SLOW_CODE, 0))
        self._hold(STOP, _LONGEST_DELAY)
        self._try_turning_speeds(book.fit_turns()[1])
        self._hold(STOP, _LONGEST_DELAY)
        delay, steps = book.fit_turns()
        for code in (1, 2, 4, 6, 8):
            self._run((0, 0, code))
        self._hold((0, 0, 6), _LONGEST_ZOOM, until=lambda: book.latest(ZOOM) > _NEARLY_IN)
        # Older cameras count only to 1023, and have met their end stop by now.
        full = FULL_ZOOM if book.latest(ZOOM) > _NEARLY_IN else max(1, book.latest(ZOOM))
        self._zoom_out()
        return book.specs(delay, (*steps, 1 / full))

    def _try_turning_speeds(self, steps: tuple[float, float]) -> None:
        book, axes = self._book, {PAN, TILT}
        for code in (1, 2, *range(4, max(TOP_CODES) + 1, 2)):
            pan, tilt = (code * self._homewards(axis) * (axis in axes) for axis in (PAN, TILT))
            run = self._run((pan, tilt, 0))
            axes -= {
                axis
                for axis in axes
                if code >= TOP_CODES[axis]
                or abs(book.line(run, axis)[0] * steps[axis]) > _FAST_ENOUGH[axis]
            }
            if not axes:
                return

    def _homewards(self, axis: int) -> int:
        assert self.home
        away = (self._book.latest(axis) - self.home[axis]) * self._book.counting(axis)
        return -1 if away > 0 else 1

    def _zoom_out(self) -> None:
        self._hold((0, 0, -8), _LONGEST_ZOOM, until=lambda: self._book.latest(ZOOM) < _NEARLY_OUT)
        self._hold(STOP, _PAUSE_SECONDS)

    def _run(self, codes: SpeedCodes) -> SpeedTrial:
        asked = self._now
        self._hold(codes, _RUN_SECONDS)
        # The wait for the last message's reply is no part of the motors' lag.
        start = max(asked, self._told)
        self._book.runs.append(run := SpeedTrial(codes, start, self._now))
        self._hold(STOP, _PAUSE_SECONDS)
        return run

    def _hold(self, codes: SpeedCodes, seconds: float, until: Callable[[], bool] = bool) -> None:
        end = self._now + seconds
        while not until():
            self._link.move(codes, self._now)
            frame = next(self._frames, None)
            if frame is None:
                self._link.move(STOP, self._now)
                raise CalibrationError("its picture ended")
            self._now = frame.seconds
            self._book.note_picture(frame.seconds, self._flow.step(frame.image))
            if self._now >= end:
                return
