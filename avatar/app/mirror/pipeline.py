"""The one-way flow: source, reading, outputs, and only then the picture."""

import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple, cast

import cv2

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.detached import Output
from avatar.app.mirror.feed import Feed
from avatar.app.mirror.senders import Senders
from avatar.reading_filters import apply_gains, mirrored
from avatar.runtime.reader import FrameReader
from avatar.sources.frame import Frame
from perception.estimator import Measurement
from perception.reading import Picture, Reading


class FrameResult(NamedTuple):
    """A reading, with the frame that it came from; a take has none.

    `number` counts the readings, and `sent` is when its packets had left, by `time.perf_counter`.
    `face` is the main face as a lesson takes it, and `channel` is what the test pattern moves.
    """

    reading: Reading
    frame: Frame | None = None
    source: str = ""
    number: int = 0
    sent: float = 0.0
    face: Measurement | None = None
    channel: str = ""


def sights(
    feed: Feed,
    reader: FrameReader,
    senders: Senders,
    keepers: Sequence[Output],
    desk: Desk,
    stop: threading.Event,
) -> Generator[FrameResult]:
    """Read each item and hand it to the outputs, before giving it to whoever draws.

    `keepers` get it without the scene's gains, which are applied again when a take is played.
    """
    source = feed.source
    for number, item in enumerate(feed.items()):
        if feed.source is not source:
            reader.begin_again()
        scene, source = desk.scene, feed.source
        reader.follow(scene.tracking, still=source.still, live=source.live)
        reading = reader.read(item)
        shown = apply_gains(reading, scene.gains)
        outgoing = mirrored(shown) if scene.outputs.mirrored else shown
        senders.write(outgoing)
        sent = time.perf_counter()
        if scene.gains:
            outgoing = mirrored(reading) if scene.outputs.mirrored else reading
        for keeper in keepers:
            keeper.write(outgoing)
        desk.watchdog.feed()
        yield FrameResult(
            shown,
            item if isinstance(item, Frame) else None,
            source.caption,
            number,
            sent,
            reader.measurement(),
            feed.channel_at(reading.time),
        )
        if stop.is_set():
            return


def with_thumbnails(seen: Generator[FrameResult], side: int) -> Generator[FrameResult]:
    """The sights with pictures that fit a square of `side`, so that many can wait to be drawn."""
    with closing(seen):
        for sight in seen:
            if frame := sight.frame:
                height, width = frame.image.shape[:2]
                scale = min(1.0, side / max(height, width))
                size = max(1, round(width * scale)), max(1, round(height * scale))
                small = cast(Picture, cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))
                sight = sight._replace(frame=frame._replace(image=small, decoded=None))
            yield sight
