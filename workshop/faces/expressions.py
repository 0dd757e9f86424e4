"""Random facial expressions as ARKit blendshape weights, with their labels.

Emotions are sampled as FACS action units, and speech as visemes.
"""

from typing import Final, NamedTuple

import numpy as np

from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion, Mouth, other_side
from perception.reading import Floats, Gaze, set_eye_looks

NamedWeights = dict[str, float]
"""Blendshape weights by name. A name without its side means both sides."""


class LabelledExpression(NamedTuple):
    """Blendshape weights, the emotion that they show if that is clear, and its intensity.

    `talking` marks a face whose only movements are those of speech.
    """

    weights: Floats
    emotion: Emotion | None
    intensity: float
    talking: bool = False


def weight_vector(shapes: NamedWeights) -> Floats:
    """Named weights, in the order of BLENDSHAPES."""
    weights = np.zeros(len(BLENDSHAPES), np.float32)
    for name, weight in shapes.items():
        for each in [name] if name in BLENDSHAPES else [name + "Left", name + "Right"]:
            weights[BLENDSHAPES.index(each)] += weight
    return weights


def mean_weight(weights: Floats, name: str) -> float:
    """A blendshape's weight, or the mean of a left and right pair's."""
    members = weight_vector({name: 1})
    return float(weights @ members / members.sum())


NEUTRAL_FACE = LabelledExpression(weight_vector({}), Emotion.NEUTRAL, 0)


OTHER_SIDES: Final = [BLENDSHAPES.index(other_side(name)) for name in BLENDSHAPES]
"""The permutation that mirrors a vector of weights."""


_SIDE = np.array([name.endswith("Left") - name.endswith("Right") for name in BLENDSHAPES])
_MOUTH_AND_JAW = np.array([name.startswith(("mouth", "jaw")) for name in BLENDSHAPES])


_ACTION_UNITS: Final[dict[int, dict[str, float]]] = {
    1: {"browInnerUp": 1},
    2: {"browOuterUp": 1},
    4: {"browDown": 1},
    5: {"eyeWide": 1},
    6: {"cheekSquint": 0.9, "eyeSquint": 0.3},
    7: {"eyeSquint": 0.9},
    9: {"noseSneer": 0.95, "mouthUpperUp": 0.1},
    10: {"mouthUpperUp": 0.7},
    11: {"noseSneer": 0.15, "cheekSquint": 0.2},
    12: {"mouthSmile": 0.95},
    14: {"mouthDimple": 0.4},
    15: {"mouthFrown": 1},
    16: {"mouthLowerDown": 0.8},
    17: {"mouthShrugLower": 0.7, "mouthShrugUpper": 0.3},
    18: {"mouthPucker": 0.6},
    20: {"mouthStretch": 0.9},
    22: {"mouthFunnel": 0.6},
    23: {"mouthPucker": 0.3, "mouthRollLower": 0.25, "mouthRollUpper": 0.25},
    24: {"mouthPress": 0.8, "mouthRollLower": 0.25, "mouthRollUpper": 0.25},
    25: {"jawOpen": 0.1, "mouthLowerDown": 0.5, "mouthUpperUp": 0.25},
    26: {"jawOpen": 0.3},
    27: {"jawOpen": 0.5, "mouthFunnel": 0.2},
    43: {"eyeBlink": 0.3},
}
"""Each FACS action unit, as ARKit blendshape weights."""

_Pattern = dict[int, float | tuple[float, float]]
"""Each action unit with its probability, or with its probability and its usual strength."""

# Du, Tao and Martinez (2014) coded 230 people who posed each emotion. They give the share who used
# a unit, or only that it was over 70%, which is _MOST here. The weak units are beyond their table.
_MOST = 0.9
_PROTOTYPES: dict[Emotion, _Pattern] = {
    Emotion.JOY: {12: 1, 25: 0.75, 6: 0.51, 7: (0.4, 0.6), 26: (0.2, 0.7), 14: 0.15},
    Emotion.SURPRISE: {1: 1, 2: 1, 25: (_MOST, 0.4), 26: _MOST, 5: 0.66, 27: 0.5},
    Emotion.DISGUST: {9: 1, 10: _MOST, 17: _MOST, 4: 0.31, 24: 0.26, 7: (0.7, 0.8), 6: (0.4, 0.7)},
    Emotion.ANGER: {4: 1, 7: _MOST, 24: _MOST, 17: 0.52, 23: 0.29, 10: (0.26, 0.3)},
    Emotion.SADNESS: {15: 1, 4: (_MOST, 0.6), 17: 0.67, 1: 0.6, 6: (0.5, 0.4), 11: 0.26, 43: 0.3},
    Emotion.FEAR: {1: 1, 20: 1, 4: (_MOST, 0.6), 25: _MOST, 5: 0.63, 2: (0.57, 0.6), 26: 0.33},
}
# Their people were shown an example first. Others also gasp, bare their teeth, sulk and cry.
_VARIANTS: dict[Emotion, tuple[_Pattern, ...]] = {
    Emotion.JOY: (
        {12: 1, 6: 0.6, 14: 0.3, 24: (0.3, 0.4)},
        {12: 1, 6: 1, 7: 0.8, 25: 1, 26: 0.6, 16: (0.5, 0.5), 43: 0.4, 9: (0.2, 0.3)},
    ),
    Emotion.SURPRISE: (
        {1: 1, 2: 1, 5: 1, 26: (0.8, 0.5), 18: (0.3, 0.5)},
        {1: (1, 0.6), 2: (1, 0.7), 5: 0.9, 26: 1, 27: (0.6, 0.7), 22: (0.4, 0.6)},
    ),
    Emotion.DISGUST: (
        {9: 1, 4: 0.9, 7: 0.9, 6: 0.5, 17: 0.5, 15: (0.3, 0.5), 43: 0.4},
        {9: (1, 0.8), 10: 1, 4: 0.9, 7: 0.8, 25: 1, 16: 0.4, 20: (0.4, 0.5), 15: 0.4, 43: 0.3},
        {10: (1, 1.1), 4: (0.9, 0.8), 7: 0.7, 15: (0.6, 0.6), 17: 0.6, 9: (0.7, 0.4)},
    ),
    Emotion.ANGER: (
        {4: 1, 5: 0.6, 7: (0.6, 0.6), 23: 0.8, 17: (0.5, 0.6), 24: 0.4},
        {4: 1, 5: 0.6, 7: (0.5, 0.6), 10: (0.8, 0.6), 16: 0.8, 22: 0.5, 25: 1, 26: 0.35},
        {4: 1, 7: 0.6, 17: 0.9, 18: 0.6, 15: (0.4, 0.4), 23: 0.4},
    ),
    Emotion.SADNESS: (
        {1: 1, 4: (1, 0.7), 15: (0.8, 0.45), 17: (0.5, 0.5), 43: 0.6, 7: (0.4, 0.5)},
        {1: 1, 15: 1, 17: 0.9, 4: (0.5, 0.5), 43: 0.4, 18: (0.25, 0.4), 24: (0.25, 0.5)},
        {1: 1, 4: 1, 6: 1, 7: 1, 15: 1, 20: (0.8, 0.7), 25: 0.7, 10: (0.4, 0.5), 43: (0.7, 2)},
    ),
    Emotion.FEAR: (
        {1: 1, 4: (1, 0.7), 5: 1, 2: (0.6, 0.5), 25: (0.9, 0.7), 26: 0.6, 20: (0.7, 0.4)},
        {1: 1, 2: 0.8, 5: 0.9, 20: 1, 25: 1, 16: 0.6, 26: 0.5, 15: (0.4, 0.5)},
        {4: (1, 0.8), 1: (0.7, 0.7), 20: (1, 1.1), 25: 1, 16: 0.7, 10: (0.5, 0.5), 5: 0.5},
    ),
}
_OPENING = (16, 25, 26, 27)
_CLOSING = (17, 23, 24)


def _sample_action_units(
    rng: np.random.Generator, emotion: Emotion, *, variant: bool
) -> dict[int, float]:
    """The strength of each action unit in one display of an emotion."""
    variants = _VARIANTS[emotion]
    pattern = variants[rng.integers(len(variants))] if variant else _PROTOTYPES[emotion]
    units = {}
    for unit, entry in pattern.items():
        probability, strength = entry if isinstance(entry, tuple) else (entry, 1)
        if rng.random() < probability:
            units[unit] = strength * rng.uniform(0.55 if probability == 1 else 0.35, 1.1)
    if units.keys() & _OPENING:
        units = {unit: size * (0.3 if unit in _CLOSING else 1) for unit, size in units.items()}
    return units


def emotion_weights(
    rng: np.random.Generator, emotion: Emotion, intensity: float, *, variant: bool = False
) -> Floats:
    """A random display of an emotion: its prototype, or else a `variant`."""
    units = _sample_action_units(rng, emotion, variant=variant)
    weights = np.sum(
        [size * weight_vector(_ACTION_UNITS[unit]) for unit, size in units.items()], axis=0
    )
    if emotion is Emotion.JOY and 25 in units:
        weights += weight_vector({"mouthUpperUp": rng.uniform(0, 0.5)})
    if emotion is Emotion.JOY and rng.random() < 0.25:
        weights += weight_vector({"browInnerUp": 1, "browOuterUp": 0.8}) * rng.uniform(0.2, 0.9)
    weights *= rng.normal(1, 0.12, len(weights)) * (1 + rng.normal(0, 0.07) * _SIDE)
    return np.clip(weights * intensity, 0, 1).astype(np.float32)


def posed_emotion(
    rng: np.random.Generator, emotion: Emotion, intensity: float
) -> LabelledExpression:
    """A random display of an emotion's prototype, with its label."""
    return LabelledExpression(emotion_weights(rng, emotion, intensity), emotion, intensity)


_VISEMES: Final[tuple[NamedWeights, ...]] = (
    {"jawOpen": 0.32, "mouthLowerDown": 0.3, "mouthUpperUp": 0.1},
    {"jawOpen": 0.17, "mouthStretch": 0.25, "mouthLowerDown": 0.4, "mouthUpperUp": 0.2},
    {"jawOpen": 0.08, "mouthStretch": 0.2, "mouthSmile": 0.12, "mouthLowerDown": 0.45,
     "mouthUpperUp": 0.25},
    {"jawOpen": 0.25, "mouthFunnel": 0.45, "mouthPucker": 0.3},
    {"jawOpen": 0.1, "mouthPucker": 0.7, "mouthFunnel": 0.25},
    {"mouthPress": 0.4, "mouthRollLower": 0.25, "mouthRollUpper": 0.25, "jawOpen": 0.06,
     "mouthClose": 0.06},
    {"mouthRollLower": 0.5, "mouthUpperUp": 0.25, "jawOpen": 0.06},
    {"mouthFunnel": 0.5, "mouthUpperUp": 0.25, "mouthLowerDown": 0.3, "jawOpen": 0.04},
    {"jawOpen": 0.13, "mouthLowerDown": 0.2},
)  # fmt: skip
"""Ah, eh, ee, oh, oo, m, f, sh and a plain consonant."""


def speech_weights(rng: np.random.Generator) -> Floats:
    """A random blend of two visemes."""
    one, other = (weight_vector(_VISEMES[i]) for i in rng.integers(len(_VISEMES), size=2))
    return (one + rng.uniform(0, 0.5) * (other - one)) * np.float32(rng.uniform(0.5, 1.2))


def random_talk(rng: np.random.Generator) -> LabelledExpression:
    """Speech, with the brows and lids that stress a word."""
    raised, knit, wide = np.maximum(rng.normal((0.05, -0.1, 0), (0.3, 0.25, 0.25)), 0)
    stress = {"browInnerUp": raised, "browOuterUp": raised, "browDown": knit, "eyeWide": wide}
    return LabelledExpression(
        speech_weights(rng) * np.float32(rng.uniform(1, 1.3)) + weight_vector(stress),
        Emotion.NEUTRAL,
        0,
        True,
    )


# One gesture is drawn from each of a few regions, so that opposed muscles seldom fight.
_GESTURES: Final = (
    ("browDown", "browInnerUp", "browOuterUp"),
    ("browInnerUp", "browOuterUp", "noseSneer", "cheekSquint"),
    ("eyeSquint", "eyeWide", "eyeBlink", "wink", "wink", "smirk"),
    ("jawOpen", "jawOpen", "jawLeft", "jawRight", "jawForward", "mouthClose", "tongueOut",
     "tongueOut", "cheekPuff"),
    ("mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch", "grimace", "oo", "mouthPucker",
     "mouthFunnel", "mouthLeft", "mouthRight"),
    ("mouthUpperUp", "mouthLowerDown", "mouthPress", "mouthRollLower", "mouthRollUpper",
     "mouthShrugLower", "mouthShrugUpper"),
)  # fmt: skip
_WINK = {"eyeSquint": 1, "cheekSquint": 1, "browDown": 0.7, "mouthSmile": 0.6, "noseSneer": 0.4}
_SMIRK = {"mouthSmile": 0.9, "cheekSquint": 0.9, "eyeSquint": 0.7, "mouthDimple": 0.5}
_GRIMACE = {"mouthStretch": 1.3, "mouthLowerDown": 1, "mouthUpperUp": 0.8, "cheekSquint": 0.6}
_EMOTIONAL_SHAPES = (
    "browDown",
    "browInnerUp",
    "noseSneer",
    "mouthSmile",
    "mouthFrown",
    "mouthStretch",
    "mouthUpperUp",
)


def gesture_weights(rng: np.random.Generator, name: str, size: float) -> Floats:
    """One facial gesture, on one side or both, with the blendshapes that must accompany it."""
    side = str(rng.choice(["Left", "Right"]))
    match name:
        case "wink":
            effort = rng.random() ** 0.6
            shapes = {f"eyeBlink{side}": min(rng.uniform(0.75, 1.3), 1)}
            for helper, limit in _WINK.items():
                shapes[helper + side] = effort * limit * rng.uniform(0.3, 1)
            shapes["eyeSquint"] = 0.4 * effort * rng.random()
        case "smirk":
            shapes = {
                helper + side: limit * rng.uniform(0.4, 1) for helper, limit in _SMIRK.items()
            }
        case "grimace":
            shapes = {part: size * limit * rng.uniform(0.4, 1) for part, limit in _GRIMACE.items()}
        case "oo":
            shapes = {"jawOpen": rng.uniform(0.05, 0.45), "mouthPucker": size * rng.uniform(0.5, 1)}
            shapes["mouthFunnel"] = size * rng.uniform(0.2, 1)
        case "eyeBlink":
            squeeze = max(rng.normal(-0.1, 0.45), 0) * (size > 0.7)
            shapes = {name: min(1.3 * size, 1), "eyeSquint": squeeze, "cheekSquint": 0.7 * squeeze}
        case "mouthClose":
            shapes = {"jawOpen": 0.55 * size, name: 0.55 * size * rng.uniform(0.7, 1)}
        case "tongueOut":
            shapes = {name: 0.4 + 0.6 * size, "jawOpen": rng.uniform(0.12, 0.7)}
        case "jawOpen":
            shapes = {name: 0.9 * size}
        case _ if name in BLENDSHAPES or rng.random() < 0.55:
            shapes = {name: size}
        case _:
            shapes = {name + side: size}
    return weight_vector(shapes)


def random_gestures(rng: np.random.Generator) -> LabelledExpression:
    """One to four gestures at once, as when people pull faces at a mirror."""
    regions = rng.choice(
        len(_GESTURES),
        rng.choice(4, p=(0.2, 0.3, 0.3, 0.2)) + 1,
        False,
        (0.1, 0.1, 0.13, 0.22, 0.24, 0.21),
    )
    weights = np.max(
        [
            gesture_weights(rng, str(rng.choice(_GESTURES[r])), 1 - 0.8 * rng.random() ** 1.3)
            for r in regions
        ],
        axis=0,
    )
    if max(mean_weight(weights, "cheekPuff"), mean_weight(weights, "mouthClose")) > 0:
        weights *= 1 - weight_vector({"mouthUpperUp": 1, "mouthLowerDown": 1, "mouthFunnel": 0.6})
    # What only one side of the face does is no emotion.
    strongest = max(weights[weight_vector({name: 1}) > 0].min() for name in _EMOTIONAL_SHAPES)
    startled = (
        mean_weight(weights, "eyeWide") + mean_weight(weights, "browOuterUp")
        > 0.3
        < mean_weight(weights, "jawOpen")
    )
    return LabelledExpression(
        weights, Emotion.NEUTRAL if strongest < 0.15 and not startled else None, 0
    )


def random_expression(rng: np.random.Generator) -> LabelledExpression:
    """Rest, speech, an emotion or a mix of gestures, with a random gaze."""
    kind = rng.choice(["rest", "talk", "emotion", "gestures"], p=(0.02, 0.11, 0.44, 0.43))
    expression = LabelledExpression(weight_vector({}), Emotion.NEUTRAL, 0)
    if kind == "talk":
        expression = random_talk(rng)
    elif kind == "emotion":
        emotion, intensity = EXPRESSIVE[rng.integers(6)], min(rng.uniform(0.25, 1.3), 1)
        weights = emotion_weights(rng, emotion, intensity, variant=rng.random() < 0.55)
        if rng.random() < (0.3 if emotion is Emotion.JOY else 0.08):
            weights = weights * (1 - 0.35 * _MOUTH_AND_JAW) + 0.8 * speech_weights(rng)
        expression = LabelledExpression(weights, emotion, intensity)
    elif kind == "gestures":
        expression = random_gestures(rng)
    if rng.random() < 0.06:
        expression = expression._replace(
            weights=np.maximum(
                expression.weights, gesture_weights(rng, "eyeBlink", rng.uniform(0.3, 1.2))
            )
        )
    gaze = random_gaze(rng)
    if kind == "gestures" and rng.random() < 0.12:
        crossed = Gaze(gaze.yaw / 3, gaze.pitch / 2), rng.uniform(8, 30)
        return expression._replace(weights=with_gaze(expression.weights, *crossed))
    return expression._replace(weights=with_gaze(expression.weights, gaze))


def random_gaze(rng: np.random.Generator) -> Gaze:
    return Gaze(*(rng.normal(0, (14, 11)) * rng.choice([0.3, 1, 1])).clip(-30, 30).tolist())


def with_gaze(weights: Floats, gaze: Gaze, convergence: float = 0.0) -> Floats:
    """The weights with a gaze added, and kept within what lids can do."""
    weights = np.clip(weights, 0, 1).astype(np.float32)
    set_eye_looks(weights, gaze, convergence)
    for side in ("Left", "Right"):
        weights[BLENDSHAPES.index(f"eyeWide{side}")] *= 1 - mean_weight(weights, f"eyeBlink{side}")
    return weights


def mouth_shape(weights: Floats) -> Mouth | None:
    """Which of LAFTER's shapes the mouth has, or None where it is between two."""
    gap = mean_weight(weights, "jawOpen") - mean_weight(weights, "mouthClose")
    parted = (
        gap
        + 0.17 * mean_weight(weights, "mouthUpperUp")
        + 0.11 * mean_weight(weights, "mouthLowerDown")
    )
    smile, frown = mean_weight(weights, "mouthSmile"), mean_weight(weights, "mouthFrown")
    if smile > 0.4:
        return Mouth.SMILE_OPEN if parted > 0.11 else Mouth.SMILE if parted < 0.04 else None
    if smile > 0.2:
        return None
    if gap > 0.12:
        return Mouth.OPEN if gap > 0.22 else None
    return Mouth.SAD if frown > 0.45 else Mouth.NEUTRAL if frown < 0.2 else None


def expression_with_mouth(rng: np.random.Generator, shape: Mouth) -> LabelledExpression:
    """A random expression that has this mouth shape, by rejection sampling."""
    while mouth_shape((expression := random_expression(rng)).weights) is not shape:
        pass
    return expression
