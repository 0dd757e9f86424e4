"""Saving readings as they come."""

from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple, Self

from avatar.errors import MienError
from avatar.takes.draft import Draft
from avatar.takes.lines import encode_line
from avatar.takes.table import encode_header, encode_rows
from perception.names import OwnExpression
from perception.reading import Reading

Own = tuple[OwnExpression, ...]


class Format(NamedTuple):
    """How a kind of file starts, and how it holds a reading, its source's name and landmarks."""

    header: Callable[[bool, Own], bytes]
    encode: Callable[[Reading, str | None, bool, Own], bytes]


FORMATS: Final = {
    ".jsonl": Format(lambda *_: b"", lambda *line: encode_line(*line[:3])),
    ".csv": Format(encode_header, encode_rows),
}


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading goes to the system whole and at once, so the file is readable however Mien ends.
    An earlier file is replaced on closing: but not after a fault, nor if a `with` block fails.
    A table has columns for the own expressions of its first reading.
    """

    def __init__(self, path: Path, *, landmarks: bool = False) -> None:
        self.path = path
        self._landmarks = landmarks
        self._format = FORMATS[path.suffix.lower()]
        self._draft = Draft(path)
        self._own: Own | None = None
        self._failed = False

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        own = reading.expressions if self._own is None else self._own
        header = self._format.header(self._landmarks, own) if self._own is None else b""
        try:
            self._draft.add(header + self._format.encode(reading, name, self._landmarks, own))
        except MienError:
            self._failed = True
            raise
        self._own = own

    def close(self) -> None:
        """Let go of the file. With no reading in it, none is left."""
        if self._draft.closed:
            return
        if self._failed:
            self._draft.set_aside()
        else:
            self._draft.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        self._failed |= fault is not None
        self.close()
