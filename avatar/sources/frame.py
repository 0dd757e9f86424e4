"""Timed frames, and playing a sequence of them in real time or in a loop."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Final, NamedTuple, cast

import numpy as np

from avatar.sources.sound import Sound, joined
from avatar.timeline import Timeline
from perception.reading import Picture, Reading

if TYPE_CHECKING:
    from av import VideoFrame

NO_IMAGE: Final[Picture] = np.zeros((0, 0, 3), np.uint8)
"""The image in a frame of sound alone."""

_DEFAULT_STEP = 1 / 30
MAX_LAG: Final = 0.25
"""Seconds. After a longer stall, playback resumes from there instead of catching up."""


class Frame(NamedTuple):
    """An upright BGR image with square pixels, and its time in seconds from the source's start.

    `fault` says why a live source has no image; the frame is then a black placeholder. `arrived` is
    `time.perf_counter()` when a live frame was captured, or a paced one released. `decoded` is
    FFmpeg's own frame, before rotation and colour conversion, for re-encoding. `skipped` counts the
    live frames that were dropped unread since the previous one.

    `sound` is what is new of the source's own sound, and None if it has none. Its times count from
    this frame's, so it follows the frame onto any other clock.
    """

    image: Picture
    seconds: float
    fault: str | None = None
    arrived: float = 0.0
    decoded: VideoFrame | None = None
    skipped: int = 0
    sound: tuple[Sound, ...] | None = None

    @property
    def has_image(self) -> bool:
        """False for a frame of sound alone."""
        return self.image.size > 0

    def after(self, dropped: Frame | None) -> Frame:
        """This frame, with the sound of an earlier one that nobody will read."""
        if not (dropped and dropped.sound):
            return self
        # A frame from before a reconnection is on another clock.
        shift = min(0.0, dropped.seconds - self.seconds)
        earlier = tuple(each.shifted(shift) for each in dropped.sound)
        return self._replace(sound=joined(earlier, self.sound or ()))


Item = Frame | Reading
"""What a source gives: a frame to be analysed, or a take's stored reading of one."""


def paced[T: Item](
    items: Generator[T],
    stop: threading.Event,
    clock: Callable[[], float] = time.perf_counter,
    *,
    speed: float = 1.0,
    max_lag: float = MAX_LAG,
    restamp: Callable[[], bool] | None = None,
) -> Generator[T]:
    """The items in real time: each is released no sooner than its timestamp.

    While `restamp` says so, a delay is added to the timestamps instead of being made up or left
    out. They then keep to the `clock`, as a microphone's sound does.
    """
    start: float | None = None
    delay = 0.0
    with closing(items):
        for number, item in enumerate(items):
            origin = clock() - time_of(item) / speed
            # The wait after the first item is only for the outputs to open.
            if start is not None and origin > start and number > 1 and restamp and restamp():
                start, delay = origin, delay + (origin - start) * speed
            elif start is None or origin - start > max_lag:
                start = origin
            if stop.wait(max(0.0, start - origin)):
                return
            released = _at(item, time_of(item) + delay) if delay else item
            if isinstance(released, Frame):
                released = released._replace(arrived=clock())
            yield cast(T, released)


def playback(play: Callable[[], Generator[Item]], *, loop: bool) -> Generator[Item]:
    """The items of `play()`, repeated if `loop`, with increasing times that start at zero."""
    timeline = Timeline()
    while True:
        with closing(play()) as items:
            for item in items:
                yield _at(item, timeline.advance(time_of(item), _DEFAULT_STEP))
        if not loop:
            return


def reserve_heap(width: int, height: int) -> None:
    """Raise glibc's dynamic mmap threshold, so that it reuses the memory of images of this size.

    Otherwise it returns each one to the kernel, and the next one's page faults add a third to the
    cost of decoding. It keeps up to twice the largest block under 32 MB that it has seen freed.
    """
    np.empty(min(3 * width * height * 3, 31 * 2**20), np.uint8)


def has_sound(item: Item | None) -> bool:
    """Whether it is from a source with sound of its own."""
    return isinstance(item, Frame) and item.sound is not None


def time_of(item: Item) -> float:
    """Its time in seconds."""
    return item.seconds if isinstance(item, Frame) else item.time


def _at(item: Item, seconds: float) -> Item:
    if isinstance(item, Frame):
        return item._replace(seconds=seconds)
    return replace(item, time=seconds)
