"""The `wireframe` tracker's motion units and emotions, beside `mesh`'s.

`rows` goes into the table of `benchmarks.trackers`. `python -m benchmarks.wireframe` gives the same
for each unit and each classifier.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import posed
from benchmarks.emotion import cells, recalls
from benchmarks.harness import print_table
from benchmarks.posed import Trial
from benchmarks.tracker_scenes import kept
from perception import Emotion, Perceiver
from perception.features.geometric import MOTION_UNITS, frontalize, unit_positions
from perception.geometry import ProcrustesAligner
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshTracker
from perception.tracking.wireframe.tracker import WireframeTracker
from workshop.faces import expressions
from workshop.faces.casting import Cast, cast_member
from workshop.faces.expressions import Act
from workshop.faces.sequences import REST, Cue, Setting, film, perform
from workshop.faces.studio import open_studio
from workshop.fitting.wireframe_shape import true_units

_PEOPLE = 20
_RATE, _HELD = 15, 11
"""Frames a second, and frames an act."""
_SIZE, _SPAN = (256, 256), 34
_CLASSIFIERS = "bayes", "cauchy", "tan"


class Video(NamedTuple):
    """`asked` has the last frame of each emotion, and of each rest between two."""

    pictures: list[Picture]
    asked: dict[int, str]
    units: Floats | None = None


@cache
def rendered(number: int) -> Video:
    """Rest, each emotion with rest after it, speech, and two pulled faces with the head turned."""
    person, rng = cast_member(Cast.UNSEEN_PEOPLE, number)
    hold = _HELD / _RATE
    cues = [Cue(REST, hold)]
    for index in rng.permutation(len(Emotion) - 1):
        emotion, strength = list(Emotion)[index], rng.uniform(0.7, 1)
        act = Act(expressions.emotion(rng, emotion, strength), emotion, strength)
        cues += [Cue(act, hold), Cue(REST, hold)]
    asked = {place * _HELD - 1: cue.act.emotion for place, cue in enumerate(cues[1:], 2)}
    cues.append(Cue(REST, 1, talking=True))
    for _ in range(2):
        cues.append(
            Cue(expressions.play(rng), hold, angles=tuple(rng.uniform(-1, 1, 3) * (25, 12, 8)))
        )
    moments = perform(rng, cues, _RATE)

    def render() -> Iterator[Picture]:
        studio = open_studio(_SIZE)
        studio.seat(person)
        return film(rng, studio, moments, Setting.webcam(rng, _SIZE)._replace(span=_SPAN))

    units = np.array([true_units(person.posed(each.weights) - person.vertices) for each in moments])
    return Video(kept(f"units-{number}", render), asked, units[:, : len(MOTION_UNITS)])


def cut_to(trial: Trial) -> Video:
    """The neutral photo, then a cut to the other. Tight crops are given a margin."""
    rest, shown = (
        cv2.copyMakeBorder(photo, *[len(photo) // 4] * 4, cv2.BORDER_REPLICATE)
        for photo in (trial.neutral, trial.picture)
    )
    return Video([rest] * 2 + [shown] * 9, {10: trial.truth})


def wireframe_units(pictures: Sequence[Picture]) -> Floats:
    """A frame without a face counts as rest."""
    tracker, units = WireframeTracker(), np.zeros((len(pictures), len(MOTION_UNITS)), np.float32)
    for row, picture in zip(units, pictures, strict=True):
        for seen in tracker.update(picture, 1 / _RATE):
            row[:] = seen.units[: len(row)]
    return units


def mesh_units(pictures: Sequence[Picture]) -> Floats:
    """Against the first frame, as the paper has it."""
    tracker, align = MeshTracker(), ProcrustesAligner(parameters("mean_face")["shape"])
    units, drift = [], parameters("population")["drift"]
    for picture in pictures:
        faces = [align(seen.points) for seen in tracker.update(picture, 1 / _RATE)]
        units.append(
            [unit_positions(frontalize(face.shape, face.rotation, drift)) for face in faces]
        )
    first = next(filter(None, units))
    return np.concatenate([each or first for each in units]) - first


_UNITS = {"mesh": mesh_units, "wireframe": wireframe_units}


def correlations(tracker: str, videos: Sequence[Video]) -> list[float]:
    """Each unit's, over every frame of everyone."""
    told = np.concatenate([_UNITS[tracker](video.pictures) for video in videos])
    truth = np.concatenate([video.units for video in videos])
    return [np.corrcoef(pair)[0, 1] for pair in zip(told.T, truth.T, strict=True)]


def emotion_recalls(tracker: str, classifier: str, videos: Sequence[Video]) -> list[float]:
    """Of the settled label. A frame without a face counts as wrong."""
    truths, told = [], []
    for video in videos:
        perceiver = Perceiver(tracker, classifier)
        for index, picture in enumerate(video.pictures[: max(video.asked) + 1]):
            faces = perceiver.process(picture, index / _RATE).faces
            if index in video.asked:
                truths.append(video.asked[index])
                told.append(faces[0].emotion if faces else None)
    return recalls(truths, told, Emotion)


def rows() -> list[tuple[str, dict[str, str]]]:
    videos = [rendered(number) for number in range(_PEOPLE)]
    units = {tracker: correlations(tracker, videos) for tracker in _UNITS}
    return [
        (
            f"Motion units of {_PEOPLE} unseen rendered people: mean correlation (worst unit)",
            {name: f"{np.mean(each):.2f} ({min(each):.2f})" for name, each in units.items()},
        ),
        (
            "Their emotions with `bayes`: mean recall",
            {name: f"{np.mean(emotion_recalls(name, 'bayes', videos)):.1f}%" for name in _UNITS},
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ck", type=Path, metavar="FOLDER", help="CK+, instead of rendered people")
    if folder := parser.parse_args().ck:
        title, videos = "CK+", [cut_to(trial) for trial in posed.ck_plus(folder)]
    else:
        title, videos = "Rendered", [rendered(number) for number in range(_PEOPLE)]
        columns = ([f"{each:.2f}" for each in correlations(name, videos)] for name in _UNITS)
        print_table(("Correlation", *_UNITS), zip(MOTION_UNITS, *columns, strict=True))
    print_table(
        (title, "Mean recall", *Emotion),
        (
            [f"`{name}`", *cells(emotion_recalls("wireframe", name, videos))]
            for name in _CLASSIFIERS
        ),
    )


if __name__ == "__main__":
    main()
