"""The camera man's picture in a window."""

import threading
from contextlib import ExitStack
from typing import Final

from avatar.app.filming.screen import Screen
from avatar.app.filming.shooting import Shot
from avatar.concurrency import BoundedQueue
from avatar.render.static_mesh import ImageQuad

_LARGEST: Final = (1280, 720)


class Preview:
    """A window for pictures of `size`, which is open until `stack` closes."""

    def __init__(
        self, size: tuple[int, int], fullscreen: bool, stop: threading.Event, stack: ExitStack
    ) -> None:
        scale = min(1, _LARGEST[0] / size[0], _LARGEST[1] / size[1])
        width, height = (max(1, round(side * scale)) for side in size)
        self._screen, self._stop = Screen((width, height), fullscreen, stop, stack), stop
        self._screen.canvas.resize(size)
        self._flat = ImageQuad(stack)

    def run(self, mailbox: BoundedQueue[Shot]) -> None:
        """Show each shot, until they end or the user stops it."""
        while not (mailbox.finished or self._stop.is_set()):
            if shot := mailbox.take():
                self._flat.draw(shot.picture, self._screen.canvas)
            self._screen.show()
