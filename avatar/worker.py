"""An output's own thread, so that a slow or failed output does not hold up its caller."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from avatar.errors import MienError

log = logging.getLogger(__name__)

_PATIENCE = 5.0
"""How many seconds a live caller waits for an output that does nothing."""

Job = Callable[[], object]


class Worker:
    """Runs jobs in order, with at most `room` waiting, and then `finish`.

    When it is full, a `live` caller's job takes the place of the oldest, which counts as
    `dropped`; a `patient` one first waits until the output seems to hang; and any other waits.
    If `counts` says what the jobs are, `close` reports how many were dropped. The first fault ends
    the work, and is raised once, by `submit` or by `close`.
    """

    def __init__(
        self,
        name: object,
        finish: Job,
        *,
        live: bool,
        room: int,
        patient: bool = False,
        counts: str = "",
    ) -> None:
        self._name, self._finish, self._live = name, finish, live
        self._patient, self._counts, self._hanging = patient, counts, False
        self._jobs: deque[Job] = deque(maxlen=room)
        self._changed = threading.Condition()
        self.dropped = self._submitted = 0
        self._ended = False
        self._fault: Exception | None = None
        # A daemon, so that a write that never returns cannot keep the program from ending.
        self._thread = threading.Thread(target=self._work, name="output", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """Add a job. After the end or a fault it is dropped."""
        with self._changed:
            if not self._live or (self._patient and not self._hanging):
                self._changed.wait_for(
                    lambda: len(self._jobs) != self._jobs.maxlen or self._ended,
                    _PATIENCE if self._live else None,
                )
            if not self._ended:
                self._hanging = len(self._jobs) == self._jobs.maxlen
                self.dropped += self._hanging
                self._submitted += 1
                self._jobs.append(job)
                self._changed.notify_all()
        self._raise_fault()

    def close(self) -> None:
        """Wait for the jobs and for `finish`."""
        first = not self._ended
        self._end()
        waiting = None
        while waiting != len(self._jobs):
            waiting = len(self._jobs)
            self._thread.join(_PATIENCE if self._live else None)
        if first and self.dropped and self._counts:
            lost = f"{self.dropped} of {self._submitted} {self._counts}"
            log.warning("%s: %s were dropped, since it could not keep up", self._name, lost)
        self._raise_fault()
        if first and self._thread.is_alive():
            raise MienError(f"{self._name}: takes no more data; gave up waiting for it")

    def _work(self) -> None:
        fault = None
        try:
            while job := self._next():
                job()
        except Exception as error:
            fault = error
            self._end(fault)
        try:
            self._finish()
        except Exception as error:
            if not fault:
                self._end(error)

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._ended)
            self._changed.notify_all()
            return self._jobs.popleft() if self._jobs else None

    def _end(self, fault: Exception | None = None) -> None:
        with self._changed:
            self._ended, self._fault = True, fault or self._fault
            self._changed.notify_all()

    def _raise_fault(self) -> None:
        with self._changed:
            fault, self._fault = self._fault, None
        if fault:
            raise fault
