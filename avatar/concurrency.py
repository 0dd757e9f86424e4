"""Bounded hand-over between threads, so that a slow consumer does not build up latency."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

from avatar.errors import MienError

log = logging.getLogger(__name__)

# In seconds: how often a waiting consumer can check whether the program is stopping.
_POLL_INTERVAL = 0.1

_HANG_TIMEOUT = 5.0
"""Seconds without progress after which a live caller takes an output to be hung."""

Job = Callable[[], object]


class BoundedQueue[T]:
    """A producer-consumer queue that holds up to `capacity` values.

    When it is full, a new value displaces the oldest; if `lossless`, the producer blocks instead.
    Given both, `merge` returns the new value with whatever of the old one must not be lost.
    """

    def __init__(
        self, *, lossless: bool = False, capacity: int = 1, merge: Callable[[T, T], T] | None = None
    ) -> None:
        self._lossless, self._merge = lossless, merge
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
        """Start a thread that queues `values` until they end or the queue is closed."""
        thread = threading.Thread(target=self._produce, args=(values,), daemon=True)
        thread.start()
        return thread

    def take(self, timeout: float = _POLL_INTERVAL) -> T | None:
        """The oldest value, or None on timeout. Once drained, it raises the producer's error."""
        with self._changed:
            self._changed.wait_for(lambda: self._values or self._closed, timeout)
            value = self._values.popleft() if self._values else None
            self._changed.notify_all()
            if value is None and self._error:
                error, self._error = self._error, None
                raise error
            return value

    def close(self) -> None:
        """Accept no more values."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _produce(self, values: Generator[T]) -> None:
        try:
            with closing(values):
                for value in values:
                    if not self._put(value):
                        break
        except BaseException as error:
            self._error = error
        finally:
            self.close()

    def _put(self, value: T) -> bool:
        with self._changed:
            if self._lossless:
                self._changed.wait_for(lambda: not _is_full(self._values) or self._closed)
            if self._closed:
                return False
            if self._merge and _is_full(self._values):
                value = self._merge(self._values[0], value)
            self._values.append(value)
            self._changed.notify_all()
            return True


class Worker:
    """An output's own thread. It runs jobs in order, and then `finish`.

    When `capacity` jobs are waiting, `submit` blocks. If `live`, it drops the oldest job instead,
    and counts it in `dropped`; with `backpressure` as well, it does so only once the output seems
    hung.

    Given a `unit` for the jobs, such as "frames", `close` reports the drops. The first error ends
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
        self._error: Exception | None = None
        # A daemon, so that a write that never returns cannot keep the program from ending.
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        """Queue a job. After `close` or an error it is ignored."""
        with self._changed:
            if not self._live or (self._backpressure and not self._hanging):
                timeout = _HANG_TIMEOUT if self._live else None
                self._changed.wait_for(lambda: not _is_full(self._jobs) or self._ended, timeout)
            if not self._ended:
                self._hanging = _is_full(self._jobs)
                self.dropped += self._hanging
                self._submitted += 1
                self._jobs.append(job)
                self._changed.notify_all()
        self._raise_error()

    def close(self) -> None:
        """Wait for the jobs and for `finish`."""
        was_open = not self._ended
        self._end()
        waiting = None
        while waiting != len(self._jobs):
            waiting = len(self._jobs)
            self._thread.join(_HANG_TIMEOUT if self._live else None)
        if was_open and self.dropped and self._unit:
            log_drops(self._name, self.dropped, self._submitted, "it could not keep up", self._unit)
        self._raise_error()
        if was_open and self._thread.is_alive():
            raise MienError(f"{self._name}: takes no more data; gave up waiting for it")

    def _run(self) -> None:
        failure = None
        try:
            while job := self._next():
                job()
        except Exception as error:
            failure = error
            self._end(failure)
        try:
            self._finish()
        except Exception as error:
            if not failure:
                self._end(error)

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._ended)
            self._changed.notify_all()
            return self._jobs.popleft() if self._jobs else None

    def _end(self, failure: Exception | None = None) -> None:
        with self._changed:
            self._ended, self._error = True, failure or self._error
            self._changed.notify_all()

    def _raise_error(self) -> None:
        with self._changed:
            failure, self._error = self._error, None
        if failure:
            raise failure


def log_drops(name: object, dropped: int, total: int, reason: str, unit: str = "frames") -> None:
    """Warn that a source or an output lost some of its frames, or of another `unit`."""
    log.warning("%s: %d of %d %s were dropped, since %s", name, dropped, total, unit, reason)


def _is_full[T](queue: deque[T]) -> bool:
    return len(queue) == queue.maxlen
