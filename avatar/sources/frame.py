"""A picture and its time."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from avatar.timeline import Timeline
from perception.reading import Picture, Reading

if TYPE_CHECKING:
    from av import VideoFrame


class Frame(NamedTuple):
    """An upright picture with square pixels, and its time in seconds from the source's start.

    `fault` says why a live source has no picture, and the frame is then a black stand-in.
    `arrived` is `time.perf_counter()` when a live frame was captured or a paced one released.
    `decoded` is FFmpeg's own frame, not turned upright, for an encoder to use as it is.
    `skipped` is how many live frames came since the last, and gave way to this one unread.
    """

    image: Picture
    seconds: float
    fault: str | None = None
    arrived: float = 0.0
    decoded: VideoFrame | None = None
    skipped: int = 0


def reserve_heap(width: int, height: int) -> None:
    """Have the allocator reuse the memory of pictures of this size.

    Otherwise glibc hands each one back to the kernel, and faulting the next one in adds a third to
    the cost of decoding. It keeps up to twice the largest block under 32 MB that it has seen freed.
    """
    np.empty(min(3 * width * height * 3, 31 * 2**20), np.uint8)


# MERGED from avatar.sources.pacing:
# Playing a file as if it were happening now.

Item = Frame | Reading
"""What a source gives: a picture to be read, or a take's reading of one."""


_USUAL_STEP = 1 / 30
# After a longer hold-up than this, in seconds, play goes on from there and does not race.
_MOST_LATE = 0.25


def time_of(item: Item) -> float:
    """The item's time in its source, in seconds."""
    return item.seconds if isinstance(item, Frame) else item.time


def paced[T: Item](
    items: Generator[T], stop: threading.Event, clock: Callable[[], float] = time.perf_counter
) -> Generator[T]:
    """Every item, each no sooner than its time."""
    start: float | None = None
    with closing(items):
        for item in items:
            on_time = clock() - time_of(item)
            if start is None or on_time - start > _MOST_LATE:
                start = on_time
            if stop.wait(max(0.0, start - on_time)):
                return
            yield cast(T, item._replace(arrived=clock())) if isinstance(item, Frame) else item


def playback(play: Callable[[], Generator[Item]], *, loop: bool) -> Generator[Item]:
    """What `play` gives, over and over if `loop`, at times that start at zero and only grow."""
    timeline = Timeline()
    while True:
        with closing(play()) as items:
            for item in items:
                seconds = timeline.advance(time_of(item), _USUAL_STEP)
                if isinstance(item, Frame):
                    yield item._replace(seconds=seconds)
                else:
                    yield replace(item, time=seconds)
        if not loop:
            return
