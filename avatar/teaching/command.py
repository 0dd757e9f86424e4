"""`mien teach`: learn one person's expressions, and add them to their profile."""

from argparse import Namespace
from pathlib import Path

from avatar.errors import MienError, UsageError
from avatar.evaluation.dataset import normalize_name, parse_emotion, parse_label
from avatar.runtime.profiles import (
    add_lesson,
    known_profile,
    load_profile,
    profile_path,
    update_profile,
)
from avatar.runtime.reader import requiring_models
from avatar.teaching.folder import lesson_from_folder
from avatar.urls import is_url
from perception.names import EXPRESSIVE, MOST_OWN, Emotion, Expression, OwnExpression
from perception.profile import Lesson, Profile


def run(options: Namespace) -> int:
    """Take a lesson and save it. Earlier ones stay, unless `--force` or `--forget` says not."""
    path = profile_path(options.person)
    if options.folder is not None and options.source is not None:
        raise UsageError("give a FOLDER or --source, not both")
    if options.folder is not None and is_url(options.folder):
        raise UsageError(f"{options.folder}: a stream goes after --source")
    if options.forget:
        profile = _forget(options, path)
    else:
        before = load_profile(path)
        asked = list(dict.fromkeys(map(_expression, options.add)))
        own = {*(before.expressions() if before else ()), *asked} - {*Emotion}
        if len(own) > MOST_OWN:
            raise UsageError(f"--add: {MOST_OWN} own expressions is the most; --forget one first")
        with requiring_models():
            lesson = _lesson(options, asked, own, before)
        profile = add_lesson(lesson, path, replacing=options.force)
    _report(profile)
    return 0


def _expression(word: str) -> Expression:
    emotion = parse_emotion(word)
    if emotion is Emotion.NEUTRAL:
        raise UsageError(f"--add {word}: the resting face is part of every lesson")
    try:
        return emotion or OwnExpression(normalize_name(word))
    except ValueError as error:
        raise UsageError(f"--add: {error}") from error


def _lesson(
    options: Namespace, asked: list[Expression], own: set[Expression], profile: Profile | None
) -> Lesson:
    if options.folder is not None:
        lesson = lesson_from_folder(Path(options.folder), options.person, own, profile)
        if missing := [name for name in asked if name not in lesson.names]:
            raise MienError(f"{options.folder}: no picture shows a face labelled {missing[0]}")
        return lesson
    # OpenGL is loaded only when something needs pictures.
    from avatar.teaching.display import lesson_in_window

    return lesson_in_window(asked or EXPRESSIVE, options)


def _forget(options: Namespace, path: Path) -> Profile:
    if options.add or options.folder is not None or options.source is not None:
        raise UsageError("--forget goes alone, with --person")
    profile, names = known_profile(options.person), {parse_label(each) for each in options.forget}
    if unknown := names - profile.taught():
        raise MienError(f"--forget {min(unknown)}: {options.person} has not taught that")
    return update_profile(path, lambda stored: (stored or profile).without(names))


def _report(profile: Profile) -> None:
    examples = [name for lesson in profile.lessons for name, _ in lesson.examples]
    examples += [Emotion.NEUTRAL] * len(profile.lessons)
    names: tuple[Expression, ...] = (*Emotion, *profile.expressions())
    for name in names:
        count = examples.count(name)
        known = f"{count} example{'s' * (count > 1)}" if count else "not taught"
        print(f"{name.code:2} {name:<10} {known}")
