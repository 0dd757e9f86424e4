"""The mirror's view. The window and a headless recording both draw it."""

import logging
import random

from avatar.behaviour.layout import Screen, clearing_shift
from avatar.mirror.animation import AnimationFrame, GroupPicture, SceneAnimator
from avatar.mirror.characters import SceneCharacters
from avatar.mirror.hand_framing import HandFraming
from avatar.mirror.plan import has_guest
from avatar.mirror.speech import SpeechOutput
from avatar.mirror.state import MirrorState
from avatar.render.canvas import Canvas
from avatar.render.overlays.captions import CaptionOverlay
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.overlays.picture import PictureOverlay
from avatar.rig.pose import CharacterInstance
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.view import View
from avatar.scene.schema import Scene
from avatar.scoreboard import board_layout
from perception.reading import Box, Reading

log = logging.getLogger(__name__)


class MirrorView(View):
    """The scene's characters under its overlays.

    A `clean` view has no overlays, and leaves in `withheld` any caption that the scene did not
    insist on. It is cropped, so that it has no bars either. A `repeatable` one draws the same
    frames for the same readings: it waits for a character to load, and seeds the game's shuffle.
    """

    # The source has stalled, and the character goes to rest.
    max_age = 2.0

    def __init__(
        self, state: MirrorState, speech: SpeechOutput, *, repeatable: bool = False
    ) -> None:
        scene = state.store.scene
        super().__init__(scene.outputs.size)
        self.clean = self.cropped = bool(scene.outputs.clean)
        self.withheld = ""
        self.overlays = Overlays(set(), "")
        self._state, self._speech, self._repeatable = state, speech, repeatable
        self._captions = CaptionOverlay(state.session.notices.error)
        self._picture = PictureOverlay[GroupPicture]()
        self._characters = SceneCharacters(state, self.output)
        rng = random.Random(0 if repeatable else None)
        self._animator = SceneAnimator(
            scene,
            len(self._characters.loaded),
            rng,
            lambda index: self._characters.stage.has_hands(index),
        )
        self._framing = HandFraming()
        self._instances: list[CharacterInstance] = []

    @property
    def picture(self) -> Canvas | None:
        """The picture that the game ends on, while it is shown."""
        return self._picture.picture

    def draw(self, result: FrameResult | None, seconds: float) -> None:
        scene, reading = self._state.store.scene, result.reading if result else None
        self._load_characters(scene, reading)
        above = board_layout(self.canvas.size).top if self._animator.playing else None
        screen = self._screen(scene, above, seconds)
        frame = self._animator.update(reading, self._state.overrides.emotion, seconds, screen)
        if self._animator.playing:
            screen = screen._replace(obstacles=(*screen.obstacles, board_layout(screen.size).board))
        stage, instances = self._characters.stage, self._perform(frame, seconds)
        if reading and reading.follows_hands:
            stage.measure_arms()
        self._instances = self._framing.update(
            instances, stage, screen, seconds, still=not scene.framing.hands
        )
        stage.draw(self._instances, self.canvas, seconds)
        if result and scene.overlays and not self.clean:
            self._draw_overlays(scene, result, seconds)
        self._draw_text(scene, frame, result.channel if result else "", above)
        self._picture.draw(frame.picture, self._paint_picture, self.canvas, seconds)

    def prepare(self, scene: Scene) -> bool:
        """Change to another scene in mid-pose, as `SceneStore.update` asks."""
        if not self._characters.prepare(scene):
            return False
        if scene.behaviour == "companion":
            self._speech.prepare(scene)
        self._animator.configure(scene, len(self._characters.loaded))
        # One wrong edit of the scene must not put a real face on the air.
        self.clean = self.cropped = self.clean or bool(scene.outputs.clean)
        if self._state.store.scene.outputs.clean and not scene.outputs.clean:
            log.info("the output stays clean until the next start")
        return True

    def toggle_game(self) -> None:
        """Start the game, or end it."""
        self._animator.toggle_game()

    def face_boxes(self) -> list[Box]:
        stage, size = self._characters.stage, self.canvas.size
        return [stage.face_box(each, size) for each in self._instances if each.opacity]

    def _load_characters(self, scene: Scene, reading: Reading | None) -> None:
        """The second character is loaded only for a second face, or to host a game."""
        self._characters.poll_files()
        if len(self._characters.loaded) == len(scene.characters):
            return
        company = reading and sum(face.alive for face in reading.faces) > 1 and has_guest(scene)
        wanted = company or self._animator.playing
        if wanted and self._characters.load_guest(wait=self._repeatable):
            self._animator.configure(scene)

    def _screen(self, scene: Scene, above: float | None, seconds: float) -> Screen:
        """What the characters must keep clear of. The game's board takes the circle's place."""
        shown = set() if self.clean else set(map(Overlay, scene.overlays))
        self.overlays.shown = shown if above is None else shown - {Overlay.CIRCLE}
        size, talks = self.canvas.size, scene.behaviour == "companion"
        expected = talks and scene.speech.captions != "never"
        captions = self._captions.room(size, above, seconds, expected=expected)
        stage, cards = self._characters.stage, self.overlays.boxes()
        obstacles = *cards, *self.overlays.take_message_boxes(), *captions
        shift = clearing_shift(stage.portrait_face(size), size, cards)
        return Screen(size, obstacles, stage.aspect, shift)

    def _perform(self, frame: AnimationFrame, seconds: float) -> list[CharacterInstance]:
        """Start the frame's sounds, and lay the hotkeys and the lip sync over its poses."""
        state, speech = self._state, self._speech
        if frame.jingle:
            speech.play(frame.jingle, seconds)
        first, *others = state.hotkeys.apply(frame.instances, self._characters.loaded, seconds)
        line = speech.next_line(state.overrides.lines, state.overrides.emotion) or frame.line
        pose = state.characters.previewed(speech.player.update(first.pose, line, seconds))
        state.reader.echo_until = speech.heard_until
        return [first._replace(pose=pose), *others, *filter(None, [frame.host])]

    def _draw_overlays(self, scene: Scene, result: FrameResult, seconds: float) -> None:
        self.overlays.caption = result.source
        self.overlays.zone, self.overlays.masks = scene.tracking.zone, scene.tracking.masks
        image = result.frame.image if result.frame else None
        self.overlays.draw(result.reading, image, seconds, self.canvas)

    def _draw_text(
        self, scene: Scene, frame: AnimationFrame, channel: str, above: float | None
    ) -> None:
        canvas, spoken = self.canvas, self._speech.caption(scene.speech)
        caption, self.withheld = spoken or channel, ""
        if self.clean and not (spoken and scene.speech.captions == "always"):
            caption, self.withheld = "", caption
        if frame.board:
            box = board_layout(canvas.size).board
            self._captions.draw_board(frame.board, box, scene.font, canvas)
        if text := caption or frame.headline:
            faces = self.face_boxes()
            self._captions.draw(text, scene.font, canvas, faces, above=above, headline=not caption)

    def _paint_picture(self, picture: GroupPicture, canvas: Canvas) -> None:
        stage = self._characters.stage
        stage.draw(HandFraming().update(picture.instances, stage, picture.screen, 0.0), canvas)
        self._captions.draw_board(picture.board, picture.box, self._state.store.scene.font, canvas)
