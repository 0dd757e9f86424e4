"""The emotion codes as text, for a run with no window."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress

from perception.names import NOBODY
from perception.reading import Reading


def code_of(reading: Reading) -> str:
    """The main face's code and its name."""
    emotion = reading.faces[0].emotion if reading.faces else None
    return f"{emotion.code if emotion else NOBODY} {emotion or 'nobody'}"


class CodePrinter:
    """Prints a line, with the time, whenever `describe` has something new to say of a reading."""

    def __init__(self, describe: Callable[[Reading], str]) -> None:
        self._describe, self._words = describe, ""
        # Python would wait at its exit for a buffer that nobody reads.
        self._out: io.RawIOBase | None = None
        if sys.stdout:
            self._out = open(sys.stdout.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115

    def write(self, reading: Reading) -> None:
        """Take the next reading."""
        before, self._words = self._words, self._describe(reading)
        if self._out and self._words != before:
            # The other outputs outlive a reader that has gone, as `head` does.
            with suppress(OSError):
                self._out.write(f"{reading.time:8.2f} s  {self._words}\n".encode())
