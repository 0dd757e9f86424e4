"""What the classifiers share: class probabilities, a frame's labels, and the chosen set of three.

Probabilities are of the seven emotions, in the order of their codes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from pkgutil import resolve_name
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception import names
from perception.features.face import FaceFeatures
from perception.methods import Methods
from perception.names import Emotion, Expression, Mouth, Valence
from perception.reading import Floats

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


def scores_by_name(probabilities: Sequence[float]) -> dict[str, float]:
    return dict(zip(_NAMES, probabilities, strict=True))


def most_likely(probabilities: list[float]) -> tuple[Emotion, dict[str, float]]:
    return EMOTIONS[probabilities.index(max(probabilities))], scores_by_name(probabilities)


LESS, SAME, MORE = range(3)


def quantize_changes(changes: Floats, limits: Floats) -> NDArray[np.intp]:
    """Each change from neutral as LESS, SAME or MORE: the states C-, S and C+ of Hammal et al.

    `limits` has a row of lower thresholds, then a row of upper ones.
    """
    states: NDArray[np.intp] = (changes >= limits[0]).astype(np.intp)
    states += changes > limits[1]
    return states


def valence_of(probabilities: Iterable[float]) -> Valence:
    """The valence with the most probability. Surprise may be of any valence, and so is doubt."""
    joy, surprise, *unpleasant, neutral = probabilities
    shares = {
        Valence.POSITIVE: joy,
        Valence.NEGATIVE: sum(unpleasant),
        Valence.NEUTRAL: neutral,
        Valence.DOUBT: surprise,
    }
    return max(shares, key=shares.__getitem__)


class FaceLabels(NamedTuple):
    """One frame's labels. `scores` are the emotions' probabilities."""

    emotion: Expression
    scores: dict[str, float]
    valence: Valence
    mouth: Mouth

    @classmethod
    def neutral(cls) -> FaceLabels:
        """The labels of a face that cannot be classified."""
        scores = scores_by_name([float(emotion is Emotion.NEUTRAL) for emotion in EMOTIONS])
        return cls(Emotion.NEUTRAL, scores, Valence.NEUTRAL, Mouth.NEUTRAL)


class ClassifierSet:
    """The emotion, valence and mouth classifiers of one face."""

    _emotion: Callable[[FaceFeatures, float], tuple[Emotion, dict[str, float]]]
    _valence: Callable[[FaceFeatures, float], Valence]
    _mouth: Callable[[FaceFeatures, float], Mouth]

    def __init__(self, methods: Methods) -> None:
        self.methods = methods
        self._emotion = resolve_name(names.EMOTION_METHODS[methods.classifier])()
        self._valence = resolve_name(names.VALENCE_METHODS[methods.valence])()
        self._mouth = resolve_name(names.MOUTH_METHODS[methods.mouth])()

    def __call__(self, features: FaceFeatures, elapsed: float) -> FaceLabels:
        """A face whose mouth is occluded is neutral: the eyes alone are not evidence enough."""
        if features.estimate.mouth_covered > 0.5:
            return FaceLabels.neutral()
        emotion, scores = self._emotion(features, elapsed)
        valence, mouth = self._valence(features, elapsed), self._mouth(features, elapsed)
        return FaceLabels(emotion, scores, valence, mouth)
