"""`mien evaluate`: score a classifier on labelled pictures."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from avatar.app.labelled.labels import Labelled
from avatar.app.labelled.opening import read_labelled
from avatar.app.people import known_profile
from avatar.app.perceiving import needing_models
from avatar.app.progress import counting
from avatar.app.scoring.chart import draw_chart
from avatar.app.scoring.confusion import Confusion
from avatar.app.scoring.folds import cross_validated
from avatar.app.scoring.trials import Trial, Trials
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile, claim_output
from avatar.video import snapshot
from perception.classifiers.jury import Methods
from perception.classifiers.refitting import REFITS
from perception.names import Emotion
from perception.photo import cues_of, read_sitters
from perception.profile import Profile

log = logging.getLogger(__name__)

_FOLDS = 3


def run(options: Namespace) -> int:
    """Print the scores and draw them. The status is 1 if a picture could not be opened."""
    if options.folds is not None and not (options.fit and options.folds > 1):
        raise UsageError("--folds needs --fit, and a number from 2 up")
    profile = None if options.person is None else known_profile(options.person)
    pictures = read_labelled(Path(options.folder), profile.expressions() if profile else ())
    inputs = [each.path for each in pictures]
    output = claim_output(options.output, snapshot.SUFFIXES, force=options.force, inputs=inputs)
    with output:
        damaged = _score(pictures, profile, output, options)
        # Scores that count damaged pictures as wrong must not take the place of true ones.
        output.failed = damaged and output.replaces
    return int(damaged)


def _score(
    pictures: list[Labelled], profile: Profile | None, output: OutputFile, options: Namespace
) -> bool:
    """Whether any picture was damaged."""
    folder, own = Path(options.folder), profile.expressions() if profile else ()
    folds = _fold_count(pictures, options.folds, folder) if options.fit else 0
    if not folds:
        pictures = _of_classes(pictures, {*Emotion, *own}, folder)

    trials = Trials(pictures, neutrals=not options.no_neutral)
    with counting(trials, "pictures", len(pictures)) as shown, needing_models():
        if folds:
            pairs = _fitted(shown, options.classifier, folds)
        else:
            pairs = _as_shipped(shown, Methods(options.classifier), profile)
        confusion = Confusion(pairs)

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
    snapshot.save_picture(draw_chart(confusion, title, summary), output)
    print(title, summary, "", confusion.as_text(), sep="\n")
    return bool(trials.damaged)


def _as_shipped(
    trials: Iterable[Trial], methods: Methods, profile: Profile | None
) -> Iterator[tuple[str, str | None]]:
    for picture, face, rest in trials:
        told = read_sitters([face], rest, methods, profile)[0].emotion if face else None
        yield picture.label, told


def _fitted(
    trials: Iterable[Trial], classifier: str, folds: int
) -> Iterator[tuple[str, str | None]]:
    refit, pictures, features = REFITS[classifier], [], []
    for picture, face, rest in trials:
        pictures.append(picture)
        features.append(refit.features(cues_of(face, rest)) if face else None)
    told = cross_validated(refit, pictures, features, folds)
    return zip((each.label for each in pictures), told, strict=True)


def _fold_count(pictures: list[Labelled], wanted: int | None, folder: Path) -> int:
    if unknown := [each.path for each in pictures if each.person is None]:
        raise MienError(
            f"{unknown[0]}: --fit keeps people apart, and this picture's person is not known; "
            "use a labels.csv with a subject column, or a folder for each person"
        )
    people = len({each.person for each in pictures})
    if people < (wanted or 2):
        raise MienError(f"{folder}: --fit needs {wanted or 2} people or more, and found {people}")
    return wanted or min(_FOLDS, people)


def _of_classes(pictures: list[Labelled], known: Collection[str], folder: Path) -> list[Labelled]:
    others = Counter(each.label for each in pictures if each.label not in known)
    listed = ", ".join(f"{label!r} ({count})" for label, count in others.most_common(8))
    if others.total() == len(pictures):
        raise MienError(f"{folder}: no class is one of {', '.join(Emotion)}; found {listed}")
    if others:
        log.warning("%s: left out, as classes that the classifier lacks: %s", folder, listed)
    return [each for each in pictures if each.label in known]
