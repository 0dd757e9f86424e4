"""The matrices that place the wireframe, compare a face with its first frame, and judge a fit."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from perception.features.geometric import WIREFRAME_UNITS
from perception.reading import Floats
from perception.tracking.wireframe import state as layout
from perception.tracking.wireframe.alignment import descent_features, reference_features
from perception.tracking.wireframe.model import shipped_model
from perception.tracking.wireframe.state import (
    MOVING,
    POSE,
    UNITS,
    State,
    apply_step,
    crop_of,
    state_in,
    step_between,
)
from perception.tracking.wireframe.texture import FacePatch
from workshop.fitting.examples import Examples
from workshop.fitting.wireframe_sittings import COVERED, SIZE

_STAGES = 5
_STARTS, _REAL_STARTS = 1, 6
_RIDGE = 0.02
_STRANGENESS = 0.6
_AT_REST = 0.3
"""Centimetres, over all the units together."""
_DETECTOR = np.array([0, 0, 0.17, 0.8, 0.8, 0.11])
"""How far from the truth a detection starts the wireframe, as a step."""
_FRAME = np.array([0.04, 0.04, 0.015, 0.12, 0.12, 0.012])
"""How far from it the match with the previous frame leaves it."""
TWINS = [
    WIREFRAME_UNITS.index(
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
    )
    for name in WIREFRAME_UNITS
]


class Shots:
    """Sittings and their mirror images. `firsts` has the index of each shot's resting face."""

    def __init__(self, sittings: Examples) -> None:
        modes = shipped_model().modes[len(WIREFRAME_UNITS) :]
        differences = sittings["differences"].reshape(len(sittings["grey"]), -1)
        proportions = differences @ np.linalg.pinv(modes.reshape(len(modes), -1))
        truths = np.hstack([sittings["pose"], sittings["units"], proportions.clip(-3, 3)])
        mirrored = truths.copy()
        mirrored[:, [layout.YAW, layout.ROLL]] *= -1
        mirrored[:, layout.X] = SIZE - truths[:, layout.X]
        mirrored[:, UNITS] = truths[:, UNITS][:, TWINS]
        self.truths = np.concatenate([truths, mirrored])
        self.greys = [*sittings["grey"], *sittings["grey"][..., ::-1]]
        self.real = np.tile(sittings["person"] < 0, 2)
        self.covered = np.tile(sittings["purpose"] == COVERED, 2)
        self.movement = np.linalg.norm(self.truths[:, UNITS], axis=1)
        people = np.concatenate([2 * sittings["person"], 2 * sittings["person"] + 1])
        _, starts, whose = np.unique(people, return_index=True, return_inverse=True)
        self.firsts = starts[whose]
        self.patches = [*map(patch_of, self.greys, self.truths, strict=True)]


def patch_of(grey: np.ndarray, state: State) -> FacePatch:
    return FacePatch(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), state)


def detected(rng: np.random.Generator, truth: State) -> State:
    """A start like a detector's, which tells only a profile from a frontal face."""
    yaw = truth[layout.YAW]
    guess = 0.7 * np.sign(yaw) * (abs(yaw) > rng.uniform(0.3, 0.9))
    return apply_step(state_in(crop_of(truth), guess), rng.normal(0, _DETECTOR))


def _regression(looks: Floats, steps: np.ndarray) -> Floats:
    """Ridge regression. The noise that the ridge stands for is in the texture alone."""
    gram = (looks.T @ looks).astype(float)
    ridge = np.full(len(gram), _RIDGE * len(looks))
    ridge[-steps.shape[1] - 2 :] *= 0.02
    wanted = looks.T @ steps.astype(np.float32)
    return linalg.solve(gram + np.diag(ridge), wanted, assume_a="pos").T.astype(np.float32)


def _looks(patches: Sequence[FacePatch], states: Sequence[State]) -> Floats:
    return np.array(
        [descent_features(p.texture(state)) for p, state in zip(patches, states, strict=True)]
    )


def fit_placing(rng: np.random.Generator, shots: Shots) -> tuple[Floats, list[State]]:
    """The stages, and where they leave the wireframe on each shot."""
    counts = np.where(shots.real, _REAL_STARTS, _STARTS)
    chosen = np.repeat(np.arange(len(counts)), counts)
    patches, truths = [shots.patches[i] for i in chosen], shots.truths[chosen]
    states, stages = [detected(rng, truth) for truth in truths], []
    for _ in range(_STAGES):
        looks, steps = (
            _looks(patches, states),
            np.array([*map(step_between, states, truths, strict=True)]),
        )
        stages.append(_regression(looks, steps))
        taken = looks @ stages[-1].T
        if len(stages) < _STAGES:
            # Strangers are left further off than these people, and the next stage must cope.
            taken += _STRANGENESS * rng.permutation(steps - taken)
        states = [*map(apply_step, states, taken, strict=True)]
    return np.array(stages), [states[i] for i in np.cumsum(counts) - 1]


def fit_following(rng: np.random.Generator, shots: Shots, fits: list[State]) -> dict[str, Floats]:
    """The matrix that reads a change from the first frame, and the inverse of its error."""
    spread = np.cov(shots.truths[:, UNITS].T)
    changes, steps = [], []
    counts = np.where(shots.real, _REAL_STARTS, 2) * ~shots.covered
    textures = [patch.texture(fit) for patch, fit in zip(shots.patches, fits, strict=True)]
    for index in np.repeat(np.arange(len(counts)), counts):
        first = shots.firsts[index]
        if shots.real[index] and rng.random() < 0.25:
            first += 1
        elif not shots.real[index]:
            first += rng.choice([0, 1, rng.integers(2, 12)], p=(0.45, 0.4, 0.15))
        if first == index:
            continue
        # The wireframe is to sit on this frame as it sat on the first, faults and all.
        goal = apply_step(shots.truths[index], step_between(shots.truths[first], fits[first]))
        slip = np.zeros(MOVING)
        slip[POSE] = rng.normal(0, _FRAME) * rng.choice([0.4, 1, 2])
        slip[UNITS] = (fits[first] - goal)[UNITS] * rng.normal(0.2, 0.4)
        slip[UNITS] += rng.multivariate_normal(slip[UNITS] * 0, spread, method="cholesky") * 0.3
        start = apply_step(goal, slip)
        changes.append(reference_features(shots.patches[index].texture(start), textures[first]))
        steps.append(step_between(start, goal)[:MOVING])
    looks, wanted = np.array(changes), np.array(steps)
    matrix = _regression(looks, wanted)
    return {
        "follow": matrix,
        "follow_information": np.linalg.inv(np.cov((looks @ matrix.T - wanted).T)),
    }


def _no_face(rng: np.random.Generator, shots: Shots) -> tuple[FacePatch, State]:
    """Part of a face, a face on its side or its head, or blotches."""
    index = rng.integers(len(shots.greys))
    grey, state = shots.greys[index], detected(rng, shots.truths[index])
    match rng.integers(4):
        case 0:
            grey = np.rot90(grey, rng.integers(1, 4))
        case 1:
            layers = [rng.normal(0, rng.uniform(2, 30), (n, n)) for n in (5, 11, 23, 50)]
            blotches = sum(cv2.resize(each, grey.shape, interpolation=2) for each in layers)
            grey = (128 + 90 * np.tanh(blotches / rng.uniform(5, 80))).astype(np.uint8)
        case _:
            away = rng.uniform(5, 10) * np.exp(2j * np.pi * rng.random())
            state = apply_step(
                state, np.array([0, 0, 0, away.real, away.imag, rng.uniform(-0.9, 0)])
            )
    return patch_of(np.ascontiguousarray(grey), state), state


def fit_judges(rng: np.random.Generator, shots: Shots, fits: list[State], stages: Floats) -> Floats:
    """Logistic regressions: a row for each field of a `Judgement`."""
    patches, states = zip(*(_no_face(rng, shots) for _ in range(len(fits) // 3)), strict=True)
    others = [_looks(patches[::3], states[::3])]
    for stage in stages:
        states = [*map(apply_step, states, _looks(patches, states) @ stage.T, strict=True)]
    others.append(_looks(patches, states))
    faces = _looks(shots.patches, fits)
    misses = np.array([*map(step_between, fits, shots.truths, strict=True)])
    on = np.hypot(misses[:, layout.X], misses[:, layout.Y]) < 1
    looks = np.concatenate([faces[on], *others])
    hidden = np.concatenate([faces, _looks(shots.patches, shots.truths)])
    resting = (shots.movement < _AT_REST) & ~shots.covered
    plain = np.flatnonzero(on & ((shots.movement < _AT_REST) | (shots.movement > 3 * _AT_REST)))
    plain = plain.repeat(np.where(shots.real[plain], 3, 1))
    return np.array(
        [
            logistic(looks, np.arange(len(looks)) < on.sum()),
            logistic(hidden, np.tile(shots.covered, 2)),
            logistic(faces[plain], resting[plain]),
        ]
    )


def logistic(looks: Floats, labels: np.ndarray) -> Floats:
    """The last of a look's numbers is always 1, and takes the intercept."""
    mean = looks.mean(axis=0)
    fitted = LogisticRegression(alpha=20, max_iter=300, tol=3e-4).fit(looks - mean, labels)
    weights = fitted.coef_[0]
    weights[-1] = fitted.intercept_[0] - weights[:-1] @ mean[:-1]
    return weights
