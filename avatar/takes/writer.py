"""The table of take formats, and the writer that streams readings to a file in one of them."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.files import OutputFile
from avatar.takes.jsonl import encode_line
from avatar.takes.table import encode_header, encode_rows
from perception.reading import Reading, Voice

log = logging.getLogger(__name__)


class TakeFormat(NamedTuple):
    """Pure encoders. A format with a `header` has room only for what its first reading has.

    `line` is given a reading, its source's name, whether to include landmarks, and the file's first
    reading. `header` is given the first reading, and whether to include landmarks.
    """

    line: Callable[[Reading, str | None, bool, Reading], bytes]
    header: Callable[[Reading, bool], bytes] | None = None


FORMATS: Final = {
    ".jsonl": TakeFormat(lambda reading, source, points, _: encode_line(reading, source, points)),
    ".csv": TakeFormat(encode_rows, encode_header),
}


class TakeWriter:
    """Writes a take or a table, by the file's suffix.

    Each reading is written whole and unbuffered, so the file is readable however Mien ends. With
    `hands` or `voice`, it has room for that even if the first reading has none.
    """

    def __init__(
        self,
        output: OutputFile,
        *,
        landmarks: bool = False,
        hands: bool = False,
        voice: bool = False,
    ) -> None:
        self._output, self._landmarks, self._hands, self._voice = output, landmarks, hands, voice
        self._format = FORMATS[output.path.suffix.lower()]
        self._first: Reading | None = None
        self._lacks_hands = self._lacks_voice = False

    def write(self, reading: Reading, source: str | None = None) -> None:
        """Add a reading, with the name of the input that it came from."""
        # A file's name need not be valid Unicode, and the output must be.
        name = source and source.encode(errors="replace").decode()
        header = b""
        if self._first is None:
            self._output.open(streaming=True)
            if self._hands or reading.hands:
                reading = replace(reading, follows_hands=True)
            self._first = first = replace(reading, voice=Voice(0, {})) if self._voice else reading
            if self._format.header:
                header = self._format.header(first, self._landmarks)
                self._lacks_hands, self._lacks_voice = not first.follows_hands, not first.voice
        if self._lacks_hands and reading.hands:
            self._lacks_hands = False
            log.warning("%s: began with no columns for hands; add --hands", self._output.path)
        if self._lacks_voice and reading.voice:
            self._lacks_voice = False
            log.warning("%s: began with no columns for a voice; save a take", self._output.path)
        self._output.write(header + self._format.line(reading, name, self._landmarks, self._first))
        self._output.checkpoint()
