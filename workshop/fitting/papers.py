"""Fitting the four papers' classifiers, and the resting face that they fall back on."""

import numpy as np

from perception.classifiers.base import NEUTRAL, quantize_changes
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.classifiers.rules import PARAMETERS, score_table
from workshop.faces.casting import Cast
from workshop.fitting.changes import changes, fit_drift, measured, population_of, rows
from workshop.fitting.examples import Examples, joined
from workshop.fitting.ghanem import fit_ghanem
from workshop.fitting.hmm import fit_hmm
from workshop.fitting.intensity import fit_intensity
from workshop.fitting.search import class_weights, search_limits
from workshop.fitting.sittings import UNKNOWN, london_sittings, rendered_sittings

# MERGED from workshop.fitting.rules:
# Fitting the thresholds and the table of Hupont et al. (2008), section 3.1.

_RULE_FOLDS = 10


def fit_rules(examples: Examples) -> dict[str, np.ndarray]:
    examples = rows(examples, np.argsort(examples["person"] // 2 % _RULE_FOLDS, kind="stable"))
    changes = np.column_stack([examples[k] for k in ("distances", "nasal_wrinkles", "mouth_form")])
    classes = examples["class"]
    folds = examples["person"] // 2 % _RULE_FOLDS
    groups = [changes[classes == each] for each in range(classes.max() + 1)]
    weights = class_weights(classes)
    emotions = np.minimum(np.arange(len(groups)), NEUTRAL)
    right = (emotions[:, None] == emotions[classes]).astype(np.float32)
    ends = np.searchsorted(folds, range(_RULE_FOLDS + 1))
    members = np.eye(len(groups), dtype=np.float32)[classes]

    def counted(limits: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        shown = np.eye(3, dtype=np.float32).take(quantize_changes(changes, limits), axis=0)
        parts = np.split(shown.reshape(len(shown), -1), ends[1:-1])
        counts = [p.T @ m for p, m in zip(parts, np.split(members, ends[1:-1]), strict=True)]
        return parts, np.array(counts).reshape(_RULE_FOLDS, len(PARAMETERS), 3, -1)

    def success(limits: np.ndarray) -> float:
        """Mean recall, with each tenth of the people judged by the table of the other nine. A
        draw counts for its share."""
        parts, counts = counted(limits)
        tables = score_table(counts.sum(axis=0) - counts).reshape(_RULE_FOLDS, -1, len(groups))
        points = np.hstack([table.T @ part.T for part, table in zip(parts, tables, strict=True)])
        winners = points == points.max(axis=0)
        return float((winners * right).sum(axis=0) / winners.sum(axis=0) @ weights)

    start = 1.5 * groups[NEUTRAL].std(axis=0) * np.array([[-1], [1]])
    limits = search_limits(changes, classes, start, success)
    return {
        "limits": limits,
        "table": score_table(counted(limits)[1].sum(axis=0)),
        "usual": np.array([np.median(group, axis=0) for group in groups]),
        "spread": np.mean([group.std(axis=0) for group in groups], axis=0),
    }


Files = dict[str, dict[str, np.ndarray]]

_PEOPLE = 150
_POOLING = 0.5


def fit_papers() -> Files:
    """The arrays of each file, by its stem."""
    return fit_to(rendered_sittings(Cast.FITTING, _PEOPLE), london_sittings(held_out=False))


def fit_to(rendered: Examples, london: Examples) -> Files:
    """A classifier's arrays each have two rows: for the population's rest, then for one's own."""
    rng = np.random.default_rng(Cast.FITTING)
    drift = fit_drift(rng, rendered)
    everyone = measured(joined([rendered, london]), drift)
    real = rows(everyone, everyone["person"] < 0)
    alone, known = (
        _classifiers(rng, changes(rng, everyone, real, personal=personal))
        for personal in (False, True)
    )
    files = {
        stem: {
            name: np.array([array, known[stem][name]], np.float32) for name, array in model.items()
        }
        for stem, model in alone.items()
    }
    return files | {"population": population_of(real, drift), "intensity": fit_intensity()}


def _classifiers(rng: np.random.Generator, examples: Examples) -> Files:
    labelled = rows(examples, examples["class"] != UNKNOWN)
    return {
        "rules": fit_rules(labelled),
        "ghanem": fit_ghanem(labelled),
        "hmm": fit_hmm(rng, examples),
        **{
            method.file: method.fit(labelled["motion_units"], labelled["class"], _POOLING)
            for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
        },
    }
