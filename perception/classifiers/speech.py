"""Explaining away: the labels of a face that is heard to speak, whichever methods gave them."""

from typing import Final

import numpy as np

from perception.classifiers.base import FaceLabels
from perception.classifiers.exemplar import intensity_of
from perception.names import BLENDSHAPES, Emotion, Valence
from perception.reading import Floats
from perception.visemes import SPEECH_SHAPES

_NOT_SPEECH: Final = np.isin(BLENDSHAPES, SPEECH_SHAPES, invert=True)
_PLAIN: Final = 0.3
"""The intensity, in the shapes that speech leaves alone, from which an emotion counts in full."""
_SHOWN: Final = {
    Valence.POSITIVE: (Emotion.JOY,),
    Valence.NEGATIVE: (Emotion.DISGUST, Emotion.ANGER, Emotion.SADNESS),
}
"""What can be told in speech. Surprise and fear cannot: a vowel and an emphasis make both."""


def discount_speech(labels: FaceLabels, weights: Floats, speaking: float) -> FaceLabels:
    """Move to neutral the part of each emotion's score that only the speaking mouth supports.

    A person's own expressions are left alone, since their examples are compared with more care.
    """
    if not speaking:
        return labels
    beyond, scores = weights * _NOT_SPEECH, dict(labels.scores)
    kept = dict.fromkeys(Emotion, 1 - speaking) | {Emotion.NEUTRAL: 1.0}
    for emotions in _SHOWN.values():
        for emotion in emotions:
            kept[emotion] += speaking * min(1.0, intensity_of(emotion, beyond) / _PLAIN)
    for emotion, share in kept.items():
        explained = scores[emotion] * (1 - share)
        scores[emotion] -= explained
        scores[Emotion.NEUTRAL] += explained
    # Whatever else speech was taken for is no reason to name a runner-up.
    holds = scores[labels.emotion] >= scores[Emotion.NEUTRAL] or labels.emotion not in kept
    support = max((kept[each] for each in _SHOWN.get(labels.valence, ())), default=1 - speaking)
    return labels._replace(
        emotion=labels.emotion if holds else Emotion.NEUTRAL,
        scores=scores,
        valence=labels.valence if support > 0.5 else Valence.NEUTRAL,
    )
