"""The `default` classifier, adapted to one person by nearest-neighbour matching of their examples.

This is the person-dependent case of Azcarate et al. (2005), by other means: their classifiers need
many frames of each class, and here one image is enough. A face goes to the nearest example, scaled
to a lower or higher intensity. One that is like no example keeps its generic labels.
"""

from typing import Final

import numpy as np

from perception.classifiers.base import FaceLabels
from perception.estimator import FaceEstimate, Measurement, shipped_estimator, sigmoid
from perception.landmarks import COARSE, FINE
from perception.names import EXPRESSIVE, NOT_GAZE, Emotion, Expression
from perception.profile import Profile
from perception.reading import Floats
from perception.resources import parameters
from perception.talking import beyond_speech

ADAPTED_CLASSIFIER: Final = "default"
"""The classifier that teaching changes."""

# A face has five groups of features: its blendshapes, its embedding's change from neutral, the
# network's logits, and the tracker's fine and coarse activations. The last two hold what a network
# fitted on rendered skin ignores; in other lighting they are far from every example, and so decide
# little. Distances are squared, in units of the person's mean expression, so that they keep their
# meaning when the estimator is refitted.
_GROUP_WEIGHTS = np.array([0.12, 0.34, 0.06, 0.24, 0.24], np.float32)
_MIN_STRENGTH, _MAX_STRENGTH = 0.6, 1.5
_NOISE = 0.01
_SHARPNESS = 10.0
_PRIOR_EXPONENT = 0.07
_OWN_PRIOR = 0.1
"""What stands in for the network's probability of an expression that it does not know."""
_GATE_WEIGHTS = np.array([0.5, 0.5, 0, 0, 0], np.float32)
_CLOSE, _LOOSE, _OWN, _STRICT, _IN_SPEECH = 0.2, 1.3, 0.6, 0.4, 0.7
"""The share of a face's change from neutral that an example may leave unexplained: if speech could
explain it; if not; for an own expression; to overrule an untaught emotion; and while talking."""
_GATE_MARGIN, _GATE_SOFTNESS = 0.06, 0.01
_EXPRESSION = np.array(NOT_GAZE, np.float32)
_ROWS: dict[str, int] = {emotion: row for row, emotion in enumerate(EXPRESSIVE)}


class ExemplarClassifier:
    """The examples of one profile's lessons. It holds no state about any frame."""

    def __init__(self, profile: Profile) -> None:
        estimator = shipped_estimator()
        self._names: tuple[Expression, ...] = (*Emotion, *profile.expressions())
        origins, examples, lesson_indices, labels, weights = [], [], [], [], []
        for lesson_index, lesson in enumerate(profile.lessons):
            neutral_face = lesson.neutral.measurement()
            neutral = neutral_face.embedding
            groups = _feature_groups(neutral_face, neutral, estimator.estimate(neutral, neutral, 1))
            origins.append(np.concatenate(groups))
            for name, stored in lesson.examples:
                face = stored.measurement()
                estimate = estimator.estimate(face.embedding, neutral, 1)
                features = np.concatenate(_feature_groups(face, neutral, estimate))
                examples.append(features - origins[-1])
                lesson_indices.append(lesson_index)
                labels.append(self._names.index(name))
                weights.append(estimate.weights * _EXPRESSION)
        self._starts = np.cumsum([0, *map(len, groups[:-1])])
        self._origins, self._examples = np.array(origins), np.array(examples)
        self._lessons, self._labels = np.array(lesson_indices), np.array(labels)
        self._lengths = self._sum_by_group(self._examples**2) + 1e-9
        self._offsets = self._sum_by_group(self._examples * self._origins[lesson_indices])
        self._neutral = self._names.index(Emotion.NEUTRAL)
        self._unit = self._lengths[self._labels != self._neutral].mean(axis=0)
        self._untaught = np.isin(range(len(self._names)), labels, invert=True)
        self._untaught[self._neutral] = True
        self._mean_weights = {
            name: np.array(weights)[np.equal(labels, index)].mean(axis=0)
            for index, name in enumerate(self._names)
            if name not in tuple(Emotion)
        }

    def refine(
        self,
        labels: FaceLabels,
        face: Measurement,
        neutral: Floats,
        estimate: FaceEstimate,
        talking: float,
    ) -> FaceLabels:
        """Adapt generic labels. `neutral` is the person's embedding; `talking` runs from 0 to 1."""
        generic = np.array([labels.scores.get(name, 0.0) for name in self._names], np.float32)
        probabilities = generic
        if estimate.mouth_covered <= 0.5:
            features = np.concatenate(_feature_groups(face, neutral, estimate))
            distances, from_neutral = self._distances(features)
            gate = self._gate(distances, from_neutral, generic, estimate.weights, talking)
            personal = self._probabilities(distances, from_neutral, generic)
            probabilities = generic + gate * (personal - generic)
        clipped = probabilities.clip(0, 1).tolist()
        scores: dict[str, float] = dict(zip(self._names, clipped, strict=True))
        return labels._replace(emotion=self._names[probabilities.argmax()], scores=scores)

    def intensity(self, name: Expression, weights: Floats) -> float | None:
        """How fully an own expression is shown, where 1 is as it was taught. None for the seven."""
        if (mean := self._mean_weights.get(name)) is None:
            return None
        return min(float(weights @ mean) / (float(mean @ mean) + 1e-6), 1.0)

    def _sum_by_group(self, products: Floats) -> Floats:
        return np.add.reduceat(products, self._starts, axis=1)

    def _distances(self, face: Floats) -> tuple[Floats, Floats]:
        """By group: to each example at the strength that fits best, and to the nearest neutral."""
        from_neutrals = self._sum_by_group((face - self._origins) ** 2)
        along = self._sum_by_group(self._examples * face) - self._offsets
        strength = (along / self._lengths).clip(_MIN_STRENGTH, _MAX_STRENGTH)
        distances = from_neutrals[self._lessons] + strength * (strength * self._lengths - 2 * along)
        return np.maximum(distances, 0) / self._unit, from_neutrals.min(axis=0) / self._unit

    def _gate(
        self,
        distances: Floats,
        from_neutral: Floats,
        generic: Floats,
        weights: Floats,
        talking: float,
    ) -> float:
        """From 0 to 1: whether some example explains enough of the face.

        The more of the face that speech could explain, the closer the example must be; but an own
        expression may be a pout, and is set apart from speech only by being held. An example must
        also be close to overrule an emotion that has none.
        """
        combined, neutral = distances @ _GATE_WEIGHTS, float(from_neutral @ _GATE_WEIGHTS)
        not_speech = beyond_speech(weights)
        is_own = self._labels[combined.argmin()] >= len(Emotion)
        share = _OWN if is_own else _CLOSE + (_LOOSE - _CLOSE) * not_speech
        share += talking * min(_IN_SPEECH * not_speech - share, 0)
        untaught_mass = float(generic @ self._untaught - generic[self._neutral])
        share += untaught_mass * min(_STRICT - share, 0)
        allowed = neutral * share + _GATE_MARGIN * (1 - 2 * talking)
        unexplained = min(float(combined.min()), neutral)
        return sigmoid((allowed - unexplained) / _GATE_SOFTNESS)

    def _probabilities(self, distances: Floats, from_neutral: Floats, generic: Floats) -> Floats:
        # Logarithms let a group that a change of lighting has upset count for little.
        costs = np.full(len(self._names), np.inf)
        costs[self._neutral] = np.log(from_neutral + _NOISE) @ _GROUP_WEIGHTS
        np.minimum.at(costs, self._labels, np.log(distances + _NOISE) @ _GROUP_WEIGHTS)
        prior = generic + 1e-12
        prior[len(Emotion) :] = _OWN_PRIOR
        # Neutral stands for every class with no example. They split its probability by prior.
        shares = prior * self._untaught
        prior[self._neutral] = shares.sum()
        odds = np.exp(_SHARPNESS * (costs.min() - costs)) * prior**_PRIOR_EXPONENT
        odds[self._untaught] = odds[self._neutral] * shares[self._untaught] / shares.sum()
        return np.asarray(odds / odds.sum())


def intensity_of(
    emotion: Expression, weights: Floats, exemplars: ExemplarClassifier | None = None
) -> float:
    """How fully an expression is shown, from 0 to 1, by a linear readout of the blendshapes.

    1 is an emotion's prototype at full strength, or an own expression as taught. Neutral is 0.
    """
    if exemplars and (own := exemplars.intensity(emotion, weights)) is not None:
        return own
    if emotion not in _ROWS:
        return 0.0
    return min(float(parameters("intensity")["shares"][_ROWS[emotion]] @ weights), 1.0)


def _feature_groups(face: Measurement, neutral: Floats, estimate: FaceEstimate) -> list[Floats]:
    # The root makes a slight movement count for nearly as much as a large one.
    shapes = np.sqrt(estimate.weights * _EXPRESSION + 0.02)
    logits = estimate.emotion - estimate.emotion.mean()
    change = face.embedding - neutral
    return [shapes, change, logits, face.appearance[FINE], face.appearance[COARSE]]
