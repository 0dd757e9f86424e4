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

from benchmarks import datasets
from benchmarks.datasets import PhotoPair
from benchmarks.harness import per_class_recall, print_table, recall_cells
from benchmarks.tracker_clips import cached_clip
from perception import Emotion, Perceiver
from perception.features.geometric import MOTION_UNITS, frontalize, unit_positions
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshTracker
from perception.tracking.wireframe.tracker import WireframeTracker
from workshop.faces.expressions import NEUTRAL_FACE, posed_emotion, random_gestures
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import CaptureSetup, ScriptStep, animate, render_sequence
from workshop.fitting.wireframe_shape import true_units
from workshop.tracking import aligner

_PEOPLE = 20
_RATE, _HELD = 15, 11
"""Frames a second, and frames an expression."""
_SIZE, _SPAN = (256, 256), 34
_CLASSIFIERS = "bayes", "cauchy", "tan"


class LabelledVideo(NamedTuple):
    """`labels` has the truth at the last frame of each emotion, and of each rest between two."""

    images: list[Picture]
    labels: dict[int, str]
    units: Floats | None = None


@cache
def rendered(number: int) -> LabelledVideo:
    """Rest, each emotion with rest after it, speech, and two pulled faces with the head turned."""
    person, rng = sample_person(Split.TEST, number)
    hold = _HELD / _RATE
    steps = [ScriptStep(NEUTRAL_FACE, hold)]
    for index in rng.permutation(len(Emotion) - 1):
        emotion, strength = list(Emotion)[index], rng.uniform(0.7, 1)
        expression = posed_emotion(rng, emotion, strength)
        steps += [ScriptStep(expression, hold), ScriptStep(NEUTRAL_FACE, hold)]
    labels = {place * _HELD - 1: step.expression.emotion for place, step in enumerate(steps[1:], 2)}
    steps.append(ScriptStep(NEUTRAL_FACE, 1, talking=True))
    for _ in range(2):
        steps.append(
            ScriptStep(
                random_gestures(rng), hold, angles=tuple(rng.uniform(-1, 1, 3) * (25, 12, 8))
            )
        )
    timeline = animate(rng, steps, _RATE)

    def render() -> Iterator[Picture]:
        renderer = open_renderer(_SIZE)
        renderer.set_person(person)
        return render_sequence(
            rng, renderer, timeline, CaptureSetup.webcam(rng, _SIZE)._replace(span=_SPAN)
        )

    units = np.array(
        [true_units(person.posed(each.weights) - person.vertices) for each in timeline]
    )
    return LabelledVideo(
        cached_clip(f"units-{number}", render), labels, units[:, : len(MOTION_UNITS)]
    )


def cut_to(pair: PhotoPair) -> LabelledVideo:
    """The neutral photo, then a cut to the other. Tight crops are given a margin."""
    rest, shown = (
        cv2.copyMakeBorder(photo, *[len(photo) // 4] * 4, cv2.BORDER_REPLICATE)
        for photo in (pair.neutral, pair.image)
    )
    return LabelledVideo([rest] * 2 + [shown] * 9, {10: pair.truth})


def wireframe_units(images: Sequence[Picture]) -> Floats:
    """A frame without a face counts as rest."""
    tracker, units = WireframeTracker(), np.zeros((len(images), len(MOTION_UNITS)), np.float32)
    for row, image in zip(units, images, strict=True):
        for detection in tracker.update(image, 1 / _RATE):
            row[:] = detection.units[: len(row)]
    return units


def mesh_units(images: Sequence[Picture]) -> Floats:
    """Against the first frame, as the paper has it."""
    tracker, align = MeshTracker(), aligner()
    units, drift = [], parameters("population")["drift"]
    for image in images:
        faces = [align(detection.points) for detection in tracker.update(image, 1 / _RATE)]
        units.append(
            [unit_positions(frontalize(face.shape, face.rotation, drift)) for face in faces]
        )
    first = next(filter(None, units))
    return np.concatenate([each or first for each in units]) - first


_UNITS = {"mesh": mesh_units, "wireframe": wireframe_units}


def correlations(tracker: str, videos: Sequence[LabelledVideo]) -> list[float]:
    """Each unit's, over every frame of everyone."""
    predicted = np.concatenate([_UNITS[tracker](video.images) for video in videos])
    truth = np.concatenate([video.units for video in videos])
    return [np.corrcoef(pair)[0, 1] for pair in zip(predicted.T, truth.T, strict=True)]


def emotion_recalls(tracker: str, classifier: str, videos: Sequence[LabelledVideo]) -> list[float]:
    """Of the debounced label. A frame without a face counts as wrong."""
    truths, predicted = [], []
    for video in videos:
        perceiver = Perceiver(tracker, classifier)
        for index, image in enumerate(video.images[: max(video.labels) + 1]):
            faces = perceiver.process(image, index / _RATE).faces
            if index in video.labels:
                truths.append(video.labels[index])
                predicted.append(faces[0].emotion if faces else None)
    return per_class_recall(truths, predicted, Emotion)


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
        title, videos = "CK+", [cut_to(pair) for pair in datasets.ck_plus(folder)]
    else:
        title, videos = "Rendered", [rendered(number) for number in range(_PEOPLE)]
        columns = ([f"{each:.2f}" for each in correlations(name, videos)] for name in _UNITS)
        print_table(("Correlation", *_UNITS), zip(MOTION_UNITS, *columns, strict=True))
    print_table(
        (title, "Mean recall", *Emotion),
        (
            [f"`{name}`", *recall_cells(emotion_recalls("wireframe", name, videos))]
            for name in _CLASSIFIERS
        ),
    )


if __name__ == "__main__":
    main()
