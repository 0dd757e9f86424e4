"""The Face Research Lab London Set (DeBruine and Jones 2017, CC BY): 102 people, twice each."""

import csv
import json
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from perception.reading import Floats, Picture
from workshop.data import data_path

_HELD_OUT_EVERY = 4


@dataclass(frozen=True, eq=False)
class LondonSubject:
    """One person. `points` are the set's own 189 landmarks on the neutral photo.

    Nothing of a held-out subject is fitted: not their photos, their skin or their proportions.
    """

    name: str
    group: str
    points: Floats
    held_out: bool

    def photo(self, *, smiling: bool) -> Picture:
        path = data_path(f"london/images/{self.name}_{'08' if smiling else '03'}.jpg")
        return np.asarray(cv2.imread(str(path)))


@cache
def london_subjects() -> tuple[LondonSubject, ...]:
    """Everyone, with each fourth person of each self-reported ethnic group held out."""
    points = json.loads(data_path("london/landmarks189.json").read_text(encoding="utf-8"))
    with data_path("london/subjects.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["face_eth"], row["face_id"]))
    return tuple(
        LondonSubject(
            row["face_id"],
            row["face_eth"],
            np.array(points[f"images/{row['face_id']}_03.jpg"], np.float32),
            held_out=index % _HELD_OUT_EVERY == 1,
        )
        for index, row in enumerate(rows)
    )


def held_out_subjects() -> list[LondonSubject]:
    return [subject for subject in london_subjects() if subject.held_out]


def training_numbers() -> list[int]:
    """The indices in `london_subjects` of those who are not held out."""
    return [number for number, subject in enumerate(london_subjects()) if not subject.held_out]
