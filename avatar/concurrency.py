"""An output's own thread, so that a slow or failed output does not hold up its caller."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

from avatar.errors import MienError

# MERGED from avatar.mailbox:
# Handing values from one thread to another without letting delay build up.

# How often a wait looks up to see whether the program is stopping, in seconds.
_GLANCE = 0.1


class BoundedQueue[T]:
    """Holds `capacity` values. One more replaces the oldest or, if `lossless`, waits for room.

    `number` is the last taken value's place among all that were posted, from 1.
    """

    def __init__(self, *, lossless: bool = False, capacity: int = 1) -> None:
        self.number = self._posted = 0
        self._lossless = lossless
        self._changed = threading.Condition()
        self._values: deque[T] = deque(maxlen=capacity)
        self._closed = False
        self._error: BaseException | None = None

    @property
    def finished(self) -> bool:
        """Whether there is nothing more to take, not even an error."""
        with self._changed:
            return self._closed and not self._values and self._error is None

    def fill(self, values: Generator[T]) -> threading.Thread:
        """Post `values` from a new thread, until they end or the mailbox is closed."""
        thread = threading.Thread(target=self._post_all, args=(values,), daemon=True)
        thread.start()
        return thread

    def take(self, timeout: float = _GLANCE) -> T | None:
        """The value, or None if none comes in time. After the last, raises what the sender did."""
        with self._changed:
            self._changed.wait_for(lambda: self._values or self._closed, timeout)
            value = self._values.popleft() if self._values else None
            self.number = self._posted - len(self._values)
            self._changed.notify_all()
            if value is None and self._error:
                error, self._error = self._error, None
                raise error
            return value

    def close(self) -> None:
        """Take no more values."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _post_all(self, values: Generator[T]) -> None:
        try:
            with closing(values):
                for value in values:
                    if not self._post(value):
                        break
        except BaseException as error:
            self._error = error
        finally:
            self.close()

    def _post(self, value: T) -> bool:
        with self._changed:
            if self._lossless:
                self._changed.wait_for(
                    lambda: len(self._values) != self._values.maxlen or self._closed
                )
            if self._closed:
                return False
            self._values.append(value)
            self._posted += 1
            self._changed.notify_all()
            return True


log = logging.getLogger(__name__)

_HANG_TIMEOUT = 5.0
"""How many seconds a live caller waits for an output that does nothing."""

Job = Callable[[], object]


class Worker:
    """Runs jobs in order, with at most `capacity` waiting, and then `finish`.

    When it is full, a `live` caller's job takes the place of the oldest, which counts as
    `dropped`; a `backpressure` one first waits until the output seems to hang; and any other waits.
    If `unit` says what the jobs are, `close` reports how many were dropped. The first fault ends
    the work, and is raised once, by `submit` or by `close`.
    """

    def __init__(
        self,
        name: object,
        finish: Job,
        *,
        live: bool,
        capacity: int,
        backpressure: bool = False,
        unit: str = "",
    ) -> None:
        self._name, self._finish, self._live = name, finish, live
        self._backpressure, self._unit, self._hanging = backpressure, unit, False
        self._jobs: deque[Job] = deque(maxlen=capacity)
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
            if not self._live or (self._backpressure and not self._hanging):
                self._changed.wait_for(
                    lambda: len(self._jobs) != self._jobs.maxlen or self._ended,
                    _HANG_TIMEOUT if self._live else None,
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
            self._thread.join(_HANG_TIMEOUT if self._live else None)
        if first and self.dropped and self._unit:
            lost = f"{self.dropped} of {self._submitted} {self._unit}"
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
