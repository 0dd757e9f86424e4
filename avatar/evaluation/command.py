"""`mien evaluate`: score a classifier on a dataset of labelled images."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from avatar.errors import MienError, UsageError
from avatar.evaluation.confusion import ConfusionMatrix, draw_chart
from avatar.evaluation.dataset import LabelledImage, load_dataset
from avatar.evaluation.protocol import SampleLoader, predict_cross_validated, predict_pretrained
from avatar.files import OutputFile, claim_output
from avatar.runtime.profiles import known_profile
from avatar.runtime.progress import progress_counter
from avatar.runtime.reader import requiring_models
from avatar.video import snapshot
from perception.names import Emotion
from perception.profile import Profile

log = logging.getLogger(__name__)

_DEFAULT_FOLDS = 3


def run(options: Namespace) -> int:
    """Print the scores and draw them. The status is 1 if an image could not be opened."""
    if options.folds is not None and not (options.fit and options.folds > 1):
        raise UsageError("--folds needs --fit, and a number from 2 up")
    profile = None if options.person is None else known_profile(options.person)
    images = load_dataset(Path(options.folder), profile.expressions() if profile else ())
    inputs = [each.path for each in images]
    output = claim_output(options.output, snapshot.SUFFIXES, force=options.force, inputs=inputs)
    with output:
        damaged = _score(images, profile, output, options)
        # Damaged images count as wrong, so such scores must not replace an earlier chart.
        output.failed = damaged and output.replaces
    return int(damaged)


def _score(
    images: list[LabelledImage], profile: Profile | None, output: OutputFile, options: Namespace
) -> bool:
    """Print and save the confusion matrix. True if any image was damaged."""
    folder, own = Path(options.folder), profile.expressions() if profile else ()
    folds = _fold_count(images, options.folds, folder) if options.fit else 0
    if not folds:
        images = _filter_classes(images, {*Emotion, *own}, folder)

    samples = SampleLoader(images, neutrals=not options.no_neutral)
    with progress_counter(samples, "pictures", len(images)) as counted, requiring_models():
        if folds:
            pairs = predict_cross_validated(counted, options.classifier, folds)
        else:
            pairs = predict_pretrained(counted, options.classifier, profile)
        confusion = ConfusionMatrix(pairs)

    people = len({each.person for each in images} - {None})
    pretrained = f"with {options.person}'s profile" if profile else "as shipped"
    method = f"fitted in {folds} folds of people" if folds else pretrained
    title = f"{options.classifier}, {method}, on {folder.resolve().name}"
    summary = (
        f"pictures: {len(images)}; people: {people or 'not known'}; "
        f"with a neutral: {len(images) if profile else samples.with_neutral}"
    )
    # A file's name need not be valid Unicode.
    title = title.encode(errors="replace").decode()
    snapshot.save_image(draw_chart(confusion, title, summary), output)
    print(title, summary, "", confusion.as_text(), sep="\n")
    return bool(samples.damaged)


def _fold_count(images: list[LabelledImage], wanted: int | None, folder: Path) -> int:
    if unknown := [each.path for each in images if each.person is None]:
        raise MienError(
            f"{unknown[0]}: --fit keeps people apart, and this picture's person is not known; "
            "use a labels.csv with a subject column, or a folder for each person"
        )
    people = len({each.person for each in images})
    if people < (wanted or 2):
        raise MienError(f"{folder}: --fit needs {wanted or 2} people or more, and found {people}")
    return wanted or min(_DEFAULT_FOLDS, people)


def _filter_classes(
    images: list[LabelledImage], known: Collection[str], folder: Path
) -> list[LabelledImage]:
    others = Counter(each.label for each in images if each.label not in known)
    listed = ", ".join(f"{label!r} ({count})" for label, count in others.most_common(8))
    if others.total() == len(images):
        raise MienError(f"{folder}: no class is one of {', '.join(Emotion)}; found {listed}")
    if others:
        log.warning("%s: left out, as classes that the classifier lacks: %s", folder, listed)
    return [each for each in images if each.label in known]
