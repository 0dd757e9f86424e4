"""`rules`: Hupont, Cerezo and Baldassarri (2008), sections 2.1 and 3.1 to 3.3.

Each of nine parameters is quantized to a state, a table says which emotions allow that state, and
an emotion's score is the number of parameters that agree with it. The departures: the table is
fitted, since the paper's is a figure; it has a row for speech; and a tie, which `Face.blend`
reports, still needs one label, so it goes to the emotion whose typical parameters are nearest.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from perception.classifiers.base import (
    EMOTIONS,
    NEUTRAL,
    SPEECH,
    quantize_changes,
    scores_by_name,
    softmax,
)
from perception.features.face import FaceFeatures
from perception.names import Emotion
from perception.reading import Floats
from perception.resources import parameter_rows
from perception.talking import TalkingDetector

PARAMETERS: Final = (
    "D1", "D2", "D3", "D4", "D5", "wrinkles", "upper angle", "lower angle", "proportion",
)  # fmt: skip

_LOG_ODDS_PER_POINT = 2.0
_TALKING_POINTS = 3
"""The points that speech gains while the mouth keeps moving."""
_MIN_FREQUENCY = 0.45
"""A class allows a state that it shows at least this often, relative to its commonest."""


def rule_parameters(features: FaceFeatures) -> Floats:
    """The changes from neutral in PARAMETERS."""
    return np.concatenate([features.distances, features.nasal_wrinkles, features.mouth_form])


def score_table(counts: np.ndarray) -> Floats:
    """The score table, from how often each parameter was in each state for each class."""
    return np.asarray(counts >= _MIN_FREQUENCY * counts.max(axis=-2, keepdims=True), np.float32)


def points_for(states: NDArray[np.intp], table: Floats) -> Floats:
    """Each class's score. `table` is 1 or 0 for each parameter, state and class."""
    points: Floats = table[np.arange(len(table)), states].sum(axis=-2)
    return points


class RuleClassifier:
    def __init__(self) -> None:
        self._models = parameter_rows("rules")
        self._talking = TalkingDetector()

    def __call__(self, features: FaceFeatures, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        talking = self._talking(features.estimate.weights, elapsed)
        return decide(rule_parameters(features), self._models[features.personal], talking)


def decide(
    changes: Floats, model: dict[str, Floats], talking: float = 0.0
) -> tuple[Emotion, dict[str, float]]:
    """The label for the changes in PARAMETERS, and scores in which tied emotions are equal."""
    points = points_for(quantize_changes(changes, model["limits"]), model["table"])
    points[SPEECH] += round(_TALKING_POINTS * talking)
    distances = np.abs((changes - model["usual"]) / model["spread"]).sum(axis=1)
    winner = int(np.where(points == points.max(), distances, np.inf).argmin())
    points[NEUTRAL] = points[NEUTRAL:].max()
    scores = softmax((_LOG_ODDS_PER_POINT * points[:SPEECH]).tolist())
    return EMOTIONS[min(winner, NEUTRAL)], scores_by_name(scores)
