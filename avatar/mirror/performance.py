"""What a scene's characters do with each reading: who stands where, and what the board says."""

from collections.abc import Callable
from functools import cache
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

# MERGED from avatar.app.scene.behaviours:
# The behaviours that a scene can name.


def rules_of(scene: Scene) -> tuple[CompanionRule, ...]:
    """The scene's own rules, or else those of the companion that Mien ships."""
    return _usual_rules() if scene.rules is None else scene.rules


@cache
def _usual_rules() -> tuple[CompanionRule, ...]:
    return load_scene("companion").rules or ()


def behaviour_of(scene: Scene) -> Behaviour:
    """A new instance of the behaviour that the scene names."""
    return create_behaviour(scene.behaviour, exaggeration=scene.exaggeration, rules=rules_of(scene))


_HOST: Final = -1
_CENTRE, _CORNER = Placement(0.5, 0.36, 0.4), Placement(0.13, 0.17, 0.19)
_TIME_CONSTANT: Final = 0.18
_UNSEEN: Final = 0.01
_EMPTY_AFTER: Final = 2.0
"""Seconds with nobody in view before the attract loop begins."""


class Show(NamedTuple):
    """One moment. There is always a role, and the first one says the `line`."""

    roles: list[CharacterInstance]
    line: SpeechLine | None
    board: Scoreboard | None


class Performance:
    """One character, the host, is always there.

    Alone it answers the main face. In a crowded scene each visitor has a character of their own,
    and the host only fills the empty room and leads the game.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._host = _maker(scene)()
        self._troupe = _troupe(scene)
        self._game = Game(scene.game) if scene.game else None
        self._told, self._leading = EmotionOverride(), EmotionOverride()
        self._spot, self._presence = _CENTRE, 1.0
        self._seconds: float | None = None
        self._alone = _EMPTY_AFTER

    def follow(self, scene: Scene) -> None:
        """Ease into a changed scene."""
        before, self._scene = self._scene, scene
        if _manner(scene) != _manner(before):
            host, self._host = self._host, _maker(scene)()
            self._host.take_over(host)
            self._troupe.change_behaviour(_maker(scene))
        if (scene.characters, scene.cast) != (before.characters, before.cast):
            self._troupe = _troupe(scene)
        if differ(scene.game, before.game):
            self._game = Game(scene.game) if scene.game else None

    def update(self, reading: Reading | None, told: Emotion | None, seconds: float) -> Show:
        """The moment `seconds`. Every character shows the emotion that it is `told`, if any."""
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds, crowded = seconds, self._scene.crowded
        self._alone = 0.0 if reading and reading.faces else self._alone + elapsed
        playing = self._game.update(reading, elapsed) if self._game else None
        board = playing or self._attracting()
        self._told.update(told, elapsed)
        self._leading.update(board.emotion if board else None, elapsed)

        pose = self._leading.apply(self._host.update(None if crowded else reading, seconds))
        visitors = self._troupe.update(reading, seconds) if crowded else []
        step = smoothing_factor(elapsed, _TIME_CONSTANT)
        leads = playing or (self._game and visitors)
        self._spot = self._spot.towards(_CORNER if leads else _CENTRE, step)
        wanted = bool(leads or not visitors)
        self._presence += (wanted - self._presence) * step
        if abs(wanted - self._presence) < _UNSEEN:
            self._presence = float(wanted)
        host = (
            [CharacterInstance(_HOST, 0, pose, self._spot, self._presence)]
            if self._presence
            else []
        )
        roles = [*visitors, *host] or [CharacterInstance(_HOST, 0, pose, self._spot, 0.0)]
        return Show(
            [role._replace(pose=self._told.apply(role.pose)) for role in roles],
            self._troupe.line if crowded else self._host.line,
            board if board and (board.text or board.marks) else None,
        )

    def _attracting(self) -> Scoreboard | None:
        attract = self._scene.attract
        if attract and self._alone >= _EMPTY_AFTER:
            return attract_board(attract, self._alone - _EMPTY_AFTER)
        return None


def _maker(scene: Scene) -> Callable[[], Behaviour]:
    return lambda: behaviour_of(scene)


def _manner(scene: Scene) -> object:
    return scene.behaviour, scene.exaggeration, scene.rules


def _troupe(scene: Scene) -> CrowdController:
    parts = [scene.characters.index(each) for each in scene.cast] if scene.crowded else []
    return CrowdController(_maker(scene), parts or [0])
