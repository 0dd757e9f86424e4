"""From what the user typed to files."""

import glob
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from avatar.app.labelled.folders import pictures_under
from avatar.errors import MienError

log = logging.getLogger(__name__)


def expand(names: Iterable[str]) -> Iterator[str]:
    """Each file's name: a folder stands for the photos under it, and a pattern for its matches."""
    empty, found = [], False
    for name in names:
        # Windows' shells leave patterns to the program.
        is_pattern = glob.escape(name) != name and not os.path.lexists(name)
        matches = sorted(glob.glob(name, recursive=True)) if is_pattern else []  # noqa: PTH207
        for match in matches or [name]:
            if match == "demo" or not os.path.isdir(match):  # noqa: PTH112 (any text may come)
                found = True
                yield match
            elif "**" in name and matches:
                continue
            elif photos := pictures_under(Path(match)):
                found = True
                yield from map(str, photos)
            else:
                empty.append(f"{match}: is a folder with no photos in it")
    if empty and not found:
        raise MienError(empty[0])
    for message in empty:
        log.warning("%s", message)
