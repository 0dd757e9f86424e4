"""`bayes`, `cauchy` and `tan`: Azcarate, Hageloh, van de Sande and Valenti (2005), section 3.

The class is the most likely given the 12 motion units, with probabilities averaged over recent
frames. The departures: speech is a class of its own, and a class's variances can be shrunk towards
the mean of all classes', which helps on faces unlike those fitted.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from perception.classifiers.base import NEUTRAL, SPEECH, most_likely, softmax
from perception.features.face import FaceFeatures
from perception.names import Emotion
from perception.reading import Floats
from perception.resources import parameter_rows
from perception.talking import TalkingDetector

BayesParameters = dict[str, Floats]
"""Arrays with one row per class."""
Labels = NDArray[np.intp]
"""Classes, numbered from 0 with none left out."""

_AVERAGING = 0.09
"""Seconds. Any longer, and with the debouncing that follows, a label would come late."""
_TALKING_LOG_ODDS = 8.0
"""The log odds that speech gains while the mouth keeps moving."""
_MIN_VARIANCE = 1e-6
_EM_ITERATIONS = 60
_TINY = 1e-9


class GaussianBayes:
    """Gaussian naive Bayes. `prefix` names the files fitted on another tracker's motion units."""

    file = "bayes"

    def __init__(self, prefix: str = "") -> None:
        self._models = parameter_rows(prefix + self.file)
        self._recent: deque[tuple[float, list[float]]] = deque(maxlen=64)
        self._now = 0.0
        self._talking = TalkingDetector()

    def __call__(self, features: FaceFeatures, elapsed: float) -> tuple[Emotion, dict[str, float]]:
        weights = features.estimate.weights
        return self.classify(features.motion_units, weights, elapsed, features.personal)

    def classify(
        self, units: Floats, weights: Floats, elapsed: float, row: int = 0
    ) -> tuple[Emotion, dict[str, float]]:
        """Classify by one of `parameter_rows`. The blendshape `weights` only detect speech."""
        likelihoods = self.log_likelihoods(units, self._models[row])
        likelihoods[SPEECH] += _TALKING_LOG_ODDS * self._talking(weights, elapsed)
        probabilities = softmax(likelihoods.tolist())
        probabilities[NEUTRAL:] = [min(sum(probabilities[NEUTRAL:]), 1)]
        self._now += elapsed
        self._recent.append((self._now, probabilities))
        while self._now - self._recent[0][0] > _AVERAGING:
            self._recent.popleft()
        return most_likely(np.mean([each for _, each in self._recent], axis=0).tolist())

    @staticmethod
    def fit(units: Floats, labels: Labels, pooling: float = 0.0) -> BayesParameters:
        """Maximum likelihood if `pooling` is 0. At 1, all classes have the same spread."""
        groups = by_class(units, labels)
        variances = np.array([group.var(axis=0) for group in groups])
        centres = np.array([group.mean(axis=0) for group in groups])
        return {"centres": centres, "spreads": pooled_spreads(variances, pooling)}

    @staticmethod
    def log_likelihoods(units: Floats, model: BayesParameters) -> Floats:
        """Each class's log density, for one row of units or for many."""
        return gaussian_log_density(units[..., None, :] - model["centres"], model["spreads"])


def by_class(units: Floats, labels: Labels) -> list[Floats]:
    return [units[labels == label] for label in range(labels.max() + 1)]


def pooled_spreads(variances: NDArray[np.floating], pooling: float) -> Floats:
    pooled = variances + pooling * (variances.mean(axis=0) - variances)
    return np.asarray(np.sqrt(np.maximum(pooled, _MIN_VARIANCE)))


def gaussian_log_density(errors: Floats, spreads: Floats) -> Floats:
    """The log density of independent Gaussian errors, which run along the last axis."""
    return np.asarray(-0.5 * ((errors / spreads) ** 2 + np.log(2 * np.pi * spreads**2)).sum(-1))


class CauchyBayes(GaussianBayes):
    """Cauchy naive Bayes, after Sebe et al.: with heavy tails, a wink cannot outvote the rest.

    The paper gives no way to estimate the parameters. Here it is EM, which treats a Cauchy as a
    scale mixture of Gaussians.
    """

    file = "cauchy"

    @staticmethod
    def fit(units: Floats, labels: Labels, pooling: float = 0.0) -> BayesParameters:
        centres, squares = zip(*map(_fit_cauchy, by_class(units, labels)), strict=True)
        return {"centres": np.array(centres), "spreads": pooled_spreads(np.array(squares), pooling)}

    @staticmethod
    def log_likelihoods(units: Floats, model: BayesParameters) -> Floats:
        errors = (units[..., None, :] - model["centres"]) / model["spreads"]
        return np.asarray(-np.log(np.pi * model["spreads"] * (1 + errors**2)).sum(axis=-1))


def _fit_cauchy(units: Floats) -> tuple[Floats, Floats]:
    """Each unit's location, and the square of its scale."""
    centre = np.median(units, axis=0)
    square = np.median((units - centre) ** 2, axis=0)
    for _ in range(_EM_ITERATIONS):
        weights = 1 / (1 + (units - centre) ** 2 / (square + _TINY))
        centre = np.average(units, axis=0, weights=weights)
        square = np.average((units - centre) ** 2, axis=0, weights=weights)
    return centre, square


class TreeAugmentedBayes(GaussianBayes):
    """Tree-augmented naive Bayes (TAN), after Friedman et al.

    Each motion unit depends on the class and on at most one other unit, as a Gaussian whose mean is
    linear in that parent. The tree is Chow and Liu's: the spanning tree with the most mutual
    information given the class.
    """

    file = "tan"

    @staticmethod
    def fit(units: Floats, labels: Labels, pooling: float = 0.0) -> BayesParameters:
        groups = by_class(units, labels)
        covariances = np.array([np.cov(group.T, bias=True) for group in groups])
        covariances += _TINY * np.eye(units.shape[1])
        parents = spanning_tree(mutual_information(covariances, np.bincount(labels) / len(labels)))
        covariances += pooling * (covariances.mean(axis=0) - covariances)
        own = np.arange(len(parents))
        shared = covariances[:, own, parents] * (own != parents)
        slopes = shared / covariances[:, parents, parents]
        return {
            "centres": np.array([group.mean(axis=0) for group in groups]),
            "spreads": pooled_spreads(covariances[:, own, own] - slopes * shared, 0),
            "slopes": slopes,
            "parents": parents.astype(np.float32),
        }

    @staticmethod
    def log_likelihoods(units: Floats, model: BayesParameters) -> Floats:
        errors = units[..., None, :] - model["centres"]
        inherited = model["slopes"] * errors[..., model["parents"].astype(np.intp)]
        return gaussian_log_density(errors - inherited, model["spreads"])


def mutual_information(covariances: NDArray[np.floating], priors: NDArray[np.floating]) -> Floats:
    """I(Xi; Xj | class) in nats, for units that are jointly Gaussian within each class."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    explained = covariances**2 / (variances[:, :, None] * variances[:, None, :])
    return np.asarray(np.tensordot(priors, -0.5 * np.log(np.maximum(1 - explained, _TINY)), 1))


def spanning_tree(weights: Floats) -> NDArray[np.intp]:
    """Each node's parent in the heaviest spanning tree. The root is node 0, and its own parent."""
    # SciPy is slow to import, and only fitting needs it.
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    # SciPy takes a cost of 0 for no edge.
    tree = minimum_spanning_tree(np.triu(weights.max() + 1 - weights, 1))
    _, parents = breadth_first_order(tree, 0, directed=False)
    return np.maximum(parents, 0).astype(np.intp)
