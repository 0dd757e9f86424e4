"""Telling speech from a held expression, by how the mouth moves."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from perception.names import BLENDSHAPES
from perception.reading import Floats
from perception.resources import parameters

MOUTH: Final = np.flatnonzero([name.startswith(("mouth", "jaw")) for name in BLENDSHAPES])
_COUNTED = np.flatnonzero([not name.startswith("eyeLook") for name in BLENDSHAPES])


def beyond_speech(weights: Floats) -> float:
    """The share of a face's movement, from 0 to 1, that speech cannot explain."""
    shown, left = (
        weights[_COUNTED],
        np.maximum(weights - parameters("talking")["reach"], 0)[_COUNTED],
    )
    return float(left @ left) / (float(shown @ shown) + 1e-6)


class MouthMotion:
    """Follows one mouth. A syllable moves it to and fro, and an expression only one way.

    Movement is the weights less their mean over a `syllable`, and is averaged over a `phrase`.
    Both are seconds.
    """

    def __init__(self, syllable: float, phrase: float) -> None:
        self._syllable, self._phrase = syllable, phrase
        self._recent: Floats | None = None
        self._net: Floats = np.zeros(len(MOUTH), np.float32)
        self._path = 0.0

    def __call__(self, weights: Floats, elapsed: float) -> Sequence[float]:
        """How much of the movement was undone, and how much was not, each as a square root."""
        mouth = weights[MOUTH]
        moved = mouth - (mouth if self._recent is None else self._recent)
        self._recent = mouth - moved * math.exp(-elapsed / self._syllable)
        share = -math.expm1(-elapsed / self._phrase)
        self._net += share * (moved - self._net)
        self._path += share * (math.sqrt(moved @ moved) - self._path)
        net = math.sqrt(self._net @ self._net)
        return math.sqrt(max(self._path - net, 0)), math.sqrt(net)


class TalkingDetector:
    """A logistic model on one mouth's motion. It gives about 0 for a held face, and 1 for talk.

    `odds` is the last frame's likelihood ratio.
    """

    def __init__(self) -> None:
        fitted = parameters("talking")
        self._motion = MouthMotion(*fitted["seconds"].tolist())
        self._model: list[float] = fitted["model"].tolist()
        self.odds = 0.0

    def __call__(self, weights: Floats, elapsed: float) -> float:
        (undone, net), (by_undone, by_net, bias) = self._motion(weights, elapsed), self._model
        self.odds = math.exp(by_undone * undone + by_net * net + bias)
        return self.odds / (1 + self.odds)
