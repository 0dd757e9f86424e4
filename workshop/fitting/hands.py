"""Fitting the perceptrons that read a hand's pose and gesture from its landmarks.

Rendered hands go through the real landmark network. Each is then used many times over, with its
pose and the network's error on it varied, and at any roll.
"""

import warnings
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
from workshop.fitting.hand_poses import random_pose, random_rotation
from workshop.fitting.tables import (
    UNKNOWN,
    Examples,
    class_index,
    from_rows,
    measure_all,
    select_rows,
)

_BATCHES, _BATCH_SIZE = 36, 500
_LEARNING_RATES: Final = (2e-3, 2e-3, 2e-3, 1e-3, 1e-3, 5e-4, 2e-4, 1e-4)
_ROUND = 250_000
_ANGLE_UNIT: Final = np.array([20, 35, 35, 45], np.float32)
"""The degrees of error at each joint that count as much as 1 in the rotation's matrix."""
_NONE_PRIOR = 0.6
"""How much rarer `none` is taken to be than among the examples, which need its many kinds."""
_TOUCHING = 0.011
"""Metres between two tips."""
_MAX_ERROR = 0.018
"""Metres. A hand whose landmarks are further off on average was not really seen."""
_THUMB: Final = CHAINS[THUMB, [1, -1]]
_RAISED: Final = HandGesture.OPEN, HandGesture.FIST, HandGesture.VICTORY, HandGesture.OK
_ELEVATIONS: Final = (
    (_RAISED, (WRIST, BASES[MIDDLE]), (-0.7, -0.4)),
    ((HandGesture.THUMBS_UP,), _THUMB, (0.5, 0.72)),
)
"""Gestures, two landmarks, and sines of the elevation from one to the other. Below the first the
gesture is `none`. Up to the second people would disagree, so there is no label."""


def rendered_hands() -> Examples:
    return measure_all(rendered_batch, range(_BATCHES), "Hands")


def rendered_batch(batch: int) -> Examples:
    """Random right hands, and their landmarks as the network finds them. `batch` is the seed."""
    rng, landmarker = np.random.default_rng([Split.TRAIN, batch]), HandLandmarker()
    rows = []
    for _ in range(_BATCH_SIZE):
        (angles, gesture), rotation = random_pose(rng), random_rotation(rng)
        image, truth = open_hand_renderer().photograph(rng, angles, rotation)
        jittered = truth + rng.normal(0, 0.012 * image.shape[1], truth.shape).astype(np.float32)
        fit = landmarker(image, hand_crop(jittered))
        rows.append((fit.landmarks, fit.presence, truth, angles, rotation, class_index(gesture)))
    return from_rows(("landmarks", "presence", "truth", "angles", "rotation", "gesture"), rows)


def fit_hands(rendered: Examples) -> dict[str, np.ndarray]:
    rng, examples = np.random.default_rng(Split.TRAIN), _with_errors(rendered)
    settings = {"batch_size": 256, "max_iter": 1, "warm_start": True, "random_state": 0}
    pose = MLPRegressor(hidden_layer_sizes=(192, 128), alpha=0.02, **settings)
    gesture = MLPClassifier((128, 64), alpha=0.05, **settings)
    for rate in _LEARNING_RATES:
        rows = select_rows(examples, rng.integers(len(examples["angles"]), size=_ROUND))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            pose.set_params(learning_rate_init=rate).fit(*_pose_examples(rng, rows))
            gesture.set_params(learning_rate_init=rate).fit(*_gesture_examples(rng, rows))
    for last in (pose.coefs_[-1], pose.intercepts_[-1]):
        last[..., ANGLES] *= np.tile(_ANGLE_UNIT, 5)
    gesture.intercepts_[-1][class_index(HandGesture.NONE)] += np.log(_NONE_PRIOR)
    # A pose is the same at any roll.
    pose.coefs_[0] = np.pad(pose.coefs_[0], ((0, 2), (0, 0)))
    return {
        f"{name}_{layer}{suffix}": np.ascontiguousarray(array.T, np.float16)
        for name, model in (("pose", pose), ("gesture", gesture))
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
    model = model * rng.normal(1, 0.05, (count, 1, 3)) @ rows["rotation"].mT @ turns
    labels = labels_as_held(rows["gesture"], model)
    points = _noisy(rng, model, rows["error"] @ turns)
    # The gesture must not depend on the tracker having the side right.
    points[rng.random(count) < 0.2, :, 0] *= -1
    return hand_features(points)[0][labels != UNKNOWN], labels[labels != UNKNOWN]


def labels_as_held(gestures: np.ndarray, points: Floats) -> np.ndarray:
    """The labels of hands at `points`, in the camera's axes, that make `gestures` when upright."""
    labels = gestures.copy()
    for kinds, ends, (low, high) in _ELEVATIONS:
        chosen, sine = np.isin(gestures, [*map(class_index, kinds)]), _direction(points, *ends)[1]
        labels[chosen & (sine < high)] = UNKNOWN
        labels[chosen & (sine < low)] = class_index(HandGesture.NONE)
    return labels


def _direction(points: Floats, start: int, end: int) -> np.ndarray:
    vectors = (points[:, end] - points[:, start]).T
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


def _about_z(radians: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(np.outer(radians, (0, 0, 1))).as_matrix()
