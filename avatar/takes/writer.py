"""Saving readings as they come."""

from collections.abc import Callable
from typing import Final, NamedTuple

from avatar.files import OutputFile
from avatar.takes.jsonl import encode_line
from avatar.takes.table import encode_header, encode_rows
from perception.names import OwnExpression
from perception.reading import Reading

Own = tuple[OwnExpression, ...]


class TakeFormat(NamedTuple):
    """How a kind of file starts, and how it holds a reading, its source's name and landmarks."""

    header: Callable[[bool, Own], bytes]
    encode: Callable[[Reading, str | None, bool, Own], bytes]


FORMATS: Final = {
    ".jsonl": TakeFormat(lambda *_: b"", lambda *line: encode_line(*line[:3])),
    ".csv": TakeFormat(encode_header, encode_rows),
}


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading goes to the system whole and at once, so the file is readable however Mien ends.
    A table has columns for the own expressions of its first reading.
    """

    def __init__(self, output: OutputFile, *, landmarks: bool = False) -> None:
        self._output, self._landmarks = output, landmarks
        self._format = FORMATS[output.path.suffix.lower()]
        self._own: Own | None = None

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        header = b""
        if self._own is None:
            self._output.open(streaming=True)
            self._own = reading.expressions
            header = self._format.header(self._landmarks, self._own)
        self._output.write(header + self._format.encode(reading, name, self._landmarks, self._own))
        self._output.checkpoint()
