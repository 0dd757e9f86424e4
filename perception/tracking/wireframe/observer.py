"""The `wireframe` tracker's observer: landmarks, blendshapes and labels from a state. No gaze."""

import math
from functools import partial

import numpy as np

from perception.classifiers.base import FaceLabels, valence_of
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.features.geometric import MOTION_UNITS
from perception.features.motion import (
    FACE_TIME_CONSTANT,
    HEAD_TIME_CONSTANT,
    OCCLUSION_FADE,
    AdaptiveSmoother,
    FaceMotion,
    bounding_box,
)
from perception.geometry import (
    AlignedFace,
    Matrix,
    ReferencePose,
    euler_angles,
    head_position,
)
from perception.methods import Methods
from perception.names import BLENDSHAPES, BLINKS, HIDDEN_BY_A_HAND, Mouth
from perception.reading import Floats, Gaze, Head, Picture, TrackerOverlay, Triple
from perception.resources import parameters
from perception.tracking.base import FaceObservation, FaceObserver
from perception.tracking.wireframe.model import BANDS, SEAM, SurfaceSampler, shipped_model
from perception.tracking.wireframe.state import (
    SHAPE,
    State,
    X,
    Y,
    centimetre_of,
    origin_of,
    rotation_of,
)
from perception.tracking.wireframe.tracker import WireframeDetection, WireframeTracker

_EPSILON = 1e-3
_HEIGHTS = np.array(
    [5.4, 3.8, *BANDS[1:6], -5.7, SEAM + _EPSILON, SEAM - _EPSILON, BANDS[-2], -9.9, -11.2]
)
_HALF_WIDTHS = np.array([5.2, 6.3, 6.8, 7.0, 7.1, 7.1, 6.9, 6.6, 6.2, 6.2, 5.3, 3.9, 1.7])
_GRID = np.dstack(
    np.broadcast_arrays(np.outer(_HALF_WIDTHS, np.linspace(-1, 1, 9)), _HEIGHTS[:, None])
)
_EYE = (1.8, -0.1), (2.5, 0.45), (3.2, 0.62), (3.9, 0.5), (4.5, 0.1), (3.9, -0.25), (2.6, -0.3)
_BROW = (1.3, 1.8), (2.6, 2.15), (4.1, 2.25), (5.4, 1.6)
_LIPS = (
    (-2.55, SEAM + _EPSILON), (-1.6, -6.15), (-0.7, -5.8), (0, -5.9), (0.7, -5.8), (1.6, -6.15),
    (2.55, SEAM + _EPSILON), (1.8, -7.4), (1, -7.7), (0, -7.8), (-1, -7.7), (-1.8, -7.4),
)  # fmt: skip
_FEATURES = [np.multiply(each, (side, 1)) for each in (_EYE, _BROW) for side in (-1, 1)] + [_LIPS]
_CLOSED = True, True, False, False, True
_POINTS = SurfaceSampler(np.concatenate([_GRID.reshape(-1, 2), *_FEATURES])[None])
_ENDS = np.cumsum([_GRID.size // 2, *map(len, _FEATURES)])[:-1]


def points_of(state: State) -> Floats:
    """The landmarks: a grid of 13 rows by 9 from the forehead down, the eyes, the brows and the
    lips. The person's right comes first."""
    points: Floats = _POINTS(shipped_model().nodes(state))[0]
    return points


def _overlay(state: State) -> TrackerOverlay:
    grid, *features = np.split(points_of(state)[:, :2], _ENDS)
    rows = grid.reshape(_GRID.shape)
    outlines = (
        np.concatenate([line, line[:1]]) if closed else line
        for line, closed in zip(features, _CLOSED, strict=True)
    )
    lines = *rows, *rows.swapaxes(0, 1), *outlines
    return TrackerOverlay(tuple(map(np.ascontiguousarray, lines)))


_MOUTHS = tuple(Mouth)
_LIDS = [MOTION_UNITS.index(f"{side}_blink") for side in ("left", "right")]
_NARROWED, _SHUT = 0.22, 0.66
"""Centimetres. A fit would credit the squint with most of the blink of someone who smiles."""


def readout_features(units: Floats) -> Floats:
    """Each unit's positive part, then its negative part, then a 1. It takes one row or many."""
    parts = np.maximum(units, 0), np.maximum(-units, 0), np.ones((*units.shape[:-1], 1))
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def weights_of(units: Floats) -> Floats:
    """Blendshapes by linear regression. One that the units do not show well stays at 0."""
    weights = parameters("wireframe_readout")["shapes"] @ readout_features(units)
    weights[BLINKS] = (units[_LIDS] - _NARROWED) / (_SHUT - _NARROWED)
    return np.asarray(np.minimum(np.maximum(weights, 0), 1))


def mouth_of(units: Floats) -> Mouth:
    scores = parameters("wireframe_readout")["mouths"] @ readout_features(units)
    return _MOUTHS[int(scores.argmax())]


CLASSIFIER_PREFIX = "wireframe_"
"""What the names of the classifiers' files for this tracker start with."""

_CLASSIFIERS = {
    "default": TreeAugmentedBayes,
    "bayes": GaussianBayes,
    "cauchy": CauchyBayes,
    "tan": TreeAugmentedBayes,
}
_UNCLASSIFIED = FaceLabels.neutral()
_MIN_READABILITY = 0.7
_UNOCCLUDED = ~np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND)

# The size of change that stands out from the noise in each element of a state, with the origin's
# in centimetres; then the same in the weights.
_SHAPE_SIZE = SHAPE.stop - SHAPE.start
_KNEES = np.array([0.026, 0.026, 0.014, 0.1, 0.1, 0.015, *[0.1] * _SHAPE_SIZE], np.float32)
_WEIGHT_KNEE = 0.08

_TIME_CONSTANTS = np.array(
    [HEAD_TIME_CONSTANT] * SHAPE.start + [FACE_TIME_CONSTANT] * _SHAPE_SIZE, np.float32
)


class WireframeObserver(FaceObserver[WireframeDetection]):
    """The neutral face is kept by the tracker, because each frame is matched against it."""

    _last: WireframeDetection
    _size: tuple[int, int]

    def __init__(self, methods: Methods) -> None:
        self._state = AdaptiveSmoother(_TIME_CONSTANTS)
        self._weights = AdaptiveSmoother(FACE_TIME_CONSTANT)
        self._labels, self._last_weights = _UNCLASSIFIED, np.zeros(len(BLENDSHAPES), np.float32)
        self.select(methods)

    @staticmethod
    def new_tracker(max_faces: int) -> WireframeTracker:
        # Loaded now, so that the first face does not wait for them.
        shipped_model(), parameters("wireframe_fit")
        return WireframeTracker(max_faces)

    @staticmethod
    def check_methods(methods: Methods) -> None:
        for kind, name, known in (
            ("classifier", methods.classifier, _CLASSIFIERS),
            ("valence method", methods.valence, ["default"]),
            ("mouth method", methods.mouth, ["default"]),
        ):
            if name not in known:
                raise ValueError(
                    f"The wireframe tracker has no measurements for the {kind} {name!r}. "
                    f"Choose from: {', '.join(known)}; or use the mesh tracker."
                )

    def select(self, methods: Methods) -> None:
        self._classifier = _CLASSIFIERS[methods.classifier](CLASSIFIER_PREFIX)

    def interrupt(self) -> None:
        self._state.reset()
        self._weights.reset()

    def take_neutral(self) -> None:
        self._last.take_neutral()
        rotation, position = self._pose(self._last.state)
        self.reference_pose = ReferencePose(euler_angles(rotation), position)
        self.interrupt()

    def mouth_covered(self, detection: WireframeDetection) -> float:
        return float(detection.occluded or self.occlusion.mouth)

    def observe(
        self, image: Picture, detection: WireframeDetection, elapsed: float, stable: bool
    ) -> FaceObservation:
        self._last, self._size = detection, (image.shape[1], image.shape[0])
        units = detection.units.astype(np.float32)
        weights = weights_of(units) * detection.readability
        if detection.occluded:
            weights *= _UNOCCLUDED
        elif self.occlusion.mouth:
            fading = self._last_weights * math.exp(-elapsed / OCCLUSION_FADE)
            weights = np.where(_UNOCCLUDED, weights, fading)
        if self.occlusion.eyes:
            weights[BLINKS] = 0
        self._last_weights = weights
        if detection.occluded or self.occlusion.mouth or detection.readability < _MIN_READABILITY:
            self._labels = _UNCLASSIFIED
        elif stable:
            motion_units = units[: len(MOTION_UNITS)]
            emotion, scores = self._classifier.classify(motion_units, weights, elapsed)
            self._labels = FaceLabels(emotion, scores, valence_of(scores.values()), mouth_of(units))

        knees = _KNEES.copy()
        knees[X : Y + 1] *= abs(centimetre_of(detection.state))
        raw = detection.state.astype(np.float32)
        state = self._state(raw, elapsed, knees, self.smoothing).astype(float)
        rotation, position = self._pose(state)
        if self.reference_pose:
            rotation, position = self.reference_pose(rotation, position)
        points = points_of(state)
        weights = self._weights(weights, elapsed, _WEIGHT_KNEE, self.smoothing)
        head = Head(*euler_angles(rotation), position)
        motion = FaceMotion(points, bounding_box(points), head, Gaze(0.0, 0.0), weights)
        return FaceObservation(motion, self._labels, partial(_overlay, state))

    def _pose(self, state: State) -> tuple[Matrix, Triple]:
        rotation, scale = rotation_of(state), abs(centimetre_of(state))
        aligned = AlignedFace(np.empty(0, np.float32), rotation, scale, origin_of(state))
        return rotation, head_position(aligned, self._size)
