"""The table of take formats, and the writer that streams readings to a file in one of them."""

from collections.abc import Callable
from typing import Final, NamedTuple

from avatar.files import OutputFile
from avatar.takes.jsonl import encode_line
from avatar.takes.table import encode_header, encode_rows
from perception.names import OwnExpression
from perception.reading import Reading

OwnExpressions = tuple[OwnExpression, ...]


class TakeFormat(NamedTuple):
    """A format's pure encoders, for the start of the file and for each reading.

    Both are told whether to include landmarks, and the user's own expressions in the first reading.
    `encode` first takes the reading and the name of its source.
    """

    header: Callable[[bool, OwnExpressions], bytes]
    encode: Callable[[Reading, str | None, bool, OwnExpressions], bytes]


FORMATS: Final = {
    ".jsonl": TakeFormat(
        header=lambda _landmarks, _own: b"",
        encode=lambda reading, source, landmarks, _own: encode_line(reading, source, landmarks),
    ),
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
        self._own: OwnExpressions | None = None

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
