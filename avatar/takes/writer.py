"""Saving readings as they come."""

from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

from avatar.errors import blaming
from avatar.takes.lines import encode_line
from avatar.takes.table import encode_header, encode_rows
from perception.reading import Reading


class Format(NamedTuple):
    """How a kind of file starts, and how it holds a reading, its source's name and landmarks."""

    header: Callable[[bool], bytes]
    encode: Callable[[Reading, str | None, bool], bytes]


FORMATS: Final = {
    ".jsonl": Format(lambda _: b"", encode_line),
    ".csv": Format(encode_header, encode_rows),
}


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading goes to the system whole and at once, so the file is readable however Mien ends.
    """

    def __init__(self, path: Path, *, landmarks: bool = False) -> None:
        self.path = path
        self._landmarks = landmarks
        self._format = FORMATS[path.suffix.lower()]
        with blaming(path, "cannot be written"):
            self._file = path.open("wb")
        self._put(self._format.header(landmarks))

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        self._put(self._format.encode(reading, name, self._landmarks))

    def close(self) -> None:
        """Let go of the file."""
        with blaming(self.path, "cannot be written"):
            self._file.close()

    def _put(self, content: bytes) -> None:
        with blaming(self.path, "cannot be written"):
            self._file.write(content)
            self._file.flush()
