"""The `default` classifier, adapted to the examples that one person has taught.

This is the person-dependent case of Azcarate et al. (2005), by other means: their classifiers need
many frames of each class, and here one picture is enough. A face goes to the nearest example, which
may be shown more weakly or strongly. One that is like no example keeps its untaught reading.
"""

import math
from typing import Final

import numpy as np

from perception.classifiers.base import FaceLabels
from perception.estimator import Estimator, FaceEstimate, Measurement
from perception.landmarks import COARSE, FINE
from perception.names import BLENDSHAPES, Emotion, Expression
from perception.profile import Profile
from perception.reading import Floats
from perception.talking import beyond_speech

ADAPTED: Final = "default"
"""The classifier that teaching changes."""

# A face is seen in five views: its blendshapes, its code's change from rest, the network's logits,
# and the tracker's fine and coarse activations. The last two hold what a network fitted on rendered
# skin ignores; in another light they are far from every example, and so decide little. Distances
# are squared, in units of the person's mean expression, so that a refit leaves their meaning.
_SAY = np.array([0.12, 0.34, 0.06, 0.24, 0.24], np.float32)
_WEAKEST, _STRONGEST = 0.6, 1.5
_NOISE = 0.01
_SHARPNESS = 10.0
_UNTAUGHT_SAY = 0.07
_OWN_PRIOR = 0.1
"""What stands in for the network's probability of an expression that it does not know."""
_FAMILIAR_SAY = np.array([0.5, 0.5, 0, 0, 0], np.float32)
_CLOSE, _LOOSE, _OWN, _STRICT, _IN_SPEECH = 0.2, 1.3, 0.6, 0.4, 0.7
"""How much of a face's change from rest an example may leave unexplained: see `_familiarity`."""
_LEEWAY, _SOFTNESS = 0.06, 0.01
_OF_THE_FACE = np.array([not name.startswith("eyeLook") for name in BLENDSHAPES], np.float32)


class ExemplarClassifier:
    """One person's examples, as this estimator sees them. It holds no state about any frame."""

    def __init__(self, profile: Profile, estimator: Estimator) -> None:
        self._names: tuple[Expression, ...] = (*Emotion, *profile.expressions())
        origins, examples, places, labels, weights = [], [], [], [], []
        for place, lesson in enumerate(profile.lessons):
            rest = lesson.neutral.measurement(estimator)
            views = _views(
                rest, rest.embedding, estimator.estimate(rest.embedding, rest.embedding, 1)
            )
            origins.append(np.concatenate(views))
            for name, stored in lesson.examples:
                face = stored.measurement(estimator)
                estimate = estimator.estimate(face.embedding, rest.embedding, 1)
                examples.append(
                    np.concatenate(_views(face, rest.embedding, estimate)) - origins[-1]
                )
                places.append(place)
                labels.append(self._names.index(name))
                weights.append(estimate.weights * _OF_THE_FACE)
        self._starts = np.cumsum([0, *map(len, views[:-1])])
        self._origins, self._examples = np.array(origins), np.array(examples)
        self._lessons, self._labels = np.array(places), np.array(labels)
        self._lengths = self._by_view(self._examples**2) + 1e-9
        self._offsets = self._by_view(self._examples * self._origins[places])
        self._neutral = self._names.index(Emotion.NEUTRAL)
        self._unit = self._lengths[self._labels != self._neutral].mean(axis=0)
        self._untaught = np.isin(range(len(self._names)), labels, invert=True)
        self._untaught[self._neutral] = True
        self._usual = {
            name: np.array(weights)[np.equal(labels, index)].mean(axis=0)
            for index, name in enumerate(self._names)
            if name not in tuple(Emotion)
        }

    def revise(
        self,
        verdict: FaceLabels,
        face: Measurement,
        rest: Floats,
        estimate: FaceEstimate,
        talking: float,
    ) -> FaceLabels:
        """`rest` is the face's resting code. `talking` runs from 0 to 1."""
        untaught = np.array([verdict.scores.get(name, 0.0) for name in self._names], np.float32)
        chances = untaught
        if estimate.covered <= 0.5:
            distances, from_rest = self._distances(np.concatenate(_views(face, rest, estimate)))
            trust = self._familiarity(distances, from_rest, untaught, estimate.weights, talking)
            chances = untaught + trust * (self._chances(distances, from_rest, untaught) - untaught)
        scores: dict[str, float] = dict(zip(self._names, chances.clip(0, 1).tolist(), strict=True))
        return verdict._replace(emotion=self._names[chances.argmax()], scores=scores)

    def intensity(self, name: Expression, weights: Floats) -> float | None:
        """How fully an own expression is shown, where 1 is as it was taught. None for the seven."""
        if (usual := self._usual.get(name)) is None:
            return None
        return min(float(weights @ usual) / (float(usual @ usual) + 1e-6), 1.0)

    def _by_view(self, products: Floats) -> Floats:
        return np.add.reduceat(products, self._starts, axis=1)

    def _distances(self, face: Floats) -> tuple[Floats, Floats]:
        """In each view: to each example at the strength that fits best, and to the nearest rest."""
        from_rests = self._by_view((face - self._origins) ** 2)
        along = self._by_view(self._examples * face) - self._offsets
        strength = (along / self._lengths).clip(_WEAKEST, _STRONGEST)
        distances = from_rests[self._lessons] + strength * (strength * self._lengths - 2 * along)
        return np.maximum(distances, 0) / self._unit, from_rests.min(axis=0) / self._unit

    def _familiarity(
        self, distances: Floats, from_rest: Floats, untaught: Floats, shown: Floats, talking: float
    ) -> float:
        """From 0 to 1: whether some example explains enough of the face.

        The more of the face that speech could explain, the closer the example must be; but an own
        expression may be a pout, and is set apart from speech only by being held. An example must
        also be close to overrule an emotion that has none.
        """
        apart, rest = distances @ _FAMILIAR_SAY, float(from_rest @ _FAMILIAR_SAY)
        unspoken = beyond_speech(shown)
        is_own = self._labels[apart.argmin()] >= len(Emotion)
        share = _OWN if is_own else _CLOSE + (_LOOSE - _CLOSE) * unspoken
        share += talking * min(_IN_SPEECH * unspoken - share, 0)
        doubt = float(untaught @ self._untaught - untaught[self._neutral])
        share += doubt * min(_STRICT - share, 0)
        allowed = rest * share + _LEEWAY * (1 - 2 * talking)
        return 0.5 + 0.5 * math.tanh((allowed - min(float(apart.min()), rest)) / (2 * _SOFTNESS))

    def _chances(self, distances: Floats, from_rest: Floats, untaught: Floats) -> Floats:
        # Logarithms let a view that a change of light has upset count for little.
        costs = np.full(len(self._names), np.inf)
        costs[self._neutral] = np.log(from_rest + _NOISE) @ _SAY
        np.minimum.at(costs, self._labels, np.log(distances + _NOISE) @ _SAY)
        prior = untaught + 1e-12
        prior[len(Emotion) :] = _OWN_PRIOR
        # Rest stands for every class with no example, and they share its chance as they would have.
        shares = prior * self._untaught
        prior[self._neutral] = shares.sum()
        odds = np.exp(_SHARPNESS * (costs.min() - costs)) * prior**_UNTAUGHT_SAY
        odds[self._untaught] = odds[self._neutral] * shares[self._untaught] / shares.sum()
        return np.asarray(odds / odds.sum())


def _views(face: Measurement, rest: Floats, estimate: FaceEstimate) -> tuple[Floats, ...]:
    # The root makes a slight movement count for nearly as much as a large one.
    shapes = np.sqrt(estimate.weights * _OF_THE_FACE + 0.02)
    logits = estimate.emotion - estimate.emotion.mean()
    return shapes, face.embedding - rest, logits, face.appearance[FINE], face.appearance[COARSE]
