"""The threads that read a live source, and connect to it again when it fails.

One reader is enough while reads return. A read that hangs cannot be cancelled, so a second reader
starts beside it. Whichever gets a picture first carries on, and the others end when they can.
"""

import threading
import time
from collections.abc import Generator
from contextlib import closing
from typing import Final, NamedTuple, Protocol

from avatar.errors import MienError, UsageError
from avatar.sources import READER_THREAD
from avatar.sources.frame import Frame

SILENCE: Final = 1.5
"""Seconds without a picture that make a fault, for all but slow sources."""

MOST_READERS: Final = 10
ENDED: Final = "the sender ended the stream"

_RETRY = 0.25
# With every reader hung for this many seconds, only a new process can free the device.
_HOPELESS = 60.0


class Absent(MienError):
    """The source is not there, which is no news once it has been told how it went."""


class Unanswered(MienError):
    """The system is asking the user whether to allow the source, which is worth waiting for."""


class Link(Protocol):
    """The way to a live source.

    It counts as hung after `silence` seconds between frames, or `opening` seconds before the first.
    """

    name: str
    silence: float
    opening: float

    def connect(self) -> Generator[Frame]:
        """The frames of one connection. A fault, now or later, is a `MienError`."""
        ...


class News(NamedTuple):
    """The newest frame that has not been taken, and why no more are coming, if none are."""

    frame: Frame | None
    fault: str | None


class Readers:
    """Keeps the newest frame of `link`. `first` is a connection that is already open.

    Frames' times are each connection's own. A clean end is a fault like any other if `patient`.
    """

    def __init__(self, link: Link, first: Generator[Frame] | None, *, patient: bool) -> None:
        self.ended = False
        self._link, self._patient = link, patient
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._frame: Frame | None = None
        self._fault: str | None = None
        self._error: BaseException | None = None
        self._threads: list[threading.Thread] = []
        # Those that may still take over. The last is the one that connects again after a fault.
        self._rivals: list[threading.Thread] = []
        self._hung_at = self._silent_at = time.perf_counter() + link.silence
        with self._changed:
            self._start(first)

    def take(self, timeout: float) -> News:
        """Wait up to `timeout` seconds for a frame. Raises what no new connection would mend."""
        with self._changed:
            self._changed.wait_for(lambda: self._frame or self.ended or self._error, timeout)
            frame, self._frame = self._frame, None
            if frame:
                return News(frame, None)
            if self._error:
                raise self._error
            if not self.ended:
                self._watch(time.perf_counter())
            return News(None, self._fault)

    def close(self) -> None:
        """End the readers, and wait a moment for them to free the source."""
        self._closed.set()
        deadline = time.perf_counter() + 1
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.perf_counter()))

    def _watch(self, now: float) -> None:
        if self._fault is None and now > self._silent_at:
            self._fault = f"{self._link.name}: no picture is coming"
        if now > self._hung_at:
            self._threads = [each for each in self._threads if each.is_alive()]
            if len(self._threads) < MOST_READERS:
                self._start(None)
            elif now > self._hung_at + _HOPELESS:
                raise MienError(f"{self._link.name}: the driver hangs; start Mien again")

    def _start(self, frames: Generator[Frame] | None) -> None:
        thread = threading.Thread(
            target=self._read, args=(frames,), name=READER_THREAD, daemon=True
        )
        self._threads.append(thread)
        self._rivals.append(thread)
        self._hung_at = time.perf_counter() + self._link.opening
        thread.start()

    def _read(self, frames: Generator[Frame] | None) -> None:
        try:
            while self._goes_on_after(self._connection(frames)) and not self._closed.wait(_RETRY):
                frames = None
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _connection(self, frames: Generator[Frame] | None) -> MienError | None:
        """Read until it ends, and return the fault that ended it."""
        try:
            with closing(frames or self._link.connect()) as frames:
                for frame in frames:
                    if not self._post(frame):
                        break
        except UsageError:
            raise
        except MienError as error:
            # A traceback would keep the connection's buffers until the next collection.
            return type(error)(str(error))
        return Absent(f"{self._link.name}: {ENDED}") if self._patient else None

    def _post(self, frame: Frame) -> bool:
        with self._changed:
            reader = threading.current_thread()
            if self._closed.is_set() or reader not in self._rivals:
                return False
            self._rivals = [reader]
            skipped = self._frame.skipped + 1 if self._frame else 0
            self._frame, self._fault = frame._replace(skipped=skipped), None
            self._hung_at = self._silent_at = time.perf_counter() + self._link.silence
            self._changed.notify_all()
            return True

    def _goes_on_after(self, fault: MienError | None) -> bool:
        with self._changed:
            reader = threading.current_thread()
            if reader not in self._rivals:
                return False
            if fault is None:
                self.ended = True
                self._changed.notify_all()
                return False
            if reader is not self._rivals[-1]:
                self._rivals.remove(reader)
                return False
            # A device that a hung rival keeps busy would only hide the cause.
            follows = isinstance(fault, Absent) or len(self._rivals) > 1
            if self._fault is None or not follows:
                self._fault = str(fault)
            self._hung_at = time.perf_counter() + self._link.opening
            return True
