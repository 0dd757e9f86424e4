"""The mouth's shape as numbers, and their changes from rest: section 4.1.

The paper's features are those of the blob. Lips are often too near to skin in colour for those to
be enough, so four blendshapes join them, each a weighted sum of the same window's gradients.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from perception.features.mouth import MOUTH_FEATURES
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import Frame
from perception.tracking.blobs.layout import gradients
from perception.tracking.blobs.lips import MouthBlob, MouthFinder

SHAPES: Final = ("mouthSmile", "mouthFrown", "jawOpen", "mouthUpperUp")
"""The last of the features, after MOUTH_FEATURES. One without a side is both sides' mean."""
OF_SHAPES: Final = slice(len(MOUTH_FEATURES), None)

_MOST_AT_REST = np.array([0.45, 0.55, 0.25, 0.6], np.float32)
"""How far anyone's resting mouth may seem to show each shape."""
_STIRRING = np.array([0.2, 0.2, 0.1, 0.3], np.float32)
_FURTHEST = 1.2
_OPEN_MIND = 0.03
"""The weight of a mouth that could be at rest, but differs from the rest that is known."""
_GUESS, _KNOWN, _MEMORY = 0.02, 0.25, 8.0
"""Seconds of rest: what the population's is worth, what makes one's own, and the most kept."""


class Measured(NamedTuple):
    """`features` are not numbers where the blob is missing."""

    features: Floats
    blob: MouthBlob


class Changes(NamedTuple):
    """As `hmm.MouthCues`."""

    mouth: Floats
    personal: bool


class MouthReader:
    """Measures one mouth, from a first sight of it on."""

    def __init__(self) -> None:
        self._weights = parameters("blobs_mouth")["readout"]
        self._finder: MouthFinder | None = None

    def __call__(self, patch: Picture, frame: Frame, elapsed: float) -> Measured | None:
        """From the MOUTH window, cut in `frame`. None if something is in the way."""
        answers = self._weights[:, :-1] @ gradients(patch) + self._weights[:, -1]
        if answers[-1] > 0:
            return None
        self._finder = self._finder or MouthFinder(patch)
        blob = self._finder.find(patch, frame, elapsed)
        return Measured(np.concatenate([blob.features(), answers[:-1]]), blob)


def change_from(rest: Floats, features: Floats) -> Floats:
    """The blob's are limited, since one that has spread over the chin must not outvote the rest."""
    change = features - rest
    change[np.isnan(change)] = 0
    return np.asarray(np.clip(change, -_FURTHEST, _FURTHEST))


class RestingMouth:
    """A running mean of the frames in which the mouth looks at rest."""

    def __init__(self) -> None:
        self._rest, self._seconds = parameters("blobs_mouth")["rest"], _GUESS

    def changes(self, features: Floats) -> Changes:
        return Changes(change_from(self._rest, features), self._seconds > _KNOWN)

    def take(self, features: Floats) -> None:
        """This is the rest, for good."""
        self._rest, self._seconds = np.where(np.isnan(features), self._rest, features), math.inf

    def learn(self, features: Floats, changes: Changes, elapsed: float) -> None:
        shown = np.maximum(features[OF_SHAPES], 0) / _MOST_AT_REST
        weight = elapsed * math.exp(-(float(shown @ shown) ** 2))
        if changes.personal:
            moved = np.maximum(changes.mouth[OF_SHAPES], 0) / _STIRRING
            weight *= _OPEN_MIND + math.exp(-float(moved @ moved))
        if self._seconds < math.inf:
            self._seconds = min(self._seconds, _MEMORY) + weight
            self._rest = self._rest + changes.mouth * (weight / self._seconds)
