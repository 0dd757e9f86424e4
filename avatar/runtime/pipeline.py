"""The perception loop: a source's items are read, and each result passes through some stages.

It has a thread of its own, so that a slow or blocked window holds up nothing else.
"""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Final, NamedTuple, cast

import cv2

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.sources.frame import Frame, Item, has_sound
from avatar.sources.sound import Sound, joined
from avatar.sources.source import Source
from avatar.voice_animation import keep_closure
from perception.estimator import Measurement
from perception.names import EventKind
from perception.reading import Picture, Reading

_BACKLOG: Final = 150
"""How many frames a recording may be behind before the file that is playing waits for it."""


class FrameResult(NamedTuple):
    """A reading, with the frame that it came from; a take and sound alone have none.

    `number` counts the readings, and `measurement` is the main face as a lesson takes it. `sent`
    is when the sinks had been given it, by `time.perf_counter`. `source` says what kind of source
    gave it, and `channel` is what the test pattern moves. Once the sinks have had it, `reading`
    has the scene's gains and shape responses, and `tracked` is the reading without them.
    """

    reading: Reading
    frame: Frame | None = None
    number: int = 0
    measurement: Measurement | None = None
    sent: float = 0.0
    source: str = ""
    channel: str = ""
    tracked: Reading | None = None
    expressions: Mapping[str, float] = MappingProxyType({})
    """The level of each expression that a hotkey shows."""
    sound: tuple[Sound, ...] = ()
    """What came from the microphone, or else the source, since the last result."""
    has_sound: bool = False
    """Whether the source has sound of its own, decoded or not."""


PipelineStage = Callable[[FrameResult], FrameResult]


class Timing(NamedTuple):
    """What decides whether a run drops frames to keep time, or takes time to keep frames.

    It is `real_time` if anyone is watching or listening, and `offline_recording` if it records
    with no window.
    """

    live_source: bool
    real_time: bool
    offline_recording: bool = False

    @property
    def urgent(self) -> bool:
        """Whether a person or a camera is waiting, so that no sink may hold up the rest."""
        return self.real_time or self.live_source

    @property
    def lossless(self) -> bool:
        """Whether every frame is drawn."""
        return self.offline_recording and not self.live_source

    @property
    def buffered(self) -> bool:
        """Whether frames queue up, so that packets keep time while the drawing catches up."""
        return self.lossless and self.real_time


class PrimedSource:
    """A source whose `first` item has been read, so that a bad one fails before any output opens.

    That is None only if the run was stopped while it waited.
    """

    def __init__(self, source: Source) -> None:
        self.source, self.first = source, next(source.items, None)

    def items(self) -> Generator[Item]:
        """All of them. A camera's first has grown old meanwhile, and is left out."""
        if (first := self.first) is not None and not self.source.live:
            # A paced frame is released only now, and a microphone is timed from that moment.
            if isinstance(first, Frame) and first.arrived:
                first = first._replace(arrived=time.perf_counter())
            yield first
        yield from self.source.items


def prime(source: Source, session: Session) -> tuple[Item, Generator[Item]]:
    """The `first` item and the `items` of a source, which is closed with the session."""
    session.callback(source.items.close)
    primed = PrimedSource(source)
    if primed.first is None:
        raise MienError("interrupted")
    return primed.first, primed.items()


class Pipeline:
    """Reads each item, and hands the result through the `stages` in order."""

    def __init__(self, items: Iterable[Item], reader: FrameReader, *stages: PipelineStage) -> None:
        self._items, self._reader, self._stages = items, reader, stages

    def start(self, session: Session, timing: Timing | None = None) -> BoundedQueue[FrameResult]:
        """Run until the session stops. The queue has the newest result, unless `timing` says."""
        lossless, buffered = (timing.lossless, timing.buffered) if timing else (False, False)
        results = self._results(session)
        return in_background(results, session, lossless, _BACKLOG if buffered else 1, _merged)

    def _results(self, session: Session) -> Generator[FrameResult]:
        for number, item in enumerate(self._items):
            reading = self._reader.read(item)
            frame = item if isinstance(item, Frame) else None
            result = FrameResult(
                reading,
                frame if frame and frame.has_image else None,
                number,
                self._reader.measurement(),
                sound=self._reader.sound,
                has_sound=has_sound(item),
            )
            for stage in self._stages:
                result = stage(result)
            yield result
            if session.stop.is_set():
                return


def _merged(skipped: FrameResult, result: FrameResult) -> FrameResult:
    """Sound and waves are no state, and lips shut briefly, so a slow display would miss them."""
    result = result._replace(reading=keep_closure(skipped.reading, result.reading))
    if skipped.sound:
        result = result._replace(sound=joined(skipped.sound, result.sound))
    if not (waves := [each for each in skipped.reading.events if each.kind is EventKind.WAVE]):
        return result
    events = tuple(dict.fromkeys((*waves, *result.reading.events)))
    return result._replace(reading=replace(result.reading, events=events))


def in_background[T](
    values: Generator[T],
    session: Session,
    lossless: bool = False,
    capacity: int = 1,
    merge: Callable[[T, T], T] | None = None,
) -> BoundedQueue[T]:
    """A queue that another thread fills with `values` until the session closes, which stops it."""
    # By default a thread waits 5 ms for the GIL, each time it comes back from a library.
    sys.setswitchinterval(0.001)
    queue: BoundedQueue[T] = BoundedQueue(lossless=lossless, capacity=capacity, merge=merge)
    session.callback(queue.fill(values).join)
    session.callback(queue.close)
    session.callback(session.stop.set)
    return queue


def thumbnail(side: int, result: FrameResult) -> FrameResult:
    """A stage that fits the frame in a square of `side`, so that many can wait to be drawn."""
    if not (frame := result.frame):
        return result
    height, width = frame.image.shape[:2]
    scale = min(1.0, side / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    image = cast(Picture, cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))
    return result._replace(frame=frame._replace(image=image, decoded=None))
