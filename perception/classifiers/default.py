"""The `default` methods: the emotion and mouth outputs of the fitted network."""

from perception.classifiers.scores import likeliest, softmax
from perception.features.cues import Cues
from perception.names import Emotion, Mouth, Valence

_MOUTHS = tuple(Mouth)
_NEUTRAL = _MOUTHS.index(Mouth.NEUTRAL)
_HEAD_START = 1.0
"""The log odds that neutral gains from being the commonest mouth in the network's training."""


class DefaultEmotion:
    def __call__(self, cues: Cues, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        return likeliest(softmax(cues.estimate.emotion.tolist()))


class DefaultValence:
    """The valence that holds most of the network's probability, whichever method names the emotion.

    Surprise may be of any valence, and so is doubt.
    """

    def __call__(self, cues: Cues, elapsed: float) -> Valence:
        joy, surprise, *unpleasant, neutral = softmax(cues.estimate.emotion.tolist())
        shares = {
            Valence.POSITIVE: joy,
            Valence.NEGATIVE: sum(unpleasant),
            Valence.NEUTRAL: neutral,
            Valence.DOUBT: surprise,
        }
        return max(shares, key=shares.__getitem__)


class DefaultMouth:
    def __call__(self, cues: Cues, elapsed: float) -> Mouth:
        logits: list[float] = cues.estimate.mouth.tolist()
        logits[_NEUTRAL] -= _HEAD_START
        return _MOUTHS[logits.index(max(logits))]
