"""Telling speech from a held expression, by what the mouth does and how restless it is."""

import math

import numpy as np

from perception.features.ramp import ramp
from perception.names import BLENDSHAPES
from perception.reading import Floats

_REACH = {
    "jawOpen": 0.4, "mouthClose": 0.1, "mouthFunnel": 0.6, "mouthPucker": 0.8, "mouthSmile": 0.1,
    "mouthStretch": 0.3, "mouthRoll": 0.6, "mouthPress": 0.5, "mouthLowerDown": 0.55,
    "mouthUpperUp": 0.3,
}  # fmt: skip
"""How far plain speech takes each shape."""
_SPOKEN = np.array(
    [sum(most for part, most in _REACH.items() if name.startswith(part)) for name in BLENDSHAPES],
    np.float32,
)
_MOUTH = np.flatnonzero(_SPOKEN)
_COUNTED = np.flatnonzero([not name.startswith("eyeLook") for name in BLENDSHAPES])

_SYLLABLE, _PHRASE = 0.1, 0.4
_STILL, _RESTLESS = 0.09, 0.15


def beyond_speech(weights: Floats) -> float:
    """The share of a face's movement, from 0 to 1, that speech cannot explain."""
    shown, left = weights[_COUNTED], np.maximum(weights - _SPOKEN, 0)[_COUNTED]
    return float(left @ left) / (float(shown @ shown) + 1e-6)


class Talking:
    """Follows one mouth, and gives 0 while it is held and 1 while it keeps moving."""

    def __init__(self) -> None:
        self._recent: Floats | None = None
        self._unrest = 0.0

    def __call__(self, weights: Floats, elapsed: float) -> float:
        mouth = weights[_MOUTH]
        moved = mouth - (mouth if self._recent is None else self._recent)
        self._recent = mouth - moved * math.exp(-elapsed / _SYLLABLE)
        # One large movement, as into an expression, must not count as many small ones.
        unrest = min(math.sqrt(moved @ moved), 1.5 * _RESTLESS)
        self._unrest += (unrest - self._unrest) * (1 - math.exp(-elapsed / _PHRASE))
        return ramp(self._unrest, _STILL, _RESTLESS)
