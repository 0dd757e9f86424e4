"""The operator's own window, for a mirror whose output is clean."""

from contextlib import ExitStack, closing

from imgui_bundle import imgui

from avatar.app.cadence import Cadence
from avatar.app.mirror.panel.host import Panel
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.mirror.lesson import MirrorLesson
from avatar.render.canvas import Canvas
from avatar.render.overlays.captions import CaptionOverlay
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.window import Window

_TITLE, _SIZE, _RATE = "Mien controls", (840, 600), 30


class ControlWindow:
    """The panel beside the tracked points and the emotion bars. It starts hidden.

    The points lie on the camera's picture only while `shows_camera`, which hiding the window ends:
    the whole desktop may be on the air.
    """

    def __init__(
        self, output: Window, running: Running, recording: Recording, tuition: MirrorLesson
    ) -> None:
        self.shows_camera, self._drawn_at = False, 0
        self._running, self._tuition, self._cadence = running, tuition, Cadence(_RATE)
        with ExitStack() as held:
            self.window = held.enter_context(
                closing(Window(_SIZE, _TITLE, vsync=False, hidden=True))
            )
            self.window.place_beside(output, _SIZE)
            with self.window.current():
                self._canvas, self._words = Canvas((1, 1)), CaptionOverlay(running.desk.complain)
                self._overlays = Overlays(set(), "", column=True)
                self.panel = Panel(self.window, running, recording, tuition, self._heading)
            held.pop_all()

    def draw(
        self,
        sight: FrameResult | None,
        seconds: float,
        keys: tuple[tuple[str, str], ...],
        caption: str,
        pictures: int,
    ) -> bool:
        """Draw it if that is due, with any `keys` to list. False if the panel has been closed."""
        # Where the computer cannot keep up, the output comes first.
        if self._cadence.wait(seconds) or pictures - self._drawn_at < 2 or not self.window.visible:
            return True
        self._drawn_at = pictures
        self._cadence.beat(seconds)
        canvas, overlays, prompt = self._canvas, self._overlays, self._tuition.prompt()
        with self.window.current():
            canvas.resize(self.window.pixels if prompt else self.panel.room())
            canvas.clear()
            if sight and not keys:
                overlays.shown = {Overlay.INSET} if prompt else {Overlay.INSET, Overlay.BARS}
                self._draw_sight(sight, seconds)
            if keys:
                overlays.draw_keys(keys, canvas)
            if prompt:
                overlays.draw_prompt(prompt, canvas)
            self._words.draw(None, caption, self._running.desk.scene.font, canvas, None)
            self.window.clear()
            canvas.present(canvas.size)
            still_open = bool(prompt) or self.panel.draw(sight, pictures)
            self.window.swap()
        return still_open

    def hide(self) -> None:
        """Take it off the desktop."""
        self.shows_camera = False
        with self.window.current():
            # A desktop may keep a window's last picture, and show that first when it comes back.
            self.window.clear()
            self.window.swap()
        self.window.hide()

    def close(self) -> None:
        """Free it."""
        with closing(self.window), self.window.current():
            self.panel.close()

    def _draw_sight(self, sight: FrameResult, seconds: float) -> None:
        picture = sight.frame.image if sight.frame and self.shows_camera else None
        overlays = self._overlays
        overlays.caption = sight.source if self.shows_camera else "Ctrl+I shows the camera"
        tracking = self._running.desk.scene.tracking
        overlays.zone, overlays.masks = tracking.zone, tracking.masks
        overlays.draw(sight.reading, picture, seconds, self._canvas)

    def _heading(self) -> None:
        if imgui.button("Quit Mien"):
            self._running.stop.set()
        imgui.same_line()
        _, self.shows_camera = imgui.checkbox("Show the camera here", self.shows_camera)
