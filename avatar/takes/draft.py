"""A file that is being written, and that costs no earlier one until it is finished."""

import logging
from contextlib import suppress
from pathlib import Path

from avatar.errors import blaming
from avatar.files import draft_for, lend_permissions, put_in_place

log = logging.getLogger(__name__)


class Draft:
    """Grows by whole pieces. If `path` is taken it grows beside it, as `NAME.unfinished.SUFFIX`.

    `place` is where it is now. Every fault is a `MienError`.
    """

    def __init__(self, path: Path) -> None:
        self._path = self.place = path
        self._length = 0
        with blaming(path, "cannot be written"):
            if path.is_file():
                self.place = draft_for(path)
            self._file = self.place.open("wb", buffering=0)
        if self.place != path:
            lend_permissions(path, self.place)

    @property
    def closed(self) -> bool:
        """Whether it has been finished, set aside or discarded."""
        return self._file.closed

    def add(self, piece: bytes | memoryview) -> None:
        """Hand a piece to the system at once. If it does not all fit, none of it stays."""
        with blaming(self._path, "cannot be written"):
            try:
                rest = memoryview(piece)
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError:
                # A pipe or a device cannot be cut back.
                with suppress(OSError):
                    self._file.truncate(self._file.seek(self._length))
                raise
        self._length += len(piece)

    def finish(self) -> None:
        """Close it, and put it in place of the earlier file unless it is empty."""
        if not self._length:
            self.discard()
            return
        with blaming(self._path, "cannot be written"):
            self._file.close()
            if self.place != self._path:
                put_in_place(self.place, self._path)
                self.place = self._path

    def set_aside(self) -> None:
        """Close it, and keep both it and the earlier file."""
        if not self._length:
            self.discard()
            return
        self._file.close()
        if self.place != self._path:
            log.warning("%s is as it was, and what was written is in %s", self._path, self.place)

    def discard(self) -> None:
        """Close it, and remove what it made."""
        self._file.close()
        if self.place.is_file():
            self.place.resolve().unlink()
