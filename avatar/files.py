"""The rules for the files that a user names: inputs must be there, and outputs destroy nothing."""

import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from avatar.dated import filled, is_dated
from avatar.errors import MienError, UsageError, blaming

log = logging.getLogger(__name__)


def check_input(path: Path) -> None:
    """Raise `MienError` unless `path` is a file that can be read and is not empty."""
    with blaming(path, "cannot be read"):
        if not path.exists():
            raise MienError(f"{path}: no such file")
        if path.is_dir():
            raise MienError(f"{path}: is a folder, not a file")
        if path.is_file():
            with path.open("rb") as file:
                if not file.read(1):
                    raise MienError(f"{path}: the file is empty")


def plan_output(
    name: str,
    suffixes: Collection[str],
    *,
    force: bool = False,
    inputs: Iterable[str | Path] = (),
    now: datetime | None = None,
) -> Path:
    """Where the output that the user called `name` goes. No file is touched yet.

    Date and time codes are filled in. A name that has them asks for a new file each time, so it
    is numbered if it is taken, and its folders are made.
    """
    path = filled(name, now or datetime.now())
    with blaming(path, "cannot be written"):
        if is_dated(name):
            _check_suffix(path, suffixes)
            path.parent.mkdir(parents=True, exist_ok=True)
            path = path if force else _unused(path)
        if path.exists() and any(_same_file(path, each) for each in inputs):
            raise MienError(f"{path}: is also an input; choose another name for the output")
        _check_suffix(path, suffixes)
        _check_writable(path, force)
    return path


def draft_for(path: Path) -> Path:
    """A free name beside a file for its successor: `NAME.unfinished.SUFFIX`."""
    real = path.resolve()
    return _first_free(real.with_stem(f"{real.stem}.unfinished{n or ''}") for n in count())


def lend_permissions(path: Path, draft: Path) -> None:
    """A private file stays private, on a disk that has permissions."""
    with suppress(OSError):
        shutil.copymode(path, draft)


def put_in_place(draft: Path, path: Path) -> None:
    """Replace `path` in one step, once the draft is on the disk."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    lend_permissions(path, draft)
    draft.replace(path.resolve())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write `path`: there if it is new, and else beside it until the block ends well."""
    if not path.is_file():
        yield path
        return
    draft = draft_for(path)
    try:
        yield draft
    except BaseException:
        if draft.exists():
            log.warning("%s is unchanged; what was written is in %s", path, draft)
        raise
    if draft.exists():
        with blaming(path, "cannot be written"):
            put_in_place(draft, path)


def replace_file(path: Path, content: str | bytes) -> None:
    """Write all of it or nothing, so that a crash or a full disk leaves the earlier file whole."""
    data = content.encode() if isinstance(content, str) else content
    with blaming(path, "cannot be written"):
        if path.exists() and not path.is_file():
            # A pipe or a device must stay what it is.
            path.write_bytes(data)
            return
        draft = draft_for(path)
        # Only a draft of our own may be removed.
        draft.touch(exist_ok=False)
        try:
            draft.write_bytes(data)
            put_in_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def check_transparency(path: Path, suffixes: Collection[str]) -> None:
    """Raise `UsageError` unless `path` has one of the suffixes whose formats keep alpha."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: cannot be transparent; use {' or '.join(suffixes)}")


def _check_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: unknown format; the name must end in {' or '.join(suffixes)}")


def _check_writable(path: Path, force: bool) -> None:
    if path.is_dir():
        raise MienError(f"{path}: is a folder, not a file")
    if os.path.lexists(path) and not force:
        raise MienError(f"{path}: already exists; add --force to replace it")
    if not path.parent.is_dir():
        raise MienError(f"{path}: cannot be written: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise MienError(f"{path}: cannot be written: permission denied")


def _same_file(path: Path, other: str | Path) -> bool:
    return os.path.exists(other) and path.samefile(other)  # noqa: PTH110 (it may be a long URL)


def _unused(path: Path) -> Path:
    return _first_free(path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))


def _first_free(names: Iterable[Path]) -> Path:
    return next(name for name in names if not os.path.lexists(name))
