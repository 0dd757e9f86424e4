"""The rules for the files that a user names: inputs must be there, and outputs destroy nothing."""

import glob
import os
import re
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from avatar.errors import MienError, UsageError, blaming

# Only the codes that every system knows, so that a name like `100%.mp4` stays as it is.
_DATE_CODE = re.compile(r"%[YymdjHMSFaAbB%]")
_DATE_FORMS = {"": "", "%%": "%", "%Y": r"\d{4}", "%j": r"\d{3}"}
_DATE_FORMS |= {f"%{code}": r"\d\d" for code in "ymdHMS"}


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


def is_dated(name: str) -> bool:
    """Whether an output's name holds a date or time code."""
    return any(code != "%%" for code in _DATE_CODE.findall(name))


def made_from(name: str) -> list[Path]:
    """The files whose names `plan_output` could have made from a dated one, the oldest first."""
    whole = Path(name.replace("%F", "%Y-%m-%d"))
    parts = _DATE_CODE.split(str(whole.with_suffix("")))
    codes = [*_DATE_CODE.findall(str(whole.with_suffix(""))), ""]
    pairs = zip(parts, codes, strict=True)
    stem = "".join(re.escape(part) + _DATE_FORMS.get(code, r"[^\W\d]+") for part, code in pairs)
    form = re.compile(rf"{stem}(-\d+)?{re.escape(whole.suffix)}")
    found = glob.glob("*".join(map(glob.escape, parts)) + "*")  # noqa: PTH207 (it may be absolute)
    paths = [Path(each) for each in found if form.fullmatch(each)]
    return sorted(filter(Path.is_file, paths), key=os.path.getmtime)


def replace_file(path: Path, text: str) -> None:
    """Write a text file in one step, so that a crash leaves the earlier one whole."""
    path = path.resolve()
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    with blaming(path, "cannot be written"):
        try:
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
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
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
