"""The mouth's blob, its shape features, and their changes from neutral: section 4.

The paper's features are those of the blob. Lips are often too near to skin in colour for those to
be enough, so four blendshapes join them, each a linear regression on the same window's HOG.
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
    outer_products,
    prior,
    samples,
)
from perception.tracking.blobs.segmentation import Blob, Support, find_blobs

MOUTH_WINDOW: Final = SamplingWindow(0.5j, 9.7, 36)
"""Centred where a face's proportions put the mouth. It rotates with the face's roll."""
LIPS, INSIDE = 2, 3
"""Their values in a support map, as `TrackerOverlay` has them."""

_GRID = MOUTH_WINDOW.grid()
_ABOVE = _GRID.imag < -1.7
_BEYOND = ~_ABOVE & ((abs(_GRID.real) > 3.7) | (_GRID.imag > 3.6))
_REGIONS = np.array([_ABOVE, _BEYOND & (_GRID.real < 0), _BEYOND & (_GRID.real > 0)])
_SKIN = np.flatnonzero(_ABOVE | _BEYOND)
_SKIN_MEAN = ((_ABOVE | _BEYOND) / len(_SKIN)).astype(np.float32)
_SKIN_FLOOR = np.array([0.012, 0.012, 0.009, 12, 12])
_SKIN_LOGIT, _INSIDE_LOGIT = 1.8, -0.5
"""Log prior odds against the lips."""
_MIN_AREA = 1.0 / MOUTH_WINDOW.step**2
_SKIN_COMPONENTS = 5
_UPDATE_PERIOD = 0.4
_MAX_ERROR = 1.5
"""Centimetres. An error of prediction that leaves no confidence."""
_NO_OPENING = np.zeros((1, 2), np.float32)


class MouthBlob(NamedTuple):
    """The segmentation of MOUTH_WINDOW, sampled in `frame`."""

    frame: FaceFrame
    support: Support
    blob: Blob | None

    def bounds(self) -> tuple[complex, complex] | None:
        """The top left and bottom right of the blob's box, in centimetres."""
        if self.blob is None:
            return None
        x, y, width, height = cv2.boundingRect(self.blob.outline)
        corner = complex(x - 0.5, y - 0.5)
        return MOUTH_WINDOW.to_face(corner), MOUTH_WINDOW.to_face(corner + complex(width, height))

    def features(self) -> Floats:
        """MOUTH_FEATURES in centimetres, or NaN if there is no blob."""
        if self.blob is None:
            return np.full(len(MOUTH_FEATURES), np.nan, np.float32)
        features = blob_features(_in_centimetres(self.blob.outline), _NO_OPENING)
        width = features[MOUTH_FEATURES.index("width")]
        features[-1] = np.count_nonzero(self.support == INSIDE) * MOUTH_WINDOW.step**2 / width
        return features


def _in_centimetres(outline: np.ndarray) -> Floats:
    corner, step = MOUTH_WINDOW.to_face(0j), MOUTH_WINDOW.step
    return np.asarray(outline[:, 0] * (step, -step) + (corner.real, -corner.imag), np.float32)


def mouth_frame(layout: FaceLayout) -> FaceFrame:
    return FaceFrame(layout.frame.to_image(layout.mouth), layout.frame.centimetre)


def mouth_samples(patch: Picture, centre: complex = 0j) -> Floats:
    """Colours relative to the skin nearby, and positions from the mouth's centre."""
    observed = colours(patch)
    observed -= (observed @ _SKIN_MEAN)[:, None]
    return samples(observed, _GRID - centre)


class MouthPredictor:
    """Predicts the mouth's centre in its window, with a damped constant-velocity model."""

    def __init__(self) -> None:
        self.centre, self.confidence = 0j, 1.0
        self._last: complex | None = None

    def correct(self, observed: complex | None) -> None:
        """When its confidence is lost, it starts again from where a face's proportions put it."""
        error = _MAX_ERROR
        if observed is not None:
            error = max(abs(observed - self.centre), abs(observed) - _MAX_ERROR)
        self.confidence += 0.6 * (1 - error / _MAX_ERROR - self.confidence)
        if observed is None or self.confidence < 0.5:
            self.centre, self.confidence, self._last = 0j, 1.0, None
        else:
            velocity = 0 if self._last is None else observed - self._last
            self.centre, self._last = observed + velocity / 2, observed


class MouthSegmenter:
    """Tells lips and the inside of the mouth from three patches of the skin, or beard, nearby."""

    def __init__(self, patch: Picture) -> None:
        observed = outer_products(mouth_samples(patch))
        skin = ColourMixture.of_parts(observed, _REGIONS, _SKIN_FLOOR)
        self.skin = AdaptiveMixture(skin, _SKIN_COMPONENTS)
        self.lips, self._inside = prior("lips"), prior("inside")
        self.prediction, self._since_update = MouthPredictor(), 0.0
        # The inside keeps its general model, since a first image seldom shows it.
        lips = observed[:, self._segment(observed)[0].ravel() == LIPS]
        if lips.shape[1] > _MIN_AREA:
            self.lips = self.lips.averaged_with(lips)

    def find(self, patch: Picture, frame: FaceFrame, elapsed: float) -> MouthBlob:
        # Half way, since a blob that went wherever it was expected would never be pulled back.
        expected = self.prediction.centre / 2
        observed = outer_products(mouth_samples(patch, expected))
        support, skin_fit = self._segment(observed)
        target = MOUTH_WINDOW.to_sample(expected)
        blob = max(
            find_blobs(support, 1, _MIN_AREA),
            key=lambda each: each.area / (1 + abs((each.centre - target) * MOUTH_WINDOW.step) ** 2),
            default=None,
        )
        self.prediction.correct(MOUTH_WINDOW.to_face(blob.centre) if blob else None)
        self.skin.record_fit(skin_fit)
        self._since_update += elapsed
        if self.skin.stale and self._since_update > _UPDATE_PERIOD:
            self.skin.learn(observed[:, _SKIN])
            self._since_update = 0.0
        return MouthBlob(frame, support, blob)

    def _segment(self, observed: Floats) -> tuple[Support, float]:
        """The most likely class of each pixel, and how well the skin fits."""
        mixtures = self.skin.mixture, self.lips, self._inside
        skin, lips, inside = (each.max_log_density(observed) for each in mixtures)
        inside += _INSIDE_LOGIT
        support = (inside > lips).view(np.uint8) + np.uint8(LIPS)
        support *= np.maximum(lips, inside) > skin + _SKIN_LOGIT
        return support.reshape(MOUTH_WINDOW.samples, -1), float(np.maximum(skin, -25) @ _SKIN_MEAN)


MOUTH_SHAPES: Final = ("mouthSmile", "mouthFrown", "jawOpen", "mouthUpperUp")
"""The last of the features, after MOUTH_FEATURES. One without a side is both sides' mean."""
SHAPE_FEATURES: Final = slice(len(MOUTH_FEATURES), None)

_NEUTRAL_LIMITS = np.array([0.45, 0.55, 0.25, 0.6], np.float32)
"""How far anyone's neutral mouth may seem to show each shape."""
_MOTION_SCALES = np.array([0.2, 0.2, 0.1, 0.3], np.float32)
_MAX_CHANGE = 1.2
_OUTLIER_WEIGHT = 0.03
"""The weight of a mouth that could be neutral, but differs from the known neutral."""
_PRIOR_SECONDS, _PERSONAL_SECONDS, _MEMORY = 0.02, 0.25, 8.0
"""Seconds of neutral: what the population's is worth, what makes it personal, and the most kept."""


class MouthMeasurement(NamedTuple):
    """`features` are NaN where the blob is missing."""

    features: Floats
    blob: MouthBlob


class MouthChanges(NamedTuple):
    """Implements `hmm.MouthFeatures`."""

    mouth: Floats
    personal: bool


class MouthMeasurer:
    """Measures one mouth, with colour models that start from its first frame."""

    def __init__(self) -> None:
        self._weights = parameters("blobs_mouth")["readout"]
        self._segmenter: MouthSegmenter | None = None

    def __call__(self, image: Picture, frame: FaceFrame, elapsed: float) -> MouthMeasurement | None:
        """Measure the mouth at a `mouth_frame`. None if it is occluded."""
        patch = MOUTH_WINDOW.cut(image, frame)
        outputs = self._weights[:, :-1] @ hog_features(patch) + self._weights[:, -1]
        if outputs[-1] > 0:
            return None
        self._segmenter = self._segmenter or MouthSegmenter(patch)
        blob = self._segmenter.find(patch, frame, elapsed)
        return MouthMeasurement(np.concatenate([blob.features(), outputs[:-1]]), blob)


def change_from(neutral: Floats, features: Floats) -> Floats:
    """Changes are clipped, so that a blob that has spread over the chin cannot dominate."""
    change = features - neutral
    change[np.isnan(change)] = 0
    return np.asarray(np.clip(change, -_MAX_CHANGE, _MAX_CHANGE))


class NeutralMouth:
    """A weighted running mean of the frames in which the mouth looks neutral."""

    def __init__(self) -> None:
        self._neutral, self._seconds = parameters("blobs_mouth")["rest"], _PRIOR_SECONDS

    def changes(self, features: Floats) -> MouthChanges:
        return MouthChanges(change_from(self._neutral, features), self._seconds > _PERSONAL_SECONDS)

    def take(self, features: Floats) -> None:
        """Fix the neutral at these features."""
        self._neutral = np.where(np.isnan(features), self._neutral, features)
        self._seconds = math.inf

    def learn(self, features: Floats, changes: MouthChanges, elapsed: float) -> None:
        shown = np.maximum(features[SHAPE_FEATURES], 0) / _NEUTRAL_LIMITS
        weight = elapsed * math.exp(-(float(shown @ shown) ** 2))
        if changes.personal:
            moved = np.maximum(changes.mouth[SHAPE_FEATURES], 0) / _MOTION_SCALES
            weight *= _OUTLIER_WEIGHT + math.exp(-float(moved @ moved))
        if self._seconds < math.inf:
            self._seconds = min(self._seconds, _MEMORY) + weight
            self._neutral = self._neutral + changes.mouth * (weight / self._seconds)
