"""The table of take formats, and the writer that streams readings to a file in one of them."""

from collections.abc import Callable
from typing import Final

from avatar.files import OutputFile
from avatar.takes.jsonl import encode_line
from avatar.takes.table import encode_rows
from perception.reading import Reading

FORMATS: Final[dict[str, Callable[[Reading, str | None, bool, Reading | None], bytes]]] = {
    ".jsonl": lambda reading, source, landmarks, _first: encode_line(reading, source, landmarks),
    ".csv": encode_rows,
}
"""Pure encoders of a reading, given its source's name, whether to include landmarks, and the file's
first reading, which is None while the file is empty."""


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading is written whole and unbuffered, so the file is readable however Mien ends.
    """

    def __init__(self, output: OutputFile, *, landmarks: bool = False) -> None:
        self._output, self._landmarks = output, landmarks
        self._encode = FORMATS[output.path.suffix.lower()]
        self._first: Reading | None = None

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        if self._first is None:
            self._output.open(streaming=True)
        first, self._first = self._first, self._first or reading
        self._output.write(self._encode(reading, name, self._landmarks, first))
        self._output.checkpoint()
