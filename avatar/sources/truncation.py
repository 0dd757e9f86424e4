"""Detecting truncation in the formats whose length FFmpeg guesses from what is left."""

import re
from pathlib import Path

_TOLERANCE = 1024
"""Bytes. Some writers miscount their own header."""
_SHORT = "it has less sound than its header states"
# The flags say that a count of frames follows, and then one of bytes.
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)


def truncation(path: Path, kind: str) -> str | None:
    """How a file of the format that FFmpeg calls `kind` shows that it is cut short, if it does."""
    if not path.is_file():
        return None
    size = path.stat().st_size
    match kind:
        case "gif" if not _read(path, size - 64, 64).rstrip(b"\0\r\n").endswith(b"\0;"):
            return "the animation has no end mark"
        # One that was written to a pipe states about 2 or 4 GB.
        case "wav" if size + _TOLERANCE < int.from_bytes(_read(path, 4, 4), "little") < 0x7FFF0000:
            return _SHORT
        case "mp3" if size + _TOLERANCE < _stated_mp3_size(path):
            return _SHORT
        case "ogg" if _ends_within_page(_read(path, size - 2**16, 2**16)):
            return "it breaks off in the middle of a page"
    return None


def _stated_mp3_size(path: Path) -> int:
    """By the Xing header in the frame after any ID3 tag, or else 0."""
    head = _read(path, 0, 10)
    tag = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
    found = _XING.search(_read(path, 10 + tag if head.startswith(b"ID3") else 0, 64))
    return int.from_bytes(found[1]) if found else 0


def _ends_within_page(tail: bytes) -> bool:
    """A recording of an Ogg stream has no end mark, so only its last page's size can tell."""
    _, found, page = tail.rpartition(b"OggS\0")
    # The rest of the header ends in a count of segments, which the size of each follows.
    segments = int.from_bytes(page[21:22])
    return bool(found) and len(page) < 22 + segments + sum(page[22 : 22 + segments])


def _read(path: Path, start: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, start))
        return file.read(count)
