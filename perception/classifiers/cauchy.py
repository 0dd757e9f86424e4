"""`cauchy`: Azcarate et al. (2005), section 3, after Sebe et al.: naive Bayes with heavy tails.

One unit far from its usual value, such as a wink, cannot outvote the rest. The paper gives no way
to estimate the parameters. Here it is EM, which sees a Cauchy as a mixture of ever wider Gaussians.
"""

import numpy as np

from perception.classifiers.bayes import GaussianBayes, Labels, Model, by_class, pooled_spreads
from perception.reading import Floats

_ROUNDS = 60
_TINY = 1e-9


class CauchyBayes(GaussianBayes):
    file = "cauchy"

    @staticmethod
    def fit(units: Floats, labels: Labels, pooling: float = 0.0) -> Model:
        centres, squares = zip(*map(_fit_one_class, by_class(units, labels)), strict=True)
        return {"centres": np.array(centres), "spreads": pooled_spreads(np.array(squares), pooling)}

    @staticmethod
    def log_likelihoods(units: Floats, model: Model) -> Floats:
        errors = (units[..., None, :] - model["centres"]) / model["spreads"]
        return np.asarray(-np.log(np.pi * model["spreads"] * (1 + errors**2)).sum(axis=-1))


def _fit_one_class(units: Floats) -> tuple[Floats, Floats]:
    """Each unit's location, and the square of its scale."""
    centre = np.median(units, axis=0)
    square = np.median((units - centre) ** 2, axis=0)
    for _ in range(_ROUNDS):
        weights = 1 / (1 + (units - centre) ** 2 / (square + _TINY))
        centre = np.average(units, axis=0, weights=weights)
        square = np.average((units - centre) ** 2, axis=0, weights=weights)
    return centre, square
