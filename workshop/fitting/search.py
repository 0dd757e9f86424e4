"""Finding thresholds as Hupont does (2008, section 3.1): try what the statistics suggest.

All combinations would be too many, so one threshold is changed at a time until none improves.
"""

from collections.abc import Callable

import numpy as np

_MOST_ROUNDS = 4


def candidates(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each class's least, greatest, median and mean value, and whole deviations from that mean."""
    found = []
    for group in (values[classes == each] for each in np.unique(classes)):
        found += [group.min(), group.max(), np.median(group)]
        found += list(group.mean() + group.std() * np.arange(-2, 3))
    return np.unique(found)


def search_limits(
    changes: np.ndarray,
    classes: np.ndarray,
    start: np.ndarray,
    success: Callable[[np.ndarray], float],
) -> np.ndarray:
    """The lower and upper thresholds with most success. No change is always between the two."""
    limits, best = start, success(start)
    options = [candidates(column, classes) for column in changes.T]
    for _ in range(_MOST_ROUNDS):
        before = best
        for column, values in enumerate(options):
            for value in values:
                tried = limits.copy()
                tried[int(value > 0), column] = value
                if (score := success(tried)) > best:
                    limits, best = tried, score
        if best == before:
            break
    return limits


def class_weights(classes: np.ndarray) -> np.ndarray:
    """Weights whose product with a column of successes is the mean recall."""
    _, index, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return 1 / (counts[index] * len(counts))
