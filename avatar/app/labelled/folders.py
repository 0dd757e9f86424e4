"""Labels and people from the names of folders and files."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from avatar.app.batch import report_left_out
from avatar.app.labelled.labels import Labelled, emotion_of, label_of, plain
from avatar.errors import blaming, cause
from avatar.sources.photo import SUFFIXES

log = logging.getLogger(__name__)

_LITTER = re.compile(r"\..*|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_JAFFE = re.compile(r"[A-Z]{2}\.([A-Z]{2})\d")
_WORD = re.compile(r"[^\W_]+")
_NOBODY = re.compile(
    r"(im|img|images?|pics?|pictures?|photos?|frames?|faces?|takes?|dsc[fn]?|pxl|win|screenshot"
    r"|day|session|data|train|training|val|valid|validation|(public|private)?test|testing)\d*"
)
"""What cameras and data sets call their files and folders."""


def pictures_under(folder: Path, *, quiet: bool = False) -> list[Path]:
    """Every picture at any depth, in order, without the hidden files that systems leave.

    Unless `quiet`, the other files are counted aloud, and a folder that cannot be read is named.
    """

    def fail(error: OSError) -> None:
        if Path(error.filename) == folder:
            with blaming(folder, "cannot be read"):
                raise error
        if not quiet:
            log.warning("%s: left out, since it cannot be read: %s", error.filename, cause(error))

    found, visited = [], set()
    for root, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(root, name).resolve() not in visited
        ]
        found += [Path(root, name) for name in files if not _LITTER.fullmatch(name)]
    others = [path for path in found if path.suffix.lower() not in SUFFIXES]
    # A folder with no picture at all is the caller's to report.
    if not quiet and len(others) < len(found):
        report_left_out(folder, others, "in no format for photos")
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


def read_folders(folder: Path, own: Collection[str] = ()) -> list[Labelled]:
    """The pictures whose folder or name gives a class: an emotion, one of `own`, or any word
    that stands beside the emotions' folders."""
    paths = pictures_under(folder)
    within = {path: path.relative_to(folder).parts[:-1] for path in paths}
    places = {
        parts[:depth]
        for parts in set(within.values())
        for depth, name in enumerate(parts)
        if emotion_of(name) or plain(name) in own
    }
    found = []
    for path, parts in within.items():
        depths = [depth for depth in range(len(parts)) if parts[:depth] in places]
        if depths:
            label, rest = label_of(parts[depths[-1]]), parts[: depths[-1]] + parts[depths[-1] + 1 :]
        elif named := _label_in(path.stem, own):
            label, rest = named, parts
        else:
            continue
        person = "/".join(name for name in map(plain, rest) if not _NOBODY.fullmatch(name))
        found.append(Labelled(path, label, person or None))
    if found and (unnamed := sorted(set(paths) - {each.path for each in found})):
        log.warning("%s: left out with no class (%d in all)", unnamed[0], len(unnamed))
    return found


def with_people(pictures: list[Labelled]) -> list[Labelled]:
    """People are taken from the folders, else from the start of the files' names, as in
    `S010_004.png`; but only if there are several, and most are seen in more than one class."""
    by_name = [each._replace(person=_person_in(each)) for each in pictures]
    for candidate in (pictures, by_name):
        classes = defaultdict(set)
        for each in candidate:
            classes[each.person].add(each.label)
        classes.pop(None, None)
        if len(classes) > 1 and 2 * sum(len(each) > 1 for each in classes.values()) > len(classes):
            return candidate
    return [each._replace(person=None) for each in pictures]


def _label_in(stem: str, own: Collection[str]) -> str | None:
    if code := _JAFFE.match(stem):
        return emotion_of(code[1])
    whole = plain(stem).rstrip("0123456789._-()")
    words = [whole, *(word for word in _WORD.findall(plain(stem)) if len(word) > 2)]
    return next(filter(None, (word if word in own else emotion_of(word) for word in words)), None)


def _person_in(picture: Labelled) -> str | None:
    words = _WORD.findall(plain(picture.path.stem))
    words = [word for word in words if len(word) < 3 or label_of(word) != picture.label]
    # A number alone counts the pictures of a class, and names nobody.
    if not words or _NOBODY.fullmatch(words[0]) or (len(words) == 1 and words[0].isdecimal()):
        return None
    return str(words[0])
