"""Cross-validation that never tests a classifier on someone that it was fitted on."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.evaluation.dataset import LabelledImage
from avatar.runtime.batch import file_error
from avatar.sources.photo import load_photo
from perception.names import Emotion
from perception.photo import PhotoFace, measure_faces
from perception.reading import Floats
from perception.refitting import Refit

# MERGED from avatar.app.scoring.trials:
# Setting each labelled picture against its person's neutral.

log = logging.getLogger(__name__)


class EvaluationSample(NamedTuple):
    """The largest face in a picture, if any, and the same person at rest in another."""

    picture: LabelledImage
    face: PhotoFace | None
    rest: PhotoFace | None


class SampleLoader:
    """A trial for each picture. One that cannot be opened is reported, and joins `damaged`.

    No picture is its own neutral, which would give the answer away. Of several, the one with the
    most similar name is used, since it is likely to be from the same sitting.
    """

    def __init__(self, pictures: list[LabelledImage], *, neutrals: bool) -> None:
        self.damaged: set[Path] = set()
        self.with_neutral = 0
        self._pictures = sorted(pictures, key=lambda each: each.person or "")
        self._rests: dict[str | None, list[Path]] = defaultdict(list)
        for path, label, person in pictures:
            if neutrals and person and label == Emotion.NEUTRAL:
                self._rests[person].append(path)
        self._face_in = lru_cache(maxsize=8)(self._find)

    def __iter__(self) -> Iterator[EvaluationSample]:
        for picture in self._pictures:
            own = picture.path
            others = [path for path in self._rests[picture.person] if path != own]
            others.sort(key=lambda path: -_shared_start(path.name, own.name))
            rest = next(filter(None, map(self._face_in, others)), None)
            self.with_neutral += rest is not None
            yield EvaluationSample(picture, self._face_in(own), rest)

    def _find(self, path: Path) -> PhotoFace | None:
        try:
            return next(iter(measure_faces(load_photo(path, apply_icc=False))), None)
        except Exception as error:
            if path not in self.damaged:
                log.error("%s", file_error(path, error))
            self.damaged.add(path)
            return None


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other, strict=False)))


def assign_folds(pictures: Sequence[LabelledImage], count: int) -> list[int]:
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


def cross_validate(
    refit: Refit, pictures: Sequence[LabelledImage], features: Sequence[Floats | None], count: int
) -> list[str | None]:
    """Each picture's label, by a fit to the other folds. None where it has no features."""
    folds = assign_folds(pictures, count)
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
