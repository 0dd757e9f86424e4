"""The mouth's blob: section 4."""

from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.features.mouth import MOUTH_FEATURES, blob_features
from perception.reading import Floats, Picture
from perception.tracking.blobs.adapting import Adapting
from perception.tracking.blobs.colour import colours, prior, samples
from perception.tracking.blobs.frame import Frame, Window
from perception.tracking.blobs.growing import Blob, Support, grow
from perception.tracking.blobs.layout import Layout
from perception.tracking.blobs.mixture import Mixture, products

MOUTH: Final = Window(0.5j, 9.7, 36)
"""About the place where a face's proportions put the mouth. It turns with the face's roll."""
LIPS, INSIDE = 2, 3
"""Their values in a support map, as `Workings` has them."""

_PLACES = MOUTH.places()
_ABOVE = _PLACES.imag < -1.7
_BEYOND = ~_ABOVE & ((abs(_PLACES.real) > 3.7) | (_PLACES.imag > 3.6))
_REGIONS = np.array([_ABOVE, _BEYOND & (_PLACES.real < 0), _BEYOND & (_PLACES.real > 0)])
_SKIN = np.flatnonzero(_ABOVE | _BEYOND)
_SKIN_MEAN = ((_ABOVE | _BEYOND) / len(_SKIN)).astype(np.float32)
_SKIN_FLOOR = np.array([0.012, 0.012, 0.009, 12, 12])
_SKIN_ODDS, _INSIDE_ODDS = 1.8, -0.5
"""Log prior odds against the lips."""
_LEAST_AREA = 1.0 / MOUTH.step**2
_MOST = 5
_PAUSE = 0.4
_FURTHEST = 1.5
"""Centimetres. An error of prediction that leaves no confidence."""
_NO_OPENING = np.zeros((1, 2), np.float32)


class MouthBlob(NamedTuple):
    """The MOUTH window, cut in `frame`."""

    frame: Frame
    support: Support
    blob: Blob | None

    def bounds(self) -> tuple[complex, complex] | None:
        """The top left and bottom right of the blob's box, in centimetres."""
        if self.blob is None:
            return None
        x, y, width, height = cv2.boundingRect(self.blob.outline)
        corner = complex(x - 0.5, y - 0.5)
        return MOUTH.place(corner), MOUTH.place(corner + complex(width, height))

    def features(self) -> Floats:
        """MOUTH_FEATURES in centimetres, which are not numbers if there is no blob."""
        if self.blob is None:
            return np.full(len(MOUTH_FEATURES), np.nan, np.float32)
        features = blob_features(_in_centimetres(self.blob.outline), _NO_OPENING)
        width = features[MOUTH_FEATURES.index("width")]
        features[-1] = np.count_nonzero(self.support == INSIDE) * MOUTH.step**2 / width
        return features


def _in_centimetres(outline: np.ndarray) -> Floats:
    corner = MOUTH.place(0j)
    return np.asarray(
        outline[:, 0] * (MOUTH.step, -MOUTH.step) + (corner.real, -corner.imag), np.float32
    )


def mouth_frame(layout: Layout) -> Frame:
    return Frame(layout.frame.pixel(layout.mouth), layout.frame.centimetre)


def mouth_samples(patch: Picture, centre: complex = 0j) -> Floats:
    """Colours against the skin nearby, and places from the mouth's centre."""
    seen = colours(patch)
    seen -= (seen @ _SKIN_MEAN)[:, None]
    return samples(seen, _PLACES - centre)


class Prediction:
    """Where the mouth's centre will be in its window, if it keeps on as it has been going."""

    def __init__(self) -> None:
        self.centre, self.confidence = 0j, 1.0
        self._last: complex | None = None

    def correct(self, seen: complex | None) -> None:
        """Without confidence, it starts again from the face's proportions."""
        error = _FURTHEST if seen is None else max(abs(seen - self.centre), abs(seen) - _FURTHEST)
        self.confidence += 0.6 * (1 - error / _FURTHEST - self.confidence)
        if seen is None or self.confidence < 0.5:
            self.centre, self.confidence, self._last = 0j, 1.0, None
        else:
            velocity = 0 if self._last is None else seen - self._last
            self.centre, self._last = seen + velocity / 2, seen


class MouthFinder:
    """Tells lips and the inside of the mouth from three patches of the skin, or beard, nearby."""

    def __init__(self, patch: Picture) -> None:
        seen = products(mouth_samples(patch))
        self.skin = Adapting(Mixture.of_parts(seen, _REGIONS, _SKIN_FLOOR), _MOST)
        self.lips, self._inside = prior("lips"), prior("inside")
        self.prediction, self._since = Prediction(), 0.0
        # The inside keeps its general model, since a first picture seldom shows it.
        lips = seen[:, self._segment(seen)[0].ravel() == LIPS]
        if lips.shape[1] > _LEAST_AREA:
            self.lips = self.lips.averaged_with(lips)

    def find(self, patch: Picture, frame: Frame, elapsed: float) -> MouthBlob:
        # Half way, since a blob that went wherever it was expected would never be pulled back.
        expected = self.prediction.centre / 2
        seen = products(mouth_samples(patch, expected))
        support, skin_fit = self._segment(seen)
        wanted = MOUTH.sample(expected)
        blob = max(
            grow(support, 1, _LEAST_AREA),
            key=lambda each: each.area / (1 + abs((each.centre - wanted) * MOUTH.step) ** 2),
            default=None,
        )
        self.prediction.correct(MOUTH.place(blob.centre) if blob else None)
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
        return support.reshape(MOUTH.samples, -1), float(np.maximum(skin, -25) @ _SKIN_MEAN)
