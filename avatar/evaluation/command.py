"""`mien evaluate`: score a classifier on labelled pictures."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from avatar.errors import MienError, UsageError
from avatar.evaluation.confusion import ConfusionMatrix, draw_chart
from avatar.evaluation.dataset import LabelledImage, load_dataset
from avatar.evaluation.protocol import EvaluationSample, SampleLoader, cross_validate
from avatar.files import OutputFile, claim_output
from avatar.runtime.profiles import known_profile
from avatar.runtime.progress import with_progress
from avatar.runtime.reader import requiring_models
from avatar.video import snapshot
from perception.methods import Methods
from perception.names import Emotion
from perception.photo import features_of, read_faces
from perception.profile import Profile
from perception.refitting import REFITS

log = logging.getLogger(__name__)

_FOLDS = 3


def run(options: Namespace) -> int:
    """Print the scores and draw them. The status is 1 if a picture could not be opened."""
    if options.folds is not None and not (options.fit and options.folds > 1):
        raise UsageError("--folds needs --fit, and a number from 2 up")
    profile = None if options.person is None else known_profile(options.person)
    pictures = load_dataset(Path(options.folder), profile.expressions() if profile else ())
    inputs = [each.path for each in pictures]
    output = claim_output(options.output, snapshot.SUFFIXES, force=options.force, inputs=inputs)
    with output:
        damaged = _score(pictures, profile, output, options)
        # Scores that count damaged pictures as wrong must not take the place of true ones.
        output.failed = damaged and output.replaces
    return int(damaged)


def _score(
    pictures: list[LabelledImage], profile: Profile | None, output: OutputFile, options: Namespace
) -> bool:
    """Whether any picture was damaged."""
    folder, own = Path(options.folder), profile.expressions() if profile else ()
    folds = _fold_count(pictures, options.folds, folder) if options.fit else 0
    if not folds:
        pictures = _of_classes(pictures, {*Emotion, *own}, folder)

    trials = SampleLoader(pictures, neutrals=not options.no_neutral)
    with with_progress(trials, "pictures", len(pictures)) as shown, requiring_models():
        if folds:
            pairs = _fitted(shown, options.classifier, folds)
        else:
            pairs = _as_shipped(shown, Methods(options.classifier), profile)
        confusion = ConfusionMatrix(pairs)

    people = len({each.person for each in pictures} - {None})
    unfitted = f"with {options.person}'s profile" if profile else "as shipped"
    how = f"fitted in {folds} folds of people" if folds else unfitted
    title = f"{options.classifier}, {how}, on {folder.resolve().name}"
    summary = (
        f"pictures: {len(pictures)}; people: {people or 'not known'}; "
        f"with a neutral: {len(pictures) if profile else trials.with_neutral}"
    )
    # A file's name need not be valid Unicode.
    title = title.encode(errors="replace").decode()
    snapshot.save_image(draw_chart(confusion, title, summary), output)
    print(title, summary, "", confusion.as_text(), sep="\n")
    return bool(trials.damaged)


def _as_shipped(
    trials: Iterable[EvaluationSample], methods: Methods, profile: Profile | None
) -> Iterator[tuple[str, str | None]]:
    for picture, face, rest in trials:
        told = read_faces([face], rest, methods, profile)[0].emotion if face else None
        yield picture.label, told


def _fitted(
    trials: Iterable[EvaluationSample], classifier: str, folds: int
) -> Iterator[tuple[str, str | None]]:
    refit, pictures, features = REFITS[classifier], [], []
    for picture, face, rest in trials:
        pictures.append(picture)
        features.append(refit.features(features_of(face, rest)) if face else None)
    told = cross_validate(refit, pictures, features, folds)
    return zip((each.label for each in pictures), told, strict=True)


def _fold_count(pictures: list[LabelledImage], wanted: int | None, folder: Path) -> int:
    if unknown := [each.path for each in pictures if each.person is None]:
        raise MienError(
            f"{unknown[0]}: --fit keeps people apart, and this picture's person is not known; "
            "use a labels.csv with a subject column, or a folder for each person"
        )
    people = len({each.person for each in pictures})
    if people < (wanted or 2):
        raise MienError(f"{folder}: --fit needs {wanted or 2} people or more, and found {people}")
    return wanted or min(_FOLDS, people)


def _of_classes(
    pictures: list[LabelledImage], known: Collection[str], folder: Path
) -> list[LabelledImage]:
    others = Counter(each.label for each in pictures if each.label not in known)
    listed = ", ".join(f"{label!r} ({count})" for label, count in others.most_common(8))
    if others.total() == len(pictures):
        raise MienError(f"{folder}: no class is one of {', '.join(Emotion)}; found {listed}")
    if others:
        log.warning("%s: left out, as classes that the classifier lacks: %s", folder, listed)
    return [each for each in pictures if each.label in known]
