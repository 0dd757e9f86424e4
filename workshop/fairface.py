"""FairFace (Kärkkäinen and Joo 2021, CC BY 4.0): everyday photos of people of every age.

Its makers labelled age, gender and group. The expressions are model-labelled, from contact sheets,
in fairface_labels.csv; docs/development/fitting.md explains the labels.
"""

import csv
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.reading import Picture
from workshop.data import data_path

NUMBERS: Final = {"train": range(1, 40_001), "val": range(1, 2_501)}
"""The photos that are used. Nothing is fitted on `val`."""
FACE_CROP: Final = SquareCrop(112 + 112j, 290)
"""Its makers centred and levelled each face."""

_LABELS = Path(__file__).with_name("fairface_labels.csv")
_HELD_OUT_EVERY = 12
# Some copies have been through a spreadsheet, which took two age bands for dates.
_BANDS = {"03-Sep": "3-9", "Oct-19": "10-19", "more than 70": "70-79"}


class Demographics(NamedTuple):
    """The makers' labels."""

    age_band: str
    group: str

    @property
    def years(self) -> float:
        return float(np.mean([int(end) for end in self.age_band.split("-")]))


class Annotation(NamedTuple):
    """A photo's expression, the state of its eyes, and any further marks."""

    expression: str
    eyes: str
    marks: frozenset[str]


def photo(split: str, number: int) -> Picture:
    return np.asarray(cv2.imread(str(data_path(f"fairface/{split}/{number}.jpg"))))


def is_held_out(number: int) -> bool:
    """Whether a photo of `train` is kept for validation and calibration."""
    return number % _HELD_OUT_EVERY == 0


@cache
def demographics(split: str) -> dict[int, Demographics]:
    return {
        number: Demographics(_BANDS.get(row["age"], row["age"]), row["race"])
        for number, row in _rows(data_path(f"fairface/fairface_label_{split}.csv"), split).items()
    }


@cache
def annotations(split: str) -> dict[int, Annotation]:
    """All of `val` in which a face is found, and the third of `train` that was hardest."""
    return {
        number: Annotation(row["expression"], row["eyes"], frozenset(row["marks"].split()))
        for number, row in _rows(_LABELS, split).items()
    }


@cache
def plain_photos(*, held_out: bool) -> list[int]:
    """The photos of `train` that are sharp, frontal and calm, with nothing on the face."""
    return [
        number
        for number, annotation in annotations("train").items()
        if "plain" in annotation.marks and is_held_out(number) == held_out
    ]


def _rows(path: Path, split: str) -> dict[int, dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = {Path(row["file"]): row for row in csv.DictReader(file)}
    return {int(name.stem): row for name, row in rows.items() if name.parent.name == split}
