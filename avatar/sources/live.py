"""A live source that outlasts its faults, with black frames in place of those that do not come."""

import logging
import threading
import time
from collections.abc import Generator
from contextlib import closing
from typing import Final, NamedTuple, Protocol

import numpy as np

from avatar.errors import MienError, UsageError
from avatar.sources import READER_THREAD
from avatar.sources.frame import Frame
from avatar.timeline import Timeline
from perception.reading import Picture

# MERGED from avatar.sources.stillness:
# Pictures that still come, but show nothing: black ones, and one picture over and over.

BLACK: Final = "the picture is black; is the camera covered?"

# The brightest that a black picture gets, of 255.
_BLACK_LEVEL = 8
_BLACK_SECONDS, _FROZEN_SECONDS = 1.0, 2.0
# How long a camera that repeats itself stays open. A dark room can give identical black
# pictures all night, and a waking camera for seconds.
_RESTART_FROZEN, _RESTART_BLACK = 1.25, 30.0


def is_black(picture: Picture) -> bool:
    """Whether nothing at all can be seen. A dim room is not black."""
    return bool(_sample(picture).max() <= _BLACK_LEVEL)


def is_duplicate(picture: Picture, last: Picture) -> bool:
    """Whether the two are the same in every pixel."""
    # For a working camera the samples settle it.
    return np.array_equal(_sample(picture), _sample(last)) and np.array_equal(picture, last)


class BlackDetector:
    """Tells when pictures have been black for longer than a hand takes to pass the lens."""

    def __init__(self) -> None:
        self._since: float | None = None

    def sees(self, picture: Picture, seconds: float) -> bool:
        """Whether the darkness has lasted."""
        if not is_black(picture):
            self._since = None
        elif self._since is None:
            self._since = seconds
        return self._since is not None and seconds - self._since >= _BLACK_SECONDS


class FreezeDetector:
    """Tells when a camera repeats one picture exactly, as no working sensor does."""

    def __init__(self) -> None:
        self._picture: Picture = np.zeros((1, 1, 3), np.uint8)
        self._since = 0.0

    def fault(self, picture: Picture, seconds: float) -> str | None:
        """What is wrong, if the picture has been the same for seconds."""
        if not is_duplicate(picture, self._picture):
            self._picture, self._since = picture, seconds
        if seconds - self._since < _FROZEN_SECONDS:
            return None
        return BLACK if is_black(picture) else "frozen: it repeats one picture"

    def wants_restart(self, seconds_open: float) -> bool:
        """Whether to close the frozen camera and open it again, which thaws some drivers."""
        return seconds_open >= (_RESTART_BLACK if is_black(self._picture) else _RESTART_FROZEN)


def _sample(picture: Picture) -> Picture:
    step = max(1, max(picture.shape) // 48)
    return picture[::step, ::step]


# MERGED from avatar.sources.readers:
# The threads that read a live source, and connect to it again when it fails.
#
# One reader is enough while reads return. A read that hangs cannot be cancelled, so a second reader
# starts beside it. Whichever gets a picture first carries on, and the others end when they can.

FRAME_TIMEOUT: Final = 1.5
"""Seconds without a picture that make a fault, for all but slow sources."""

MAX_READERS: Final = 10
ENDED: Final = "the sender ended the stream"

_RETRY = 0.25
# With every reader hung for this many seconds, only a new process can free the device.
_HOPELESS = 60.0


class SourceUnavailable(MienError):
    """The source is not there, which is no news once it has been told how it went."""


class PermissionPending(MienError):
    """The system is asking the user whether to allow the source, which is worth waiting for."""


class SourceConnector(Protocol):
    """The way to a live source.

    It counts as hung after `silence` seconds between frames, or `opening` seconds before the first.
    """

    name: str
    silence: float
    opening: float

    def connect(self) -> Generator[Frame]:
        """The frames of one connection. A fault, now or later, is a `MienError`."""
        ...


class PollResult(NamedTuple):
    """The newest frame that has not been taken, and why no more are coming, if none are."""

    frame: Frame | None
    fault: str | None


class ReconnectingReader:
    """Keeps the newest frame of `link`. `first` is a connection that is already open.

    Frames' times are each connection's own. A clean end is a fault like any other if `wait`.
    """

    def __init__(
        self, link: SourceConnector, first: Generator[Frame] | None, *, wait: bool
    ) -> None:
        self.ended = False
        self._link, self._wait = link, wait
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

    def take(self, timeout: float) -> PollResult:
        """Wait up to `timeout` seconds for a frame. Raises what no new connection would mend."""
        with self._changed:
            self._changed.wait_for(lambda: self._frame or self.ended or self._error, timeout)
            frame, self._frame = self._frame, None
            if frame:
                return PollResult(frame, None)
            if self._error:
                raise self._error
            if not self.ended:
                self._watch(time.perf_counter())
            return PollResult(None, self._fault)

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
            if len(self._threads) < MAX_READERS:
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
        return SourceUnavailable(f"{self._link.name}: {ENDED}") if self._wait else None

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
            follows = isinstance(fault, SourceUnavailable) or len(self._rivals) > 1
            if self._fault is None or not follows:
                self._fault = str(fault)
            self._hung_at = time.perf_counter() + self._link.opening
            return True


log = logging.getLogger(__name__)

_STAND_IN_STEP = 0.1
# Recovery is told once it has lasted this many seconds, so that a loose plug fills no log.
_STEADY = 1.5


def live_frames(
    link: SourceConnector, stop: threading.Event, *, wait: bool, size: tuple[int, int]
) -> Generator[Frame]:
    """The newest frames of `link`, until `stop` is set. `size` serves until a picture has come.

    Unless `wait`, a fault at the start is raised here, and a clean end ends the frames.
    """
    first = None if wait else _once_allowed(link, stop)
    return _timed(_told(_filled(link, first, stop, wait, (size[1], size[0], 3)), link))


def _once_allowed(link: SourceConnector, stop: threading.Event) -> Generator[Frame]:
    told = False
    while True:
        try:
            return link.connect()
        except PermissionPending as question:
            if not told:
                log.warning("%s", question)
            told = True
            if stop.wait(_STAND_IN_STEP):
                raise


def _filled(
    link: SourceConnector,
    first: Generator[Frame] | None,
    stop: threading.Event,
    wait: bool,
    shape: tuple[int, ...],
) -> Generator[Frame]:
    darkness, fault, due = BlackDetector(), None, 0.0
    with closing(ReconnectingReader(link, first, wait=wait)) as readers:
        while not stop.is_set():
            ended = readers.ended
            news = readers.take(max(0.0, due - time.perf_counter()) if fault else _STAND_IN_STEP)
            if frame := news.frame:
                shape = frame.image.shape
                dark = darkness.sees(frame.image, frame.arrived)
                fault = frame.fault or (f"{link.name}: {BLACK}" if dark else None)
                if fault is None:
                    yield frame
            elif ended:
                log.info("%s: %s", link.name, ENDED)
                return
            else:
                fault = news.fault or fault
            if fault and (now := time.perf_counter()) >= due:
                due = now + _STAND_IN_STEP
                yield Frame(np.zeros(shape, np.uint8), 0.0, fault, now)


def _told(frames: Generator[Frame], link: SourceConnector) -> Generator[Frame]:
    """Log each cause once in an outage, and its end."""
    causes: set[str] = set()
    began = latest = 0.0
    with closing(frames):
        for frame in frames:
            if frame.fault:
                began, latest = began if causes else frame.arrived, frame.arrived
                if frame.fault not in causes:
                    causes.add(frame.fault)
                    log.warning("%s; waiting for a picture", frame.fault)
            elif causes and frame.arrived - latest >= _STEADY:
                causes.clear()
                log.info("%s: back after %.0f s", link.name, max(1.0, latest - began))
            yield frame


def _timed(frames: Generator[Frame]) -> Generator[Frame]:
    """Keep the source's own spacing while it works, and go by the clock across a break."""
    timeline, last, seconds = Timeline(), None, 0.0
    with closing(frames):
        for frame in frames:
            if last:
                whole = not (frame.fault or last.fault) and frame.seconds > last.seconds
                seconds += frame.seconds - last.seconds if whole else frame.arrived - last.arrived
            last = frame
            yield frame._replace(seconds=timeline.advance(seconds, 1e-3))
