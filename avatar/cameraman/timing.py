"""The clock and the thread of a camera that moves in real time."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Final

from avatar.cameraman.controller import CONTROL_PERIOD

clock: Final = time.perf_counter

# Seconds a second by which a source's clock may run slow, and how far it may fall behind at once.
_DRIFT: Final = 0.01
_MOST_LATE: Final = 0.25


@contextmanager
def control_loop(tick: Callable[[float], None], stop: threading.Event) -> Iterator[None]:
    """In the block, call `tick` with the time, on a thread of its own.

    If it fails, `stop` is set and the block ends with its error.
    """
    over = threading.Event()

    def run() -> None:
        while not over.wait(CONTROL_PERIOD):
            tick(clock())

    with ThreadPoolExecutor(1, "camera") as pool:
        running = pool.submit(run)
        running.add_done_callback(lambda done: stop.set() if done.exception() else None)
        try:
            yield
        finally:
            over.set()
    running.result()


class ClockSync:
    """Puts a source's times on the clock, without the jitter of reading and decoding."""

    def __init__(self) -> None:
        self._offset, self._last = math.inf, 0.0

    def synchronise(self, seconds: float, now: float) -> float:
        """When the frame of `seconds`, in hand at `now`, would have come at its promptest."""
        offset = self._offset + _DRIFT * (seconds - self._last)
        late = now - seconds - offset
        self._offset, self._last = offset if 0 < late < _MOST_LATE else now - seconds, seconds
        return seconds + self._offset
