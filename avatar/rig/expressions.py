"""Expressions as VRM defines them: what each one moves, and how they give way to each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from avatar.rig.pose import VOWELS
from perception.reading import Eyes, Gaze

BLINKS: Final = ("blink", "blinkLeft", "blinkRight")
LOOKS: Final = ("lookLeft", "lookRight", "lookDown", "lookUp")
EMOTION_PRESETS: Final = ("happy", "angry", "sad", "relaxed", "surprised", "fear", "disgust")
"""VRM's presets for emotions, and two that an avatar may have as custom expressions."""

Region = Literal["blink", "look", "mouth"]
MaterialProperty = Literal[
    "colour", "emission", "shade", "matcap", "rim", "outline", "scale_offset"
]


class MorphBind(NamedTuple):
    """The weight that an expression in full gives to one morph target of a node's mesh."""

    node: int
    target: int
    weight: float


class MaterialBind(NamedTuple):
    """The value that an expression in full gives to one setting of a material.

    It is a linear RGBA colour, or for `scale_offset` the textures' scale and then their offset.
    """

    material: int
    setting: MaterialProperty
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


def apply_overrides(
    controls: Mapping[str, Expression], asked: Mapping[str, float]
) -> dict[str, float]:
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


# MERGED from avatar.rig.gaze:
# How far a character's eyes follow a gaze: the look-at settings of VRM.

_HUMAN_GAZE_RANGE: Final = 45.0


class RangeMap(NamedTuple):
    """A gaze of `span` degrees or more gives `most`: degrees of a bone, or a weight."""

    span: float
    most: float

    @classmethod
    def of(cls, span: float, most: float | None, *, by_bones: bool) -> RangeMap:
        """A file's range map, narrowed to a person's gaze.

        Files map the direction of a target, up to 90 degrees off, so eyes that copied a person's
        would use only a part of the travel that their author gave them.
        """
        most = (10.0 if by_bones else 1.0) if most is None else most
        return cls(
            min(span, max(_HUMAN_GAZE_RANGE, most if by_bones else most * _HUMAN_GAZE_RANGE)), most
        )

    def follow(self, degrees: float) -> float:
        """The output for a gaze, with its sign."""
        return math.copysign(min(1.0, abs(degrees) / max(self.span, 1e-3)) * self.most, degrees)


_IDENTITY_MAP: Final = RangeMap(90.0, 90.0)


@dataclass(frozen=True, slots=True)
class LookAt:
    """`inner` is towards the nose. Expressions move both eyes together, and use `outer`."""

    by_bones: bool = True
    inner: RangeMap = _IDENTITY_MAP
    outer: RangeMap = _IDENTITY_MAP
    down: RangeMap = _IDENTITY_MAP
    up: RangeMap = _IDENTITY_MAP

    def eyes(self, eyes: Eyes) -> dict[str, Gaze]:
        """The turn of each eye bone."""
        return {
            "leftEye": self._turn(eyes.left, outward=eyes.left.yaw > 0),
            "rightEye": self._turn(eyes.right, outward=eyes.right.yaw < 0),
        }

    def weights(self, gaze: Gaze) -> dict[str, float]:
        """The weight of each look preset."""
        return {
            "lookLeft": self.outer.follow(max(0.0, gaze.yaw)),
            "lookRight": self.outer.follow(max(0.0, -gaze.yaw)),
            "lookDown": self.down.follow(max(0.0, gaze.pitch)),
            "lookUp": self.up.follow(max(0.0, -gaze.pitch)),
        }

    def _turn(self, gaze: Gaze, *, outward: bool) -> Gaze:
        return Gaze(
            (self.outer if outward else self.inner).follow(gaze.yaw),
            (self.down if gaze.pitch > 0 else self.up).follow(gaze.pitch),
        )


# MERGED from avatar.rig.visemes:
# The five vowels as ARKit shapes, and the other way about.

OPENNESS: Final = {"aa": 1.0, "ih": 0.3, "ou": 0.25, "ee": 0.5, "oh": 0.7}
"""How far each vowel parts the lips, for a character with only one way to open its mouth."""


def _both(stem: str, weight: float) -> dict[str, float]:
    return {f"{stem}Left": weight, f"{stem}Right": weight}


_VOWEL_SHAPES: Final = {
    "aa": {"jawOpen": 0.65} | _both("mouthLowerDown", 0.2),
    "ih": {"jawOpen": 0.14} | _both("mouthStretch", 0.35) | _both("mouthUpperUp", 0.3),
    "ou": {"jawOpen": 0.14, "mouthPucker": 0.8, "mouthFunnel": 0.35},
    "ee": {"jawOpen": 0.3} | _both("mouthStretch", 0.5) | _both("mouthLowerDown", 0.35),
    "oh": {"jawOpen": 0.45, "mouthFunnel": 0.75, "mouthPucker": 0.25},
}
_SPEECH_SHAPES: Final = (
    "mouthClose",
    *{name for shapes in _VOWEL_SHAPES.values() for name in shapes},
)


def vowels_to_shapes(
    vowels: Mapping[str, float], shapes: Mapping[str, float], quiet: float
) -> dict[str, float]:
    """The shapes that speech takes over: `quiet` of what they were, and the vowels on top."""
    mouth = {name: shapes.get(name, 0.0) * quiet for name in _SPEECH_SHAPES}
    for vowel, level in vowels.items():
        for name, weight in _VOWEL_SHAPES[vowel].items():
            mouth[name] += weight * level
    return mouth


def shapes_to_vowels(shapes: Mapping[str, float]) -> dict[str, float]:
    """The vowels that come nearest to a mouth. They add up to 1 at most."""

    def pair(stem: str) -> float:
        return (shapes.get(f"{stem}Left", 0.0) + shapes.get(f"{stem}Right", 0.0)) / 2

    # A vowel in full is a speaking mouth, which is less than a jaw can open.
    parted = min(1.0, 1.25 * max(0.0, shapes.get("jawOpen", 0.0) - shapes.get("mouthClose", 0.0)))
    rounded = max(shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0))
    wide = 0.6 * max(pair("mouthSmile"), pair("mouthStretch"))
    teeth = max(wide, pair("mouthUpperUp"), pair("mouthLowerDown"))
    return {
        "aa": parted * (1 - rounded) * (1 - wide),
        "ee": parted * (1 - rounded) * wide,
        "oh": parted * rounded,
        "ou": (1 - parted) * rounded,
        "ih": (1 - parted) * (1 - rounded) * teeth,
    }
