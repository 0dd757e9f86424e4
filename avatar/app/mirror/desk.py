"""Where changes to a running mirror meet: from keys, the panel, the scene file and the port."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Final, NamedTuple

from avatar.errors import MienError
from avatar.runtime.watchdog import Watchdog
from avatar.scene.editing import changed, differences
from avatar.scene.live import SceneFile
from avatar.scene.loading import check_scene
from avatar.scene.schema import Scene
from avatar.urls import redacted
from perception.names import Emotion

log = logging.getLogger(__name__)

_AT_THE_START: Final = {
    "outputs": {
        "size", "record", "split", "keep", "preferential", "webcam", "take", "log", "headless",
        "fullscreen", "display",
    },
    "control": {"listen"},
    "speech": {"voice"},
}  # fmt: skip


class Notice(NamedTuple):
    """Something that the operator was told, and when, by `time.perf_counter`."""

    words: str
    when: float


class Desk:
    """Holds the scene in force, which any thread may read. Only the main thread changes it.

    A change is made whole or not at all. `fitting` gets the picture ready for one: it returns
    False while it needs more time, and raises `MienError` if it cannot. `emotion` is what the
    character has been told to show, and `lines` what it has been told to say. `notice` is the
    last thing that the operator was told, and `fault` the last that was a complaint.
    """

    def __init__(self, scene: Scene, file: SceneFile | None = None) -> None:
        self.scene, self.file = scene, file
        self.emotion: Emotion | None = None
        self.lines: deque[str] = deque(maxlen=4)
        self.notice: Notice | None = None
        self.fault: Notice | None = None
        self.fitting: Callable[[Scene], bool] = lambda _: True
        self.chores: list[Callable[[], None]] = []
        self.watchdog = Watchdog()
        self._pending: Scene | None = None
        self._edited = False

    @property
    def wanted(self) -> Scene:
        """The scene with the changes that are still being got ready."""
        return self._pending or self.scene

    def change(self, **keys: Any) -> None:
        """Ask for other values, named as in `editing.changed`."""
        try:
            self._propose(keys)
        except MienError as error:
            self.complain(error)

    def tell(self, words: str) -> None:
        """Show a notice for a moment. Any thread may."""
        self.notice = Notice(redacted(words), time.perf_counter())

    def complain(self, error: MienError) -> None:
        """Report a fault that the mirror outlives. Any thread may."""
        words = " ".join(str(error).splitlines())
        log.error("%s", words)
        self.notice = self.fault = Notice(redacted(words), time.perf_counter())

    def tick(self) -> None:
        """Take up what has been asked for. The main loop calls it several times a second."""
        self.watchdog.check(self.scene.watchdog)
        for chore in (*self.chores, self._reload, self._settle):
            try:
                chore()
            except MienError as error:
                self.complain(error)

    def _propose(self, keys: dict[str, Any]) -> None:
        scene = changed(self.wanted, **keys)
        check_scene(scene)
        self._pending = scene

    def _reload(self) -> None:
        if self._edited:
            # An edit is told from the last that was accepted, so it waits for the one before it.
            return
        try:
            if self.file and (edits := self.file.edits(time.perf_counter())):
                self._propose(edits)
                self._edited = True
        except MienError as error:
            raise MienError(f"{error}; the last good scene stays") from error

    def _settle(self) -> None:
        scene, self._pending = self._pending, None
        edited, self._edited = self._edited, False
        if scene is None:
            return
        if not self.fitting(scene):
            self._pending, self._edited = scene, edited
            return
        news, self.scene = differences(self.scene, scene), scene
        if edited and self.file:
            self.file.accept()
            late = [
                f"{table}.{key}"
                for table, keys in _AT_THE_START.items()
                for key in sorted(keys.intersection(news.get(table, ())))
            ]
            log.info(
                "%s: reloaded%s",
                self.file.path,
                f"; {', '.join(late)} will change at the next start" if late else "",
            )
