"""The profiles that `--person` names, in the user's data folder."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_data_path

from avatar.errors import MienError, UsageError, wrap_os_errors
from avatar.files import OutputFile, locked
from perception.names import Emotion
from perception.profile import VERSION, Lesson, Profile

_NAME = re.compile(r"\w[\w .'-]{0,49}")


def profile_path(name: str) -> Path:
    """The file for a person. Case does not matter, as it does not on Windows and macOS."""
    plain = unicodedata.normalize("NFC", name.strip()).lower()
    # The vowel signs of Indic scripts and the like are marks, which `\w` leaves out.
    letters = "".join(each for each in plain if not unicodedata.category(each).startswith("M"))
    if not _NAME.fullmatch(letters):
        raise UsageError(f"--person {name!r}: use up to 50 letters, digits, spaces and . ' - _")
    # The prefix keeps clear of the names that Windows reserves, such as Con.
    return user_data_path("mien", appauthor=False) / "people" / f"person-{plain}.json"


def load_profile(path: Path) -> Profile | None:
    """The saved profile, or None for someone new."""
    # Windows cannot replace a file while it is being read.
    with locked(path, wait=True):
        return _read(path)


def known_profile(name: str) -> Profile:
    """The profile of someone who must have one already."""
    if not (profile := load_profile(profile_path(name))):
        raise MienError(f"--person {name}: no such profile; mien mirror or mien teach makes one")
    return profile


def update_profile(path: Path, change: Callable[[Profile | None], Profile]) -> Profile:
    """The only way to save one: `change` gets what is stored now, while no other run can save."""
    with wrap_os_errors(path, "cannot be written"):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with OutputFile(path, wait=True) as output:
        stored = _read(path)
        try:
            profile = change(stored)
        except ValueError as error:
            raise MienError(f"{path}: {error}") from error
        if profile is not stored:
            output.write_whole(profile.to_json().encode())
            output.remark = ""
    return profile


def add_lesson(lesson: Lesson, path: Path, *, replacing: bool = False) -> Profile:
    """Save a lesson with the earlier ones, or `replacing` their examples of its expressions."""

    def taught(stored: Profile | None) -> Profile:
        profile = stored or Profile(VERSION, lesson.neutral)
        if replacing:
            profile = profile.without(set(lesson.names) - {Emotion.NEUTRAL})
        return profile.with_lesson(lesson)

    return update_profile(path, taught)


def _read(path: Path) -> Profile | None:
    with wrap_os_errors(path, "cannot be read"):
        try:
            return Profile.from_json(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise MienError(f"{path}: damaged profile: {error}; mend or delete it") from error
