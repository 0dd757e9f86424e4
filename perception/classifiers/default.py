"""The `default` methods: the emotion and mouth outputs of the fitted network."""

import math

from perception.classifiers.base import likeliest, likeliest_valence, softmax
from perception.estimator import CLASSES, SPEECH_CLASS
from perception.features.face import FaceFeatures
from perception.names import Emotion, Mouth, Valence
from perception.talking import TalkingDetector

_MOUTHS = tuple(Mouth)
_SHARES = {
    SPEECH_CLASS: 1,
    Emotion.NEUTRAL: 0.3,
    Emotion.JOY: 0.3,
    Emotion.SURPRISE: 0,
    Emotion.FEAR: 0,
}
_WHILE_TALKING = [_SHARES.get(each, 0.05) for each in CLASSES]
"""How often each class is shown while talking. Raised brows in speech are only emphasis."""


class DefaultEmotion:
    """The network's classes, weighed by Bayes' rule with whether the mouth moves as in speech."""

    def __init__(self) -> None:
        self._talking = TalkingDetector()

    def __call__(self, cues: FaceFeatures, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        self._talking(cues.estimate.weights, elapsed)
        # One frame cannot tell a held mouth from a moving one, so stillness is no evidence.
        gain = max(self._talking.odds - 1, 0)
        logits = zip(cues.estimate.classes.tolist(), _WHILE_TALKING, strict=True)
        *shown, neutral, speech = softmax([x + math.log1p(share * gain) for x, share in logits])
        return likeliest([*shown, min(neutral + speech, 1)])


class DefaultValence:
    """From the network's probabilities, whichever method names the emotion."""

    def __call__(self, cues: FaceFeatures, elapsed: float) -> Valence:
        return likeliest_valence(softmax(cues.estimate.emotion.tolist()))


class DefaultMouth:
    def __call__(self, cues: FaceFeatures, elapsed: float) -> Mouth:
        logits: list[float] = cues.estimate.mouth.tolist()
        return _MOUTHS[logits.index(max(logits))]
