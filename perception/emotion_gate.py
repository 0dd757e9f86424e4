"""Explaining away: an emotion is withheld while heard speech accounts for the face that shows it.

It works on finished faces, so it serves every tracker and classifier, and a phone's readings too.
"""

from dataclasses import replace
from functools import cache
from typing import Final

import numpy as np

from perception.apertures import by_shape
from perception.classifiers.exemplar import intensity_of
from perception.events import LabelDebouncer
from perception.names import BLENDSHAPES, Emotion, EventKind, Expression, Valence
from perception.reading import Event, Face, Floats
from perception.resources import parameters
from perception.talking import beyond_speech
from perception.visemes import SPEECH_SHAPES

_EMPHASIS: Final = by_shape(browInnerUp=0.35, browOuterUp=0.35, eyeWide=0.25)
"""How far the stress on a word lifts the brows and the lids."""
_PLAIN: Final = 0.2
"""The intensity, beyond what speech can make, from which an emotion counts in full."""
_EMOTIONS: Final = {
    Valence.POSITIVE: (Emotion.JOY,),
    Valence.NEGATIVE: (Emotion.DISGUST, Emotion.ANGER, Emotion.SADNESS, Emotion.FEAR),
    Valence.DOUBT: (Emotion.SURPRISE,),
}


@cache
def _reach() -> Floats:
    """The most that speech makes of each blendshape."""
    mouth = parameters("talking")["reach"] * np.isin(BLENDSHAPES, SPEECH_SHAPES)
    return mouth + np.array([_EMPHASIS.get(name, 0.0) for name in BLENDSHAPES], np.float32)


def _explained(face: Face) -> dict[str, float]:
    """For each expression and valence, the share of its evidence that is only speech."""
    weights = np.array([face.blendshapes.get(name, 0.0) for name in BLENDSHAPES], np.float32)
    shares: dict[str, float] = {Emotion.NEUTRAL: 0.0}
    excess = np.maximum(weights - _reach(), 0)
    for valence, emotions in _EMOTIONS.items():
        shares |= {each: max(0.0, 1 - intensity_of(each, excess) / _PLAIN) for each in emotions}
        shares[valence] = min(shares[each] for each in emotions)
    if own := face.emotion_scores.keys() - shares.keys():
        shares |= dict.fromkeys(own, 1 - beyond_speech(weights))
    return {name: share * face.speaking for name, share in shares.items()}


class _Withholding:
    """Whether a label is withheld. A new one is judged at once, so a true one comes no later."""

    def __init__(self) -> None:
        self._label: str | None = None
        self._withheld = LabelDebouncer(False)

    def __call__(self, label: str, explained: dict[str, float], elapsed: float) -> bool:
        doubtful = explained.get(label, 0.0) > 0.5
        if label != self._label:
            self._label, self._withheld = label, LabelDebouncer(doubtful)
        self._withheld.vote(doubtful, elapsed)
        return self._withheld.label


class EmotionGate:
    """One face's emotion, valence and scores, less what its own speech has put into them."""

    def __init__(self) -> None:
        self._emotion, self._valence = _Withholding(), _Withholding()
        self._withheld = False
        self._last: Expression | None = None

    def __call__(self, face: Face, elapsed: float, events: list[Event]) -> Face:
        """`events` are the frame's, and are changed to agree with the face that is returned."""
        explained = _explained(face) if face.speaking else {}
        if explained:
            scores = {name: p * (1 - explained[name]) for name, p in face.emotion_scores.items()}
            moved = sum(face.emotion_scores.values()) - sum(scores.values())
            scores[Emotion.NEUTRAL.value] = min(1.0, scores.get(Emotion.NEUTRAL, 0.0) + moved)
            face = replace(face, emotion_scores=scores)
        if self._valence(face.valence, explained, elapsed):
            face = replace(face, valence=Valence.NEUTRAL)
        before, self._withheld = self._withheld, self._emotion(face.emotion, explained, elapsed)
        if self._withheld:
            face = replace(face, emotion=Emotion.NEUTRAL, intensity=0.0)
        if before or self._withheld:
            events[:] = [e for e in events if (e.kind, e.face) != (EventKind.EMOTION, face.id)]
            if face.emotion != (self._last or Emotion.NEUTRAL):
                events.append(Event.of(EventKind.EMOTION, face.id, face.emotion))
        self._last = face.emotion
        return face
