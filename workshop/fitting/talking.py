"""Fitting the logistic regression that tells speech from held expressions, on simulated blendshape
weights with noise. Its two time constants are found by grid search.
"""

from itertools import product

import numpy as np
from scipy.interpolate import PchipInterpolator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from perception.talking import MOUTH, MouthMotion
from workshop.faces.expressions import random_expression, speech_weights, weight_vector
from workshop.faces.people import Split

_SEQUENCES, _SEGMENTS = 60, 10
_SYLLABLES, _PHRASES = (0.05, 0.1, 0.2), (0.3, 0.45, 0.7)

_Sequence = tuple[np.ndarray, np.ndarray, float]
"""Weights and whether they are talk, with a row a frame, and the seconds between frames."""


def fit_talking() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(Split.TRAIN)
    sequences = [_sequence(rng) for _ in range(_SEQUENCES)]
    fits = (_fit(sequences, seconds) for seconds in product(_SYLLABLES, _PHRASES))
    reach = np.quantile([speech_weights(rng) for _ in range(2000)], 0.999, axis=0)
    return min(fits, key=lambda fit: fit[0])[1] | {"reach": reach.astype(np.float32)}


def _sequence(rng: np.random.Generator) -> _Sequence:
    """Phrases and held expressions by turns, at one person's pace and one frame rate."""
    poses, lengths, talk = [weight_vector({})], [0.0], [False]
    liveliness, pace = rng.uniform(0.35, 1.2), rng.uniform(0.1, 0.22)
    for talking in rng.random(_SEGMENTS) < 0.4:
        if talking:
            sounds = rng.integers(8, 30)
            poses += [liveliness * speech_weights(rng) for _ in range(sounds)]
            lengths += (pace * rng.lognormal(0, 0.5, sounds)).tolist()
        else:
            face = random_expression(rng).weights * rng.uniform(0.6, 1) * (rng.random() < 0.65)
            poses += [face, face * rng.uniform(0.8, 1.1)]
            lengths += [rng.uniform(0.1, 0.6), rng.uniform(0.5, 2.5)]
        talk += [talking] * (len(poses) - len(talk))
    ends, step = np.cumsum(lengths), 1 / rng.choice([10, 15, 30, 30, 60])
    times = np.arange(0, ends[-1], step)
    weights = PchipInterpolator(ends, poses)(times)
    weights += rng.normal(0, rng.uniform(0.002, 0.02), weights.shape)
    return weights.clip(0, 1).astype(np.float32), np.take(talk, np.searchsorted(ends, times)), step


def _fit(
    sequences: list[_Sequence], seconds: tuple[float, float]
) -> tuple[float, dict[str, np.ndarray]]:
    """The log loss with these time constants, and the model."""
    features = []
    for weights, _, step in sequences:
        motion = MouthMotion(*seconds)
        features += [motion(row[MOUTH].tolist(), step) for row in weights]
    talk = np.concatenate([talk for _, talk, _ in sequences])
    model = LogisticRegression(alpha=1e-3, class_weight="balanced").fit(features, talk)
    fitted = {"seconds": np.array(seconds), "model": np.append(model.coef_, model.intercept_)}
    return log_loss(talk, model.predict_proba(features)), fitted
