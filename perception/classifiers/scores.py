"""Probabilities of the seven emotions, in the order of their codes."""

import math
from collections.abc import Sequence
from typing import Final

from perception.names import Emotion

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
