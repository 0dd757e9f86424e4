"""The blendshapes of each emotion, and how they are layered over tracked ones."""

from collections.abc import Mapping
from typing import Final

from avatar.easing import smoothing_factor, smoothstep
from avatar.rig.pose import SIDES, Pose, both_sides
from perception.names import EXPRESSIVE, Emotion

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
"""After the prototypes of the Facial Action Coding System (FACS), exaggerated."""

_ANTAGONISTS: Final = {
    Emotion.JOY: both_sides(mouthFrown=1.0, mouthPucker=0.7, browDown=0.7),
    Emotion.SURPRISE: both_sides(browDown=1.0, eyeSquint=1.0),
    Emotion.DISGUST: both_sides(mouthSmile=0.8, eyeWide=1.0),
    Emotion.ANGER: both_sides(mouthSmile=0.8, browInnerUp=1.0),
    Emotion.SADNESS: both_sides(mouthSmile=1.0, browOuterUp=0.8, browDown=0.6),
    Emotion.FEAR: both_sides(mouthSmile=0.8, eyeSquint=1.0, browDown=0.6),
}
"""How far each emotion suppresses the tracked shapes that work against it."""

_OVERLAPPING_SHAPES: Final = (
    *((f"mouthSmile{s}", f"mouthStretch{s}", f"mouthDimple{s}") for s in SIDES),
    ("mouthPucker", "mouthFunnel"),
)
_MAX_COMBINED_WEIGHT: Final = 1.25

# An emotion must leave these to the person, or to speech.
LIP_PARTING_SHAPES: Final = tuple(
    both_sides(jawOpen=1, tongueOut=1, mouthFunnel=1, mouthUpperUp=1, mouthLowerDown=1)
)
# The tracker reads up to about this much of such a shape on lips that are shut.
_NOISE_FLOOR: Final = 0.2
_GATE_OPEN: Final = 0.7

_MIN_LEVEL: Final = 1e-3


def blend_emotions(
    tracked: Mapping[str, float], levels: Mapping[Emotion, float]
) -> dict[str, float]:
    """Tracked shapes with emotions layered over them, each at its level (0 to 1).

    It is a screen blend, 1 - (1 - a)(1 - b), so no weight passes 1 and the face still follows the
    person underneath.
    """
    shapes = {name: min(1.0, max(0.0, weight)) for name, weight in tracked.items()}
    added: dict[str, float] = {}
    for emotion, level in levels.items():
        for name, suppression in _ANTAGONISTS.get(emotion, {}).items():
            shapes[name] = shapes.get(name, 0.0) * (1 - suppression * level)
        for name, weight in EXPRESSIONS[emotion].items():
            added[name] = added.get(name, 0.0) + weight * level
    for name, weight in added.items():
        shapes[name] = 1 - (1 - shapes.get(name, 0.0)) * (1 - min(1.0, weight))
    return limit_combinations(shapes)


def blend_emotions_gated(
    tracked: Mapping[str, float], levels: Mapping[Emotion, float]
) -> dict[str, float]:
    """As `blend_emotions`, but it does not part lips that the person keeps shut."""
    shapes = blend_emotions(tracked, levels)
    for name in LIP_PARTING_SHAPES:
        measured = min(1.0, max(0.0, tracked.get(name, 0.0)))
        gate = smoothstep((measured - _NOISE_FLOOR) / (_GATE_OPEN - _NOISE_FLOOR))
        blended = shapes.get(name, 0.0)
        shapes[name] = min(blended, measured + (blended - measured) * gate)
    # The gate may have narrowed the jaw, so this limit of `limit_combinations` applies again.
    shapes["mouthClose"] = min(shapes.get("mouthClose", 0.0), shapes["jawOpen"])
    return shapes


def limit_combinations(shapes: Mapping[str, float]) -> dict[str, float]:
    """The shapes, reduced where several together would move the same vertices too far."""
    limited = dict(shapes)
    for side in SIDES:
        # A blink is modelled from the open eye, so it must take over the lids to shut them exactly.
        still_open = 1 - limited.get(f"eyeBlink{side}", 0.0)
        for name in limited.keys() & {f"eyeSquint{side}", f"eyeWide{side}"}:
            limited[name] *= still_open
    for group in _OVERLAPPING_SHAPES:
        total = sum(limited.get(name, 0.0) for name in group)
        if total > _MAX_COMBINED_WEIGHT:
            for name in limited.keys() & group:
                limited[name] = limited[name] * _MAX_COMBINED_WEIGHT / total
    # This shape undoes the parting of the lips by the jaw; any more would cross them.
    if "mouthClose" in limited:
        limited["mouthClose"] = min(limited["mouthClose"], limited.get("jawOpen", 0.0))
    return limited


def still_pose(emotion: Emotion, shapes: Mapping[str, float]) -> Pose:
    """The pose for a portrait: the emotion in full, with `shapes` in place of its own weights."""
    return Pose(limit_combinations({**EXPRESSIONS[emotion], **shapes}), emotions={emotion: 1.0})


class EmotionSmoother:
    """Exponential smoothing of every emotion's level, 0 to 1. `time_constant` is in seconds."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._levels: dict[Emotion, float] = {}

    def update(self, name: str, level: float, elapsed: float) -> dict[Emotion, float]:
        """The levels after `elapsed` seconds of moving `name` to `level`, and the others to 0.

        A taught expression has no pose, so with its name all fade.
        """
        step = smoothing_factor(elapsed, self._time_constant)
        before, self._levels = self._levels, {}
        for emotion in EXPRESSIVE:
            current, target = before.get(emotion, 0.0), level if emotion == name else 0.0
            if (smoothed := current + (target - current) * step) > _MIN_LEVEL:
                self._levels[emotion] = smoothed
        return self._levels
