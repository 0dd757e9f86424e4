"""The blendshapes and the mouth shape that the units show. Each is one fitted matrix."""

import numpy as np

from perception.names import Mouth
from perception.reading import Floats
from perception.resources import parameters

_MOUTHS = tuple(Mouth)


def terms_of(units: Floats) -> Floats:
    """Each unit's motion one way, then the other way, then a 1. It takes one row or many."""
    parts = np.maximum(units, 0), np.maximum(-units, 0), np.ones((*units.shape[:-1], 1))
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def weights_of(units: Floats) -> Floats:
    """A shape that the units do not show well has a row of zeros, and stays at rest."""
    weights = parameters("wireframe_readout")["shapes"] @ terms_of(units)
    return np.minimum(np.maximum(weights, 0), 1)


def mouth_of(units: Floats) -> Mouth:
    return _MOUTHS[(parameters("wireframe_readout")["mouths"] @ terms_of(units)).argmax()]
