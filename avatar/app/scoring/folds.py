"""Cross-validation that never tests a classifier on someone that it was fitted on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from avatar.app.labelled.labels import Labelled
from perception.classifiers.refitting import Refit
from perception.reading import Floats


def folds_of(pictures: Sequence[Labelled], count: int) -> list[int]:
    """Each picture's fold. People go whole, each to the fold that most lacks their classes."""
    people: dict[str | None, Counter[str]] = {}
    for picture in pictures:
        people.setdefault(picture.person, Counter())[picture.label] += 1
    totals = Counter(picture.label for picture in pictures)
    held: list[Counter[str]] = [Counter() for _ in range(count)]
    places = {}
    for person, classes in sorted(people.items(), key=lambda each: -each[1].total()):
        crowding = [
            (
                sum(fold[label] * n / totals[label] ** 2 for label, n in classes.items()),
                fold.total(),
            )
            for fold in held
        ]
        places[person] = crowding.index(min(crowding))
        held[places[person]] += classes
    return [places[picture.person] for picture in pictures]


def cross_validated(
    refit: Refit, pictures: Sequence[Labelled], features: Sequence[Floats | None], count: int
) -> list[str | None]:
    """Each picture's label, by a fit to the other folds. None where it has no features."""
    folds = folds_of(pictures, count)
    found = {index: row for index, row in enumerate(features) if row is not None}
    told: list[str | None] = [None] * len(pictures)
    for fold in range(count):
        fitting = [index for index in found if folds[index] != fold]
        testing = [index for index in found if folds[index] == fold]
        if fitting and testing:
            names, labels = np.unique(
                [str(pictures[n].label) for n in fitting], return_inverse=True
            )
            known, unknown = (np.array([found[n] for n in part]) for part in (fitting, testing))
            for index, label in zip(testing, refit.classify(known, labels, unknown), strict=True):
                told[index] = str(names[label])
    return told
