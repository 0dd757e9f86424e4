"""Fitting the four papers' classifiers, the emotions' intensities, and the population's neutral
face.
"""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from perception.classifiers.base import EMOTIONS, NEUTRAL, quantize_changes
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.classifiers.ghanem import from_states, from_wrinkles
from perception.classifiers.rules import PARAMETERS, score_table
from perception.features.wrinkles import RIGHT_FOLD, WrinkleRatios
from perception.names import BLENDSHAPES, Emotion, Valence
from workshop.faces.expressions import emotion_weights
from workshop.faces.people import Split
from workshop.fitting.hmm import fit_hmm
from workshop.fitting.papers_data import (
    add_features,
    feature_changes,
    fit_drift,
    london_examples,
    population_neutral,
    rendered_examples,
)
from workshop.fitting.tables import UNKNOWN, Examples, concatenate, select_rows

_Files = dict[str, dict[str, np.ndarray]]

_PEOPLE = 150
_POOLING = 0.5


_RULE_FOLDS = 10


_MAX_ROUNDS = 4


_JOY, _SURPRISE, _NEUTRAL = (
    EMOTIONS.index(Emotion(name)) for name in ("joy", "surprise", "neutral")
)
_POSITIVE, _NEGATIVE, _NONE = (
    list(Valence).index(each) for each in (Valence.POSITIVE, Valence.NEGATIVE, Valence.NEUTRAL)
)
_FALSE_WRINKLE_RATE = 0.02
"""How often a region may seem wrinkled in an expression that should leave it smooth."""
_ANGLE_OUTLIERS = 0.03


_INTENSITY_SAMPLES = 600
_WEIGHT_NOISE = 0.05
"""Noise on the weights, so that no one shape is relied on."""


def fit_papers() -> _Files:
    """The arrays of each file, by its stem."""
    return _fit_files(rendered_examples(Split.TRAIN, _PEOPLE), london_examples())


def _fit_files(rendered: Examples, london: Examples) -> _Files:
    """A classifier's arrays each have two rows: for the population's neutral, then one's own."""
    rng = np.random.default_rng(Split.TRAIN)
    drift = fit_drift(rng, rendered)
    everyone = add_features(concatenate([rendered, london]), drift)
    real = select_rows(everyone, everyone["person"] < 0)
    alone, known = (
        _fit_classifiers(rng, feature_changes(rng, everyone, real, personal=personal))
        for personal in (False, True)
    )
    files = {
        stem: {
            name: np.array([array, known[stem][name]], np.float32) for name, array in model.items()
        }
        for stem, model in alone.items()
    }
    return files | {"population": population_neutral(real, drift), "intensity": _fit_intensity()}


def _fit_classifiers(rng: np.random.Generator, examples: Examples) -> _Files:
    labelled = select_rows(examples, examples["class"] != UNKNOWN)
    return {
        "rules": fit_rules(labelled),
        "ghanem": _fit_ghanem(labelled),
        "hmm": fit_hmm(rng, examples),
        **{
            method.file: method.fit(labelled["motion_units"], labelled["class"], _POOLING)
            for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
        },
    }


def fit_rules(examples: Examples) -> dict[str, np.ndarray]:
    """The thresholds and the score table of Hupont et al. (2008), section 3.1."""
    examples = select_rows(
        examples, np.argsort(examples["person"] // 2 % _RULE_FOLDS, kind="stable")
    )
    changes = np.column_stack([examples[k] for k in ("distances", "nasal_wrinkles", "mouth_form")])
    classes = examples["class"]
    folds = examples["person"] // 2 % _RULE_FOLDS
    groups = [changes[classes == each] for each in range(classes.max() + 1)]
    weights = _class_weights(classes)
    emotions = np.minimum(np.arange(len(groups)), NEUTRAL)
    right = (emotions[:, None] == emotions[classes]).astype(np.float32)
    ends = np.searchsorted(folds, range(_RULE_FOLDS + 1))
    members = np.eye(len(groups), dtype=np.float32)[classes]

    def counted(limits: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        shown = np.eye(3, dtype=np.float32).take(quantize_changes(changes, limits), axis=0)
        parts = np.split(shown.reshape(len(shown), -1), ends[1:-1])
        counts = [p.T @ m for p, m in zip(parts, np.split(members, ends[1:-1]), strict=True)]
        return parts, np.array(counts).reshape(_RULE_FOLDS, len(PARAMETERS), 3, -1)

    def objective(limits: np.ndarray) -> float:
        """Mean recall, by ten-fold cross-validation over people. A tie counts for its share."""
        parts, counts = counted(limits)
        tables = score_table(counts.sum(axis=0) - counts).reshape(_RULE_FOLDS, -1, len(groups))
        points = np.hstack([table.T @ part.T for part, table in zip(parts, tables, strict=True)])
        winners = points == points.max(axis=0)
        return float((winners * right).sum(axis=0) / winners.sum(axis=0) @ weights)

    start = 1.5 * groups[NEUTRAL].std(axis=0) * np.array([[-1], [1]])
    limits = _search_thresholds(changes, classes, start, objective)
    return {
        "limits": limits,
        "table": score_table(counted(limits)[1].sum(axis=0)),
        "usual": np.array([np.median(group, axis=0) for group in groups]),
        "spread": np.mean([group.std(axis=0) for group in groups], axis=0),
    }


def _fit_ghanem(examples: Examples) -> dict[str, np.ndarray]:
    """The thresholds of Ghanem and Caplier (2011), sections 2.1 and 2.2."""
    examples = select_rows(examples, examples["class"] != _SURPRISE)
    classes, ratios, angle = (examples[name] for name in ("class", "ratios", "angle"))
    truth = np.select([classes == _JOY, classes >= _NEUTRAL], [_POSITIVE, _NONE], _NEGATIVE)

    # Rendered smiles leave the chin smoother than real ones, so the stricter of the two holds.
    real = examples["person"] < 0
    smooth = [(classes == each) & (real == kind) for each in (_JOY, _NEUTRAL) for kind in (0, 1)]
    highest = np.array(
        [np.quantile(ratios[group], 1 - _FALSE_WRINKLE_RATE, axis=0) for group in smooth]
    )
    least = np.r_[highest.max(axis=0)[:RIGHT_FOLD], highest[2:].max(axis=0)[RIGHT_FOLD:]]

    folded = (ratios > least)[:, RIGHT_FOLD:].any(axis=1)
    angles = np.sort(
        [
            np.nanquantile(angle[folded & (truth == _NEGATIVE)], _ANGLE_OUTLIERS),
            np.nanquantile(angle[folded & (classes == _JOY)], 1 - _ANGLE_OUTLIERS),
        ]
    )

    distances = examples["distances"]
    undecided = [
        not from_wrinkles(each, least, angles)
        for each in map(WrinkleRatios, ratios, angle, strict=True)
    ]
    weights = _class_weights(truth) * undecided
    every = itertools.product(range(3), repeat=distances.shape[1])
    valences = np.reshape(
        [list(Valence).index(from_states(s)) for s in every], [3] * distances.shape[1]
    )

    def objective(limits: np.ndarray) -> float:
        return float(weights @ (valences[tuple(quantize_changes(distances, limits).T)] == truth))

    start = 2 * distances[classes == _NEUTRAL].std(axis=0) * np.array([[-1], [1]])
    limits = _search_thresholds(distances, classes, start, objective)
    return {"ratios": least, "angles": angles, "limits": limits}


def _fit_intensity() -> dict[str, np.ndarray]:
    """Each blendshape's part in each emotion's intensity, by non-negative least squares."""
    rng = np.random.default_rng(Split.TRAIN)
    shares = np.zeros((NEUTRAL, len(BLENDSHAPES)), np.float32)
    for row, emotion in zip(shares, EMOTIONS, strict=False):
        strengths = rng.random(_INTENSITY_SAMPLES)
        weights = np.array([emotion_weights(rng, emotion, strength) for strength in strengths])
        used = weights.any(axis=0)
        noise = rng.normal(0, _WEIGHT_NOISE, (_INTENSITY_SAMPLES, used.sum()))
        row[used] = nnls(weights[:, used] + noise, strengths)[0]
    return {"shares": shares}


def _search_thresholds(
    changes: np.ndarray,
    classes: np.ndarray,
    start: np.ndarray,
    objective: Callable[[np.ndarray], float],
) -> np.ndarray:
    """The lower and upper thresholds that maximise `objective`. Zero is always between the two.

    The candidates are those of Hupont et al. (2008), section 3.1. All their combinations would be
    too many, so this is coordinate ascent.
    """
    limits, best = start, objective(start)
    options = [_candidate_thresholds(column, classes) for column in changes.T]
    for _ in range(_MAX_ROUNDS):
        before = best
        for column, values in enumerate(options):
            for value in values:
                tried = limits.copy()
                tried[int(value > 0), column] = value
                if (score := objective(tried)) > best:
                    limits, best = tried, score
        if best == before:
            break
    return limits


def _candidate_thresholds(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each class's least, greatest, median and mean value, and whole deviations from that mean."""
    found = []
    for group in (values[classes == each] for each in np.unique(classes)):
        found += [group.min(), group.max(), np.median(group)]
        found += list(group.mean() + group.std() * np.arange(-2, 3))
    return np.unique(found)


def _class_weights(classes: np.ndarray) -> np.ndarray:
    """Weights whose product with a column of successes is the mean recall."""
    _, index, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return 1 / (counts[index] * len(counts))
