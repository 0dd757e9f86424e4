"""How well each classifier reads emotion, valence and mouth shape: the tables of
docs/measurements/classifiers.md. Each argument adds its tables."""

import argparse
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product, zip_longest
from pathlib import Path

import numpy as np

from benchmarks import posed
from benchmarks.harness import print_table
from benchmarks.posed import Trial
from perception import Emotion, Face, Mouth, Valence, read_photo
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.features.geometric import MIRRORED, frontalize, unit_positions
from perception.geometry import ProcrustesAligner
from perception.names import CLASSIFIERS, MOUTH_CLASSIFIERS, VALENCE_CLASSIFIERS
from perception.reading import Floats
from perception.resources import parameters

_FOLDS = 3
_DEALS = 20
"""Ways of dealing the people into folds. One deal alone is a point or two from the mean."""
_MOUTH_PEOPLE = 60
_VIDEO_PEOPLE = range(4, 8)
"""The videos of the first four helped to choose the weight of the speech class."""
_VALENCES = {Emotion.JOY: Valence.POSITIVE, Emotion.NEUTRAL: Valence.NEUTRAL}
_SIGNS = (Valence.POSITIVE, Valence.NEGATIVE, Valence.NEUTRAL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    posed.add_set_options(parser)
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
        trials = posed.ck_plus(options.ck)
        report_emotions("CK+", trials, classifiers, valences)
        if not options.default_only:
            report_folds("CK+, fitted on its other people", trials)
    if options.jaffe:
        report_emotions("JAFFE", posed.jaffe(options.jaffe), classifiers, valences)
    if options.close_ups:
        trials = list(posed.mouth_frames(options.close_ups))
        report_mouths("Real frames, model-labelled", trials, mouths)
    if options.rendered:
        # These need OpenGL and the head rigs, which the real sets do not.
        from benchmarks import acted, emotion_video
        from workshop.faces.casting import Cast

        cast = Cast.UNSEEN_PEOPLE
        report_mouths("Rendered photos", list(acted.mouth_photos(cast, _MOUTH_PEOPLE)), mouths)
        performances = (acted.performance(cast, number) for number in _VIDEO_PEOPLE)
        emotion_video.report(performances, classifiers, mouths)


def read(trial: Trial, *, alone: bool = False, **methods: str) -> Face | None:
    """None if either picture shows no face, which counts as wrong."""
    try:
        faces = read_photo(trial.picture, None if alone else trial.neutral, **methods)
    except ValueError:
        return None
    return faces[0] if faces else None


def recalls(
    truths: Sequence[object], told: Sequence[object], classes: Iterable[object]
) -> list[float]:
    """Each class's recall, in per cent."""
    pairs = list(zip(truths, told, strict=True))
    return [100 * float(np.mean([b == a for a, b in pairs if a == each])) for each in classes]


def cells(known: list[float], alone: list[float] | None = None) -> list[str]:
    without = [] if alone is None else [f"{np.mean(alone):.1f}%"]
    return [f"{np.mean(known):.1f}%", *(f"{recall:.0f}" for recall in known), *without]


def report_emotions(
    title: str, trials: list[Trial], classifiers: Sequence[str], valences: Sequence[str]
) -> None:
    truths = [trial.truth for trial in trials]
    signs = [
        None if truth is Emotion.SURPRISE else _VALENCES.get(Emotion(truth), Valence.NEGATIVE)
        for truth in truths
    ]
    emotion_rows, valence_rows = [], []
    for classifier, valence in zip_longest(classifiers, valences):
        methods = {"classifier": classifier, "valence": valence or "default"}
        runs = [
            [read(trial, alone=alone, **methods) for trial in trials] for alone in (False, True)
        ]
        scores = (recalls(truths, [face and face.emotion for face in run], Emotion) for run in runs)
        emotion_rows.append([f"`{classifier}`", *cells(*scores)])
        if valence:
            scores = (
                recalls(signs, [face and face.valence for face in run], _SIGNS) for run in runs
            )
            valence_rows.append([f"`{valence}`", *cells(*scores)])
    print_table((title, "Mean recall", *Emotion, "No neutral"), emotion_rows)
    print_table((f"{title}, valence", "Mean recall", *_SIGNS, "No neutral"), valence_rows)


def report_folds(title: str, trials: list[Trial]) -> None:
    """Azcarate's protocol: fit on two thirds of the people, mirrored too, and test on the rest."""
    units = np.array([_motion_units(trial) for trial in trials])
    labels = np.array([list(Emotion).index(Emotion(trial.truth)) for trial in trials])
    people = np.unique([trial.person for trial in trials], return_inverse=True)[1]
    found, rows = ~np.isnan(units).any(axis=1), []
    for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes):
        told = np.full((_DEALS, len(labels)), -1)
        for deal, fold in product(range(_DEALS), range(_FOLDS)):
            folds = np.random.default_rng(deal).permutation(people.max() + 1)[people] % _FOLDS
            fitting, testing = found & (folds != fold), found & (folds == fold)
            both = np.concatenate([units[fitting], units[fitting][:, MIRRORED]])
            model = method.fit(both, np.tile(labels[fitting], 2))
            told[deal, testing] = method.log_likelihoods(units[testing], model).argmax(axis=1)
        scores = recalls([*labels] * _DEALS, [*told.ravel()], range(len(Emotion)))
        rows.append([f"`{method.file}`", *cells(scores)])
    print_table((title, "Mean recall", *Emotion), rows)


def report_mouths(title: str, trials: list[Trial], mouths: Sequence[str]) -> None:
    truths, rows = [trial.truth for trial in trials], []
    for mouth in mouths:
        runs = (
            [read(trial, alone=alone, mouth=mouth) for trial in trials] for alone in (False, True)
        )
        scores = (recalls(truths, [face and face.mouth for face in run], Mouth) for run in runs)
        rows.append([f"`{mouth}`", *cells(*scores)])
    print_table((title, "Mean recall", *Mouth, "No neutral"), rows)


@cache
def _aligner() -> ProcrustesAligner:
    return ProcrustesAligner(parameters("mean_face")["shape"])


def _motion_units(trial: Trial) -> Floats:
    """NaN if either picture shows no face."""
    drift, positions = parameters("population")["drift"], []
    for picture in (trial.picture, trial.neutral):
        if faces := read_photo(picture):
            aligned = _aligner()(faces[0].landmarks)
            positions.append(unit_positions(frontalize(aligned.shape, aligned.rotation, drift)))
        else:
            positions.append(unit_positions(np.full(drift.shape[:2], np.nan, np.float32)))
    return positions[0] - positions[1]


if __name__ == "__main__":
    main()
