"""The mouth's shape as numbers, and their changes from rest: section 4.1.

The paper's features are those of the blob. Lips are often too near to skin in colour for those to
be enough, so four blendshapes join them, each a weighted sum of the same window's gradients.
"""

import math
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.features.geometric import MOUTH_FEATURES, blob_features
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.layout import FaceLayout, hog_features
from perception.tracking.blobs.mixture import (
    AdaptiveMixture,
    ColourMixture,
    colours,
    prior,
    products,
    samples,
)
from perception.tracking.blobs.segmentation import Blob, Support, grow

# MERGED from perception.tracking.blobs.lips:
# The mouth's blob: section 4.

MOUTH_WINDOW: Final = SamplingWindow(0.5j, 9.7, 36)
"""About the place where a face's proportions put the mouth. It turns with the face's roll."""
LIPS, INSIDE = 2, 3
"""Their values in a support map, as `Workings` has them."""

_PLACES = MOUTH_WINDOW.places()
_ABOVE = _PLACES.imag < -1.7
_BEYOND = ~_ABOVE & ((abs(_PLACES.real) > 3.7) | (_PLACES.imag > 3.6))
_REGIONS = np.array([_ABOVE, _BEYOND & (_PLACES.real < 0), _BEYOND & (_PLACES.real > 0)])
_SKIN = np.flatnonzero(_ABOVE | _BEYOND)
_SKIN_MEAN = ((_ABOVE | _BEYOND) / len(_SKIN)).astype(np.float32)
_SKIN_FLOOR = np.array([0.012, 0.012, 0.009, 12, 12])
_SKIN_ODDS, _INSIDE_ODDS = 1.8, -0.5
"""Log prior odds against the lips."""
_LEAST_AREA = 1.0 / MOUTH_WINDOW.step**2
_MOST = 5
_PAUSE = 0.4
_MAX_PREDICTION_ERROR = 1.5
"""Centimetres. An error of prediction that leaves no confidence."""
_NO_OPENING = np.zeros((1, 2), np.float32)


class MouthBlob(NamedTuple):
    """The MOUTH window, cut in `frame`."""

    frame: FaceFrame
    support: Support
    blob: Blob | None

    def bounds(self) -> tuple[complex, complex] | None:
        """The top left and bottom right of the blob's box, in centimetres."""
        if self.blob is None:
            return None
        x, y, width, height = cv2.boundingRect(self.blob.outline)
        corner = complex(x - 0.5, y - 0.5)
        return MOUTH_WINDOW.place(corner), MOUTH_WINDOW.place(corner + complex(width, height))

    def features(self) -> Floats:
        """MOUTH_FEATURES in centimetres, which are not numbers if there is no blob."""
        if self.blob is None:
            return np.full(len(MOUTH_FEATURES), np.nan, np.float32)
        features = blob_features(_in_centimetres(self.blob.outline), _NO_OPENING)
        width = features[MOUTH_FEATURES.index("width")]
        features[-1] = np.count_nonzero(self.support == INSIDE) * MOUTH_WINDOW.step**2 / width
        return features


def _in_centimetres(outline: np.ndarray) -> Floats:
    corner = MOUTH_WINDOW.place(0j)
    return np.asarray(
        outline[:, 0] * (MOUTH_WINDOW.step, -MOUTH_WINDOW.step) + (corner.real, -corner.imag),
        np.float32,
    )


def mouth_frame(layout: FaceLayout) -> FaceFrame:
    return FaceFrame(layout.frame.to_image(layout.mouth), layout.frame.centimetre)


def mouth_samples(patch: Picture, centre: complex = 0j) -> Floats:
    """Colours against the skin nearby, and places from the mouth's centre."""
    seen = colours(patch)
    seen -= (seen @ _SKIN_MEAN)[:, None]
    return samples(seen, _PLACES - centre)


class MouthPredictor:
    """Where the mouth's centre will be in its window, if it keeps on as it has been going."""

    def __init__(self) -> None:
        self.centre, self.confidence = 0j, 1.0
        self._last: complex | None = None

    def correct(self, seen: complex | None) -> None:
        """Without confidence, it starts again from the face's proportions."""
        error = (
            _MAX_PREDICTION_ERROR
            if seen is None
            else max(abs(seen - self.centre), abs(seen) - _MAX_PREDICTION_ERROR)
        )
        self.confidence += 0.6 * (1 - error / _MAX_PREDICTION_ERROR - self.confidence)
        if seen is None or self.confidence < 0.5:
            self.centre, self.confidence, self._last = 0j, 1.0, None
        else:
            velocity = 0 if self._last is None else seen - self._last
            self.centre, self._last = seen + velocity / 2, seen


class MouthSegmenter:
    """Tells lips and the inside of the mouth from three patches of the skin, or beard, nearby."""

    def __init__(self, patch: Picture) -> None:
        seen = products(mouth_samples(patch))
        self.skin = AdaptiveMixture(ColourMixture.of_parts(seen, _REGIONS, _SKIN_FLOOR), _MOST)
        self.lips, self._inside = prior("lips"), prior("inside")
        self.prediction, self._since = MouthPredictor(), 0.0
        # The inside keeps its general model, since a first picture seldom shows it.
        lips = seen[:, self._segment(seen)[0].ravel() == LIPS]
        if lips.shape[1] > _LEAST_AREA:
            self.lips = self.lips.averaged_with(lips)

    def find(self, patch: Picture, frame: FaceFrame, elapsed: float) -> MouthBlob:
        # Half way, since a blob that went wherever it was expected would never be pulled back.
        expected = self.prediction.centre / 2
        seen = products(mouth_samples(patch, expected))
        support, skin_fit = self._segment(seen)
        wanted = MOUTH_WINDOW.sample(expected)
        blob = max(
            grow(support, 1, _LEAST_AREA),
            key=lambda each: each.area / (1 + abs((each.centre - wanted) * MOUTH_WINDOW.step) ** 2),
            default=None,
        )
        self.prediction.correct(MOUTH_WINDOW.place(blob.centre) if blob else None)
        self.skin.watch(skin_fit)
        self._since += elapsed
        if self.skin.stale and self._since > _PAUSE:
            self.skin.learn(seen[:, _SKIN])
            self._since = 0.0
        return MouthBlob(frame, support, blob)

    def _segment(self, seen: Floats) -> tuple[Support, float]:
        """The likeliest class of each pixel, and how well the skin fits."""
        skin, lips, inside = (
            (each.forms @ seen).max(axis=0) for each in (self.skin.mixture, self.lips, self._inside)
        )
        inside += _INSIDE_ODDS
        support = (inside > lips).view(np.uint8) + np.uint8(LIPS)
        support *= np.maximum(lips, inside) > skin + _SKIN_ODDS
        return support.reshape(MOUTH_WINDOW.samples, -1), float(np.maximum(skin, -25) @ _SKIN_MEAN)


MOUTH_SHAPES: Final = ("mouthSmile", "mouthFrown", "jawOpen", "mouthUpperUp")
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


class MouthMeasurement(NamedTuple):
    """`features` are not numbers where the blob is missing."""

    features: Floats
    blob: MouthBlob


class MouthChanges(NamedTuple):
    """As `hmm.MouthCues`."""

    mouth: Floats
    personal: bool


class MouthReader:
    """Measures one mouth, from a first sight of it on."""

    def __init__(self) -> None:
        self._weights = parameters("blobs_mouth")["readout"]
        self._finder: MouthSegmenter | None = None

    def __call__(self, patch: Picture, frame: FaceFrame, elapsed: float) -> MouthMeasurement | None:
        """From the MOUTH window, cut in `frame`. None if something is in the way."""
        answers = self._weights[:, :-1] @ hog_features(patch) + self._weights[:, -1]
        if answers[-1] > 0:
            return None
        self._finder = self._finder or MouthSegmenter(patch)
        blob = self._finder.find(patch, frame, elapsed)
        return MouthMeasurement(np.concatenate([blob.features(), answers[:-1]]), blob)


def change_from(rest: Floats, features: Floats) -> Floats:
    """The blob's are limited, since one that has spread over the chin must not outvote the rest."""
    change = features - rest
    change[np.isnan(change)] = 0
    return np.asarray(np.clip(change, -_FURTHEST, _FURTHEST))


class NeutralMouth:
    """A running mean of the frames in which the mouth looks at rest."""

    def __init__(self) -> None:
        self._rest, self._seconds = parameters("blobs_mouth")["rest"], _GUESS

    def changes(self, features: Floats) -> MouthChanges:
        return MouthChanges(change_from(self._rest, features), self._seconds > _KNOWN)

    def take(self, features: Floats) -> None:
        """This is the rest, for good."""
        self._rest, self._seconds = np.where(np.isnan(features), self._rest, features), math.inf

    def learn(self, features: Floats, changes: MouthChanges, elapsed: float) -> None:
        shown = np.maximum(features[OF_SHAPES], 0) / _MOST_AT_REST
        weight = elapsed * math.exp(-(float(shown @ shown) ** 2))
        if changes.personal:
            moved = np.maximum(changes.mouth[OF_SHAPES], 0) / _STIRRING
            weight *= _OPEN_MIND + math.exp(-float(moved @ moved))
        if self._seconds < math.inf:
            self._seconds = min(self._seconds, _MEMORY) + weight
            self._rest = self._rest + changes.mouth * (weight / self._seconds)
