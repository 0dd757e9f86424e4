"""The blendshapes of each emotion, and how they are layered over tracked ones."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from avatar.rig.pose import SIDES, Pose, both_sides
from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion
from perception.smoothing import smoothing_factor

EXPRESSIONS: Final[Mapping[Emotion, Mapping[str, float]]] = {
    Emotion.JOY: both_sides(
        mouthSmile=1.0, cheekSquint=1.0, jawOpen=0.36, mouthUpperUp=0.4, mouthLowerDown=0.2,
        browOuterUp=0.45, browInnerUp=0.25,
    ),
    Emotion.SURPRISE: both_sides(
        browInnerUp=0.72, browOuterUp=0.95, eyeWide=0.9, jawOpen=0.7, mouthFunnel=0.5,
        mouthFrown=0.15,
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

_OVERLAPPING_SHAPES: Final = (
    *((f"mouthSmile{s}", f"mouthStretch{s}", f"mouthDimple{s}") for s in SIDES),
    ("mouthPucker", "mouthFunnel", "mouthLeft", "mouthRight"),
)
_MAX_COMBINED_WEIGHT: Final = 1.25

# An emotion must leave these to the person, or to speech.
LIP_PARTING_SHAPES: Final = tuple(
    both_sides(jawOpen=1, tongueOut=1, mouthFunnel=1, mouthUpperUp=1, mouthLowerDown=1)
)
_SPEECH_SHAPES: Final = frozenset(
    (*LIP_PARTING_SHAPES, "mouthClose", "mouthPucker", "mouthRollLower")
)
_EXPRESSIVE_SHAPES: Final = frozenset(
    name for name in BLENDSHAPES if not name.startswith(("eyeBlink", "eyeLook"))
)
# Strengthening these would take the lips' gap or the lids' from the person's.
_NEVER_BOOSTED: Final = _SPEECH_SHAPES | both_sides(eyeSquint=1, cheekSquint=1, eyeWide=1).keys()

_MIN_LEVEL: Final = 1e-3


def amplified(weight: float, gain: float) -> float:
    """A weight under a gain that saturates towards 1, so that a strong expression never clips."""
    clamped = min(1.0, max(0.0, weight))
    return clamped * gain if gain <= 1 else 1 - math.pow(1 - clamped, gain)


def boost_emotions(
    tracked: Mapping[str, float], boosts: Mapping[Emotion, float]
) -> dict[str, float]:
    """Tracked shapes, with those of each emotion strengthened by its share. A 0 stays 0."""
    shapes = dict(tracked)
    for emotion, boost in boosts.items():
        for name in (EXPRESSIONS[emotion].keys() & shapes.keys()) - _NEVER_BOOSTED:
            shapes[name] = amplified(shapes[name], 1 + boost * EXPRESSIONS[emotion][name])
    return limit_combinations(shapes)


def force_emotions(pose: Pose, levels: Mapping[Emotion, float]) -> Pose:
    """The pose with emotions in place of its own expression, as far as their levels add up to 1.

    Neutral may be one of them. The head, the gaze and the blinks stay the pose's own, and so do the
    shapes of speech if it is `tracked`.
    """
    share = min(1.0, sum(levels.values()))

    def taken(name: str) -> float:
        return 1 - pose.tracked if name in _SPEECH_SHAPES else float(name in _EXPRESSIVE_SHAPES)

    shapes = {name: weight * (1 - share * taken(name)) for name, weight in pose.shapes.items()}
    emotions = {emotion: level * (1 - share) for emotion, level in pose.emotions.items()}
    for emotion, level in levels.items():
        emotions[emotion] = emotions.get(emotion, 0.0) + level
        for name, weight in EXPRESSIONS[emotion].items():
            shapes[name] = shapes.get(name, 0.0) + weight * level * taken(name)
    emotions.pop(Emotion.NEUTRAL, None)
    return replace(pose, shapes=limit_combinations(shapes), emotions=emotions)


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
    """Exponential smoothing of every emotion's level. `time_constant` is in seconds."""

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
