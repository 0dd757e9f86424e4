"""What the commands that read many files do about one that they cannot use."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from avatar.errors import MienError, cause, wrap_os_errors
from avatar.sources.photo import SUFFIXES
from perception.resources import ModelsMissing

_SYSTEM_FILE = re.compile(r"\..*|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def find_images(folder: Path, *, quiet: bool = False) -> list[Path]:
    """Every picture at any depth, in order, without the hidden files that systems leave.

    Unless `quiet`, the other files are counted aloud, and a folder that cannot be read is named.
    """

    def fail(error: OSError) -> None:
        if Path(error.filename) == folder:
            with wrap_os_errors(folder, "cannot be read"):
                raise error
        if not quiet:
            logging.getLogger(__name__).warning(
                "%s: left out, since it cannot be read: %s", error.filename, cause(error)
            )

    found, visited = [], set()
    for root, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(root, name).resolve() not in visited
        ]
        found += [Path(root, name) for name in files if not _SYSTEM_FILE.fullmatch(name)]
    others = [path for path in found if path.suffix.lower() not in SUFFIXES]
    # A folder with no picture at all is the caller's to report.
    if not quiet and len(others) < len(found):
        report_skipped(folder, others, "in no format for photos")
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


log = logging.getLogger(__name__)

_MOST_KINDS = 6


def file_error(path: Path, error: Exception) -> MienError:
    """Any failure with one file, as a line that names it. Missing models fail every file alike."""
    if isinstance(error, ModelsMissing):
        raise MienError(str(error)) from error
    if isinstance(error, MienError):
        return error if str(path) in str(error) else MienError(f"{path}: {error}")
    reason = " ".join(cause(error).split())
    return MienError(f"{path}: cannot be read: {type(error).__name__}: {reason}".rstrip(": "))


def report_skipped(folder: Path, paths: Sequence[Path], why: str) -> None:
    """Count the files of a folder that are not used, by suffix."""
    if paths:
        kinds = Counter(path.suffix.lower() or "with no suffix" for path in paths)
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(_MOST_KINDS))
        more, files = ", and others" * (len(kinds) > _MOST_KINDS), "file" + "s" * (len(paths) > 1)
        log.warning("%s: left out %d %s, %s: %s%s", folder, len(paths), files, why, listed, more)
