"""What made-up people do with their faces, and the labels that go with it."""

from typing import Final, NamedTuple

import numpy as np

from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion, Mouth
from perception.reading import Floats, Gaze, set_eye_looks
from workshop.faces.action_units import SHAPES, draw_units

Shapes = dict[str, float]
"""Weights by name. A name without its side means both sides."""

VISEMES: Final[tuple[Shapes, ...]] = (
    {"jawOpen": 0.32, "mouthLowerDown": 0.3, "mouthUpperUp": 0.1},
    {"jawOpen": 0.17, "mouthStretch": 0.25, "mouthLowerDown": 0.4, "mouthUpperUp": 0.2},
    {
        "jawOpen": 0.08,
        "mouthStretch": 0.2,
        "mouthSmile": 0.12,
        "mouthLowerDown": 0.45,
        "mouthUpperUp": 0.25,
    },
    {"jawOpen": 0.25, "mouthFunnel": 0.45, "mouthPucker": 0.3},
    {"jawOpen": 0.1, "mouthPucker": 0.7, "mouthFunnel": 0.25},
    {
        "mouthPress": 0.4,
        "mouthRollLower": 0.25,
        "mouthRollUpper": 0.25,
        "jawOpen": 0.06,
        "mouthClose": 0.06,
    },
    {"mouthRollLower": 0.5, "mouthUpperUp": 0.25, "jawOpen": 0.06},
    {"mouthFunnel": 0.5, "mouthUpperUp": 0.25, "mouthLowerDown": 0.3, "jawOpen": 0.04},
    {"jawOpen": 0.13, "mouthLowerDown": 0.2},
)
"""Ah, eh, ee, oh, oo, m, f, sh and a plain consonant."""

# One gesture is drawn from each of a few regions, so that opposed muscles seldom fight.
_GESTURES: Final = (
    ("browDown", "browInnerUp", "browOuterUp"),
    ("browInnerUp", "browOuterUp", "noseSneer", "cheekSquint"),
    ("eyeSquint", "eyeWide", "eyeBlink", "wink", "wink", "smirk"),
    (
        "jawOpen",
        "jawOpen",
        "jawLeft",
        "jawRight",
        "jawForward",
        "mouthClose",
        "tongueOut",
        "tongueOut",
        "cheekPuff",
    ),
    (
        "mouthSmile",
        "mouthFrown",
        "mouthDimple",
        "mouthStretch",
        "grimace",
        "oo",
        "mouthPucker",
        "mouthFunnel",
        "mouthLeft",
        "mouthRight",
    ),
    (
        "mouthUpperUp",
        "mouthLowerDown",
        "mouthPress",
        "mouthRollLower",
        "mouthRollUpper",
        "mouthShrugLower",
        "mouthShrugUpper",
    ),
)
_WINKING = {"eyeSquint": 1, "cheekSquint": 1, "browDown": 0.7, "mouthSmile": 0.6, "noseSneer": 0.4}
_SMIRKING = {"mouthSmile": 0.9, "cheekSquint": 0.9, "eyeSquint": 0.7, "mouthDimple": 0.5}
_GRIMACING = {"mouthStretch": 1.3, "mouthLowerDown": 1, "mouthUpperUp": 0.8, "cheekSquint": 0.6}
_TELLING = (
    "browDown",
    "browInnerUp",
    "noseSneer",
    "mouthSmile",
    "mouthFrown",
    "mouthStretch",
    "mouthUpperUp",
)


class Act(NamedTuple):
    """A face's blendshape weights, the emotion that they show if that is clear, and how fully.

    `talking` marks a face whose only movements are those of speech.
    """

    weights: Floats
    emotion: Emotion | None
    intensity: float
    talking: bool = False


def weight_vector(shapes: Shapes) -> Floats:
    """Named weights, in the order of BLENDSHAPES."""
    weights = np.zeros(len(BLENDSHAPES), np.float32)
    for name, weight in shapes.items():
        for each in [name] if name in BLENDSHAPES else [name + "Left", name + "Right"]:
            weights[BLENDSHAPES.index(each)] += weight
    return weights


def level(weights: Floats, name: str) -> float:
    """A shape's weight, or the mean of a pair's."""
    members = weight_vector({name: 1})
    return float(weights @ members / members.sum())


_SIDE = np.array([name.endswith("Left") - name.endswith("Right") for name in BLENDSHAPES])
_MOUTH_AND_JAW = np.array([name.startswith(("mouth", "jaw")) for name in BLENDSHAPES])


def emotion(
    rng: np.random.Generator, which: Emotion, intensity: float, *, variant: bool = False
) -> Floats:
    """One way of showing an emotion: the commonest, or else a `variant`."""
    units = draw_units(rng, which, variant=variant)
    weights = np.sum([size * weight_vector(SHAPES[unit]) for unit, size in units.items()], axis=0)
    if which is Emotion.JOY and 25 in units:
        weights += weight_vector({"mouthUpperUp": rng.uniform(0, 0.5)})
    if which is Emotion.JOY and rng.random() < 0.25:
        weights += weight_vector({"browInnerUp": 1, "browOuterUp": 0.8}) * rng.uniform(0.2, 0.9)
    weights *= rng.normal(1, 0.12, len(weights)) * (1 + rng.normal(0, 0.07) * _SIDE)
    return np.clip(weights * intensity, 0, 1).astype(np.float32)


def speech(rng: np.random.Generator) -> Floats:
    """The mouth somewhere between two sounds."""
    one, other = (weight_vector(VISEMES[i]) for i in rng.integers(len(VISEMES), size=2))
    return (one + rng.uniform(0, 0.5) * (other - one)) * np.float32(rng.uniform(0.5, 1.2))


def gesture(rng: np.random.Generator, name: str, size: float) -> Floats:
    """One shape, on one side or both, with whatever it cannot be made without."""
    side = str(rng.choice(["Left", "Right"]))
    match name:
        case "wink":
            effort = rng.random() ** 0.6
            shapes = {f"eyeBlink{side}": min(rng.uniform(0.75, 1.3), 1)}
            for helper, most in _WINKING.items():
                shapes[helper + side] = effort * most * rng.uniform(0.3, 1)
            shapes["eyeSquint"] = 0.4 * effort * rng.random()
        case "smirk":
            shapes = {
                helper + side: most * rng.uniform(0.4, 1) for helper, most in _SMIRKING.items()
            }
        case "grimace":
            shapes = {part: size * most * rng.uniform(0.4, 1) for part, most in _GRIMACING.items()}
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


def play(rng: np.random.Generator) -> Act:
    """Pulling faces, as people do at a mirror."""
    regions = rng.choice(
        len(_GESTURES),
        rng.choice(4, p=(0.2, 0.3, 0.3, 0.2)) + 1,
        False,
        (0.1, 0.1, 0.13, 0.22, 0.24, 0.21),
    )
    weights = np.max(
        [
            gesture(rng, str(rng.choice(_GESTURES[r])), 1 - 0.8 * rng.random() ** 1.3)
            for r in regions
        ],
        axis=0,
    )
    if max(level(weights, "cheekPuff"), level(weights, "mouthClose")) > 0:
        weights *= 1 - weight_vector({"mouthUpperUp": 1, "mouthLowerDown": 1, "mouthFunnel": 0.6})
    # What only one side of the face does is no emotion.
    strongest = max(weights[weight_vector({name: 1}) > 0].min() for name in _TELLING)
    startled = (
        level(weights, "eyeWide") + level(weights, "browOuterUp") > 0.3 < level(weights, "jawOpen")
    )
    return Act(weights, Emotion.NEUTRAL if strongest < 0.15 and not startled else None, 0)


def talk(rng: np.random.Generator) -> Act:
    """Speech, with the brows and lids that stress a word."""
    raised, knit, wide = np.maximum(rng.normal((0.05, -0.1, 0), (0.3, 0.25, 0.25)), 0)
    stress = {"browInnerUp": raised, "browOuterUp": raised, "browDown": knit, "eyeWide": wide}
    return Act(
        speech(rng) * np.float32(rng.uniform(1, 1.3)) + weight_vector(stress),
        Emotion.NEUTRAL,
        0,
        True,
    )


def random_act(rng: np.random.Generator) -> Act:
    """Rest, talk, an emotion or play, with the eyes looking somewhere."""
    kind = rng.choice(["rest", "talk", "emotion", "play"], p=(0.02, 0.11, 0.44, 0.43))
    act = Act(weight_vector({}), Emotion.NEUTRAL, 0)
    if kind == "talk":
        act = talk(rng)
    elif kind == "emotion":
        which, intensity = EXPRESSIVE[rng.integers(6)], min(rng.uniform(0.25, 1.3), 1)
        weights = emotion(rng, which, intensity, variant=rng.random() < 0.55)
        if rng.random() < (0.3 if which is Emotion.JOY else 0.08):
            weights = weights * (1 - 0.35 * _MOUTH_AND_JAW) + 0.8 * speech(rng)
        act = Act(weights, which, intensity)
    elif kind == "play":
        act = play(rng)
    if rng.random() < 0.06:
        act = act._replace(
            weights=np.maximum(act.weights, gesture(rng, "eyeBlink", rng.uniform(0.3, 1.2)))
        )
    gaze = random_gaze(rng)
    if kind == "play" and rng.random() < 0.12:
        crossed = Gaze(gaze.yaw / 3, gaze.pitch / 2), rng.uniform(8, 30)
        return act._replace(weights=looking(act.weights, *crossed))
    return act._replace(weights=looking(act.weights, gaze))


def random_gaze(rng: np.random.Generator) -> Gaze:
    return Gaze(*(rng.normal(0, (14, 11)) * rng.choice([0.3, 1, 1])).clip(-30, 30).tolist())


def looking(weights: Floats, gaze: Gaze, convergence: float = 0.0) -> Floats:
    """Weights with a gaze added, and kept within what lids can do."""
    weights = np.clip(weights, 0, 1).astype(np.float32)
    set_eye_looks(weights, gaze, convergence)
    for side in ("Left", "Right"):
        weights[BLENDSHAPES.index(f"eyeWide{side}")] *= 1 - level(weights, f"eyeBlink{side}")
    return weights


def mouth_shape(weights: Floats) -> Mouth | None:
    """Which of LAFTER's shapes the mouth has, or None where it is between two."""
    gap = level(weights, "jawOpen") - level(weights, "mouthClose")
    parted = gap + 0.17 * level(weights, "mouthUpperUp") + 0.11 * level(weights, "mouthLowerDown")
    smile, frown = level(weights, "mouthSmile"), level(weights, "mouthFrown")
    if smile > 0.4:
        return Mouth.SMILE_OPEN if parted > 0.11 else Mouth.SMILE if parted < 0.04 else None
    if smile > 0.2:
        return None
    if gap > 0.12:
        return Mouth.OPEN if gap > 0.22 else None
    return Mouth.SAD if frown > 0.45 else Mouth.NEUTRAL if frown < 0.2 else None
