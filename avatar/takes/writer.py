"""The table of take formats, and the writer that streams readings to a file in one of them."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from avatar.files import OutputFile
from avatar.takes.jsonl import encode_line
from avatar.takes.table import encode_rows
from perception.reading import Reading

log = logging.getLogger(__name__)

FORMATS: Final[dict[str, Callable[[Reading, str | None, bool, Reading | None], bytes]]] = {
    ".jsonl": lambda reading, source, landmarks, _first: encode_line(reading, source, landmarks),
    ".csv": encode_rows,
}
"""Pure encoders of a reading, given its source's name, whether to include landmarks, and the file's
first reading, which is None while the file is empty."""


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading is written whole and unbuffered, so the file is readable however Mien ends. With
    `hands`, it has room for them even if they were not looked for in the first reading.
    """

    def __init__(self, output: OutputFile, *, landmarks: bool = False, hands: bool = False) -> None:
        self._output, self._landmarks, self._hands = output, landmarks, hands
        self._encode = FORMATS[output.path.suffix.lower()]
        self._first: Reading | None = None
        self._lacks_columns = False

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        if self._first is None:
            self._output.open(streaming=True)
            if self._hands or reading.hands:
                reading = replace(reading, follows_hands=True)
            self._lacks_columns = self._encode is encode_rows and not reading.follows_hands
        elif self._lacks_columns and reading.hands:
            self._lacks_columns = False
            log.warning("%s: began with no columns for hands; add --hands", self._output.path)
        first, self._first = self._first, self._first or reading
        self._output.write(self._encode(reading, name, self._landmarks, first))
        self._output.checkpoint()
