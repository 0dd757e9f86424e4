"""The three chosen methods, at work on one face."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from perception.checks import check_choice
from perception.classifiers import EMOTION_METHODS, MOUTH_METHODS, VALENCE_METHODS
from perception.features.cues import Cues
from perception.names import Emotion, Expression, Mouth, Valence


@dataclass(frozen=True)
class Methods:
    """A name from each of the three tables. Any other raises ValueError."""

    classifier: str = "default"
    valence: str = "default"
    mouth: str = "default"

    def __post_init__(self) -> None:
        check_choice("classifier", self.classifier, EMOTION_METHODS)
        check_choice("valence method", self.valence, VALENCE_METHODS)
        check_choice("mouth method", self.mouth, MOUTH_METHODS)


class Verdict(NamedTuple):
    """One picture's labels. `scores` are the emotions' probabilities."""

    emotion: Expression
    scores: dict[str, float]
    valence: Valence
    mouth: Mouth


class Jury:
    """Gives a verdict on each of one face's frames."""

    _emotion: Callable[[Cues, float], tuple[Emotion, dict[str, float]]]
    _valence: Callable[[Cues, float], Valence]
    _mouth: Callable[[Cues, float], Mouth]

    def __init__(self, methods: Methods) -> None:
        self.use(methods)

    def use(self, methods: Methods) -> None:
        """Start afresh with these methods."""
        self.methods = methods
        self._emotion = _new(EMOTION_METHODS[methods.classifier])
        self._valence = _new(VALENCE_METHODS[methods.valence])
        self._mouth = _new(MOUTH_METHODS[methods.mouth])

    def __call__(self, cues: Cues, elapsed: float) -> Verdict:
        """A face with a hidden mouth is called neutral: the eyes alone are not evidence enough."""
        if cues.estimate.covered > 0.5:
            scores = {emotion.value: float(emotion is Emotion.NEUTRAL) for emotion in Emotion}
            return Verdict(Emotion.NEUTRAL, scores, Valence.NEUTRAL, Mouth.NEUTRAL)
        emotion, scores = self._emotion(cues, elapsed)
        return Verdict(emotion, scores, self._valence(cues, elapsed), self._mouth(cues, elapsed))


def _new(entry: str) -> Any:
    return resolve_name(f"{__package__}.{entry}")()
