"""What the commands that read many files do about one that they cannot use."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from avatar.errors import MienError, cause
from perception.resources import ModelsMissing

log = logging.getLogger(__name__)

_MOST_KINDS = 6


def fault_of(path: Path, error: Exception) -> MienError:
    """Any failure with one file, as a line that names it. Missing models fail every file alike."""
    if isinstance(error, ModelsMissing):
        raise MienError(str(error)) from error
    if isinstance(error, MienError):
        return error if str(path) in str(error) else MienError(f"{path}: {error}")
    reason = " ".join(cause(error).split())
    return MienError(f"{path}: cannot be read: {type(error).__name__}: {reason}".rstrip(": "))


def report_left_out(folder: Path, paths: Sequence[Path], why: str) -> None:
    """Count the files of a folder that are not used, by suffix."""
    if paths:
        kinds = Counter(path.suffix.lower() or "with no suffix" for path in paths)
        listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(_MOST_KINDS))
        more, files = ", and others" * (len(kinds) > _MOST_KINDS), "file" + "s" * (len(paths) > 1)
        log.warning("%s: left out %d %s, %s: %s%s", folder, len(paths), files, why, listed, more)
