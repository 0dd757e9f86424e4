"""Noticing that a scene file has been edited."""

from pathlib import Path
from typing import Any

from avatar.scene.editing import differences
from avatar.scene.loading import load_scene

_PERIOD = 0.3


class SceneFile:
    """A scene file as it was last read."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._read = self._seen = self._stamp()
        self._scene = self._offered = load_scene(str(self.path))
        self._due = 0.0

    def edits(self, seconds: float) -> dict[str, Any]:
        """The keys that differ from the last accepted file. A broken one raises `MienError`, once.

        A change must stand for a moment, since an editor may empty the file before it writes.
        """
        if seconds < self._due:
            return {}
        self._due, before, self._seen = seconds + _PERIOD, self._seen, self._stamp()
        if self._seen != before or self._seen == self._read:
            return {}
        self._read = self._seen
        self._offered = load_scene(str(self.path))
        return differences(self._scene, self._offered)

    def accept(self) -> None:
        """The last edits are in force."""
        self._scene = self._offered

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size
