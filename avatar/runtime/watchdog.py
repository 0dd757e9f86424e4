"""Ending a run that has hung, so that a service manager starts another."""

import faulthandler
import sys
import time

_PERIOD = 0.5
_GRACE_PERIOD = 60.0
"""Seconds, for a computer that is itself still starting, or for an output that has hung."""


class Watchdog:
    """Exits with status 1 unless both `feed` and `check` keep being called.

    The timer is the interpreter's own and needs no Python to run, so it also ends a hang inside a
    library. It first prints where each thread stood.
    """

    def __init__(self) -> None:
        self._fed = True
        self._due = 0.0

    def feed(self) -> None:
        """A frame has gone through."""
        self._fed = True

    def check(self, timeout: float | None) -> None:
        """The main loop has gone round. With no `timeout`, in seconds, nothing is watched."""
        if not self._fed or (now := time.perf_counter()) < self._due:
            return
        self._fed, self._due = False, now + _PERIOD
        self._arm(timeout)

    def extend(self, timeout: float | None) -> None:
        """The run is starting or ending, which may take longer than a frame may."""
        self._arm(timeout and max(timeout, _GRACE_PERIOD))

    def close(self) -> None:
        """Stop watching."""
        self._arm(None)

    def _arm(self, timeout: float | None) -> None:
        if timeout is None:
            faulthandler.cancel_dump_traceback_later()
        else:
            faulthandler.dump_traceback_later(timeout, exit=True, file=sys.stderr or 2)
