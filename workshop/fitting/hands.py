"""Fitting the perceptrons that read a hand's pose and gesture from its landmarks.

Rendered hands go through the real landmark network. Each is then used many times over, with its
pose and the network's error on it varied, and at any roll.
"""

import warnings
from collections.abc import Callable
from typing import Final

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from perception.hand_model import BASES, CHAINS, INDEX, MIDDLE, THUMB, TIPS, WRIST, hand_points
from perception.hands.landmarker import HandLandmarker, hand_crop
from perception.hands.shape import ANGLES, hand_features
from perception.names import HandGesture, Side
from perception.reading import Floats
from workshop.faces.people import Split
from workshop.fitting.hand_images import open_hand_renderer
from workshop.fitting.hand_poses import random_hand
from workshop.fitting.tables import (
    UNKNOWN,
    Examples,
    class_index,
    from_rows,
    measure_all,
    select_rows,
)

FIRST_SIGN_BATCH: Final = 200
"""Batches from this one on are of signs that are shown to the camera."""
_BATCHES: Final = (*range(36), *range(FIRST_SIGN_BATCH, FIRST_SIGN_BATCH + 12))
_BATCH_SIZE = 500
_LEARNING_RATES: Final = (2e-3, 2e-3, 2e-3, 1e-3, 1e-3, 5e-4, 2e-4, 1e-4)
_ROUND = 250_000
_ANGLE_UNIT: Final = np.array([20, 35, 35, 45], np.float32)
"""The degrees of error at each joint that count as much as 1 in the rotation's matrix."""
_SIGN_WEIGHT = 3.0
"""How much more often a sign is drawn than another hand, to fit the gestures."""
_TOUCHING = 0.011
"""Metres between two tips."""
_APART = 0.034
"""Metres between the tips of a victory sign, at least."""
_MAX_ERROR = 0.018
"""Metres. A hand whose landmarks are further off on average was not really seen."""
_MAX_TIP_ERROR = 0.04
_THUMB: Final = CHAINS[THUMB, [1, -1]]
_RAISED: Final = HandGesture.OPEN, HandGesture.FIST, HandGesture.VICTORY, HandGesture.OK
_ELEVATIONS: Final = (
    (_RAISED, (WRIST, BASES[MIDDLE]), (-0.7, -0.4)),
    ((HandGesture.THUMBS_UP,), _THUMB, (0.3, 0.6)),
)
"""Gestures, two landmarks, and sines of the elevation from one to the other. Below the first the
gesture is `none`. Up to the second people would disagree, so there is no label."""


def rendered_hands() -> Examples:
    return measure_all(rendered_batch, _BATCHES, "Hands")


def rendered_batch(batch: int) -> Examples:
    """Random right hands, and their landmarks as the network finds them. `batch` is the seed."""
    rng, landmarker = np.random.default_rng([Split.TRAIN, batch]), HandLandmarker()
    rows, sign = [], batch >= FIRST_SIGN_BATCH
    for _ in range(_BATCH_SIZE):
        angles, gesture, rotation = random_hand(rng, sign=sign)
        image, truth = open_hand_renderer().photograph(rng, angles, rotation)
        jittered = truth + rng.normal(0, 0.012 * image.shape[1], truth.shape).astype(np.float32)
        fit = landmarker(image, hand_crop(jittered))
        rows.append((fit.landmarks, fit.presence, truth, angles, rotation, class_index(gesture)))
    names = "landmarks", "presence", "truth", "angles", "rotation", "gesture"
    return from_rows(names, rows) | {"sign": np.full(len(rows), sign)}


def fit_hands(rendered: Examples) -> dict[str, np.ndarray]:
    examples = _with_errors(rendered)
    # A pose is needed from every side, and signs are seen from few.
    return _fit_pose(select_rows(examples, ~examples["sign"])) | _fit_gesture(examples)


def _fit_pose(examples: Examples) -> dict[str, np.ndarray]:
    model = MLPRegressor(hidden_layer_sizes=(192, 128), alpha=0.02)
    _train(model, examples, np.ones(len(examples["sign"])), _pose_examples)
    for last in (model.coefs_[-1], model.intercepts_[-1]):
        last[..., ANGLES] *= np.tile(_ANGLE_UNIT, 5)
    # A pose is the same at any roll.
    model.coefs_[0] = np.pad(model.coefs_[0], ((0, 2), (0, 0)))
    return _exported("pose", model)


def _fit_gesture(examples: Examples) -> dict[str, np.ndarray]:
    # Where the network has a digit wrong, the label would teach one gesture to be read as another.
    misses = np.linalg.norm(examples["error"][:, TIPS, :2], axis=2).max(axis=1)
    examples = select_rows(examples, misses < _MAX_TIP_ERROR)
    model = MLPClassifier((128, 64), alpha=0.05)
    _train(model, examples, np.where(examples["sign"], _SIGN_WEIGHT, 1), _gesture_examples)
    return _exported("gesture", model)


def _train(
    model: MLPRegressor | MLPClassifier,
    examples: Examples,
    weights: np.ndarray,
    augment: Callable[[np.random.Generator, Examples], tuple[Floats, np.ndarray]],
) -> None:
    rng = np.random.default_rng(Split.TRAIN)
    model.set_params(batch_size=256, max_iter=1, warm_start=True, random_state=0)
    for rate in _LEARNING_RATES:
        rows = select_rows(examples, rng.choice(len(weights), _ROUND, p=weights / weights.sum()))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(learning_rate_init=rate).fit(*augment(rng, rows))


def _exported(name: str, model: MLPRegressor | MLPClassifier) -> dict[str, np.ndarray]:
    return {
        f"{name}_{layer}{suffix}": np.ascontiguousarray(array.T, np.float16)
        for suffix, arrays in (("", model.coefs_), ("_bias", model.intercepts_))
        for layer, array in zip(("first", "second", "last"), arrays, strict=True)
    }


def _centred(points: np.ndarray) -> Floats:
    return np.asarray(points - points.mean(axis=1, keepdims=True), np.float32)


def _with_errors(rendered: Examples) -> Examples:
    """The hands that were seen, with how far the landmarks are from the model's, in metres."""
    model = _centred(hand_points(rendered["angles"], Side.RIGHT) @ rendered["rotation"].mT)
    truth, seen = (_centred(rendered[name] * (1, -1, -1)) for name in ("truth", "landmarks"))
    sizes = [np.linalg.norm(each[..., :2], axis=(1, 2), keepdims=True) for each in (model, truth)]
    metres = sizes[0] / sizes[1]
    misses = np.linalg.norm((seen - truth)[..., :2] * metres, axis=2).mean(axis=1)
    found = (rendered["presence"] > 0.5) & (misses < _MAX_ERROR)
    return select_rows(rendered | {"model": model, "error": seen * metres - model}, found)


def _varied(rng: np.random.Generator, angles: Floats, amount: float = 1.0) -> Floats:
    return (
        angles + rng.standard_normal(angles.shape, np.float32) * np.float32([2, 3, 3, 2]) * amount
    )


def _noisy(rng: np.random.Generator, model: np.ndarray, error: Floats) -> Floats:
    """Real hands may be easier for the network than rendered ones, or flatter, or harder."""
    shape = len(model), 1, 1
    points = (model + error * rng.uniform(0.3, 1.2, shape)).astype(np.float32)
    points[..., 2:] *= rng.uniform(0.7, 1.2, shape)
    noise = rng.standard_normal(points.shape, np.float32) * np.float32([1, 1, 2])
    return points + noise * rng.uniform(0, 0.0025, shape).astype(np.float32)


def _pose_examples(rng: np.random.Generator, rows: Examples) -> tuple[Floats, Floats]:
    angles = _varied(rng, rows["angles"])
    tilts = Rotation.from_rotvec(rng.normal(0, 0.1, (len(angles), 3)))
    rotations = tilts.as_matrix() @ rows["rotation"]
    model = hand_points(angles, Side.RIGHT) @ rotations.mT
    features, rolls = hand_features(_noisy(rng, model, rows["error"]))
    upright = _about_z(-np.angle(rolls)) @ rotations
    gaps = rows["model"][:, TIPS[THUMB]] - rows["model"][:, TIPS[INDEX]]
    touching = np.linalg.norm(gaps, axis=1) < _TOUCHING
    targets = np.column_stack(
        [upright.reshape(-1, 9), (angles / _ANGLE_UNIT).reshape(-1, 20), touching]
    )
    return features[:, :-2], targets.astype(np.float32)


def _gesture_examples(rng: np.random.Generator, rows: Examples) -> tuple[Floats, np.ndarray]:
    count, (x, y, _) = len(rows["gesture"]), _direction(rows["model"], *_THUMB)
    usual = np.where(rows["gesture"] == class_index(HandGesture.THUMBS_UP), np.arctan2(x, y), 0)
    rolls = np.where(
        rng.random(count) < 0.5, rng.normal(usual, 0.3), rng.uniform(-np.pi, np.pi, count)
    )
    turns = Rotation.from_rotvec(rng.normal(0, 0.1, (count, 3))).as_matrix() @ _about_z(rolls).mT
    model = hand_points(_varied(rng, rows["angles"], 1.7), Side.RIGHT)
    view = rows["rotation"].mT @ turns
    labels = labels_as_held(rows["gesture"], model @ view)
    points = _noisy(rng, _reproportioned(rng, model) @ view, rows["error"] @ turns)
    points[..., 2] *= rng.uniform(0.6, 1.4, (count, 1))
    # The gesture must not depend on the tracker having the side right.
    points[rng.random(count) < 0.2, :, 0] *= -1
    return hand_features(points)[0][labels != UNKNOWN], labels[labels != UNKNOWN]


def _reproportioned(rng: np.random.Generator, points: Floats) -> Floats:
    """Other builds of hands that are in their own space.

    On real hands the network finds the palm shorter beside the fingers than on rendered ones, most
    of all where the wrist is bent, sleeved or out of the picture.
    """
    points = points * rng.normal(1, 0.07, (len(points), 1, 3)).astype(np.float32)
    digits, bases = points[:, CHAINS], points[:, BASES, None]
    points[:, CHAINS] = bases + (digits - bases) * rng.normal(1, 0.04, (len(points), 5, 1, 1))
    shift = rng.uniform((-0.008, -0.008, -0.008), (0.008, 0.03, 0.008), (len(points), 1, 3))
    points[:, [WRIST, *CHAINS[THUMB, :2]]] += shift * [[1], [0.6], [0.25]]
    return points


def labels_as_held(gestures: np.ndarray, points: Floats) -> np.ndarray:
    """The labels of hands at `points`, in the camera's axes, that make `gestures` when upright."""
    labels = gestures.copy()
    for kinds, ends, (low, high) in _ELEVATIONS:
        chosen, sine = np.isin(gestures, [*map(class_index, kinds)]), _direction(points, *ends)[1]
        labels[chosen & (sine < high)] = UNKNOWN
        labels[chosen & (sine < low)] = class_index(HandGesture.NONE)
    gaps = np.linalg.norm(points[:, TIPS[INDEX]] - points[:, TIPS[MIDDLE]], axis=1)
    labels[(labels == class_index(HandGesture.VICTORY)) & (gaps < _APART)] = UNKNOWN
    return labels


def _direction(points: Floats, start: int, end: int) -> np.ndarray:
    vectors = (points[:, end] - points[:, start]).T
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


def _about_z(radians: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(np.outer(radians, (0, 0, 1))).as_matrix()
