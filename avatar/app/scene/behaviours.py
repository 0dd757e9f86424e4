"""The behaviours that a scene can name."""

from collections.abc import Callable
from functools import cache
from typing import Final

from avatar.app.choices import BehaviourName
from avatar.app.scene.reading import load_scene
from avatar.app.scene.schema import Scene
from avatar.behaviour import Behaviour, Companion, Mimic, Mirror
from avatar.behaviour.rules import Rule


def rules_of(scene: Scene) -> tuple[Rule, ...]:
    """The scene's own rules, or else those of the companion that Mien ships."""
    return _usual_rules() if scene.rules is None else scene.rules


@cache
def _usual_rules() -> tuple[Rule, ...]:
    return load_scene("companion").rules or ()


MAKERS: Final[dict[BehaviourName, Callable[[Scene], Behaviour]]] = {
    "mirror": lambda scene: Mirror(scene.exaggeration),
    "mimic": lambda _: Mimic(),
    "companion": lambda scene: Companion(rules_of(scene)),
}
