"""The mirror's picture. The window and a headless recording both draw it."""

from avatar.app.avatars import Wardrobe
from avatar.app.mirror.desk import Desk
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.speaking import Speaking
from avatar.app.scene.dressing import look_of
from avatar.app.scene.performing import Performance
from avatar.app.scene.schema import Scene
from avatar.render.canvas import Canvas
from avatar.render.crowd import Crowd
from avatar.render.overlays.layout import Overlay, Overlays
from avatar.render.overlays.words import Words
from avatar.render.stage import Stage
from avatar.rig import Character, Pose, report
from avatar.rig.placing import Role, Spot
from perception.reading import Box


class View:
    """The desk's scene under its overlays, on `canvas`. It needs an open context."""

    def __init__(self, desk: Desk, wardrobe: Wardrobe, speaking: Speaking) -> None:
        scene = desk.scene
        self.canvas = Canvas(scene.outputs.size)
        self.overlays = Overlays(set(), "")
        self._desk, self._wardrobe, self._speaking = desk, wardrobe, speaking
        self._words = Words()
        self._cast, self._look = wardrobe.worn, look_of(scene)
        self._stage = self._staged(self._cast, scene)
        self._performance = Performance(scene)
        self._roles: list[Role] = []
        desk.fitting = self._fit

    def draw(self, sight: Sight | None, seconds: float) -> None:
        """Draw the moment `seconds`, from the newest sight if there is one."""
        desk, speaking = self._desk, self._speaking
        show = self._performance.update(sight.reading if sight else None, desk.emotion, seconds)
        first, *others = show.roles
        line = speaking.prompted(desk.lines, desk.emotion) or show.line
        pose = speaking.speaker.update(first.pose, line, seconds)
        self._roles = [first._replace(pose=pose), *others]
        if isinstance(self._stage, Crowd):
            self._stage.draw(self._roles, self.canvas, seconds)
        else:
            self._stage.draw(pose, self.canvas, seconds)
        if sight and desk.scene.overlays:
            self.overlays.shown = set(map(Overlay, desk.scene.overlays))
            self.overlays.caption, self.overlays.zone = sight.source, desk.scene.tracking.zone
            picture = sight.frame.picture if sight.frame else None
            self.overlays.draw(sight.reading, picture, seconds, self.canvas)
        caption = speaking.caption(desk.scene.speech) or (sight.channel if sight else "")
        player = self.faces()[0] if show.board else None
        self._words.draw(show.board, caption, desk.scene.font, self.canvas, player)

    def faces(self) -> list[Box]:
        """Where the characters' faces were in the last picture."""
        stage, size = self._stage, self.canvas.size
        if isinstance(stage, Crowd):
            return [stage.face_box(role, size) for role in self._roles]
        return [stage.face_box(size)]

    def _fit(self, scene: Scene) -> bool:
        """Change in mid-pose. If the new scene cannot be drawn, the present one stays."""
        if (cast := self._wardrobe.cast(scene.characters)) is None:
            return False
        if scene.behaviour == "companion":
            self._speaking.start(scene)
        look, before = look_of(scene), self._desk.scene
        newcomers = [each for each in cast if not any(each is old for old in self._cast)]
        recast = newcomers or (scene.characters, scene.crowded) != (
            before.characters,
            before.crowded,
        )
        if recast or look != self._look:
            stage, self._stage = self._stage, self._staged(cast, scene)
            stage.release()
        self._cast, self._look = cast, look
        self._performance.follow(scene)
        if newcomers:
            self._desk.tell(report(newcomers[0]))
        return True

    def _staged(self, cast: list[Character], scene: Scene) -> Stage | Crowd:
        """The driver compiles its shaders at the first picture, so that is not a real one."""
        stage = Crowd(cast, look_of(scene)) if scene.crowded else Stage(cast[0], look_of(scene))
        if isinstance(stage, Crowd):
            spot = Spot(0.5, 0.5, 0.2)
            stage.draw([Role(0, part, Pose(), spot) for part in range(len(cast))], self.canvas)
        else:
            stage.draw(Pose(), self.canvas)
        self.canvas.read_rgba()
        return stage
