"""Timed sound, and what gives it."""

from enum import Enum, auto
from itertools import dropwhile
from typing import Final, NamedTuple, Protocol

from perception.reading import Floats

SOUND_SUFFIXES: Final = (
    ".wav", ".w64", ".aif", ".aifc", ".aiff", ".caf", ".au", ".flac", ".mp3", ".m4a", ".m4b",
    ".aac", ".ogg", ".oga", ".opus", ".weba", ".mka", ".wma", ".amr",
)  # fmt: skip
"""What marks a sound file in a folder. One that is named is known by its content."""

ONLY_SOUND: Final = "holds no video, only sound, which mien mirror and mien analyze can use"

_MAX_UNREAD = 30.0
"""Seconds."""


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

    def shifted(self, seconds: float) -> Sound:
        """The same sound, this much later."""
        return Sound(self.samples, self.rate, self.seconds + seconds)

    def split(self, seconds: float) -> tuple[Sound, Sound]:
        """The parts before and after this time, either of which may be empty."""
        samples, rate, start = self
        at = min(max(0, round((seconds - start) * rate)), len(samples))
        return Sound(samples[:at], rate, start), Sound(samples[at:], rate, start + at / rate)


def joined(earlier: tuple[Sound, ...], later: tuple[Sound, ...]) -> tuple[Sound, ...]:
    """Both, for a reader that has missed the first. One that hangs loses the oldest."""
    both = earlier + later
    return tuple(dropwhile(lambda each: each.seconds < both[-1].seconds - _MAX_UNREAD, both))


class SoundUse(Enum):
    """What is wanted of a source's sound. To `KEEP` it, a file plays on past its picture."""

    IGNORE = auto()
    HEAR = auto()
    KEEP = auto()


class SoundInput(Protocol):
    """A microphone. A source's own sound comes with its frames."""

    def read(self, seconds: float) -> list[Sound]:
        """All that has come and was not given yet, in order. It never waits.

        `seconds` is now, on the items' clock. Sound that was lost leaves a gap in the times.
        """
        ...

    def wait(self, timeout: float) -> object:
        """Return when the next sound comes, or after this many seconds."""
        ...
