"""The `default` methods: the emotion and mouth outputs of the fitted network."""

from perception.classifiers.scores import likeliest, softmax
from perception.classifiers.valence import likeliest_valence
from perception.features.cues import Cues
from perception.features.ramp import ramp
from perception.features.talking import Talking, beyond_speech
from perception.names import Emotion, Mouth, Valence

_MOUTHS = tuple(Mouth)
_NEUTRAL = _MOUTHS.index(Mouth.NEUTRAL)
_HEAD_START = 1.0
"""The log odds that neutral gains from being the commonest mouth in the network's training."""


class DefaultEmotion:
    """While the mouth keeps moving, an emotion must show more than speech would explain."""

    def __init__(self) -> None:
        self._talking = Talking()

    def __call__(self, cues: Cues, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        *shown, neutral = softmax(cues.estimate.emotion.tolist())
        talking = self._talking(cues.estimate.weights, elapsed)
        if talking and neutral < 0.9:
            kept = 1 - talking * ramp(beyond_speech(cues.estimate.weights), 0.6, 0.3)
            shown, neutral = [kept * chance for chance in shown], 1 - kept * (1 - neutral)
        return likeliest([*shown, neutral])


class DefaultValence:
    """From the network's probabilities, whichever method names the emotion."""

    def __call__(self, cues: Cues, elapsed: float) -> Valence:
        return likeliest_valence(softmax(cues.estimate.emotion.tolist()))


class DefaultMouth:
    def __call__(self, cues: Cues, elapsed: float) -> Mouth:
        logits: list[float] = cues.estimate.mouth.tolist()
        logits[_NEUTRAL] -= _HEAD_START
        return _MOUTHS[logits.index(max(logits))]
