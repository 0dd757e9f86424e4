"""Emotions, mouth shapes, blendshapes and strangers, fitted on what the tracker itself measures."""

from collections.abc import Iterable

import numpy as np
from sklearn.linear_model import LogisticRegression

from perception.classifiers.base import NEUTRAL, SPEECH
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.features.geometric import MOTION_UNITS
from perception.names import BLENDSHAPES, Mouth, other_side
from perception.reading import Floats
from perception.tracking.wireframe.alignment import identity_features
from perception.tracking.wireframe.matching import TemplateSet, TemplateTracker
from perception.tracking.wireframe.observer import CLASSIFIER_PREFIX, readout_features
from perception.tracking.wireframe.state import PROPORTIONS, UNITS, State, apply_step, step_between
from workshop.faces import expressions
from workshop.fitting.examples import Examples
from workshop.fitting.sittings import UNKNOWN
from workshop.fitting.wireframe_sittings import COVERED, FREE, POSED, TALKING
from workshop.fitting.wireframe_steps import TWINS, Shots, logistic

Pairs = Iterable[tuple[int, int]]

_ROUNDS = 3
_STRANGERS = 900
_POOLING = 0.5
_NOISE = 0.04
"""Centimetres. Strangers are measured less well than the people whom the tracker was fitted on."""
_SHOWN_WELL = 0.7
"""The correlation with the truth that a blendshape needs, to be reported at all."""
_OTHER_SIDES = [BLENDSHAPES.index(other_side(name)) for name in BLENDSHAPES]


def _tracked(shots: Shots, fits: list[State], index: int, first: int) -> TemplateTracker:
    """A shot, tracked from halfway there against another as its first frame."""
    templates = TemplateSet(shots.patches[first].texture(fits[first]))
    state = apply_step(shots.truths[index], step_between(shots.truths[first], fits[first]))
    state[UNITS] = (state[UNITS] + fits[first][UNITS]) / 2
    state[PROPORTIONS] = fits[first][PROPORTIONS]
    follower = TemplateTracker(shots.patches[index], templates.texture)
    for _ in range(_ROUNDS):
        follower.refine(state, templates, rounds=1)
        state = follower.state
    return follower


def measured(shots: Shots, fits: list[State], pairs: Pairs) -> tuple[Floats, Floats]:
    """The units and the unlikeness of some shots, each against a first frame."""
    units, unlikenesses = [], []
    for index, first in pairs:
        follower = _tracked(shots, fits, index, first)
        units.append((follower.state - fits[first])[UNITS])
        first_texture = shots.patches[first].texture(fits[first])
        unlikenesses.append(identity_features(follower.texture, first_texture))
    return np.array(units, np.float32), np.array(unlikenesses)


def fit_stranger(rng: np.random.Generator, shots: Shots, fits: list[State], own: Floats) -> Floats:
    """`own` has the unlikeness of each unmirrored shot to that person's resting face."""
    everyone = np.arange(len(own))
    pairs = []
    for real in (False, True):
        group = everyone[shots.real[everyone] == real]
        for index, first in rng.choice(group, (_STRANGERS, 2)):
            if shots.firsts[index] != shots.firsts[first]:
                pairs.append((index, shots.firsts[first]))
    others = everyone[shots.firsts[everyone] != everyone]
    same = own[others.repeat(np.where(shots.real[others], 6, 1))]
    looks = np.concatenate([same, measured(shots, fits, pairs)[1]])
    return logistic(looks, np.arange(len(looks)) >= len(same))


def fit_labels(
    rng: np.random.Generator, sittings: Examples, units: Floats
) -> dict[str, dict[str, np.ndarray]]:
    """The arrays of each file, by its stem. Each shot counts twice, once in a mirror."""
    compared = np.diff(sittings["person"], prepend=np.inf) == 0
    used = compared & (sittings["purpose"] != COVERED)
    purposes, emotions = (np.tile(sittings[name][used], 2) for name in ("purpose", "emotion"))
    weights = np.concatenate(
        [sittings["weights"][used], sittings["weights"][used][:, _OTHER_SIDES]]
    )
    units = np.concatenate([units[used], units[used][:, TWINS]])
    units += rng.normal(0, _NOISE, units.shape)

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
    shapes = np.array([_shape(terms, wanted) for wanted in weights.T])
    shapes[[name.startswith(("eyeLook", "eyeBlink")) for name in BLENDSHAPES]] = 0
    return files | {
        CLASSIFIER_PREFIX + "readout": {"shapes": shapes, "mouths": _mouths(terms, weights)}
    }


def _shape(terms: Floats, wanted: Floats) -> Floats:
    """Least squares, in which overshooting 0 or 1 costs nothing, and rest gives at most 0."""
    counted = np.ones(len(wanted), bool)
    for _ in range(12):
        rows = terms[counted]
        ridge = np.diag([3.0] * (rows.shape[1] - 1) + [0])
        row = np.linalg.solve(rows.T @ rows + ridge, rows.T @ wanted[counted])
        told = terms @ row
        counted = ((wanted > 0.01) | (told > 0)) & ((wanted < 0.99) | (told < 1))
    row[-1] = min(row[-1], 0)
    return row * (np.corrcoef(told.clip(0, 1), wanted)[0, 1] >= _SHOWN_WELL)


def _mouths(terms: Floats, weights: Floats) -> Floats:
    shapes = [expressions.mouth_shape(each) for each in weights]
    clear = [shape is not None for shape in shapes]
    labels = [list(Mouth).index(shape) for shape in shapes if shape]
    # Halfway to equal priors: most mouths are neutral, but the others must not be drowned.
    shares = dict(enumerate((np.bincount(labels) / len(labels)) ** -0.5))
    fitted = LogisticRegression(alpha=3.3, class_weight=shares, max_iter=500)
    fitted.fit(terms[clear, :-1], labels)
    return np.column_stack([fitted.coef_, fitted.intercept_])
