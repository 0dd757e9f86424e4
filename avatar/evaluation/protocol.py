"""The evaluation protocol: how each labelled image gets a prediction without leaking its label.

An image is measured against another image of the same person's neutral face. It is then
classified either by the pretrained classifier, or by subject-independent (stratified group k-fold)
cross-validation.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.evaluation.dataset import LabelledImage
from avatar.runtime.batch import file_error
from avatar.sources.photo import load_photo
from perception.methods import Methods
from perception.names import Emotion
from perception.photo import PhotoFace, features_of, measure_faces, read_faces
from perception.profile import Profile
from perception.reading import Floats
from perception.refitting import REFITS, Refit

log = logging.getLogger(__name__)

LabelPairs = Iterator[tuple[str, str | None]]
"""Each true label with the predicted one, which is None where there is no prediction."""


class EvaluationSample(NamedTuple):
    """The largest face in an image, if any, and the same person's neutral face from another."""

    image: LabelledImage
    face: PhotoFace | None
    neutral: PhotoFace | None


class SampleLoader:
    """Yields a sample for each image. One that cannot be opened is logged and added to `damaged`.

    No image is its own neutral, which would leak the label. Of several neutrals, the one whose name
    has the longest common prefix is used, since it is likely to be from the same photo session.
    """

    def __init__(self, images: list[LabelledImage], *, neutrals: bool) -> None:
        self.damaged: set[Path] = set()
        self.with_neutral = 0
        self._images = sorted(images, key=lambda each: each.person or "")
        self._neutrals: dict[str | None, list[Path]] = defaultdict(list)
        for path, label, person in images:
            if neutrals and person and label == Emotion.NEUTRAL:
                self._neutrals[person].append(path)
        self._largest_face = lru_cache(maxsize=8)(self._load_largest_face)

    def __iter__(self) -> Iterator[EvaluationSample]:
        for image in self._images:
            own = image.path
            others = [path for path in self._neutrals[image.person] if path != own]
            others.sort(key=lambda path: -_common_prefix_length(path.name, own.name))
            neutral = next(filter(None, map(self._largest_face, others)), None)
            self.with_neutral += neutral is not None
            yield EvaluationSample(image, self._largest_face(own), neutral)

    def _load_largest_face(self, path: Path) -> PhotoFace | None:
        try:
            return next(iter(measure_faces(load_photo(path, apply_icc=False))), None)
        except Exception as error:
            if path not in self.damaged:
                log.error("%s", file_error(path, error))
            self.damaged.add(path)
            return None


def _common_prefix_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other, strict=False)))


def predict_pretrained(
    samples: Iterable[EvaluationSample], classifier: str, profile: Profile | None
) -> LabelPairs:
    """Classify with the parameters that ship, and with the profile's lessons if there is one."""
    methods = Methods(classifier)
    for image, face, neutral in samples:
        predicted = read_faces([face], neutral, methods, profile)[0].emotion if face else None
        yield image.label, predicted


def predict_cross_validated(
    samples: Iterable[EvaluationSample], classifier: str, fold_count: int
) -> LabelPairs:
    """Classify with parameters that are fitted to the dataset's other folds."""
    refit, images, features = REFITS[classifier], [], []
    for image, face, neutral in samples:
        images.append(image)
        features.append(refit.features(features_of(face, neutral)) if face else None)
    predicted = cross_validate(refit, images, features, fold_count)
    return zip((each.label for each in images), predicted, strict=True)


def cross_validate(
    refit: Refit,
    images: Sequence[LabelledImage],
    features: Sequence[Floats | None],
    fold_count: int,
) -> list[str | None]:
    """Each image's out-of-fold prediction, or None where it has no features."""
    folds = assign_folds(images, fold_count)
    rows = {index: row for index, row in enumerate(features) if row is not None}
    predicted: list[str | None] = [None] * len(images)
    for fold in range(fold_count):
        train = [index for index in rows if folds[index] != fold]
        test = [index for index in rows if folds[index] == fold]
        if train and test:
            classes, y_train = np.unique([str(images[n].label) for n in train], return_inverse=True)
            x_train, x_test = (np.array([rows[n] for n in split]) for split in (train, test))
            for index, label in zip(test, refit.classify(x_train, y_train, x_test), strict=True):
                predicted[index] = str(classes[label])
    return predicted


def assign_folds(images: Sequence[LabelledImage], fold_count: int) -> list[int]:
    """Each image's fold, by greedy stratified grouping.

    All of a person's images go to the fold that most lacks their classes, or on a tie to the
    smallest fold. People with the most images are placed first.
    """
    people: dict[str | None, Counter[str]] = defaultdict(Counter)
    for image in images:
        people[image.person][image.label] += 1
    totals = Counter(image.label for image in images)
    folds: list[Counter[str]] = [Counter() for _ in range(fold_count)]
    fold_of = {}
    for person, classes in sorted(people.items(), key=lambda each: -each[1].total()):
        overlaps = (
            sum(fold[label] * n / totals[label] ** 2 for label, n in classes.items())
            for fold in folds
        )
        costs = list(zip(overlaps, map(Counter.total, folds), strict=True))
        fold_of[person] = costs.index(min(costs))
        folds[fold_of[person]] += classes
    return [fold_of[image.person] for image in images]
