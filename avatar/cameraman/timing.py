"""Real-time control: the clock, the fixed-rate control thread, and timestamps on that clock."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Final

from avatar.cameraman.controller import CONTROL_PERIOD

clock: Final = time.perf_counter

# Seconds a second by which a source's clock may run slow.
_MAX_DRIFT: Final = 0.01
# A frame that is this many seconds late restarts the estimate.
_MAX_JITTER: Final = 0.25


@contextmanager
def control_loop(tick: Callable[[float], None], stop: threading.Event) -> Iterator[None]:
    """In the block, call `tick` with the time, on a thread of its own.

    If it fails, `stop` is set and the block ends with its error.
    """
    finished = threading.Event()

    def run() -> None:
        while not finished.wait(CONTROL_PERIOD):
            tick(clock())

    with ThreadPoolExecutor(1, "camera") as pool:
        running = pool.submit(run)
        running.add_done_callback(lambda done: stop.set() if done.exception() else None)
        try:
            yield
        finally:
            finished.set()
    running.result()


class ClockSync:
    """Maps a source's timestamps to `clock`, without the jitter of reading and decoding.

    The offset is a running minimum of the arrival delay, which leaks upwards to allow for drift.
    """

    def __init__(self) -> None:
        self._offset, self._last = math.inf, 0.0

    def synchronise(self, seconds: float, now: float) -> float:
        """When the frame stamped `seconds`, received at `now`, would have come with least delay."""
        offset = self._offset + _MAX_DRIFT * (seconds - self._last)
        late = now - seconds - offset
        self._offset, self._last = offset if 0 < late < _MAX_JITTER else now - seconds, seconds
        return seconds + self._offset
