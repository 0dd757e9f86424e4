"""The emotion codes as text, for a run with no window."""

import os
import sys

from perception.names import NOBODY
from perception.reading import Reading


class CodePrinter:
    """Prints a line when the main face's code changes: the time, the code and its name."""

    def __init__(self) -> None:
        self._code: int | None = None

    def write(self, reading: Reading) -> None:
        """Take the next reading."""
        emotion = reading.faces[0].emotion if reading.faces else None
        code = emotion.code if emotion else NOBODY
        if code == self._code:
            return
        self._code = code
        try:
            print(f"{reading.time:8.2f} s  {code} {emotion or 'nobody'}", flush=True)
        except OSError:
            # The other outputs outlive a reader that has gone, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
