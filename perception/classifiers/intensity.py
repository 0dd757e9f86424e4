"""How fully an emotion is shown, read from the blendshapes that make it."""

from perception.classifiers.scores import EMOTIONS
from perception.names import Emotion, Expression
from perception.reading import Floats
from perception.resources import parameters

_ROWS: dict[str, int] = {
    emotion: row for row, emotion in enumerate(EMOTIONS) if emotion is not Emotion.NEUTRAL
}


def intensity_of(emotion: Expression, weights: Floats) -> float:
    """From 0 to 1, where 1 is the emotion's prototype at full strength. Neutral has none."""
    if emotion not in _ROWS:
        return 0.0
    return min(float(parameters("intensity")["shares"][_ROWS[emotion]] @ weights), 1.0)
