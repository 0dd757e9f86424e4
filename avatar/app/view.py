"""The mirror's picture. The window and a headless recording both draw it."""

from avatar.app.pipeline import Sight
from avatar.behaviour import Mirror
from avatar.render.canvas import Canvas
from avatar.render.overlays.layout import Overlay, Overlays
from avatar.render.stage import Stage
from avatar.rig import Character, Pose


class View:
    """The character under its overlays, on `canvas`. It needs an open context."""

    def __init__(
        self, character: Character, size: tuple[int, int], caption: str, *, overlays: bool
    ) -> None:
        self.canvas = Canvas(size)
        self.overlays = Overlays(set(Overlay) if overlays else set(), caption)
        self._stage = Stage(character)
        self._behaviour = Mirror()

    def warm_up(self) -> None:
        """Have the driver compile its shaders now, which would otherwise freeze the first frame."""
        self._stage.draw(Pose(), self.canvas)
        self.canvas.read_rgba()

    def draw(self, sight: Sight | None, seconds: float) -> None:
        """Draw the moment `seconds`, from the newest sight if there is one."""
        pose = self._behaviour.update(sight.reading if sight else None, seconds)
        self._stage.draw(pose, self.canvas)
        if sight:
            self.overlays.draw(sight.reading, sight.picture, seconds, self.canvas)
