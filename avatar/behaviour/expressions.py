"""The pose of each emotion, and how it is laid over tracked shapes."""

from collections.abc import Mapping
from typing import Final

from avatar.easing import smoothing_factor, smoothstep
from avatar.rig.pose import Pose
from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion

_SIDES: Final = ("Left", "Right")


def both_sides(**weights: float) -> dict[str, float]:
    """Weights by ARKit name, where a name without its side stands for both."""
    return {
        name: weight
        for stem, weight in weights.items()
        for name in ([stem] if stem in BLENDSHAPES else [stem + side for side in _SIDES])
    }


EXPRESSIONS: Final[Mapping[Emotion, Mapping[str, float]]] = {
    Emotion.JOY: both_sides(
        mouthSmile=1.0, cheekSquint=1.0, jawOpen=0.36, mouthUpperUp=0.4, mouthLowerDown=0.2,
        browOuterUp=0.45, browInnerUp=0.25,
    ),
    Emotion.SURPRISE: both_sides(
        browInnerUp=0.72, browOuterUp=0.95, eyeWide=0.9, jawOpen=0.85, mouthFunnel=0.9,
        mouthPucker=0.2, mouthFrown=0.15,
    ),
    Emotion.DISGUST: both_sides(
        noseSneer=1.0, mouthUpperUpLeft=1.0, mouthUpperUpRight=0.35, browDownLeft=0.6,
        browOuterUpRight=0.55, browInnerUp=0.3, eyeSquintLeft=1.0, eyeSquintRight=0.45,
        cheekSquint=0.5, mouthFrown=0.8, tongueOut=1.0, jawOpen=0.12,
    ),
    Emotion.ANGER: both_sides(
        browDown=1.0, eyeSquint=0.3, noseSneer=0.4, mouthFrown=0.6, mouthUpperUp=0.45,
        mouthLowerDown=0.7, jawForward=0.3,
    ),
    Emotion.SADNESS: both_sides(
        browInnerUp=1.0, mouthFrown=1.0, mouthShrugLower=0.7, eyeWide=0.08
    ),
    Emotion.FEAR: both_sides(
        browInnerUp=1.0, eyeWide=1.0, mouthStretch=0.7, mouthLowerDown=0.3, mouthFrown=0.55,
        mouthUpperUp=0.25, jawOpen=0.42,
    ),
    Emotion.NEUTRAL: {},
}  # fmt: skip
"""After the FACS prototypes, overplayed as a puppeteer would."""

_CONTRADICTS: Final = {
    Emotion.JOY: both_sides(mouthFrown=1.0, mouthPucker=0.7, browDown=0.7),
    Emotion.SURPRISE: both_sides(browDown=1.0, eyeSquint=1.0),
    Emotion.DISGUST: both_sides(mouthSmile=0.8, eyeWide=1.0),
    Emotion.ANGER: both_sides(mouthSmile=0.8, browInnerUp=1.0),
    Emotion.SADNESS: both_sides(mouthSmile=1.0, browOuterUp=0.8, browDown=0.6),
    Emotion.FEAR: both_sides(mouthSmile=0.8, eyeSquint=1.0, browDown=0.6),
}
"""How far each emotion mutes the tracked shapes that would blur it."""

_SAME_PULL: Final = (
    *((f"mouthSmile{s}", f"mouthStretch{s}", f"mouthDimple{s}") for s in _SIDES),
    ("mouthPucker", "mouthFunnel"),
)
_MOST_PULL: Final = 1.25


def blend_emotions(
    tracked: Mapping[str, float], levels: Mapping[Emotion, float]
) -> dict[str, float]:
    """Tracked shapes with emotions laid over them, each at its level (0 to 1).

    An emotion fills part of the room that a shape has left, so no weight passes 1 and the face
    still follows the person underneath.
    """
    shapes = {name: min(1.0, max(0.0, weight)) for name, weight in tracked.items()}
    added: dict[str, float] = {}
    for emotion, level in levels.items():
        for name, muting in _CONTRADICTS.get(emotion, {}).items():
            shapes[name] = shapes.get(name, 0.0) * (1 - muting * level)
        for name, weight in EXPRESSIONS[emotion].items():
            added[name] = added.get(name, 0.0) + weight * level
    for name, weight in added.items():
        shapes[name] = 1 - (1 - shapes.get(name, 0.0)) * (1 - min(1.0, weight))
    return limit_combinations(shapes)


def limit_combinations(shapes: Mapping[str, float]) -> dict[str, float]:
    """The shapes, held back where several would pull the same skin too far."""
    held = dict(shapes)
    for side in _SIDES:
        # A blink is modelled from the open eye, so it must take over the lids to shut them exactly.
        still_open = 1 - held.get(f"eyeBlink{side}", 0.0)
        for name in held.keys() & {f"eyeSquint{side}", f"eyeWide{side}"}:
            held[name] *= still_open
    for group in _SAME_PULL:
        pull = sum(held.get(name, 0.0) for name in group)
        if pull > _MOST_PULL:
            held |= {name: held[name] * _MOST_PULL / pull for name in group if name in held}
    # This shape undoes the parting of the lips by the jaw; any more would cross them.
    if "mouthClose" in held:
        held["mouthClose"] = min(held["mouthClose"], held.get("jawOpen", 0.0))
    return held


def still_pose(emotion: Emotion, shapes: Mapping[str, float]) -> Pose:
    """The pose for a portrait: the emotion in full, with `shapes` in place of its own weights."""
    return Pose(limit_combinations({**EXPRESSIONS[emotion], **shapes}), emotions={emotion: 1.0})


# MERGED from avatar.behaviour.lips:
# The shapes that part the lips, which an emotion must leave to the person or to speech.

LIP_PARTING_SHAPES: Final = tuple(
    both_sides(jawOpen=1, tongueOut=1, mouthFunnel=1, mouthUpperUp=1, mouthLowerDown=1)
)

# The tracker reads up to about this much of such a shape on lips that are shut.
_NOISE: Final = 0.2
_PLAINLY_SHOWN: Final = 0.7


def blend_emotions_gated(
    tracked: Mapping[str, float], levels: Mapping[Emotion, float]
) -> dict[str, float]:
    """Tracked shapes with emotions laid over them, opening nothing that the person keeps shut."""
    shapes = blend_emotions(tracked, levels)
    for name in LIP_PARTING_SHAPES:
        own = min(1.0, max(0.0, tracked.get(name, 0.0)))
        shown = smoothstep((own - _NOISE) / (_PLAINLY_SHOWN - _NOISE))
        shapes[name] = min(shapes.get(name, 0.0), own + (shapes.get(name, 0.0) - own) * shown)
    # It undoes the jaw's parting of the lips, and any more would cross them.
    shapes["mouthClose"] = min(shapes.get("mouthClose", 0.0), shapes["jawOpen"])
    return shapes


# MERGED from avatar.behaviour.mood:
# How much of each emotion a character shows.

_FAINTEST: Final = 1e-3


class EmotionSmoother:
    """Levels from 0 to 1 that chase one emotion. A longer `time_constant` is a slower change."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._levels: dict[Emotion, float] = {}

    def follow(self, name: str, level: float, elapsed: float) -> dict[Emotion, float]:
        """The levels `elapsed` seconds later. A taught expression has no pose, so all fade."""
        step = smoothing_factor(elapsed, self._time_constant)
        moved = {}
        for emotion in EXPRESSIVE:
            now, wanted = self._levels.get(emotion, 0.0), level if emotion == name else 0.0
            moved[emotion] = now + (wanted - now) * step
        self._levels = {emotion: now for emotion, now in moved.items() if now > _FAINTEST}
        return self._levels
