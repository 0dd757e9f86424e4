"""Expressions as VRM defines them: what each one moves, and how they give way to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from avatar.rig.pose import VOWELS

BLINKS: Final = ("blink", "blinkLeft", "blinkRight")
LOOKS: Final = ("lookLeft", "lookRight", "lookDown", "lookUp")
MOODS: Final = ("happy", "angry", "sad", "relaxed", "surprised", "fear", "disgust")
"""VRM's presets for emotions, and two that an avatar may have as custom expressions."""

Region = Literal["blink", "look", "mouth"]
Setting = Literal["colour", "emission", "shade", "matcap", "rim", "outline", "placement"]


class MorphBind(NamedTuple):
    """The weight that an expression in full gives to one morph target of a node's mesh."""

    node: int
    target: int
    weight: float


class MaterialBind(NamedTuple):
    """The value that an expression in full gives to one setting of a material.

    It is a linear RGBA colour, or for `placement` the textures' scale and then their offset.
    """

    material: int
    setting: Setting
    value: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Expression:
    """One control of a face. A `binary` one is on above a half, and otherwise off.

    While it shows, it silences the regions that it `block`s and fades those that it `blend`s.
    """

    morphs: tuple[MorphBind, ...] = ()
    materials: tuple[MaterialBind, ...] = ()
    binary: bool = False
    overrides: Mapping[Region, str] = field(default_factory=dict)

    def shown(self, weight: float) -> float:
        """How much of it shows when this much is asked for."""
        return float(weight > 0.5) if self.binary else min(1.0, max(0.0, weight))


def region(name: str) -> Region | None:
    """The region whose overrides govern the control of this name."""
    if name in BLINKS or name.startswith("eyeBlink"):
        return "blink"
    if name in LOOKS or name.startswith("eyeLook"):
        return "look"
    return "mouth" if name in VOWELS or name == "jawOpen" else None


def resolve(controls: Mapping[str, Expression], asked: Mapping[str, float]) -> dict[str, float]:
    """How much of each control shows under the override rules, leaving out those that do not."""
    shown = {n: controls[n].shown(weight) for n, weight in asked.items() if n in controls}
    muted: dict[Region | None, float] = {}
    for name, weight in shown.items():
        for place, rule in controls[name].overrides.items():
            if weight and place != region(name) and rule in ("block", "blend"):
                muted[place] = muted.get(place, 0.0) + (1.0 if rule == "block" else weight)
    for name in shown if muted else ():
        if muting := muted.get(region(name)):
            shown[name] *= 0.0 if controls[name].binary else max(0.0, 1 - muting)
    return {name: weight for name, weight in shown.items() if weight}
