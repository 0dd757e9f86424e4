"""A file for FFmpeg to write, which a full disk cannot leave half changed."""

import os
from contextlib import suppress
from pathlib import Path


class DiskFile:
    """Takes nothing after its first fault, which `check` raises.

    Unlike FFmpeg's own files, it lets other threads run while the disk hangs at a video's end.
    """

    def __init__(self, path: Path) -> None:
        # FFmpeg opens the name to move an MP4's index, and would read `10:30.mp4` as a protocol.
        self.name = f"file:{path}"
        self._file = path.open("wb", buffering=0)
        self.seek, self.tell, self.seekable = self._file.seek, self._file.tell, self._file.seekable
        self._fault: OSError | None = None
        self._whole = 0

    def write(self, data: bytes) -> int:
        """Write all of `data`, or note why not."""
        left = memoryview(data)
        try:
            while left and not self._fault:
                left = left[self._file.write(left) :]
        except OSError as error:
            self._fault = error
        return len(data)

    def check(self) -> None:
        """Raise a fault, after cutting off what was written since the last check."""
        if self._fault:
            with suppress(OSError):
                self._file.truncate(self._whole)
            raise self._fault
        self._whole = os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        """Close the file."""
        self._file.close()
