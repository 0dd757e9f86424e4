"""Reading a live source on a thread, with timeouts, reconnection and placeholder frames.

One reader thread is enough while reads return. A read that hangs cannot be cancelled, so another
thread starts beside it. The first to get a frame carries on, and the others end when they can.

A source can also fail while it still delivers frames, which are then black or frozen.
"""

import logging
import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from threading import Condition, Event, Thread, current_thread
from typing import Final, Protocol

import numpy as np

from avatar.errors import MienError, UsageError
from avatar.sources import READER_THREAD
from avatar.sources.frame import Frame
from avatar.timeline import Timeline
from perception.reading import Picture

log = logging.getLogger(__name__)

BLACK_MESSAGE: Final = "the picture is black; is the camera covered?"

# The brightest pixel of a black image, of 255.
_BLACK_LEVEL = 8
# Video is black or frozen only after this long, so that a hand may pass the lens.
_BLACK_SECONDS, _FROZEN_SECONDS = 1.0, 2.0
# How many seconds a camera that repeats itself stays open. A dark room can give identical black
# images all night, and a waking camera for seconds.
_RESTART_FROZEN, _RESTART_BLACK = 1.25, 30.0

FRAME_TIMEOUT: Final = 1.5
"""Seconds without a frame that count as a fault, for all but slow sources."""

MAX_READERS: Final = 10
_ENDED: Final = "the sender ended the stream"

_RECONNECT_DELAY = 0.25
# With every reader hung for this many seconds, only a new process can free the device.
_GIVE_UP_SECONDS = 60.0

_PLACEHOLDER_STEP = 0.1
# Recovery is logged only once it has lasted this long, so that a loose plug cannot flood the log.
_RECOVERY_SECONDS = 1.5


class SourceUnavailable(MienError):
    """The source is not there. This never replaces a more specific fault already reported."""


class PermissionPending(MienError):
    """The OS is asking the user whether to allow the source, which is worth waiting for."""


class SourceConnector(Protocol):
    """Opens connections to one live source.

    A connection is hung after `frame_timeout` seconds between frames, or `connect_timeout` seconds
    before the first.
    """

    name: str
    frame_timeout: float
    connect_timeout: float

    def connect(self) -> Generator[Frame]:
        """The frames of one connection. A fault, now or later, is a `MienError`."""
        ...


def live_frames(
    connector: SourceConnector,
    stop: Event,
    *,
    wait: bool,
    size: tuple[int, int],
    pace: Callable[[], float] | None = None,
) -> Generator[Frame]:
    """The source's newest frames until `stop` is set, with black placeholders during an outage.

    Placeholders have the last frame's size, or at first `size` (width, height). Unless `wait`, a
    fault at the start is raised here, and a clean end of the source ends the frames.

    `pace` may delay each placeholder. It returns the seconds until the next, or 0 for the usual.
    """
    first = None if wait else _connect_when_permitted(connector, stop)
    frames = _with_placeholders(connector, first, stop, wait, (size[1], size[0], 3), pace)
    return _retimed(_logging_outages(frames, connector))


def _connect_when_permitted(connector: SourceConnector, stop: Event) -> Generator[Frame]:
    logged = False
    while True:
        try:
            return connector.connect()
        except PermissionPending as pending:
            if not logged:
                log.warning("%s", pending)
            logged = True
            if stop.wait(_PLACEHOLDER_STEP):
                raise


def _with_placeholders(
    connector: SourceConnector,
    first: Generator[Frame] | None,
    stop: Event,
    wait: bool,
    shape: tuple[int, ...],
    pace: Callable[[], float] | None,
) -> Generator[Frame]:
    black_since, fault, due = math.inf, None, 0.0
    unread: Frame | None = None
    with closing(ReconnectingReader(connector, first, wait=wait)) as reader:
        while not stop.is_set():
            ended = reader.ended
            timeout = max(0.0, due - time.perf_counter()) if fault else _PLACEHOLDER_STEP
            frame, reader_fault = reader.poll(timeout)
            if frame:
                frame, unread = frame.after(unread), None
                shape = frame.image.shape if frame.has_image else shape
                black_since = min(black_since, frame.arrived) if is_black(frame.image) else math.inf
                black = frame.arrived - black_since >= _BLACK_SECONDS
                fault = frame.fault or (f"{connector.name}: {BLACK_MESSAGE}" if black else None)
                if fault is None:
                    yield frame
                else:
                    unread = frame
            elif ended:
                log.info("%s: %s", connector.name, _ENDED)
                return
            else:
                fault = reader_fault or fault
            if fault and time.perf_counter() >= due:
                step = (pace and pace()) or _PLACEHOLDER_STEP
                now = time.perf_counter()
                # A black picture's time and sound are still good.
                seconds, sound = (unread.seconds, unread.sound) if unread else (math.nan, None)
                due, unread = now + step, None
                yield Frame(np.zeros(shape, np.uint8), seconds, fault, now, sound=sound)


def _logging_outages(frames: Generator[Frame], connector: SourceConnector) -> Generator[Frame]:
    """Log each cause once per outage, and the recovery."""
    causes: set[str] = set()
    began = latest = 0.0
    with closing(frames):
        for frame in frames:
            if frame.fault:
                began, latest = began if causes else frame.arrived, frame.arrived
                if frame.fault not in causes:
                    causes.add(frame.fault)
                    log.warning("%s; waiting for a picture", frame.fault)
            elif causes and frame.arrived - latest >= _RECOVERY_SECONDS:
                causes.clear()
                log.info("%s: back after %.0f s", connector.name, max(1.0, latest - began))
            yield frame


def _retimed(frames: Generator[Frame]) -> Generator[Frame]:
    """Keep the source's own frame intervals where it has any, and else use the clock."""
    timeline, last, seconds = Timeline(), None, 0.0
    with closing(frames):
        for frame in frames:
            if last:
                step = frame.seconds - last.seconds
                seconds += step if step > 0 else frame.arrived - last.arrived
            last = frame
            yield frame._replace(seconds=timeline.advance(seconds, 1e-3))


class ReconnectingReader:
    """Keeps a source's newest frame, and reconnects after a fault.

    `first` is a connection that is already open. Timestamps are each connection's own. With `wait`,
    a clean end is a fault like any other.
    """

    def __init__(
        self, connector: SourceConnector, first: Generator[Frame] | None, *, wait: bool
    ) -> None:
        self.ended = False
        self._connector, self._wait = connector, wait
        self._changed = Condition()
        self._closed = Event()
        self._frame: Frame | None = None
        self._fault: str | None = None
        self._error: BaseException | None = None
        self._threads: list[Thread] = []
        # The threads that may still take over. Only the last reconnects after a fault.
        self._candidates: list[Thread] = []
        self._hang_deadline = self._frame_deadline = time.perf_counter() + connector.frame_timeout
        with self._changed:
            self._start(first)

    def poll(self, timeout: float) -> tuple[Frame | None, str | None]:
        """The newest frame within `timeout` seconds, or else why none is coming, if that is known.

        Raises what reconnecting cannot mend.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._frame or self.ended or self._error, timeout)
            frame, self._frame = self._frame, None
            if frame:
                return frame, None
            if self._error:
                raise self._error
            if not self.ended:
                self._check_timeouts(time.perf_counter())
            return None, self._fault

    def close(self) -> None:
        """Stop the threads, and wait up to a second for them to release the source."""
        self._closed.set()
        deadline = time.perf_counter() + 1
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.perf_counter()))

    def _check_timeouts(self, now: float) -> None:
        if self._fault is None and now > self._frame_deadline:
            self._fault = f"{self._connector.name}: no picture is coming"
        if now > self._hang_deadline:
            self._threads = [each for each in self._threads if each.is_alive()]
            if len(self._threads) < MAX_READERS:
                self._start(None)
            elif now > self._hang_deadline + _GIVE_UP_SECONDS:
                raise MienError(f"{self._connector.name}: the driver hangs; start Mien again")

    def _start(self, frames: Generator[Frame] | None) -> None:
        thread = Thread(target=self._read, args=(frames,), name=READER_THREAD, daemon=True)
        self._threads.append(thread)
        self._candidates.append(thread)
        self._hang_deadline = time.perf_counter() + self._connector.connect_timeout
        thread.start()

    def _read(self, frames: Generator[Frame] | None) -> None:
        try:
            while self._should_reconnect(self._read_connection(frames)):
                if self._closed.wait(_RECONNECT_DELAY):
                    return
                frames = None
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _read_connection(self, frames: Generator[Frame] | None) -> MienError | None:
        """Read one connection to its end, and return the fault that ended it."""
        try:
            with closing(frames or self._connector.connect()) as frames:
                for frame in frames:
                    if not self._publish(frame):
                        break
        except UsageError:
            raise
        except MienError as error:
            # A traceback would keep the connection's buffers until the next collection.
            return type(error)(str(error))
        return SourceUnavailable(f"{self._connector.name}: {_ENDED}") if self._wait else None

    def _publish(self, frame: Frame) -> bool:
        with self._changed:
            reader = current_thread()
            if self._closed.is_set() or reader not in self._candidates:
                return False
            self._candidates = [reader]
            skipped = self._frame.skipped + 1 if self._frame else 0
            self._frame, self._fault = frame.after(self._frame)._replace(skipped=skipped), None
            deadline = time.perf_counter() + self._connector.frame_timeout
            self._hang_deadline = self._frame_deadline = deadline
            self._changed.notify_all()
            return True

    def _should_reconnect(self, fault: MienError | None) -> bool:
        with self._changed:
            reader = current_thread()
            if reader not in self._candidates:
                return False
            if fault is None:
                self.ended = True
                self._changed.notify_all()
                return False
            if reader is not self._candidates[-1]:
                self._candidates.remove(reader)
                return False
            # Reporting that a hung thread keeps the device busy would hide the real cause.
            secondary = isinstance(fault, SourceUnavailable) or len(self._candidates) > 1
            if self._fault is None or not secondary:
                self._fault = str(fault)
            self._hang_deadline = time.perf_counter() + self._connector.connect_timeout
            return True


class FreezeDetector:
    """Detects a camera that repeats one image exactly, as no working sensor does."""

    def __init__(self) -> None:
        self._image: Picture = np.zeros((1, 1, 3), np.uint8)
        self._since = 0.0

    def fault(self, image: Picture, seconds: float) -> str | None:
        """What is wrong, if the image has stayed the same for `_FROZEN_SECONDS`."""
        if not is_duplicate(image, self._image):
            self._image, self._since = image, seconds
        if seconds - self._since < _FROZEN_SECONDS:
            return None
        return BLACK_MESSAGE if is_black(image) else "frozen: it repeats one picture"

    def needs_restart(self, seconds_open: float) -> bool:
        """Whether to close and reopen the frozen camera, which revives some drivers."""
        return seconds_open >= (_RESTART_BLACK if is_black(self._image) else _RESTART_FROZEN)


def is_black(image: Picture) -> bool:
    """Whether nothing at all can be seen. A dim room is not black."""
    return bool(image.size and _subsample(image).max() <= _BLACK_LEVEL)


def is_duplicate(image: Picture, last: Picture) -> bool:
    """Whether the two are identical in every pixel."""
    # For a working camera the subsamples already differ.
    return np.array_equal(_subsample(image), _subsample(last)) and np.array_equal(image, last)


def _subsample(image: Picture) -> Picture:
    step = max(1, max(image.shape) // 48)
    return image[::step, ::step]
