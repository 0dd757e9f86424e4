"""Timed sound, and what gives it."""

from typing import NamedTuple, Protocol

from perception.reading import Floats


class Sound(NamedTuple):
    """`samples` from -1 to 1, with a column for each of one or two channels, `rate` a second.

    `seconds` is the time of the first, on the clock of the items that it comes with.
    """

    samples: Floats
    rate: int
    seconds: float

    @property
    def end(self) -> float:
        """The time just after the last sample."""
        return self.seconds + len(self.samples) / self.rate


class SoundInput(Protocol):
    """A source's sound track, or a microphone."""

    def read(self, seconds: float) -> list[Sound]:
        """What has not been given yet, in order, for the item at `seconds`. It never waits.

        A file gives its sound up to the listener's `DELAY` past that time, so that the lips are in
        step. A live input gives all that has come. Sound that was lost leaves a gap in the times.
        """
        ...
