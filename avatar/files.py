"""The rules for the files that a user names: inputs must be there, and outputs destroy nothing."""

import os
import re
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from avatar.errors import MienError, UsageError, blaming

# Only the codes that every system knows, so that a name like `100%.mp4` stays as it is.
_DATE_CODE = re.compile(r"%[YymdjHMSFaAbB%]")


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
    moment = now or datetime.now()
    filled = _DATE_CODE.sub(lambda code: moment.strftime(code[0]), name)
    path = Path(filled)
    with blaming(path, "cannot be written"):
        if filled != name.replace("%%", "%"):
            _check_suffix(path, suffixes)
            path.parent.mkdir(parents=True, exist_ok=True)
            path = path if force else _unused(path)
        if path.exists() and any(_same_file(path, each) for each in inputs):
            raise MienError(f"{path}: is also an input; choose another name for the output")
        _check_suffix(path, suffixes)
        _check_writable(path, force)
    return path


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
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
