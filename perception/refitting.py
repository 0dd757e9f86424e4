"""Each emotion classifier fitted afresh on given examples, for cross-validation on a data set."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Final, NamedTuple

import numpy as np

from perception.classifiers.base import quantize_changes
from perception.classifiers.bayes import (
    CauchyBayes,
    GaussianBayes,
    Labels,
    TreeAugmentedBayes,
    by_class,
)
from perception.classifiers.rules import points_for, rule_parameters, score_table
from perception.features.face import FaceFeatures
from perception.reading import Floats
from perception.resources import parameters

_SHRINKAGE = 0.3
_TINY = 1e-3


class Refit(NamedTuple):
    """`classify` takes the training features, their classes, and the features to classify."""

    features: Callable[[FaceFeatures], Floats]
    classify: Callable[[Floats, Labels, Floats], Labels]


def _network_outputs(features: FaceFeatures) -> Floats:
    logits, weights = features.estimate.emotion, features.estimate.weights
    return np.concatenate([logits - logits.mean(), weights, features.motion_units])


def _discriminant(train: Floats, labels: Labels, test: Floats) -> Labels:
    """Linear discriminant analysis, with shrinkage and equal priors."""
    scale = train.std(axis=0) + _TINY
    means = np.array([group.mean(axis=0) for group in by_class(train / scale, labels)])
    errors = train / scale - means[labels]
    covariance = (1 - _SHRINKAGE) * errors.T @ errors / len(errors)
    coefficients = np.linalg.solve(covariance + _SHRINKAGE * np.eye(len(scale)), means.T)
    scores = test / scale @ coefficients - (means * coefficients.T).sum(axis=1) / 2
    return np.asarray(scores.argmax(axis=1))


def _rule_table(train: Floats, labels: Labels, test: Floats) -> Labels:
    """A new score table over the shipped thresholds. A tie goes to the nearest class median."""
    limits, groups = parameters("rules")["limits"][1], by_class(train, labels)
    counts = [np.eye(3)[quantize_changes(each, limits)].sum(axis=0) for each in groups]
    table = score_table(np.stack(counts, axis=-1))
    points = points_for(quantize_changes(test, limits), table)
    medians = np.array([np.median(group, axis=0) for group in groups])
    distances = (np.abs(test[:, None] - medians) / (train.std(axis=0) + _TINY)).sum(axis=2)
    tied = points == points.max(axis=1, keepdims=True)
    return np.asarray(np.where(tied, distances, np.inf).argmin(axis=1))


def _maximum_likelihood(
    method: type[GaussianBayes], train: Floats, labels: Labels, test: Floats
) -> Labels:
    return np.asarray(method.log_likelihoods(test, method.fit(train, labels)).argmax(axis=1))


REFITS: Final = {
    "default": Refit(_network_outputs, _discriminant),
    "rules": Refit(rule_parameters, _rule_table),
    **{
        method.file: Refit(attrgetter("motion_units"), partial(_maximum_likelihood, method))
        for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
    },
}
"""For `default` the network stays as it is, and only the decision on its outputs is fitted."""
