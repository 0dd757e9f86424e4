"""Fitting the `wireframe` tracker: its alignment by the supervised descent method (SDM), its fit
scores, and the readouts of what it measures. Each stage runs on the files of the stage before.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from perception.classifiers.base import NEUTRAL, SPEECH
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.features.geometric import MOTION_UNITS, WIREFRAME_UNITS
from perception.names import BLENDSHAPES
from perception.reading import Floats
from perception.tracking.wireframe import state as layout
from perception.tracking.wireframe.alignment import (
    descent_features,
    identity_features,
    reference_features,
)
from perception.tracking.wireframe.matching import TemplateSet, TemplateTracker
from perception.tracking.wireframe.model import shipped_model
from perception.tracking.wireframe.observer import CLASSIFIER_PREFIX, readout_features
from perception.tracking.wireframe.state import (
    MOVING,
    POSE,
    PROPORTIONS,
    UNITS,
    State,
    apply_step,
    crop_of,
    state_in,
    step_between,
)
from perception.tracking.wireframe.texture import FacePatch
from workshop.faces.expressions import OTHER_SIDES, mouth_shape
from workshop.faces.people import Split
from workshop.fitting.tables import UNKNOWN, Examples, class_index, concatenate, measure_all
from workshop.fitting.wireframe_data import (
    COVERED,
    FREE,
    POSED,
    SIZE,
    TALKING,
    london_subject,
    rendered_person,
)
from workshop.fitting.wireframe_shape import fit_shape
from workshop.london import training_numbers

_Files = Iterator[tuple[str, dict[str, np.ndarray]]]


_Pairs = Iterable[tuple[int, int]]

_PEOPLE = 240


_STAGES = 5
_STARTS, _REAL_STARTS = 1, 6
_RIDGE = 0.02
_RESIDUAL_NOISE = 0.6
_AT_REST = 0.3
"""Centimetres, over all the units together."""
_DETECTOR_ERROR = np.array([0, 0, 0.17, 0.8, 0.8, 0.11])
"""The standard deviation of a detection's error, as a step in the state."""
_TRACKING_ERROR = np.array([0.04, 0.04, 0.015, 0.12, 0.12, 0.012])
"""The same, after the match with the previous frame."""
_MIRRORED_UNITS = [
    WIREFRAME_UNITS.index(
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
    )
    for name in WIREFRAME_UNITS
]

_ROUNDS = 3
_IMPOSTOR_PAIRS = 900
_POOLING = 0.5
_UNIT_NOISE = 0.04
"""Centimetres. Unseen people are measured less well than the training set."""
_MIN_CORRELATION = 0.7
"""The correlation with the truth that a blendshape needs, to be reported at all."""


def fit_wireframe() -> _Files:
    """Each file's stem and arrays. Save one before asking for the next."""
    rendered = measure_all(partial(rendered_person, Split.TRAIN), range(_PEOPLE), "wireframe")
    for stem, arrays in _fit_stages(
        rendered, measure_all(london_subject, training_numbers(), "wireframe, london")
    ):
        yield stem, {name: array.astype(np.float32) for name, array in arrays.items()}


def _fit_stages(rendered: Examples, london: Examples) -> _Files:
    rng = np.random.default_rng(Split.TRAIN)
    _, people = np.unique(rendered["person"], return_index=True)
    yield "wireframe_shape", fit_shape(rng, rendered["differences"][people])
    examples = concatenate([rendered, london])
    samples = _Samples(examples)
    stages, fits = _fit_cascade(rng, samples)
    scores = _fit_scores(rng, samples, fits, stages)
    yield "wireframe_fit", {"stages": stages, "judges": scores, **_fit_tracking(rng, samples, fits)}
    units, own = _measure(samples, fits, enumerate(samples.firsts[: len(examples["grey"])]))
    files = _fit_labels(rng, examples, units)
    files["wireframe_readout"]["stranger"] = _fit_impostor(rng, samples, fits, own)
    yield from files.items()


class _Samples:
    """The examples and their mirror images. `firsts` has the index of each one's neutral face."""

    def __init__(self, examples: Examples) -> None:
        modes = shipped_model().modes[len(WIREFRAME_UNITS) :]
        differences = examples["differences"].reshape(len(examples["grey"]), -1)
        proportions = differences @ np.linalg.pinv(modes.reshape(len(modes), -1))
        truths = np.hstack([examples["pose"], examples["units"], proportions.clip(-3, 3)])
        mirrored = truths.copy()
        mirrored[:, [layout.YAW, layout.ROLL]] *= -1
        mirrored[:, layout.X] = SIZE - truths[:, layout.X]
        mirrored[:, UNITS] = truths[:, UNITS][:, _MIRRORED_UNITS]
        self.truths = np.concatenate([truths, mirrored])
        self.greys = [*examples["grey"], *examples["grey"][..., ::-1]]
        self.real = np.tile(examples["person"] < 0, 2)
        self.covered = np.tile(examples["purpose"] == COVERED, 2)
        self.movement = np.linalg.norm(self.truths[:, UNITS], axis=1)
        people = np.concatenate([2 * examples["person"], 2 * examples["person"] + 1])
        _, starts, whose = np.unique(people, return_index=True, return_inverse=True)
        self.firsts = starts[whose]
        self.patches = [*map(_patch_of, self.greys, self.truths, strict=True)]


def _patch_of(grey: np.ndarray, state: State) -> FacePatch:
    return FacePatch(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), state)


def _simulated_detection(rng: np.random.Generator, truth: State) -> State:
    """A starting state like a detector's, which tells only a profile from a frontal face."""
    yaw = truth[layout.YAW]
    guess = 0.7 * np.sign(yaw) * (abs(yaw) > rng.uniform(0.3, 0.9))
    return apply_step(state_in(crop_of(truth), guess), rng.normal(0, _DETECTOR_ERROR))


def _ridge(features: Floats, steps: np.ndarray) -> Floats:
    """Ridge regression. The noise that the ridge stands for is in the texture alone."""
    gram = (features.T @ features).astype(float)
    ridge = np.full(len(gram), _RIDGE * len(features))
    ridge[-steps.shape[1] - 2 :] *= 0.02
    targets = features.T @ steps.astype(np.float32)
    return linalg.solve(gram + np.diag(ridge), targets, assume_a="pos").T.astype(np.float32)


def _features(patches: Sequence[FacePatch], states: Sequence[State]) -> Floats:
    return np.array(
        [descent_features(p.texture(state)) for p, state in zip(patches, states, strict=True)]
    )


def _fit_cascade(rng: np.random.Generator, samples: _Samples) -> tuple[Floats, list[State]]:
    """SDM's cascade of linear regressors, and where it leaves the wireframe on each sample."""
    counts = np.where(samples.real, _REAL_STARTS, _STARTS)
    chosen = np.repeat(np.arange(len(counts)), counts)
    patches, truths = [samples.patches[i] for i in chosen], samples.truths[chosen]
    states, stages = [_simulated_detection(rng, truth) for truth in truths], []
    for _ in range(_STAGES):
        features = _features(patches, states)
        steps = np.array([*map(step_between, states, truths, strict=True)])
        stages.append(_ridge(features, steps))
        taken = features @ stages[-1].T
        if len(stages) < _STAGES:
            # Unseen people are left further off than these, and the next stage must cope.
            taken += _RESIDUAL_NOISE * rng.permutation(steps - taken)
        states = [*map(apply_step, states, taken, strict=True)]
    return np.array(stages), [states[i] for i in np.cumsum(counts) - 1]


def _fit_tracking(
    rng: np.random.Generator, samples: _Samples, fits: list[State]
) -> dict[str, Floats]:
    """The regressor from the change since the first frame to a step, and its information matrix."""
    spread = np.cov(samples.truths[:, UNITS].T)
    changes, steps = [], []
    counts = np.where(samples.real, _REAL_STARTS, 2) * ~samples.covered
    textures = [patch.texture(fit) for patch, fit in zip(samples.patches, fits, strict=True)]
    for index in np.repeat(np.arange(len(counts)), counts):
        first = samples.firsts[index]
        if samples.real[index] and rng.random() < 0.25:
            first += 1
        elif not samples.real[index]:
            first += rng.choice([0, 1, rng.integers(2, 12)], p=(0.45, 0.4, 0.15))
        if first == index:
            continue
        # The wireframe is to sit on this frame as it sat on the first, faults and all.
        goal = apply_step(samples.truths[index], step_between(samples.truths[first], fits[first]))
        perturbation = np.zeros(MOVING)
        perturbation[POSE] = rng.normal(0, _TRACKING_ERROR) * rng.choice([0.4, 1, 2])
        perturbation[UNITS] = (fits[first] - goal)[UNITS] * rng.normal(0.2, 0.4)
        perturbation[UNITS] += (
            rng.multivariate_normal(perturbation[UNITS] * 0, spread, method="cholesky") * 0.3
        )
        start = apply_step(goal, perturbation)
        changes.append(reference_features(samples.patches[index].texture(start), textures[first]))
        steps.append(step_between(start, goal)[:MOVING])
    features, targets = np.array(changes), np.array(steps)
    matrix = _ridge(features, targets)
    return {
        "follow": matrix,
        "follow_information": np.linalg.inv(np.cov((features @ matrix.T - targets).T)),
    }


def _negative(rng: np.random.Generator, samples: _Samples) -> tuple[FacePatch, State]:
    """Part of a face, a face on its side or upside down, or noise."""
    index = rng.integers(len(samples.greys))
    grey, state = samples.greys[index], _simulated_detection(rng, samples.truths[index])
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
    return _patch_of(np.ascontiguousarray(grey), state), state


def _fit_scores(
    rng: np.random.Generator, samples: _Samples, fits: list[State], stages: Floats
) -> Floats:
    """Logistic regressions: a row for each field of `FitScores`."""
    patches, states = zip(*(_negative(rng, samples) for _ in range(len(fits) // 3)), strict=True)
    others = [_features(patches[::3], states[::3])]
    for stage in stages:
        states = [*map(apply_step, states, _features(patches, states) @ stage.T, strict=True)]
    others.append(_features(patches, states))
    faces = _features(samples.patches, fits)
    misses = np.array([*map(step_between, fits, samples.truths, strict=True)])
    on = np.hypot(misses[:, layout.X], misses[:, layout.Y]) < 1
    features = np.concatenate([faces[on], *others])
    hidden = np.concatenate([faces, _features(samples.patches, samples.truths)])
    resting = (samples.movement < _AT_REST) & ~samples.covered
    plain = np.flatnonzero(on & ((samples.movement < _AT_REST) | (samples.movement > 3 * _AT_REST)))
    plain = plain.repeat(np.where(samples.real[plain], 3, 1))
    return np.array(
        [
            _logistic(features, np.arange(len(features)) < on.sum()),
            _logistic(hidden, np.tile(samples.covered, 2)),
            _logistic(faces[plain], resting[plain]),
        ]
    )


def _logistic(features: Floats, labels: np.ndarray) -> Floats:
    """Logistic regression. The last feature is always 1, and takes the intercept."""
    mean = features.mean(axis=0)
    fitted = LogisticRegression(alpha=20, max_iter=300, tol=3e-4).fit(features - mean, labels)
    weights = fitted.coef_[0]
    weights[-1] = fitted.intercept_[0] - weights[:-1] @ mean[:-1]
    return weights


def _track(samples: _Samples, fits: list[State], index: int, first: int) -> TemplateTracker:
    """A sample, tracked from halfway there, with another as its reference frame."""
    templates = TemplateSet(samples.patches[first].texture(fits[first]))
    state = apply_step(samples.truths[index], step_between(samples.truths[first], fits[first]))
    state[UNITS] = (state[UNITS] + fits[first][UNITS]) / 2
    state[PROPORTIONS] = fits[first][PROPORTIONS]
    tracker = TemplateTracker(samples.patches[index], templates.texture)
    for _ in range(_ROUNDS):
        tracker.refine(state, templates, rounds=1)
        state = tracker.state
    return tracker


def _measure(samples: _Samples, fits: list[State], pairs: _Pairs) -> tuple[Floats, Floats]:
    """The motion units and identity features of some samples, each against a reference frame."""
    units, distances = [], []
    for index, first in pairs:
        tracker = _track(samples, fits, index, first)
        units.append((tracker.state - fits[first])[UNITS])
        first_texture = samples.patches[first].texture(fits[first])
        distances.append(identity_features(tracker.texture, first_texture))
    return np.array(units, np.float32), np.array(distances)


def _fit_impostor(
    rng: np.random.Generator, samples: _Samples, fits: list[State], own: Floats
) -> Floats:
    """Face verification. `own` has the identity features of each unmirrored sample."""
    everyone = np.arange(len(own))
    pairs = []
    for real in (False, True):
        group = everyone[samples.real[everyone] == real]
        for index, first in rng.choice(group, (_IMPOSTOR_PAIRS, 2)):
            if samples.firsts[index] != samples.firsts[first]:
                pairs.append((index, samples.firsts[first]))
    others = everyone[samples.firsts[everyone] != everyone]
    same = own[others.repeat(np.where(samples.real[others], 6, 1))]
    features = np.concatenate([same, _measure(samples, fits, pairs)[1]])
    return _logistic(features, np.arange(len(features)) >= len(same))


def _fit_labels(
    rng: np.random.Generator, examples: Examples, units: Floats
) -> dict[str, dict[str, np.ndarray]]:
    """The emotion classifiers and the readouts, by file stem. Each sample also counts mirrored."""
    compared = np.diff(examples["person"], prepend=np.inf) == 0
    used = compared & (examples["purpose"] != COVERED)
    purposes, emotions = (np.tile(examples[name][used], 2) for name in ("purpose", "emotion"))
    weights = np.concatenate([examples["weights"][used], examples["weights"][used][:, OTHER_SIDES]])
    units = np.concatenate([units[used], units[used][:, _MIRRORED_UNITS]])
    units += rng.normal(0, _UNIT_NOISE, units.shape)

    still = np.abs(np.where([name.startswith("eye") for name in BLENDSHAPES], 0, weights)).max(1)
    classes = np.select(
        [purposes == POSED, purposes == TALKING, (purposes == FREE) & (still == 0)],
        [emotions, SPEECH, NEUTRAL],
        UNKNOWN,
    )
    known, papers = classes != UNKNOWN, units[:, : len(MOTION_UNITS)]
    files = {
        CLASSIFIER_PREFIX + method.file: {
            name: array[None]
            for name, array in method.fit(papers[known], classes[known], _POOLING).items()
        }
        for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
    }
    rendered = ~np.isnan(weights[:, 0])
    terms, weights = readout_features(units[rendered]), weights[rendered]
    shapes = np.array([_fit_blendshape(terms, targets) for targets in weights.T])
    shapes[[name.startswith(("eyeLook", "eyeBlink")) for name in BLENDSHAPES]] = 0
    return files | {
        CLASSIFIER_PREFIX + "readout": {"shapes": shapes, "mouths": _fit_mouths(terms, weights)}
    }


def _fit_blendshape(terms: Floats, targets: Floats) -> Floats:
    """Censored ridge regression: overshooting 0 or 1 costs nothing, and rest gives at most 0."""
    counted = np.ones(len(targets), bool)
    for _ in range(12):
        rows = terms[counted]
        ridge = np.diag([3.0] * (rows.shape[1] - 1) + [0])
        row = np.linalg.solve(rows.T @ rows + ridge, rows.T @ targets[counted])
        predicted = terms @ row
        counted = ((targets > 0.01) | (predicted > 0)) & ((targets < 0.99) | (predicted < 1))
    row[-1] = min(row[-1], 0)
    return row * (np.corrcoef(predicted.clip(0, 1), targets)[0, 1] >= _MIN_CORRELATION)


def _fit_mouths(terms: Floats, weights: Floats) -> Floats:
    shapes = [mouth_shape(each) for each in weights]
    clear = [shape is not None for shape in shapes]
    labels = [class_index(shape) for shape in shapes if shape]
    # Halfway to equal priors: most mouths are neutral, but the others must not be drowned.
    shares = dict(enumerate((np.bincount(labels) / len(labels)) ** -0.5))
    fitted = LogisticRegression(alpha=3.3, class_weight=shares, max_iter=500)
    fitted.fit(terms[clear, :-1], labels)
    return np.column_stack([fitted.coef_, fitted.intercept_])
