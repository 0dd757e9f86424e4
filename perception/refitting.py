"""Each classifier fitted afresh on given examples, to see how it does on a set's own people."""

from collections.abc import Callable
from functools import partial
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
from perception.classifiers.rules import points_for, score_table
from perception.features.face import FaceFeatures
from perception.reading import Floats
from perception.resources import parameters

_SHRINKAGE = 0.3
_TINY = 1e-3


class Refit(NamedTuple):
    """`classify` takes rows of features, their classes, and the rows whose classes are wanted."""

    features: Callable[[FaceFeatures], Floats]
    classify: Callable[[Floats, Labels, Floats], Labels]


def _network_outputs(cues: FaceFeatures) -> Floats:
    logits = cues.estimate.emotion
    return np.concatenate([logits - logits.mean(), cues.estimate.weights, cues.motion_units])


def _discriminant(known: Floats, labels: Labels, unknown: Floats) -> Labels:
    """Linear discriminant analysis, with shrinkage and equal priors."""
    scale = known.std(axis=0) + _TINY
    centres = np.array([group.mean(axis=0) for group in by_class(known / scale, labels)])
    errors = known / scale - centres[labels]
    covariance = (1 - _SHRINKAGE) * errors.T @ errors / len(errors)
    slopes = np.linalg.solve(covariance + _SHRINKAGE * np.eye(len(scale)), centres.T)
    return np.asarray((unknown / scale @ slopes - (centres * slopes.T).sum(axis=1) / 2).argmax(1))


def _hupont_parameters(cues: FaceFeatures) -> Floats:
    return np.concatenate([cues.distances, cues.nasal_wrinkles, cues.mouth_form])


def _rule_table(known: Floats, labels: Labels, unknown: Floats) -> Labels:
    """A new table over the shipped thresholds. A draw goes to the nearest class."""
    limits, groups = parameters("rules")["limits"][1], by_class(known, labels)
    counts = np.stack(
        [np.eye(3)[quantize_changes(each, limits)].sum(axis=0) for each in groups], axis=-1
    )
    table = score_table(counts)
    points = points_for(quantize_changes(unknown, limits), table)
    usual = np.array([np.median(group, axis=0) for group in groups])
    remoteness = (np.abs(unknown[:, None] - usual) / (known.std(axis=0) + _TINY)).sum(axis=2)
    leading = points == points.max(axis=1, keepdims=True)
    return np.asarray(np.where(leading, remoteness, np.inf).argmin(axis=1))


def _likeliest(
    method: type[GaussianBayes], known: Floats, labels: Labels, unknown: Floats
) -> Labels:
    return np.asarray(method.log_likelihoods(unknown, method.fit(known, labels)).argmax(axis=1))


REFITS: Final = {
    "default": Refit(_network_outputs, _discriminant),
    "rules": Refit(_hupont_parameters, _rule_table),
    **{
        method.file: Refit(lambda cues: cues.motion_units, partial(_likeliest, method))
        for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
    },
}
"""For `default` the network stays as it is, and only the decision on its outputs is fitted."""
