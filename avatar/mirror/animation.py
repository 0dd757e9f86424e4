"""What a scene's characters do with each reading: who stands where, and what the board says."""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Final, NamedTuple

from avatar.behaviour import create_behaviour
from avatar.behaviour.acting import GesturePlayer
from avatar.behaviour.base import Behaviour
from avatar.behaviour.crowd import Casting, CrowdController, Player
from avatar.behaviour.game import Game, GameFrame, attract_step
from avatar.behaviour.layout import MAX_HEIGHT, Screen, arrange, head_area
from avatar.behaviour.procedural import EmotionOverride
from avatar.behaviour.script import (
    ROUNDS,
    CompanionRule,
    GameScript,
    Gesture,
    SpeechLine,
)
from avatar.behaviour.sounds import Jingle
from avatar.mirror.plan import has_guest
from avatar.rig.pose import CharacterInstance, Placement, Pose, layered_arms
from avatar.scene.editing import changed, differ
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.scoreboard import Scoreboard, board_layout, result_box
from perception.names import EXPRESSIVE, MOST_FACES, Emotion, Side
from perception.reading import Box, Reading

log = logging.getLogger(__name__)

_HOST: Final = CharacterInstance(
    -1, 0, Pose(), Placement(0, 0, 0), opacity=0.0, layer=MOST_FACES + 1, framed=True
)
_HOST_FADE: Final = 0.3
_EMPTY_AFTER: Final = 2.0
"""Seconds with nobody in view before the attract loop begins."""
_PICTURE_MARGIN: Final = 0.04
"""As a share of the picture's shorter side."""
_PICTURE_TURN: Final = 15.0
"""Degrees. A head that is turned further hides its expression, or leaves the picture."""


def rules_of(scene: Scene) -> tuple[CompanionRule, ...]:
    """The scene's own rules, or else those of the companion that Mien ships."""
    return _default_rules() if scene.rules is None else scene.rules


@cache
def _default_rules() -> tuple[CompanionRule, ...]:
    return load_scene("companion").rules or ()


def behaviour_of(scene: Scene) -> Behaviour:
    """A new instance of the behaviour that the scene names."""
    return create_behaviour(scene.behaviour, **_behaviour_settings(scene), rules=rules_of(scene))


class GroupPicture(NamedTuple):
    """The still that the game ends on: a character for each face that was made, and the result."""

    instances: list[CharacterInstance]
    board: Scoreboard
    box: Box
    screen: Screen


class AnimationFrame(NamedTuple):
    """One moment. There is always an instance, and the first one says the `line`.

    `headline` is the attract loop's text. The rest are the game's: a `jingle` starts now.
    """

    instances: list[CharacterInstance]
    line: SpeechLine | None = None
    headline: str = ""
    host: CharacterInstance | None = None
    board: Scoreboard | None = None
    jingle: Jingle | None = None
    picture: GroupPicture | None = None


class SceneAnimator:
    """The people's characters, and a host beside the board while the game is `playing`.

    `loaded` is how many of the scene's characters can be drawn, if not yet all. `has_hands` says
    whether the one at an index can show a gesture.
    """

    def __init__(
        self,
        scene: Scene,
        loaded: int | None = None,
        rng: random.Random | None = None,
        has_hands: Callable[[int], bool] = lambda _: True,
    ) -> None:
        self.playing = self._follows_hands = False
        self._has_hands, self._beckoning = has_hands, GesturePlayer()
        self._scene, self._rng = scene, rng or random.Random()
        self._loaded = loaded or len(scene.characters)
        self._crowd = CrowdController(partial(behaviour_of, scene), self._casting())
        self._game = self._new_game(scene.game)
        self._forced, self._prompted = EmotionOverride(), EmotionOverride()
        self._host = _HOST
        self._picture: tuple[tuple[int, int], GroupPicture] | None = None
        self._seconds: float | None = None
        self._empty_for = _EMPTY_AFTER

    def configure(self, scene: Scene, loaded: int | None = None) -> None:
        """Ease into a changed scene."""
        before, self._scene = self._scene, scene
        self._loaded = loaded or len(scene.characters)
        acting = [(s.behaviour, s.rules, _behaviour_settings(s)) for s in (scene, before)]
        if acting[0] != acting[1]:
            self._crowd.change_behaviour(partial(behaviour_of, scene))
        self._crowd.recast(self._casting())
        self._host = self._host._replace(character=self._drawable(self._host.character))
        if differ(scene.game, before.game) or scene.tracking.tracker != before.tracking.tracker:
            self._game = self._new_game(scene.game)

    def toggle_game(self) -> None:
        """Start or end the scene's game, or else the one that Mien ships."""
        self._game = self._game or self._new_game(
            self._scene.game or load_scene("installation").game
        )
        if self._game:
            self._game.toggle()

    def update(
        self, reading: Reading | None, forced: Emotion | None, seconds: float, screen: Screen
    ) -> AnimationFrame:
        """The moment `seconds`. The people's characters show the `forced` emotion, if any."""
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds, scene, crowd = seconds, self._scene, self._crowd
        is_there = reading and (reading.faces or not reading.has_picture or crowd.is_speaking)
        self._empty_for = 0.0 if is_there else self._empty_for + elapsed
        self._follows_hands = reading.follows_hands if reading else self._follows_hands
        headline, prompted = "", None
        if scene.attract and self._empty_for >= _EMPTY_AFTER and not self.playing:
            headline, prompted = attract_step(scene.attract, self._empty_for - _EMPTY_AFTER)
        if prompted is EXPRESSIVE[0] and self._follows_hands:
            self._beckoning.hold(Gesture.WAVE, Side.RIGHT)
        self._forced.update(forced, elapsed)
        self._prompted.update(prompted, elapsed)

        if hosted := self.playing or self._host.opacity > 0:
            place, board, _ = board_layout(screen.size)
            screen = screen._replace(obstacles=(*screen.obstacles, head_area(place, screen), board))
        right, up = scene.framing.offset
        framing = Placement(right, -up, scene.framing.zoom)
        instances = [
            each._replace(pose=self._forced.apply(self._prompted.apply(each.pose)))
            for each in crowd.update(
                reading, seconds, elapsed, screen, framing, portrait=not hosted
            )
        ]
        if beckoning := self._beckoning.update(elapsed).arms:
            pose = instances[0].pose
            instances[0] = instances[0]._replace(
                pose=replace(pose, arms=layered_arms(beckoning, pose.arms))
            )
        game = self._game.update(crowd.players, elapsed) if self._game else None
        self.playing = game is not None
        if game or hosted:
            self._update_host(game, instances, screen, elapsed)
        if not (game and game.board and game.faces):
            self._picture = None
        elif not self._picture or self._picture[0] != screen.size:
            self._picture = screen.size, self._group_picture(game.faces, game.board, screen)
        return AnimationFrame(
            instances,
            crowd.line,
            headline,
            self._host if self._host.opacity else None,
            game.board if game and not self._picture else None,
            game.jingle if game and scene.sounds else None,
            self._picture[1] if self._picture else None,
        )

    def _casting(self) -> Casting:
        scene, guest = self._scene, has_guest(self._scene)
        characters = tuple(map(scene.characters.index, scene.players))
        if self._loaded < len(scene.characters):
            return Casting(guest=guest)
        return Casting(characters, scene.tracking.faces or 1 + guest, bool(scene.cast), guest)

    def _new_game(self, script: GameScript | None) -> Game | None:
        if script is None:
            return None
        tracker = self._scene.tracking.tracker
        if unseen := [name for name in script.faces if tracker in ROUNDS[name].blind]:
            log.warning(
                "the %s tracker cannot see, so the game skips: %s", tracker, ", ".join(unseen)
            )
        rounds = [name for name in script.faces if name not in unseen]
        automatic = script is self._scene.game
        return Game(script, rounds, self._rng, automatic=automatic) if rounds else None

    def _update_host(
        self,
        game: GameFrame | None,
        players: Sequence[CharacterInstance],
        screen: Screen,
        elapsed: float,
    ) -> None:
        host = self._host
        if not host.opacity:
            # With a cast, the scene names its host. Otherwise it is one that no player has, if any.
            spare = {*range(self._loaded)} - {each.character for each in players}
            host = host._replace(character=0 if self._scene.cast else min(spare, default=0))
            if self._game:
                self._game.has_hands = self._follows_hands and self._has_hands(host.character)
        change = elapsed / _HOST_FADE if game and game.board else -elapsed / _HOST_FADE
        self._host = host._replace(
            pose=game.host if game else host.pose,
            placement=board_layout(screen.size).host,
            opacity=min(1.0, max(0.0, host.opacity + change)),
        )

    def _group_picture(
        self, faces: Sequence[Player], board: Scoreboard, screen: Screen
    ) -> GroupPicture:
        (width, height), box, count = screen.size, result_box(screen.size), len(faces)
        margin = _PICTURE_MARGIN * min(screen.size)
        sides = Box(0, 0, margin, height), Box(width - margin, 0, margin, height)
        ends = Box(0, 0, width, margin), Box(0, box.y, width, height - box.y)
        wanted = [Placement((index + 0.5) / count, 0.4, MAX_HEIGHT) for index in range(count)]
        # As in a mirror, so that nobody changes sides when the picture appears.
        faces = sorted(faces, key=lambda each: -each.reading.faces[0].box.x)
        levels = [each.reading.faces[0].box.y for each in faces]
        screen = screen._replace(obstacles=(*sides, *ends))
        places = arrange(wanted, levels, screen)
        instances = [
            CharacterInstance(index, self._drawable(face.character), self._still(face), place)
            for index, (face, place) in enumerate(zip(faces, places, strict=True))
        ]
        return GroupPicture(
            sorted(instances, key=lambda each: each.placement.y), board, box, screen
        )

    def _still(self, face: Player) -> Pose:
        """The face as a mirror shows it, whatever the scene's behaviour."""
        mirror = behaviour_of(changed(self._scene, behaviour="mirror"))
        # The second update lets its filters settle.
        mirror.update(face.reading, 0.0)
        pose = mirror.update(face.reading, 1.0)
        yaw, pitch = (min(_PICTURE_TURN, max(-_PICTURE_TURN, a)) for a in (pose.yaw, pose.pitch))
        return replace(pose, yaw=yaw, pitch=pitch, offset=(0.0, 0.0, 0.0))

    def _drawable(self, character: int) -> int:
        """The scene may have fewer characters by now."""
        return character if character < self._loaded else 0


def _behaviour_settings(scene: Scene) -> dict[str, float]:
    return {name: getattr(scene, name) for name in ("exaggeration", "emotion_boost", "lean")}
