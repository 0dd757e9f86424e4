"""Checking input files, and naming, locking and atomically replacing output files.

Every output is written through `OutputFile`. Its name may hold `strftime` date and time codes.
"""

import calendar
import glob
import hashlib
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Final, Self
from urllib.parse import unquote

from avatar.errors import MienError, UsageError, cause, wrap_os_errors
from avatar.urls import is_url

log = logging.getLogger(__name__)

# Only the codes that every platform's `strftime` knows.
_DATE_CODE = re.compile(r"%[YymdjHMSFaAbB%]")
_PATH_PART = re.compile(r"[^/\\]+")
_PERCENT_ENCODED = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_CODE_PATTERNS = {"": "", "%%": "%", "%Y": r"\d{4}", "%j": r"[0-3]\d\d", "%y": r"\d\d"}
_CODE_PATTERNS |= {"%m": "0[1-9]|1[0-2]", "%d": r"[0-2]\d|3[01]", "%H": r"[01]\d|2[0-3]"}
_CODE_PATTERNS |= dict.fromkeys(("%M", "%S"), r"[0-5]\d")
_CODE_WORDS = {"%a": calendar.day_abbr[:], "%A": calendar.day_name[:]}
_CODE_WORDS |= {"%b": calendar.month_abbr[1:], "%B": calendar.month_name[1:]}
_CODE_PATTERNS |= {code: "|".join(map(re.escape, words)) for code, words in _CODE_WORDS.items()}
_STUB_SHARE = 0.1
"""A file under this share of the largest one's size is a stub, left by a brief run."""

_UNWRITABLE: Final = "cannot be written"
_LOCK_SECONDS: Final = 30.0


class FileInUse(MienError):
    """Another run is writing a file of this name."""


class OutputFile:
    """A file that only this run may write, until it is closed or its `with` block ends.

    A writer calls `open` and `write`, and `checkpoint` whenever the file is valid as it stands.
    After a failure, it is truncated to the last checkpoint. An existing file is replaced atomically
    on closing, and only if nothing `failed`; otherwise the new one stays beside it as
    `NAME.unfinished.SUFFIX`.

    `current_path` is where the data is until then. Unless `remark` is None, closing logs that the
    file was saved, followed by that remark.
    """

    def __init__(self, path: Path, *, wait: bool = False) -> None:
        self.path = self.current_path = path
        self.failed = False
        self.remark: str | None = None
        self._lock: ExitStack | None = ExitStack()
        self._lock.enter_context(locked(path, wait=wait))
        self._file: FileIO | None = None
        self._checkpoint_size: int | None = None
        self._streaming = False
        with wrap_os_errors(path, _UNWRITABLE):
            self._target = Path(os.path.realpath(path))
            self.replaces = path.is_file()
            # A pipe or a device is never replaced.
            self._in_place = path.exists() and not self.replaces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        self.failed |= fault is not None
        self.close()

    def open(self, *, streaming: bool = False) -> FileIO:
        """Create the file. A `streaming` one survives a kill, so a new one has its name at once."""
        self._streaming = streaming
        with self._failing_on_error():
            if self._in_place:
                self._file = FileIO(self.path, "w")
            elif streaming and not self.replaces:
                self.current_path, self._file = self._target, FileIO(self._target, "x")
            else:
                self._file = self._open_draft()
        return self._file

    def write(self, data: bytes | memoryview) -> None:
        """Write all of `data`, unbuffered."""
        assert self._file
        with self._failing_on_error():
            remaining = memoryview(data)
            while remaining:
                remaining = remaining[self._file.write(remaining) :]

    def checkpoint(self) -> None:
        """Mark what has been written so far as valid."""
        assert self._file
        with self._failing_on_error():
            self._checkpoint_size = os.fstat(self._file.fileno()).st_size

    def write_whole(self, content: bytes) -> None:
        """Write a file that is all in memory."""
        self.open()
        self.write(content)
        self.checkpoint()

    def adopt(self, finished: Path) -> None:
        """Move in a complete file from `temp_dir_beside`, replacing anything written so far."""
        file = self._file or self.open()
        with self._failing_on_error():
            if self._in_place:
                self.write(finished.read_bytes())
            else:
                file.close()
                finished.replace(self.current_path)
                self._file = FileIO(self.current_path, "r+")
        self.checkpoint()

    def close(self) -> None:
        """Commit or discard the file, and release the lock."""
        lock, self._lock = self._lock, None
        if lock is None:
            return
        with lock:
            kept = self._file is not None and self._commit(self._file)
        if self.remark is not None and not self.failed:
            if kept:
                log.info("saved %s%s", self._target, self.remark)
            else:
                log.warning("%s: not saved, since there was nothing to write", self.path)

    def _open_draft(self) -> FileIO:
        for number in count():
            stem = f"{self._target.stem}.unfinished{number or ''}"
            self.current_path = self._target.with_stem(stem)
            with suppress(FileExistsError):
                file = FileIO(self.current_path, "x")
                break
        self._copy_permissions()
        return file

    def _copy_permissions(self) -> None:
        """Keep a private file private, where the file system has permissions."""
        with suppress(OSError):
            shutil.copymode(self._target, self.current_path)

    def _commit(self, file: FileIO) -> bool:
        drafted = not self._in_place and self.current_path != self._target
        try:
            with self._failing_on_error(), file:
                if self.failed and not self._in_place:
                    file.truncate(self._checkpoint_size or 0)
                elif drafted:
                    os.fsync(file.fileno())
        except MienError:
            # Some file systems report a full disk only on closing.
            if drafted and not self._streaming:
                self.current_path.unlink(missing_ok=True)
            raise
        if self._checkpoint_size is None and not self._in_place:
            with self._failing_on_error():
                self.current_path.unlink(missing_ok=True)
        elif drafted and self.failed and self.replaces:
            log.warning("%s is unchanged; what was written is in %s", self.path, self.current_path)
        elif drafted:
            self._rename()
        return self._checkpoint_size is not None

    def _rename(self) -> None:
        try:
            if not self.replaces:
                # Another program may have taken the name meanwhile.
                self._target.touch(exist_ok=False)
            self._copy_permissions()
            self.current_path.replace(self._target)
        except OSError as error:
            self.failed = True
            kept = f"what was written is in {self.current_path}"
            raise MienError(f"{self.path}: {_UNWRITABLE}: {cause(error)}; {kept}") from error
        self.current_path = self._target

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        try:
            with wrap_os_errors(self.path, _UNWRITABLE):
                yield
        except MienError:
            self.failed = True
            raise


def claim_output(
    name: str,
    suffixes: Collection[str],
    *,
    force: bool = False,
    numbering: bool = False,
    inputs: Iterable[str | Path] = (),
    now: datetime | None = None,
) -> OutputFile:
    """Validate and lock the output that the user called `name`. No file is touched yet.

    Date and time codes are expanded. A name that has them asks for a new file each time, so it is
    numbered if it is taken, and its folders are created. With `numbering`, any name that is taken
    is numbered.
    """
    if is_url(name):
        raise UsageError(f"{name}: this output must be a file, not a URL")
    path = expand_date_codes(name, now or datetime.now())
    with wrap_os_errors(path, _UNWRITABLE), ExitStack() as undo:
        if dated := has_date_codes(name):
            _check_suffix(path, suffixes)
            path.parent.mkdir(parents=True, exist_ok=True)
        output = _claim_numbered(path, force) if dated or numbering else OutputFile(path)
        undo.enter_context(output)
        path = output.path
        if path.exists() and any(_same_file(path, each) for each in inputs):
            raise MienError(f"{path}: is also an input; choose another name for the output")
        _check_suffix(path, suffixes)
        _check_writable(path, force)
        undo.pop_all()
    output.remark = ""
    return output


def replace_file(path: Path, content: bytes) -> None:
    """Replace one of Mien's own files atomically."""
    with OutputFile(path, wait=True) as output:
        output.write_whole(content)


@contextmanager
def temp_dir_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on an output's disk, which is the one known to have room."""
    with wrap_os_errors(path, _UNWRITABLE):
        scratch = tempfile.TemporaryDirectory(prefix=".mien-", dir=path.resolve().parent)
    with scratch as folder:
        yield Path(folder)


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold an inter-process lock on `path`. If it is taken, raise `FileInUse`, or `wait`.

    The OS releases the lock of a run that is killed. The lock file is in the temporary folder,
    since the user's folder should stay clean and its file system may have no locks.
    """
    from filelock import FileLock, Timeout

    user = os.getuid() if hasattr(os, "getuid") else ""
    key = os.fsencode(f"{user}{os.path.normcase(os.path.realpath(path))}")
    with wrap_os_errors("the temporary folder", _UNWRITABLE):
        file = Path(tempfile.gettempdir(), f"mien-{hashlib.sha256(key).hexdigest()[:24]}.lock")
        lock = FileLock(file, _LOCK_SECONDS * wait, thread_local=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise FileInUse(f"{path}: another run of Mien is writing it") from error
    try:
        yield
    finally:
        # On Windows, releasing removes the file. Elsewhere only its holder safely can.
        if os.name == "posix":
            file.unlink(missing_ok=True)
        lock.release()


def check_input(path: Path) -> None:
    """Raise `MienError` unless `path` is a file that can be read and is not empty."""
    with wrap_os_errors(path, "cannot be read"):
        if not path.exists():
            raise MienError(f"{path}: no such file")
        if path.is_dir():
            raise MienError(f"{path}: is a folder, not a file")
        if path.is_file():
            with path.open("rb") as file:
                if not file.read(1):
                    raise MienError(f"{path}: the file is empty")


def check_transparency(path: Path, suffixes: Collection[str]) -> None:
    """Raise `UsageError` unless `path` has one of the suffixes whose formats keep alpha."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: cannot be transparent; use {' or '.join(suffixes)}")


def has_date_codes(name: str) -> bool:
    """Whether a name holds a date or time code."""
    return any(code != "%%" for code in _DATE_CODE.findall(_escape_literals(name)))


def expand_date_codes(name: str, when: datetime) -> Path:
    """The name with its date and time codes filled in."""
    return Path(_DATE_CODE.sub(lambda code: when.strftime(code[0]), _escape_literals(name)))


def matching_files(name: str) -> list[Path]:
    """The files that `claim_output` could have named after these date codes, oldest first."""
    escaped = _escape_literals(name)
    path = Path(_DATE_CODE.sub(lambda code: "%Y-%m-%d" if code[0] == "%F" else code[0], escaped))
    base = str(path.with_suffix(""))
    parts = _DATE_CODE.split(base)
    pairs = zip(parts, [*_DATE_CODE.findall(base), ""], strict=True)
    stem = "".join(f"{re.escape(part)}({_CODE_PATTERNS[code]})" for part, code in pairs)
    pattern = re.compile(rf"{stem}(-\d+)?{re.escape(path.suffix)}")
    found = glob.glob("*".join(map(glob.escape, parts)) + "*")  # noqa: PTH207 (it may be absolute)
    paths = [Path(each) for each in found if pattern.fullmatch(each)]
    return sorted(filter(Path.is_file, paths), key=os.path.getmtime)


def expired_files(name: str, kept: int) -> list[Path]:
    """The `matching_files` that are not among the newest `kept`.

    Stubs are counted separately, so that a series of restarts cannot push out full recordings.
    """
    sizes = {}
    for path in reversed(matching_files(name)):
        # Another run may be deleting them too.
        with suppress(FileNotFoundError):
            sizes[path] = path.stat().st_size
    threshold = _STUB_SHARE * max(sizes.values(), default=0)
    full = [path for path, size in sizes.items() if size >= threshold]
    stubs = [path for path, size in sizes.items() if size < threshold]
    return full[kept:] + stubs[kept:]


def _escape_literals(name: str) -> str:
    """The name with `%%` for `%` in each path component that is to be taken literally."""
    return _PATH_PART.sub(lambda part: part[0].replace("%", "%" * (1 + _is_literal(part[0]))), name)


def _is_literal(part: str) -> bool:
    """True for `100%.mp4`, and for a percent-encoded name, in which `%d0%b0` is a letter."""
    from_url = _PERCENT_ENCODED.fullmatch(part) and "\ufffd" not in unquote(part)
    return bool(from_url) or "%" in _DATE_CODE.sub("", part)


def _claim_numbered(path: Path, force: bool) -> OutputFile:
    """Claim the name, or else the first free one with `-2`, `-3` and so on.

    `force` takes the name itself even if the file exists, unless another run is writing it.
    """
    number = 1
    while True:
        name = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        with suppress(FileInUse):
            output = OutputFile(name)
            if (force and number == 1) or not os.path.lexists(name):
                return output
            output.close()
        number += 1


def _check_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: unknown format; the name must end in {' or '.join(suffixes)}")


def _check_writable(path: Path, force: bool) -> None:
    if path.is_dir():
        raise MienError(f"{path}: is a folder, not a file")
    if os.path.lexists(path) and not force:
        raise MienError(f"{path}: already exists; add --force to replace it")
    if not path.parent.is_dir():
        raise MienError(f"{path}: {_UNWRITABLE}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise MienError(f"{path}: {_UNWRITABLE}: permission denied")


def _same_file(path: Path, other: str | Path) -> bool:
    return os.path.exists(other) and path.samefile(other)  # noqa: PTH110 (it may be a long URL)
