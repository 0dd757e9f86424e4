"""Fitting the thresholds and the table of Hupont et al. (2008), section 3.1."""

import numpy as np

from perception.classifiers.rules import PARAMETERS, table_of
from perception.classifiers.scores import NEUTRAL
from perception.classifiers.states import states_of
from workshop.fitting.changes import rows
from workshop.fitting.examples import Examples
from workshop.fitting.search import class_weights, search_limits

_FOLDS = 10


def fit_rules(examples: Examples) -> dict[str, np.ndarray]:
    examples = rows(examples, np.argsort(examples["person"] // 2 % _FOLDS, kind="stable"))
    changes = np.column_stack([examples[k] for k in ("distances", "nasal_wrinkles", "mouth_form")])
    classes = examples["class"]
    folds = examples["person"] // 2 % _FOLDS
    groups = [changes[classes == each] for each in range(classes.max() + 1)]
    weights = class_weights(classes)
    emotions = np.minimum(np.arange(len(groups)), NEUTRAL)
    right = (emotions[:, None] == emotions[classes]).astype(np.float32)
    ends = np.searchsorted(folds, range(_FOLDS + 1))
    members = np.eye(len(groups), dtype=np.float32)[classes]

    def counted(limits: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        shown = np.eye(3, dtype=np.float32).take(states_of(changes, limits), axis=0)
        parts = np.split(shown.reshape(len(shown), -1), ends[1:-1])
        counts = [p.T @ m for p, m in zip(parts, np.split(members, ends[1:-1]), strict=True)]
        return parts, np.array(counts).reshape(_FOLDS, len(PARAMETERS), 3, -1)

    def success(limits: np.ndarray) -> float:
        """Mean recall, with each tenth of the people judged by the table of the other nine. A
        draw counts for its share."""
        parts, counts = counted(limits)
        tables = table_of(counts.sum(axis=0) - counts).reshape(_FOLDS, -1, len(groups))
        points = np.hstack([table.T @ part.T for part, table in zip(parts, tables, strict=True)])
        winners = points == points.max(axis=0)
        return float((winners * right).sum(axis=0) / winners.sum(axis=0) @ weights)

    start = 1.5 * groups[NEUTRAL].std(axis=0) * np.array([[-1], [1]])
    limits = search_limits(changes, classes, start, success)
    return {
        "limits": limits,
        "table": table_of(counted(limits)[1].sum(axis=0)),
        "usual": np.array([np.median(group, axis=0) for group in groups]),
        "spread": np.mean([group.std(axis=0) for group in groups], axis=0),
    }
