"""What a scene's characters do with each reading: who stands where, and what the board says."""

from functools import cache, partial
from typing import Final, NamedTuple

from avatar.behaviour import create_behaviour
from avatar.behaviour.base import Behaviour
from avatar.behaviour.crowd import CrowdController
from avatar.behaviour.game import Game, attract_board
from avatar.behaviour.procedural import EmotionOverride
from avatar.behaviour.script import CompanionRule, SpeechLine
from avatar.easing import smoothing_factor
from avatar.rig.pose import CharacterInstance, Placement
from avatar.scene.editing import differ
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.scoreboard import Scoreboard
from perception.names import Emotion
from perception.reading import Reading

_HOST: Final = -1
_CENTRE, _CORNER = Placement(0.5, 0.36, 0.4), Placement(0.13, 0.17, 0.19)
_TIME_CONSTANT: Final = 0.18
_MIN_OPACITY: Final = 0.01
_EMPTY_AFTER: Final = 2.0
"""Seconds with nobody in view before the attract loop begins."""


def rules_of(scene: Scene) -> tuple[CompanionRule, ...]:
    """The scene's own rules, or else those of the companion that Mien ships."""
    return _default_rules() if scene.rules is None else scene.rules


@cache
def _default_rules() -> tuple[CompanionRule, ...]:
    return load_scene("companion").rules or ()


def behaviour_of(scene: Scene) -> Behaviour:
    """A new instance of the behaviour that the scene names."""
    return create_behaviour(scene.behaviour, exaggeration=scene.exaggeration, rules=rules_of(scene))


class AnimationFrame(NamedTuple):
    """One moment. There is always an instance, and the first one says the `line`."""

    instances: list[CharacterInstance]
    line: SpeechLine | None
    board: Scoreboard | None


class SceneAnimator:
    """One character, the host, is always there.

    Alone it answers the main face. In a crowded scene each visitor has a character of their own,
    and the host only fills the empty room and leads the game.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._host = behaviour_of(scene)
        self._crowd = _make_crowd(scene)
        self._game = Game(scene.game) if scene.game else None
        self._forced, self._prompted = EmotionOverride(), EmotionOverride()
        self._placement, self._opacity = _CENTRE, 1.0
        self._seconds: float | None = None
        self._empty_for = _EMPTY_AFTER

    def configure(self, scene: Scene) -> None:
        """Ease into a changed scene."""
        before, self._scene = self._scene, scene
        if _behaviour_settings(scene) != _behaviour_settings(before):
            host, self._host = self._host, behaviour_of(scene)
            self._host.take_over(host)
            self._crowd.change_behaviour(partial(behaviour_of, scene))
        if (scene.characters, scene.cast) != (before.characters, before.cast):
            self._crowd = _make_crowd(scene)
        if differ(scene.game, before.game):
            self._game = Game(scene.game) if scene.game else None

    def update(
        self, reading: Reading | None, forced: Emotion | None, seconds: float
    ) -> AnimationFrame:
        """The moment `seconds`. Every character shows the `forced` emotion, if any."""
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds, crowded = seconds, self._scene.crowded
        self._empty_for = 0.0 if reading and reading.faces else self._empty_for + elapsed
        playing = self._game.update(reading, elapsed) if self._game else None
        board = playing or self._attract_board()
        self._forced.update(forced, elapsed)
        self._prompted.update(board.emotion if board else None, elapsed)

        pose = self._prompted.apply(self._host.update(None if crowded else reading, seconds))
        visitors = self._crowd.update(reading, seconds) if crowded else []
        step = smoothing_factor(elapsed, _TIME_CONSTANT)
        hosting = playing or (self._game and visitors)
        self._placement = self._placement.towards(_CORNER if hosting else _CENTRE, step)
        visible = bool(hosting or not visitors)
        self._opacity += (visible - self._opacity) * step
        if abs(visible - self._opacity) < _MIN_OPACITY:
            self._opacity = float(visible)
        host = CharacterInstance(_HOST, 0, pose, self._placement, self._opacity)
        instances = [*visitors, host] if self._opacity or not visitors else visitors
        return AnimationFrame(
            [instance._replace(pose=self._forced.apply(instance.pose)) for instance in instances],
            self._crowd.line if crowded else self._host.line,
            board if board and (board.text or board.marks) else None,
        )

    def _attract_board(self) -> Scoreboard | None:
        attract = self._scene.attract
        if attract and self._empty_for >= _EMPTY_AFTER:
            return attract_board(attract, self._empty_for - _EMPTY_AFTER)
        return None


def _behaviour_settings(scene: Scene) -> object:
    return scene.behaviour, scene.exaggeration, scene.rules


def _make_crowd(scene: Scene) -> CrowdController:
    indices = [scene.characters.index(each) for each in scene.cast] if scene.crowded else []
    return CrowdController(partial(behaviour_of, scene), indices or [0])
