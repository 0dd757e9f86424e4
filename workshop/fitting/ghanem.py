"""Fitting the thresholds of Ghanem and Caplier (2011), sections 2.1 and 2.2."""

import itertools

import numpy as np

from perception.classifiers.base import EMOTIONS, quantize_changes
from perception.classifiers.ghanem import from_states, from_wrinkles
from perception.features.wrinkles import RIGHT_FOLD, WrinkleRatios
from perception.names import Emotion, Valence
from workshop.fitting.changes import rows
from workshop.fitting.examples import Examples
from workshop.fitting.search import class_weights, search_limits

_JOY, _SURPRISE, _NEUTRAL = (
    EMOTIONS.index(Emotion(name)) for name in ("joy", "surprise", "neutral")
)
_POSITIVE, _NEGATIVE, _NONE = (
    list(Valence).index(each) for each in (Valence.POSITIVE, Valence.NEGATIVE, Valence.NEUTRAL)
)
_RARELY = 0.02
"""How often a region may seem wrinkled in an expression that should leave it smooth."""
_STRAY_ANGLES = 0.03


def fit_ghanem(examples: Examples) -> dict[str, np.ndarray]:
    examples = rows(examples, examples["class"] != _SURPRISE)
    classes, ratios, angle = (examples[name] for name in ("class", "ratios", "angle"))
    truth = np.select([classes == _JOY, classes >= _NEUTRAL], [_POSITIVE, _NONE], _NEGATIVE)

    # Rendered smiles leave the chin smoother than real ones, so the stricter of the two holds.
    real = examples["person"] < 0
    smooth = [(classes == each) & (real == kind) for each in (_JOY, _NEUTRAL) for kind in (0, 1)]
    highest = np.array([np.quantile(ratios[group], 1 - _RARELY, axis=0) for group in smooth])
    least = np.r_[highest.max(axis=0)[:RIGHT_FOLD], highest[2:].max(axis=0)[RIGHT_FOLD:]]

    folded = (ratios > least)[:, RIGHT_FOLD:].any(axis=1)
    angles = np.sort(
        [
            np.nanquantile(angle[folded & (truth == _NEGATIVE)], _STRAY_ANGLES),
            np.nanquantile(angle[folded & (classes == _JOY)], 1 - _STRAY_ANGLES),
        ]
    )

    distances = examples["distances"]
    undecided = [
        not from_wrinkles(each, least, angles)
        for each in map(WrinkleRatios, ratios, angle, strict=True)
    ]
    weights = class_weights(truth) * undecided
    every = itertools.product(range(3), repeat=distances.shape[1])
    verdicts = np.reshape(
        [list(Valence).index(from_states(s)) for s in every], [3] * distances.shape[1]
    )

    def success(limits: np.ndarray) -> float:
        return float(weights @ (verdicts[tuple(quantize_changes(distances, limits).T)] == truth))

    start = 2 * distances[classes == _NEUTRAL].std(axis=0) * np.array([[-1], [1]])
    limits = search_limits(distances, classes, start, success)
    return {"ratios": least, "angles": angles, "limits": limits}
