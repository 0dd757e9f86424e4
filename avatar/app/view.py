"""The mirror's picture. The window and a headless recording both draw it."""

from avatar.app.choices import BehaviourName
from avatar.app.pipeline import Sight
from avatar.app.scene.behaviours import MAKERS
from avatar.app.scene.dressing import look_of
from avatar.app.scene.schema import Scene
from avatar.app.speaking import Speaking
from avatar.render.canvas import Canvas
from avatar.render.overlays.captions import Captions
from avatar.render.overlays.layout import Overlay, Overlays
from avatar.render.stage import Stage
from avatar.rig import Character, Pose


class View:
    """The character under its overlays, on `canvas`. It needs an open context."""

    def __init__(
        self, character: Character, scene: Scene, source_name: str, speaking: Speaking
    ) -> None:
        self.canvas = Canvas(scene.outputs.size)
        self.overlays = Overlays(set(map(Overlay, scene.overlays)), source_name)
        self.behaviour = scene.behaviour
        self._scene, self._speaking = scene, speaking
        self._captions = Captions()
        self._stage = self._staged(character)
        self._behaviour = MAKERS[scene.behaviour](scene)

    def change_character(self, character: Character) -> None:
        """Put another in its place, in mid-pose. If it cannot be drawn, the present one stays."""
        before, self._stage = self._stage, self._staged(character)
        before.release()

    def change_behaviour(self, name: BehaviourName) -> None:
        """Ease into another behaviour."""
        before, self._behaviour = self._behaviour, MAKERS[name](self._scene)
        self._behaviour.take_over(before)
        self.behaviour = name
        if name == "companion":
            self._speaking.start()

    def draw(self, sight: Sight | None, seconds: float) -> None:
        """Draw the moment `seconds`, from the newest sight if there is one."""
        pose = self._behaviour.update(sight.reading if sight else None, seconds)
        pose = self._speaking.speaker.update(pose, self._behaviour.line, seconds)
        self._stage.draw(pose, self.canvas, seconds)
        if sight:
            self.overlays.draw(sight.reading, sight.picture, seconds, self.canvas)
        if caption := self._speaking.caption:
            self._captions.draw(caption, self.canvas)

    def _staged(self, character: Character) -> Stage:
        stage = Stage(character, look_of(self._scene))
        # The driver compiles its shaders at the first picture, which had better not be a real one.
        stage.draw(Pose(), self.canvas)
        self.canvas.read_rgba()
        return stage
