"""Ending a run that has hung, so that a service manager starts another."""

import faulthandler
import sys
import time

_PERIOD = 0.5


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

    def check(self, patience: float | None) -> None:
        """The main loop has gone round. With no `patience`, in seconds, nothing is watched."""
        if not self._fed or (now := time.perf_counter()) < self._due:
            return
        self._fed, self._due = False, now + _PERIOD
        if patience is None:
            self.close()
        else:
            faulthandler.dump_traceback_later(patience, exit=True, file=sys.stderr or 2)

    def close(self) -> None:
        """Stop watching."""
        faulthandler.cancel_dump_traceback_later()
