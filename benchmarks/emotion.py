"""How well each classifier reads emotion, valence and mouth shape: the tables of
docs/measurements/classifiers.md. Each argument adds its tables."""

import argparse
from collections.abc import Sequence
from itertools import product, zip_longest
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import PhotoPair
from benchmarks.harness import per_class_recall, print_table, recall_cells
from perception import Emotion, Face, Mouth, Valence, read_photo
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.features.geometric import MIRRORED, frontalize, unit_positions
from perception.names import CLASSIFIERS, MOUTH_CLASSIFIERS, VALENCE_CLASSIFIERS
from perception.reading import Floats
from perception.resources import parameters
from workshop.tracking import aligner

_FOLDS = 3
_REPEATS = 20
"""Of the cross-validation, each with other folds. One alone is a point or two from the mean."""
_MOUTH_PEOPLE = 60
_VIDEO_PEOPLE = range(4, 8)
"""The videos of the first four helped to choose the weight of the speech class."""
_VALENCES = {Emotion.JOY: Valence.POSITIVE, Emotion.NEUTRAL: Valence.NEUTRAL}
_SIGNS = (Valence.POSITIVE, Valence.NEGATIVE, Valence.NEUTRAL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    datasets.add_dataset_options(parser)
    add = parser.add_argument
    add("--close-ups", type=Path, metavar="FOLDER", help="LivePortrait's driving clips")
    add("--rendered", action="store_true", help="render unseen people: mouths, speech and delay")
    add("--default-only", action="store_true", help="leave out the papers' methods")
    options = parser.parse_args()
    if not (options.ck or options.jaffe or options.close_ups or options.rendered):
        parser.error("name a set, or --rendered")
    classifiers, valences, mouths = (
        ("default",) if options.default_only else names
        for names in (CLASSIFIERS, VALENCE_CLASSIFIERS, MOUTH_CLASSIFIERS)
    )

    if options.ck:
        pairs = datasets.ck_plus(options.ck)
        report_emotions("CK+", pairs, classifiers, valences)
        if not options.default_only:
            report_cross_validation("CK+, fitted on its other people", pairs)
    if options.jaffe:
        report_emotions("JAFFE", datasets.jaffe(options.jaffe), classifiers, valences)
    if options.close_ups:
        pairs = list(datasets.mouth_frames(options.close_ups))
        report_mouths("Real frames, model-labelled", pairs, mouths)
    if options.rendered:
        # These need OpenGL and the head rigs, which the real sets do not.
        from benchmarks import emotion_video
        from workshop.faces.people import Split

        split = Split.TEST
        report_mouths(
            "Rendered photos", list(emotion_video.mouth_photos(split, _MOUTH_PEOPLE)), mouths
        )
        videos = (emotion_video.scripted_video(split, number) for number in _VIDEO_PEOPLE)
        emotion_video.report(videos, classifiers, mouths)


def read_face(pair: PhotoPair, *, alone: bool = False, **methods: str) -> Face | None:
    """None if either image shows no face, which counts as wrong."""
    try:
        faces = read_photo(pair.image, None if alone else pair.neutral, **methods)
    except ValueError:
        return None
    return faces[0] if faces else None


def report_emotions(
    title: str, pairs: list[PhotoPair], classifiers: Sequence[str], valences: Sequence[str]
) -> None:
    truths = [pair.truth for pair in pairs]
    signs = [
        None if truth is Emotion.SURPRISE else _VALENCES.get(Emotion(truth), Valence.NEGATIVE)
        for truth in truths
    ]
    emotion_rows, valence_rows = [], []
    for classifier, valence in zip_longest(classifiers, valences):
        methods = {"classifier": classifier, "valence": valence or "default"}
        runs = [
            [read_face(pair, alone=alone, **methods) for pair in pairs] for alone in (False, True)
        ]
        scores = (
            per_class_recall(truths, [face and face.emotion for face in run], Emotion)
            for run in runs
        )
        emotion_rows.append([f"`{classifier}`", *recall_cells(*scores)])
        if valence:
            scores = (
                per_class_recall(signs, [face and face.valence for face in run], _SIGNS)
                for run in runs
            )
            valence_rows.append([f"`{valence}`", *recall_cells(*scores)])
    print_table((title, "Mean recall", *Emotion, "No neutral"), emotion_rows)
    print_table((f"{title}, valence", "Mean recall", *_SIGNS, "No neutral"), valence_rows)


def report_cross_validation(title: str, pairs: list[PhotoPair]) -> None:
    """Azcarate's protocol: fit on two thirds of the people, mirrored too, and test on the rest."""
    units = np.array([_motion_units(pair) for pair in pairs])
    labels = np.array([list(Emotion).index(Emotion(pair.truth)) for pair in pairs])
    people = np.unique([pair.person for pair in pairs], return_inverse=True)[1]
    found, rows = ~np.isnan(units).any(axis=1), []
    for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes):
        predicted = np.full((_REPEATS, len(labels)), -1)
        for repeat, fold in product(range(_REPEATS), range(_FOLDS)):
            folds = np.random.default_rng(repeat).permutation(people.max() + 1)[people] % _FOLDS
            fitting, testing = found & (folds != fold), found & (folds == fold)
            both = np.concatenate([units[fitting], units[fitting][:, MIRRORED]])
            model = method.fit(both, np.tile(labels[fitting], 2))
            predicted[repeat, testing] = method.log_likelihoods(units[testing], model).argmax(
                axis=1
            )
        scores = per_class_recall([*labels] * _REPEATS, [*predicted.ravel()], range(len(Emotion)))
        rows.append([f"`{method.file}`", *recall_cells(scores)])
    print_table((title, "Mean recall", *Emotion), rows)


def report_mouths(title: str, pairs: list[PhotoPair], mouths: Sequence[str]) -> None:
    truths, rows = [pair.truth for pair in pairs], []
    for mouth in mouths:
        runs = (
            [read_face(pair, alone=alone, mouth=mouth) for pair in pairs] for alone in (False, True)
        )
        scores = (
            per_class_recall(truths, [face and face.mouth for face in run], Mouth) for run in runs
        )
        rows.append([f"`{mouth}`", *recall_cells(*scores)])
    print_table((title, "Mean recall", *Mouth, "No neutral"), rows)


def _motion_units(pair: PhotoPair) -> Floats:
    """NaN if either image shows no face."""
    drift, positions = parameters("population")["drift"], []
    for image in (pair.image, pair.neutral):
        if faces := read_photo(image):
            aligned = aligner()(faces[0].landmarks)
            positions.append(unit_positions(frontalize(aligned.shape, aligned.rotation, drift)))
        else:
            positions.append(unit_positions(np.full(drift.shape[:2], np.nan, np.float32)))
    return positions[0] - positions[1]


if __name__ == "__main__":
    main()
