"""The camera man's frames in a window."""

from typing import Final

from avatar.render.static_mesh import ImageQuad
from avatar.render.window import open_window
from avatar.runtime.display import DisplayLoop
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.view import View, ViewWindow

_MAX_WINDOW: Final = (1280, 720)


def open_preview(session: Session, size: tuple[int, int]) -> DisplayLoop:
    """The loop that shows frames of this size, in a window that is open until the session ends."""
    scale = min(1, _MAX_WINDOW[0] / size[0], _MAX_WINDOW[1] / size[1])
    width, height = (max(1, round(side * scale)) for side in size)
    surface = open_window((width, height), session)
    view = _ImageView(size, session)
    window = ViewWindow(surface, view, session)
    if session.options.fullscreen:
        window.toggle_fullscreen()
    return DisplayLoop(session, view, window)


class _ImageView(View):
    max_wait = 0.1

    def __init__(self, size: tuple[int, int], session: Session) -> None:
        super().__init__(size)
        self._quad = ImageQuad(session)

    def fit(self, pixels: tuple[int, int], *, captured: bool) -> None:
        """The canvas keeps the frames' shape, and is letterboxed in the window."""

    def draw(self, result: FrameResult | None, seconds: float) -> None:
        if result and result.frame:
            self._quad.draw(result.frame.image, self.canvas)
