"""The three chosen methods, at work on one face."""

import math
from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.features.face import FaceFeatures
from perception.methods import Methods
from perception.names import (
    EMOTION_METHODS,
    MOUTH_METHODS,
    VALENCE_METHODS,
    Emotion,
    Expression,
    Mouth,
    Valence,
)
from perception.reading import Floats
from perception.resources import parameters

# MERGED from perception.classifiers.scores:
# Probabilities of the seven emotions, in the order of their codes.

EMOTIONS: Final = tuple(Emotion)
NEUTRAL: Final = EMOTIONS.index(Emotion.NEUTRAL)
SPEECH: Final = len(EMOTIONS)
"""An eighth class that the papers lack. It is reported as neutral, and keeps a talking mouth from
being taken for surprise, fear or disgust."""

_NAMES = tuple(emotion.value for emotion in EMOTIONS)


def softmax(logits: Sequence[float]) -> list[float]:
    """For seven numbers, plain Python is several times as fast as NumPy."""
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    return [odd / total for odd in odds]


def named(probabilities: Sequence[float]) -> dict[str, float]:
    return dict(zip(_NAMES, probabilities, strict=True))


def likeliest(probabilities: list[float]) -> tuple[Emotion, dict[str, float]]:
    return EMOTIONS[probabilities.index(max(probabilities))], named(probabilities)


# MERGED from perception.classifiers.states:
# The states of Hammal et al., which Hupont and Ghanem both use: C-, S and C+.

LESS: Final = 0
SAME: Final = 1
MORE: Final = 2


def quantize_changes(changes: Floats, limits: Floats) -> NDArray[np.intp]:
    """The state of each change from rest. `limits` has a row of lower thresholds, then upper."""
    states: NDArray[np.intp] = (changes >= limits[0]).astype(np.intp)
    states += changes > limits[1]
    return states


# MERGED from perception.classifiers.valence:
# Valence from the emotions' probabilities.


def likeliest_valence(chances: Iterable[float]) -> Valence:
    """The valence that holds most of them. Surprise may be of any valence, and so is doubt."""
    joy, surprise, *unpleasant, neutral = chances
    shares = {
        Valence.POSITIVE: joy,
        Valence.NEGATIVE: sum(unpleasant),
        Valence.NEUTRAL: neutral,
        Valence.DOUBT: surprise,
    }
    return max(shares, key=shares.__getitem__)


# MERGED from perception.classifiers.intensity:
# How fully an emotion is shown, read from the blendshapes that make it.

_ROWS: dict[str, int] = {
    emotion: row for row, emotion in enumerate(EMOTIONS) if emotion is not Emotion.NEUTRAL
}


def intensity_of(emotion: Expression, weights: Floats) -> float:
    """From 0 to 1, where 1 is the emotion's prototype at full strength. Neutral has none."""
    if emotion not in _ROWS:
        return 0.0
    return min(float(parameters("intensity")["shares"][_ROWS[emotion]] @ weights), 1.0)


class FaceLabels(NamedTuple):
    """One picture's labels. `scores` are the emotions' probabilities."""

    emotion: Expression
    scores: dict[str, float]
    valence: Valence
    mouth: Mouth


class ClassifierSet:
    """Gives a verdict on each of one face's frames."""

    _emotion: Callable[[FaceFeatures, float], tuple[Emotion, dict[str, float]]]
    _valence: Callable[[FaceFeatures, float], Valence]
    _mouth: Callable[[FaceFeatures, float], Mouth]

    def __init__(self, methods: Methods) -> None:
        self.use(methods)

    def use(self, methods: Methods) -> None:
        """Start afresh with these methods."""
        self.methods = methods
        self._emotion = _new(EMOTION_METHODS[methods.classifier])
        self._valence = _new(VALENCE_METHODS[methods.valence])
        self._mouth = _new(MOUTH_METHODS[methods.mouth])

    def __call__(self, cues: FaceFeatures, elapsed: float) -> FaceLabels:
        """A face with a hidden mouth is called neutral: the eyes alone are not evidence enough."""
        if cues.estimate.covered > 0.5:
            scores = {emotion.value: float(emotion is Emotion.NEUTRAL) for emotion in Emotion}
            return FaceLabels(Emotion.NEUTRAL, scores, Valence.NEUTRAL, Mouth.NEUTRAL)
        emotion, scores = self._emotion(cues, elapsed)
        return FaceLabels(emotion, scores, self._valence(cues, elapsed), self._mouth(cues, elapsed))


def _new(entry: str) -> Any:
    return resolve_name(f"perception.classifiers.{entry}")()
