"""The photo, video or stream that `--view` names."""

from collections.abc import Generator
from typing import cast

from avatar.concurrency import BoundedQueue
from avatar.errors import UsageError
from avatar.runtime.pipeline import in_background, prime
from avatar.runtime.session import Session
from avatar.sources.frame import Frame, paced
from avatar.sources.source import is_take, open_source, source_path
from perception.reading import Picture


class Footage:
    """A file loops. Until `play`, it gives the image for each time, however long that takes."""

    def __init__(self, name: str, session: Session) -> None:
        if is_take(source_path(name)):
            raise UsageError(f"{name}: a take holds no pictures to look at")
        source = open_source(name, session.stop, loop=True, record_sound=False)
        self.live, self.frames = source.live, cast(Generator[Frame], source.items)
        self._session, self._frame = session, cast(Frame, prime(source, session)[0])
        self.has_sound = self._frame.sound is not None
        self._queue: BoundedQueue[Frame] | None = None

    def play(self) -> None:
        """From now on, decode on another thread in real time, and give the newest image."""
        frames = self.frames if self.live else paced(self.frames, self._session.stop)
        self._queue = in_background(frames, self._session)

    def image_at(self, seconds: float) -> Picture:
        """The image to show at this time."""
        if self._queue:
            self._frame = self._queue.take(0) or self._frame
        elif not self.live:
            while self._frame.seconds < seconds - 1e-3 and (frame := next(self.frames, None)):
                self._frame = frame
        return self._frame.image
