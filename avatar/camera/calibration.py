"""Measuring a PTZ camera, by moving it and watching its picture and its reports."""

from collections.abc import Callable, Iterator
from typing import Final

from avatar.camera.base import PAN, TILT, ZOOM
from avatar.camera.flow import Flow
from avatar.camera.logbook import Logbook, Run, Unmeasurable
from avatar.camera.specs import Specs
from avatar.camera.visca.link import STOP, Codes, Link
from avatar.camera.visca.messages import FULL_ZOOM, TOP_CODES
from avatar.sources.frame import Frame

_RUN_SECONDS: Final = 0.65
_PAUSE_SECONDS: Final = 0.3
_LONGEST_DELAY: Final = 1.0
_LONGEST_ZOOM: Final = 10.0
_NEARLY_OUT, _NEARLY_IN = 16, 0.9 * FULL_ZOOM
_SLOW_CODE: Final = 6
# In pictures a second. Faster codes are not needed, and trying them might reach an end stop.
_FAST_ENOUGH: Final = (1.0, 0.5)


class Calibration:
    """Takes about half a minute. `tick` must be called meanwhile, as a controller's would be.

    Moves are asked for frame by frame, so they lapse if the frames stop coming.
    """

    def __init__(self, link: Link, frames: Iterator[Frame]) -> None:
        self._link, self._frames = link, frames
        self._book, self._flow = Logbook(), Flow()
        self._now = self._told = 0.0
        self.home: tuple[float, float] | None = None

    def tick(self, now: float) -> None:
        before = self._link.sent
        self._book.note_reports(self._link.poll(now))
        if self._link.sent != before or self._link.lost is not None:
            self._told = now

    def measure(self) -> Specs:
        """The camera's specs, or `Unmeasurable`. The frames' times must be on `tick`'s clock."""
        book = self._book
        self._hold(STOP, 0)
        self._hold(STOP, 3, until=book.has_every_axis)
        if not book.has_every_axis():
            raise Unmeasurable("it does not report its position")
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

    def _run(self, codes: Codes) -> Run:
        asked = self._now
        self._hold(codes, _RUN_SECONDS)
        # The wait for the last message's reply is no part of the motors' lag.
        start = max(asked, self._told)
        self._book.runs.append(run := Run(codes, start, self._now))
        self._hold(STOP, _PAUSE_SECONDS)
        return run

    def _hold(self, codes: Codes, seconds: float, until: Callable[[], bool] = bool) -> None:
        end = self._now + seconds
        while not until():
            self._link.move(codes, self._now)
            frame = next(self._frames, None)
            if frame is None:
                self._link.move(STOP, self._now)
                raise Unmeasurable("its picture ended")
            self._now = frame.seconds
            self._book.note_picture(frame.seconds, self._flow.step(frame.picture))
            if self._now >= end:
                return
