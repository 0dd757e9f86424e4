"""Visual voice activity detection: telling speech from a held expression by the mouth's motion."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from perception.names import BLENDSHAPES, NOT_GAZE
from perception.reading import Floats
from perception.resources import parameters
from perception.smoothing import smoothing_factor

MOUTH: Final = np.flatnonzero([name.startswith(("mouth", "jaw")) for name in BLENDSHAPES])
_EXPRESSION = np.flatnonzero(NOT_GAZE)


def beyond_speech(weights: Floats) -> float:
    """The share of the weights' energy, from 0 to 1, that lies beyond the range of speech."""
    shown = weights[_EXPRESSION]
    excess = np.maximum(weights - parameters("talking")["reach"], 0)[_EXPRESSION]
    return float(excess @ excess) / (float(shown @ shown) + 1e-6)


class MouthMotion:
    """Motion features of one mouth. A syllable moves it to and fro, an expression only one way.

    Its measures are high-pass filtered with the time constant `syllable`, and the result is
    averaged with the time constant `phrase`. Both are seconds.
    """

    def __init__(self, syllable: float, phrase: float) -> None:
        self._syllable, self._phrase = syllable, phrase
        self._mean: Sequence[float] = ()
        self._net: Sequence[float] = ()
        self._path = 0.0

    def __call__(self, mouth: Sequence[float], elapsed: float) -> Sequence[float]:
        """The square roots of the motion that was reversed, and of the net motion."""
        # On so few numbers, lists are faster than arrays.
        if not self._mean:
            self._mean, self._net = mouth, [0.0] * len(mouth)
        step = smoothing_factor(elapsed, self._syllable)
        share = smoothing_factor(elapsed, self._phrase)
        self._path += share * (math.dist(mouth, self._mean) - self._path)
        self._net = [
            net + share * (now - mean - net)
            for now, mean, net in zip(mouth, self._mean, self._net, strict=True)
        ]
        self._mean = [m + step * (now - m) for now, m in zip(mouth, self._mean, strict=True)]
        net = math.hypot(*self._net)
        return math.sqrt(max(self._path - net, 0)), math.sqrt(net)


class TalkingDetector:
    """Logistic regression on `MouthMotion`. It gives about 0 for a held face, and 1 for speech.

    `odds` is the last frame's likelihood ratio.
    """

    def __init__(self) -> None:
        fitted = parameters("talking")
        self._motion = MouthMotion(*fitted["seconds"].tolist())
        self._model: list[float] = fitted["model"].tolist()
        self.odds = 0.0

    def __call__(self, weights: Floats, elapsed: float) -> float:
        reversed_motion, net = self._motion(weights[MOUTH].tolist(), elapsed)
        reversed_weight, net_weight, bias = self._model
        self.odds = math.exp(reversed_weight * reversed_motion + net_weight * net + bias)
        return self.odds / (1 + self.odds)
