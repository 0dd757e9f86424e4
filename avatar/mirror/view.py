"""The mirror's picture. The window and a headless recording both draw it."""

import logging

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.pipeline import FrameResult
from avatar.mirror.performance import Performance
from avatar.mirror.speech import SpeechOutput
from avatar.render.canvas import Canvas
from avatar.render.overlays.captions import CaptionOverlay
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.stage import CrowdStage, Stage
from avatar.rig import Character, Pose, report
from avatar.rig.pose import CharacterInstance, Placement
from avatar.runtime.characters import CharacterLoader
from avatar.scene.appearance import look_of
from avatar.scene.schema import Scene
from perception.reading import Box

log = logging.getLogger(__name__)

_WIDEST = 8192


class MirrorView:
    """The desk's scene under its overlays, drawn on `picture`. It needs an open context.

    `canvas` has the outputs' size, and is the picture too unless a window has another. A `clean`
    view has no overlays, and leaves in `withheld` any caption that the scene did not insist on.
    """

    def __init__(self, desk: Desk, wardrobe: CharacterLoader, speaking: SpeechOutput) -> None:
        scene = desk.scene
        self.canvas = self.picture = Canvas(scene.outputs.size)
        self.clean, self.withheld = bool(scene.outputs.clean), ""
        self._resized = Canvas((1, 1))
        self.overlays = Overlays(set(), "")
        self._desk, self._wardrobe, self._speaking = desk, wardrobe, speaking
        self._words = CaptionOverlay(desk.complain)
        self._cast, self._look = wardrobe.worn, look_of(scene)
        self._stage = self._staged(self._cast, scene)
        self._performance = Performance(scene)
        self._roles: list[CharacterInstance] = []
        desk.fitting = self._fit

    def fit_window(self, pixels: tuple[int, int], *, recorded: bool) -> None:
        """Draw the next picture for a window of this size.

        A clean one that is also `recorded` is wide enough for both to be cut from its middle.
        """
        size = pixels
        if self.clean and recorded:
            shapes = (pixels, self.canvas.size)
            height = max(down for _, down in shapes)
            width = max(round(height * across / down) for across, down in shapes)
            size = min(width, _WIDEST), height
        self.picture = self.canvas if size == self.canvas.size else self._resized
        self.picture.resize(size)

    def draw(self, sight: FrameResult | None, seconds: float) -> None:
        """Draw the moment `seconds`, from the newest sight if there is one."""
        desk, speaking = self._desk, self._speaking
        show = self._performance.update(sight.reading if sight else None, desk.emotion, seconds)
        first, *others = show.roles
        line = speaking.prompted(desk.lines, desk.emotion) or show.line
        pose = speaking.speaker.update(first.pose, line, seconds)
        self._roles = [first._replace(pose=pose), *others]
        canvas = self.picture
        if isinstance(self._stage, CrowdStage):
            self._stage.draw(self._roles, canvas, seconds)
        else:
            self._stage.draw(pose, canvas, seconds)
        self.canvas.transparent = canvas.transparent
        if sight and desk.scene.overlays and not self.clean:
            self.overlays.shown = set(map(Overlay, desk.scene.overlays))
            self.overlays.caption, tracking = sight.source, desk.scene.tracking
            self.overlays.zone, self.overlays.masks = tracking.zone, tracking.masks
            picture = sight.frame.image if sight.frame else None
            self.overlays.draw(sight.reading, picture, seconds, canvas)
        said = speaking.caption(desk.scene.speech)
        caption, self.withheld = said or (sight.channel if sight else ""), ""
        if self.clean and not (said and desk.scene.speech.captions == "always"):
            caption, self.withheld = "", caption
        player = self._faces_drawn()[0] if show.board else None
        self._words.draw(show.board, caption, desk.scene.font, canvas, player)

    def update_canvas(self) -> None:
        """Bring the last picture to `canvas`, for a recording."""
        if self.picture is not self.canvas:
            self.picture.copy_to(self.canvas, crop=self.clean)

    def faces(self) -> list[Box]:
        """Where the last picture's faces are on `canvas`."""
        left, bottom, width, height = self.picture.place_in(self.canvas.size, crop=self.clean)
        top, scale = self.canvas.size[1] - bottom - height, width / self.picture.size[0]
        return [
            Box(left + x * scale, top + y * scale, across * scale, down * scale)
            for x, y, across, down in self._faces_drawn()
        ]

    def _faces_drawn(self) -> list[Box]:
        stage, size = self._stage, self.picture.size
        if isinstance(stage, CrowdStage):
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
        # One wrong edit of the scene must not put a real face on the air.
        self.clean |= bool(scene.outputs.clean)
        if before.outputs.clean and not scene.outputs.clean:
            log.info("the output stays clean until the next start")
        if newcomers:
            self._desk.tell(report(newcomers[0]))
        return True

    def _staged(self, cast: list[Character], scene: Scene) -> Stage | CrowdStage:
        """The driver compiles its shaders at the first picture, so that is not a real one."""
        stage = (
            CrowdStage(cast, look_of(scene)) if scene.crowded else Stage(cast[0], look_of(scene))
        )
        if isinstance(stage, CrowdStage):
            spot = Placement(0.5, 0.5, 0.2)
            stage.draw(
                [CharacterInstance(0, part, Pose(), spot) for part in range(len(cast))], self.canvas
            )
        else:
            stage.draw(Pose(), self.canvas)
        self.canvas.read_rgba()
        return stage
