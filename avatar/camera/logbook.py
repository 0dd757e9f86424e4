"""What a camera did while it was being measured, and the specs that follow from it."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from avatar.camera.base import PAN, TILT, ZOOM, Aim, Numbers
from avatar.camera.lens import Lens
from avatar.camera.specs import GUESS, Specs, Way
from avatar.camera.visca.link import Codes, Report

_DELAYS: Final = np.arange(-0.05, 1.0, 0.005)
_SPEEDING_UP: Final = 0.3
_LEAST_AGREEMENT: Final = 0.75
_LEAST_ZOOM_SEEN: Final = 0.3
# Frames are compared this many apart, since one frame's move may be under one position unit.
_STRIDE: Final = 4


class Unmeasurable(Exception):
    """Why a camera cannot be measured, in words that follow "because"."""


class Run(NamedTuple):
    """A spell at steady speed codes, from rest."""

    codes: Codes
    start: float
    end: float


class Logbook:
    """One thread may note reports while another does the rest."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._reports: list[list[tuple[float, int]]] = [[], [], []]
        self._pictures: list[tuple[float, ...]] = []

    def note_reports(self, reports: Iterable[Report]) -> None:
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

    def line(self, run: Run, axis: int) -> tuple[float, float]:
        """A run's speed in position units, and how late it began. NaN where that is not clear."""
        times, positions = self._track(axis)
        steady = (times > run.start + _SPEEDING_UP) & (times < run.end + GUESS.lag / 2)
        if steady.sum() < 2 or not np.ptp(positions[steady]):
            return np.nan, np.nan
        speed, start = np.polyfit(times[steady] - run.start, positions[steady], 1)
        return speed, (np.interp(run.start, times, positions) - start) / speed

    def fit_turns(self) -> tuple[float, tuple[float, float]]:
        """The picture's delay, and how far it moves for a unit of pan and of tilt."""
        pictures = np.array(self._pictures)
        pictures = pictures[pictures[:, 0] >= self.runs[0].start]
        if len(pictures) <= _STRIDE:
            raise Unmeasurable("its picture has too few frames")
        fits = {delay: [self._fit(pictures, a, delay) for a in (PAN, TILT)] for delay in _DELAYS}
        delay = max(fits, key=lambda each: sum(agreement for _, agreement in fits[each]))
        (pan, pan_agrees), (tilt, tilt_agrees) = fits[delay]
        if min(pan_agrees, tilt_agrees) < _LEAST_AGREEMENT:
            raise Unmeasurable("the source's picture did not move with it")
        return float(delay), (pan, tilt)

    def specs(self, delay: float, steps: tuple[float, float, float]) -> Specs:
        axes = PAN, TILT, ZOOM
        pan, tilt, zoom = (self._speeds(axis, abs(steps[axis])) for axis in axes)
        ways: list[Way] = [1 if self.counting(axis) * steps[axis] > 0 else -1 for axis in axes]
        lags = [self.line(run, axis)[1] for run in self.runs for axis in axes if run.codes[axis]]
        lag = float(np.nanmedian(lags).clip(0, _SPEEDING_UP))
        lens = self._lens(delay, steps[ZOOM])
        return Specs(steps, (ways[0], ways[1], 1), (pan, tilt, zoom), lens, lag, delay)

    def _track(self, axis: int) -> Numbers:
        return np.array(self._reports[axis].copy()).T

    def _fit(self, pictures: Numbers, axis: int, delay: float) -> tuple[float, float]:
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
            raise Unmeasurable("one of its motors did not move")
        # A run that met an end stop seems slower than the one before it.
        logs = np.maximum.accumulate(np.log([tried[code] * step for code in codes]))
        return tuple(np.exp(np.interp(range(1, codes[-1] + 1), codes, logs)).tolist())

    def _lens(self, delay: float, step: float) -> Lens:
        """Fitted as far as the picture could be followed: zoomed in, it may be a blank wall."""
        start = next(run.start for run in self.runs if run.codes[ZOOM])
        times, _, _, steps = np.array([each for each in self._pictures if each[0] > start]).T
        positions = np.interp(times - delay, *self._track(ZOOM)) * step
        fields = np.exp(-np.cumsum(steps))
        seen = np.isfinite(fields) & (np.arange(len(times)) <= positions.argmax())
        positions, fields = positions[seen], fields[seen]
        if positions.max(initial=0) < _LEAST_ZOOM_SEEN:
            raise Unmeasurable("the middle of its picture has too little detail")
        terms = np.column_stack([positions, positions**2]) / fields[:, None]
        return Lens(*np.linalg.lstsq(terms, 1 - 1 / fields)[0].tolist())
