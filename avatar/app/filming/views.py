"""The picture or video that `--view` names."""

import threading
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import cast

from avatar.app.threads import posted
from avatar.concurrency import BoundedQueue
from avatar.errors import MienError, UsageError
from avatar.sources.frame import Frame, paced
from avatar.sources.source import is_take, open_source, source_path
from perception.reading import Picture


class View:
    """A file loops. Until `play`, it gives the picture for each time, however long that takes."""

    def __init__(self, name: str, stop: threading.Event, stack: ExitStack) -> None:
        if is_take(source_path(name)):
            raise UsageError(f"{name}: a take holds no pictures to look at")
        source = open_source(name, stop, loop=True)
        self.live, self._stop = source.live, stop
        self.frames = cast(Generator[Frame], stack.enter_context(closing(source.items)))
        if (first := next(self.frames, None)) is None:
            raise MienError("interrupted")
        self._frame = first
        self._mailbox: BoundedQueue[Frame] | None = None

    def play(self, stack: ExitStack) -> None:
        """From now on, decode on another thread in real time, and give the newest picture."""
        frames = self.frames if self.live else paced(self.frames, self._stop)
        self._mailbox = posted(frames, self._stop, stack)

    def picture(self, seconds: float) -> Picture:
        if self._mailbox:
            self._frame = self._mailbox.take(0) or self._frame
        elif not self.live:
            while self._frame.seconds < seconds - 1e-3 and (frame := next(self.frames, None)):
                self._frame = frame
        return self._frame.image
