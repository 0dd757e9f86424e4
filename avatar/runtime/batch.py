"""Helpers for the commands that read many files: listing them, and reporting unusable files."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from avatar.errors import MienError, cause, wrap_os_errors
from avatar.sources.photo import SUFFIXES
from avatar.sources.sound import SOUND_SUFFIXES
from perception.resources import ModelsMissing

log = logging.getLogger(__name__)

_SYSTEM_FILE = re.compile(r"\..*|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_MAX_SUFFIXES = 6


def find_images(folder: Path, *, quiet: bool = False, or_sounds: bool = False) -> list[Path]:
    """Every image at any depth, sorted, without the hidden files that operating systems leave.

    Unless `quiet`, warnings count the other files and name each unreadable subfolder. With
    `or_sounds`, a folder with no image gives its sound files.
    """

    def on_error(error: OSError) -> None:
        if Path(error.filename) == folder:
            with wrap_os_errors(folder, "cannot be read"):
                raise error
        if not quiet:
            log.warning("%s: left out, since it cannot be read: %s", error.filename, cause(error))

    found, visited = [], set()
    for root, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(root, name).resolve() not in visited
        ]
        found += [Path(root, name) for name in files if not _SYSTEM_FILE.fullmatch(name)]
    kinds = {"photos": SUFFIXES, "sound": SOUND_SUFFIXES if or_sounds else ()}
    for kind, suffixes in kinds.items():
        if chosen := [path for path in found if path.suffix.lower() in suffixes]:
            if not quiet:
                others = [path for path in found if path.suffix.lower() not in suffixes]
                report_skipped(folder, others, f"in no format for {kind}")
            return sorted(chosen)
    return []


def report_skipped(folder: Path, paths: Sequence[Path], why: str) -> None:
    """Warn of the files in a folder that are not used, with a count for each suffix."""
    if paths:
        suffixes = Counter(path.suffix.lower() or "with no suffix" for path in paths)
        listed = ", ".join(f"{n} {suffix}" for suffix, n in suffixes.most_common(_MAX_SUFFIXES))
        more = ", and others" * (len(suffixes) > _MAX_SUFFIXES)
        files = "file" + "s" * (len(paths) > 1)
        log.warning("%s: left out %d %s, %s: %s%s", folder, len(paths), files, why, listed, more)


def file_error(path: Path, error: Exception) -> MienError:
    """Any failure with one file, as a one-line error that names the file.

    Missing models would fail every file alike, so that error is raised instead.
    """
    if isinstance(error, ModelsMissing):
        raise MienError(str(error)) from error
    if isinstance(error, MienError):
        return error if str(path) in str(error) else MienError(f"{path}: {error}")
    reason = " ".join(cause(error).split())
    return MienError(f"{path}: cannot be read: {type(error).__name__}: {reason}".rstrip(": "))
