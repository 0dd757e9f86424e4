"""A live source that outlasts its faults, with black frames in place of those that do not come."""

import logging
import threading
import time
from collections.abc import Generator
from contextlib import closing

import numpy as np

from avatar.sources.frame import Frame, Timeline
from avatar.sources.readers import ENDED, Link, Readers, Unanswered
from avatar.sources.stillness import BLACK, Darkness

log = logging.getLogger(__name__)

_STAND_IN_STEP = 0.1
# Recovery is told once it has lasted this many seconds, so that a loose plug fills no log.
_STEADY = 1.5


def lasting(
    link: Link, stop: threading.Event, *, patient: bool, size: tuple[int, int]
) -> Generator[Frame]:
    """The newest frames of `link`, until `stop` is set. `size` serves until a picture has come.

    Unless `patient`, a fault at the start is raised here, and a clean end ends the frames.
    """
    first = None if patient else _once_allowed(link, stop)
    return _timed(_told(_filled(link, first, stop, patient, (size[1], size[0], 3)), link))


def _once_allowed(link: Link, stop: threading.Event) -> Generator[Frame]:
    told = False
    while True:
        try:
            return link.connect()
        except Unanswered as question:
            if not told:
                log.warning("%s", question)
            told = True
            if stop.wait(_STAND_IN_STEP):
                raise


def _filled(
    link: Link,
    first: Generator[Frame] | None,
    stop: threading.Event,
    patient: bool,
    shape: tuple[int, ...],
) -> Generator[Frame]:
    darkness, fault, due = Darkness(), None, 0.0
    with closing(Readers(link, first, patient=patient)) as readers:
        while not stop.is_set():
            ended = readers.ended
            news = readers.take(max(0.0, due - time.perf_counter()) if fault else _STAND_IN_STEP)
            if frame := news.frame:
                shape = frame.picture.shape
                dark = darkness.sees(frame.picture, frame.arrived)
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


def _told(frames: Generator[Frame], link: Link) -> Generator[Frame]:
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
            yield frame._replace(seconds=timeline.place(seconds, 1e-3))
