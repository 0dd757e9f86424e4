"""The `default` methods: the emotion and mouth outputs of the fitted network."""

import math

from perception.classifiers.base import most_likely, softmax, valence_of
from perception.estimator import CLASSES, SPEECH_CLASS
from perception.features.face import FaceFeatures
from perception.names import Emotion, Mouth, Valence
from perception.talking import TalkingDetector

_MOUTHS = tuple(Mouth)
_TALKING_RATES = {
    SPEECH_CLASS: 1,
    Emotion.NEUTRAL: 0.3,
    Emotion.JOY: 0.3,
    Emotion.SURPRISE: 0,
    Emotion.FEAR: 0,
}
_WHILE_TALKING = [_TALKING_RATES.get(each, 0.05) for each in CLASSES]
"""How often each class is shown while talking. Raised brows in speech are only emphasis."""


class DefaultEmotion:
    """The network's classes, weighed by Bayes' rule with whether the mouth moves as in speech."""

    def __init__(self) -> None:
        self._talking = TalkingDetector()

    def __call__(self, features: FaceFeatures, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        self._talking(features.estimate.weights, elapsed)
        # One frame cannot tell a held mouth from a moving one, so stillness is no evidence.
        gain = max(self._talking.odds - 1, 0)
        logits = zip(features.estimate.classes.tolist(), _WHILE_TALKING, strict=True)
        *shown, neutral, speech = softmax([x + math.log1p(rate * gain) for x, rate in logits])
        return most_likely([*shown, min(neutral + speech, 1)])


class DefaultValence:
    """From the network's probabilities, whichever method names the emotion."""

    def __call__(self, features: FaceFeatures, elapsed: float) -> Valence:
        return valence_of(softmax(features.estimate.emotion.tolist()))


class DefaultMouth:
    def __call__(self, features: FaceFeatures, elapsed: float) -> Mouth:
        logits: list[float] = features.estimate.mouth.tolist()
        return _MOUTHS[logits.index(max(logits))]
