"""Fitting how much each blendshape says about each emotion's intensity."""

import numpy as np
from scipy.optimize import nnls

from perception.classifiers.base import EMOTIONS, NEUTRAL
from perception.names import BLENDSHAPES
from workshop.faces import expressions
from workshop.faces.casting import Cast

_SAMPLES = 600
_MISREADING = 0.05
"""Noise on the weights, so that no one shape is relied on."""


def fit_intensity() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(Cast.FITTING)
    shares = np.zeros((NEUTRAL, len(BLENDSHAPES)), np.float32)
    for row, emotion in zip(shares, EMOTIONS, strict=False):
        strengths = rng.random(_SAMPLES)
        weights = np.array([expressions.emotion(rng, emotion, strength) for strength in strengths])
        used = weights.any(axis=0)
        noise = rng.normal(0, _MISREADING, (_SAMPLES, used.sum()))
        row[used] = nnls(weights[:, used] + noise, strengths)[0]
    return {"shares": shares}
