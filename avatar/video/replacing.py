"""Writing over an earlier file only once its successor is whole."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from avatar.errors import blaming

log = logging.getLogger(__name__)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write `path`: there if it is new, and else beside it until the block ends well."""
    if not path.is_file():
        yield path
        return
    draft = path.with_stem(f"{path.stem}-unfinished-{os.getpid()}")
    try:
        yield draft
    except BaseException:
        if draft.exists():
            log.warning("%s is unchanged; what was written is in %s", path, draft)
        raise
    if draft.exists():
        with blaming(path, "cannot be written"):
            shutil.copymode(path, draft)
            draft.replace(path)


def save_whole(path: Path, content: bytes) -> None:
    """Write all of `content`, or nothing."""
    with replacing(path) as draft, blaming(path, "cannot be written"):
        try:
            draft.write_bytes(content)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
