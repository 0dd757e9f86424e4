"""The `default` classifier: the emotion and mouth outputs of the fitted network."""

import math
from typing import NamedTuple

from perception.features.estimator import Estimate
from perception.names import Emotion, Mouth, Valence

_EMOTIONS, _MOUTHS = tuple(Emotion), tuple(Mouth)
_VALENCES = {
    Emotion.JOY: Valence.POSITIVE,
    Emotion.SURPRISE: Valence.DOUBT,
    Emotion.NEUTRAL: Valence.NEUTRAL,
}


class Verdict(NamedTuple):
    """One picture's labels. `scores` are the emotions' probabilities."""

    emotion: Emotion
    scores: dict[str, float]
    valence: Valence
    mouth: Mouth


NO_VERDICT = Verdict(
    Emotion.NEUTRAL,
    {emotion.value: float(emotion is Emotion.NEUTRAL) for emotion in Emotion},
    Valence.NEUTRAL,
    Mouth.NEUTRAL,
)


def classify(estimate: Estimate) -> Verdict:
    """A face with a hidden mouth is called neutral: the eyes alone are not evidence enough."""
    if estimate.covered > 0.5:
        return NO_VERDICT._replace(scores=dict(NO_VERDICT.scores))
    logits = estimate.emotion.tolist()
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    scores = {name: odd / total for name, odd in zip(NO_VERDICT.scores, odds, strict=True)}
    mouth = _MOUTHS[estimate.mouth.argmax()]
    return Verdict(_EMOTIONS[logits.index(top)], scores, valence_of(scores), mouth)


def valence_of(scores: dict[str, float]) -> Valence:
    """The valence that holds most of the probability. Surprise may be of any, and so is doubt."""
    shares = dict.fromkeys(Valence, 0.0)
    for emotion in _EMOTIONS:
        shares[_VALENCES.get(emotion, Valence.NEGATIVE)] += scores[emotion]
    return max(shares, key=shares.__getitem__)
