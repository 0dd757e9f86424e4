"""VRM's face model: expressions and their overrides, look-at range maps, and visemes."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from perception.apertures import lip_gap
from perception.names import VISEMES, Emotion
from perception.reading import Eyes, Gaze

BLINKS: Final = ("blink", "blinkLeft", "blinkRight")
LOOKS: Final = ("lookLeft", "lookRight", "lookDown", "lookUp")
EMOTION_PRESETS: Final = ("happy", "angry", "sad", "relaxed", "surprised", "fear", "disgust")
"""VRM's presets for emotions, and two that a character may have as custom expressions."""

PRESETS_FOR_EMOTION: Final[Mapping[Emotion, tuple[Mapping[str, float], ...]]] = {
    Emotion.JOY: ({"happy": 1.0}, {"relaxed": 1.0}),
    Emotion.SURPRISE: ({"surprised": 1.0},),
    Emotion.DISGUST: ({"disgust": 1.0}, {"angry": 0.65, "sad": 0.35}, {"angry": 0.7}),
    Emotion.ANGER: ({"angry": 1.0},),
    Emotion.SADNESS: ({"sad": 1.0},),
    Emotion.FEAR: ({"fear": 1.0}, {"surprised": 0.55, "sad": 0.45}, {"sad": 0.7}),
}
"""The presets that can play each emotion, best first."""

OVERRIDE_RULES: Final = ("block", "blend")
Region = Literal["blink", "look", "mouth"]
MaterialProperty = Literal[
    "colour", "emission", "shade", "matcap", "rim", "outline", "scale_offset"
]

VOWEL_OPENNESS: Final = {"aa": 1.0, "ih": 0.3, "ou": 0.25, "ee": 0.5, "oh": 0.7}
"""How far each vowel parts the lips, for a character with only one way to open its mouth."""
_CONSONANT_VOWELS: Final[Mapping[str, Mapping[str, float]]] = {
    "pp": {}, "ff": {"ih": 0.25}, "th": {"ih": 0.3, "ee": 0.15}, "dd": {"ih": 0.5},
    "kk": {"ih": 0.25, "ee": 0.3}, "ch": {"ih": 0.4, "ou": 0.35}, "ss": {"ih": 0.65},
    "nn": {"ih": 0.3, "aa": 0.05}, "rr": {"ou": 0.55},
}  # fmt: skip
"""What a mouth that has only vowels shows for each consonant."""
_SMILE_THRESHOLD: Final = 0.25
_SPOKEN_GAP: Final = 2.2
"""The centimetres between a person's lips that `aa` in full stands for."""
_RESTLESS_BROWS: Final = 0.1
_HUMAN_GAZE_RANGE: Final = 45.0
"""Degrees."""


class MorphBind(NamedTuple):
    """The weight that an expression at full weight gives to one morph target of a node's mesh."""

    node: int
    target: int
    weight: float


class MaterialBind(NamedTuple):
    """The value that an expression at full weight gives to one property of a material.

    It is a linear RGBA colour, or for `scale_offset` the textures' scale and then their offset.
    """

    material: int
    property: MaterialProperty
    value: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Expression:
    """One control of a face. A `binary` one is on above 0.5, and otherwise off.

    While it is active, it suppresses the regions that `overrides` marks `block`, and attenuates
    those marked `blend`.
    """

    morphs: tuple[MorphBind, ...] = ()
    materials: tuple[MaterialBind, ...] = ()
    binary: bool = False
    overrides: Mapping[Region, str] = field(default_factory=dict)

    def effective_weight(self, weight: float) -> float:
        """The requested weight, clamped to 0..1, or thresholded if the expression is binary."""
        return float(weight > 0.5) if self.binary else min(1.0, max(0.0, weight))


def region(name: str) -> Region | None:
    """The region whose overrides govern the control of this name."""
    if name in BLINKS or name.startswith("eyeBlink"):
        return "blink"
    if name in LOOKS or name.startswith("eyeLook"):
        return "look"
    return "mouth" if name in VISEMES or name == "jawOpen" else None


def apply_overrides(
    controls: Mapping[str, Expression], requested: Mapping[str, float]
) -> dict[str, float]:
    """Each control's weight under VRM's override rules, leaving out those that are zero."""
    weights = {n: controls[n].effective_weight(w) for n, w in requested.items() if n in controls}
    suppressed: dict[Region | None, float] = {}
    for name, weight in weights.items():
        for overridden, rule in controls[name].overrides.items():
            if weight and overridden != region(name) and rule in OVERRIDE_RULES:
                strength = 1.0 if rule == "block" else weight
                suppressed[overridden] = suppressed.get(overridden, 0.0) + strength
    for name in weights if suppressed else ():
        if amount := suppressed.get(region(name)):
            weights[name] *= 0.0 if controls[name].binary else max(0.0, 1 - amount)
    return {name: weight for name, weight in weights.items() if weight}


class RangeMap(NamedTuple):
    """A linear map that saturates: a gaze of `input_max` degrees or more gives `output_scale`.

    The output is in degrees for a bone, and is a weight for an expression.
    """

    input_max: float
    output_scale: float

    @classmethod
    def of(cls, input_max: float, output_scale: float | None, *, by_bones: bool) -> RangeMap:
        """A file's range map, narrowed to the range of a human gaze.

        Files map the direction of a target, up to 90 degrees off, so eyes that copied a person's
        would use only a part of the range that their author gave them.
        """
        output_scale = (10.0 if by_bones else 1.0) if output_scale is None else output_scale
        gaze_range = output_scale if by_bones else output_scale * _HUMAN_GAZE_RANGE
        return cls(min(input_max, max(_HUMAN_GAZE_RANGE, gaze_range)), output_scale)

    def apply(self, degrees: float) -> float:
        """The output for a gaze angle, with the angle's sign."""
        share = min(1.0, abs(degrees) / max(self.input_max, 1e-3))
        return math.copysign(share * self.output_scale, degrees)


_IDENTITY_MAP: Final = RangeMap(90.0, 90.0)


@dataclass(frozen=True, slots=True)
class LookAt:
    """How the eyes follow a gaze. `inner` is towards the nose.

    Expressions move both eyes together, and use `outer`.
    """

    by_bones: bool = True
    inner: RangeMap = _IDENTITY_MAP
    outer: RangeMap = _IDENTITY_MAP
    down: RangeMap = _IDENTITY_MAP
    up: RangeMap = _IDENTITY_MAP

    def eyes(self, eyes: Eyes) -> dict[str, Gaze]:
        """The rotation of each eye bone, in degrees."""
        return {
            "leftEye": self._rotation(eyes.left, outward=eyes.left.yaw > 0),
            "rightEye": self._rotation(eyes.right, outward=eyes.right.yaw < 0),
        }

    def weights(self, gaze: Gaze) -> dict[str, float]:
        """The weight of each look preset."""
        return {
            "lookLeft": self.outer.apply(max(0.0, gaze.yaw)),
            "lookRight": self.outer.apply(max(0.0, -gaze.yaw)),
            "lookDown": self.down.apply(max(0.0, gaze.pitch)),
            "lookUp": self.up.apply(max(0.0, -gaze.pitch)),
        }

    def _rotation(self, gaze: Gaze, *, outward: bool) -> Gaze:
        return Gaze(
            (self.outer if outward else self.inner).apply(gaze.yaw),
            (self.down if gaze.pitch > 0 else self.up).apply(gaze.pitch),
        )


def relaxed_weight(shapes: Mapping[str, float], emotion_level: float) -> float:
    """A smile as the `relaxed` preset, within the weight that the emotions' presets leave."""
    smile = _mean_of_sides(shapes, "mouthSmile")
    grin = max(0.0, smile - _SMILE_THRESHOLD) / (1 - _SMILE_THRESHOLD)
    return grin * max(0.0, 1 - emotion_level)


def shapes_to_emotions(shapes: Mapping[str, float]) -> dict[Emotion, float]:
    """How much of each emotion's face ARKit shapes make. They add up to 1 at most."""
    smile, frown, stretch, sneer, down, outer = (
        _mean_of_sides(shapes, stem)
        for stem in (
            "mouthSmile", "mouthFrown", "mouthStretch", "noseSneer", "browDown", "browOuterUp"
        )
    )  # fmt: skip
    inner = shapes.get("browInnerUp", 0.0)
    cues = {
        Emotion.SURPRISE: outer,
        Emotion.DISGUST: sneer,
        Emotion.ANGER: down - inner,
        Emotion.SADNESS: max(frown, inner - outer),
        Emotion.FEAR: min(inner, stretch),
    }
    levels = {e: max(0.0, cue - _RESTLESS_BROWS) / (1 - _RESTLESS_BROWS) for e, cue in cues.items()}
    room = (1 - smile) / max(1.0, sum(levels.values()))
    return {Emotion.JOY: smile} | {emotion: level * room for emotion, level in levels.items()}


def spoken_gap(shapes: Mapping[str, float]) -> float:
    """How far ARKit shapes part the lips, where 1 is as far as the `aa` viseme does."""
    return min(1.0, lip_gap(shapes) / _SPOKEN_GAP)


def playable_visemes(visemes: Mapping[str, float], available: Collection[str]) -> dict[str, float]:
    """The visemes for a mouth that has `aa` and those `available`. Vowels stand in for the rest."""
    playable: dict[str, float] = defaultdict(float)
    for name, weight in visemes.items():
        is_missing = name in _CONSONANT_VOWELS and name not in available
        for stand_in, share in (_CONSONANT_VOWELS[name] if is_missing else {name: 1.0}).items():
            if stand_in in available:
                playable[stand_in] += weight * share
            else:
                playable["aa"] += weight * share * VOWEL_OPENNESS[stand_in]
    return playable


def shapes_to_vowels(
    shapes: Mapping[str, float],
    visemes: Mapping[str, float] = {},
    gaps: Mapping[str, float] = VOWEL_OPENNESS,
) -> dict[str, float]:
    """The viseme weights that come nearest to ARKit mouth shapes. They add up to 1 at most.

    As far as the `visemes` of the face's voice add up to 1, they say which visemes those are, and
    the shapes only how far the lips part. `gaps` has the mouth's visemes, with the gap of each.
    """
    seen = _seen_vowels(shapes)
    if not (share := min(1.0, sum(visemes.values()))):
        return seen
    heard = playable_visemes(visemes, gaps)
    made = sum(weight * max(0.0, gaps[name]) for name, weight in heard.items())
    scale = share / max(share, sum(heard.values()), made / max(spoken_gap(shapes), 1e-6))
    return {
        name: seen.get(name, 0.0) * (1 - share)
        + heard.get(name, 0.0) * (scale if gaps.get(name, 0.0) > 0 else 1.0)
        for name in {**seen, **heard}
    }


def _seen_vowels(shapes: Mapping[str, float]) -> dict[str, float]:
    parted = spoken_gap(shapes)
    rounded = max(shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0))
    wide = 0.6 * max(_mean_of_sides(shapes, stem) for stem in ("mouthSmile", "mouthStretch"))
    return {
        "aa": parted * (1 - rounded) * (1 - wide),
        "ee": parted * (1 - rounded) * wide,
        "oh": parted * rounded,
        "ou": (1 - parted) * rounded,
        "ih": (1 - parted) * (1 - rounded) * wide * min(1.0, parted / VOWEL_OPENNESS["ih"]),
    }


def _mean_of_sides(shapes: Mapping[str, float], stem: str) -> float:
    return (shapes.get(f"{stem}Left", 0.0) + shapes.get(f"{stem}Right", 0.0)) / 2
