"""The profiles that `--person` names, in the user's data folder."""

import re
import unicodedata
from pathlib import Path

from platformdirs import user_data_path

from avatar.errors import MienError, UsageError, blaming
from avatar.files import replace_file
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
    with blaming(path, "cannot be read"):
        try:
            return Profile.from_json(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise MienError(f"{path}: damaged profile: {error}; mend or delete it") from error


def known_profile(name: str) -> Profile:
    """The profile of someone who must have one already."""
    if not (profile := load_profile(profile_path(name))):
        raise MienError(f"--person {name}: no such profile; mien mirror or mien teach makes one")
    return profile


def add_lesson(lesson: Lesson, path: Path, *, replacing: bool = False) -> Profile:
    """Save a lesson with the earlier ones, or `replacing` their examples of its expressions."""
    # A lesson takes a while, and a mirror may have saved the profile meanwhile.
    profile = load_profile(path) or Profile(VERSION, lesson.neutral)
    if replacing:
        profile = profile.without(set(lesson.names) - {Emotion.NEUTRAL})
    save_profile(profile := profile.with_lesson(lesson), path)
    return profile


def save_profile(profile: Profile, path: Path) -> None:
    """Replace the file in one step, so that a crash leaves the earlier profile whole."""
    with blaming(path, "cannot be written"):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, profile.to_json())
