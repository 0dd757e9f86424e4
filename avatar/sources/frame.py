"""A picture and its time."""

from typing import NamedTuple

from perception.reading import Picture


class Frame(NamedTuple):
    """An upright picture with square pixels, and its time in seconds from the source's start.

    `fault` says why a live source has no picture, and the frame is then a black stand-in.
    `arrived` is `time.perf_counter()` when a live frame was captured or a paced one released.
    """

    picture: Picture
    seconds: float
    fault: str | None = None
    arrived: float = 0.0


class Timeline:
    """Turns a source's timestamps into times that start at zero and only grow.

    Stamps can be absent, repeat, wrap round or start again, and every filter downstream divides
    by the time between frames.
    """

    def __init__(self) -> None:
        self._offset = 0.0
        self._seconds: float | None = None

    def place(self, stamp: float | None, usual_step: float) -> float:
        """The time of the next frame; `usual_step` after the last if its stamp is of no use."""
        last = self._seconds
        if last is not None and stamp is not None and stamp + self._offset > last + 1e-6:
            self._seconds = stamp + self._offset
        else:
            self._seconds = 0.0 if last is None else last + usual_step
            if stamp is not None:
                self._offset = self._seconds - stamp
        return self._seconds
