"""The display loop, on the main thread: it takes the pipeline's results, and draws them.

A run that draws nothing goes round it too, so no OpenGL is imported here.
"""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from avatar.concurrency import BoundedQueue
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import OutputFrame
from avatar.runtime.sinks.router import SinkRouter
from avatar.video.settings import FRAME_RATE

if TYPE_CHECKING:
    from avatar.runtime.view import View, ViewWindow


class FramePacer:
    """Holds a loop to `rate` frames a second. A small delay is made up; a stall is not."""

    def __init__(self, rate: float) -> None:
        self.period = 1 / rate
        self._due = 0.0

    def remaining(self, seconds: float) -> float:
        """How long it is from `seconds` until the next frame is due."""
        return max(0.0, self._due - seconds)

    def tick(self, seconds: float, rate: float | None = None) -> None:
        """Note a frame at `seconds`, and go on at another `rate` if one is given."""
        self.period = 1 / rate if rate else self.period
        self._due = max(self._due + self.period, seconds)


class DisplayLoop:
    """Draws a `view` for a `window`, for `sinks`, or for both. With neither it only waits.

    `update` is called before each drawing, and at least ten times a second, with the result if
    there is a new one.
    """

    def __init__(
        self,
        session: Session,
        view: View | None = None,
        window: ViewWindow | None = None,
        sinks: SinkRouter | None = None,
        update: Callable[[FrameResult | None], None] = lambda _: None,
    ) -> None:
        self._stop, self._view, self._window, self._update = session.stop, view, window, update
        self._sinks = sinks or SinkRouter(session)

    def run(self, results: BoundedQueue[FrameResult], *, drain: bool = True) -> None:
        """Go round until the results end or the run is stopped.

        With no window, the results that are queued at a stop are still drawn if `drain`.
        """
        if self._view and self._window:
            self._run_paced(results, self._view, self._window)
            return
        # With no window there is a frame for each result, at the source's own time.
        while not results.finished and (drain or not self._stop.is_set()):
            self._update(result := results.take())
            if result and self._view and self._sinks.wants_frames:
                self._sinks.write_sound(result, result.reading.time)
                self._view.draw(result, result.reading.time)
                self._output(self._view, result.reading.time, result.number)

    def _run_paced(
        self, results: BoundedQueue[FrameResult], view: View, window: ViewWindow
    ) -> None:
        """The newest result is drawn at the display's rate, and output at `FRAME_RATE`."""
        result, arrived, start = None, 0.0, time.perf_counter()
        drawing, output = FramePacer(window.surface.frame_limit), FramePacer(FRAME_RATE)
        while not (results.finished or self._stop.is_set()):
            window.poll()
            if not view.max_wait:
                time.sleep(drawing.remaining(time.perf_counter() - start))
            fresh, seconds = results.take(view.max_wait), time.perf_counter() - start
            drawing.tick(seconds, window.surface.frame_limit)
            self._update(fresh)
            if fresh:
                result, arrived = fresh, seconds
                window.receive(fresh)
                self._sinks.write_sound(fresh, seconds)
            elif seconds - arrived > view.max_age:
                result = None
            view.fit(window.surface.pixels, captured=self._sinks.wants_frames)
            view.draw(result, seconds)
            if self._sinks.wants_frames and output.remaining(seconds) < drawing.period / 2:
                output.tick(seconds)
                self._output(view, seconds, round(seconds * FRAME_RATE))
            window.present(result, seconds)

    def _output(self, view: View, seconds: float, number: int) -> None:
        self._sinks.write_frame(OutputFrame(view.capture(), seconds, number, view.face_regions()))
