"""The rules for files: an input must be there, and every output is written through `OutputFile`."""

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

# MERGED from avatar.dated:
# Outputs' names that hold the date and time.

# Only the codes that every system knows.
_CODE = re.compile(r"%[YymdjHMSFaAbB%]")
_PART = re.compile(r"[^/\\]+")
_ESCAPES = re.compile(r"(?:[^%]|%[0-9A-Fa-f]{2})*")
_FORMS = {"": "", "%%": "%", "%Y": r"\d{4}", "%j": r"[0-3]\d\d", "%y": r"\d\d"}
_FORMS |= {"%m": "0[1-9]|1[0-2]", "%d": r"[0-2]\d|3[01]", "%H": r"[01]\d|2[0-3]"}
_FORMS |= dict.fromkeys(("%M", "%S"), r"[0-5]\d")
_WORDS = {"%a": calendar.day_abbr[:], "%A": calendar.day_name[:]}
_WORDS |= {"%b": calendar.month_abbr[1:], "%B": calendar.month_name[1:]}
_FORMS |= {code: "|".join(map(re.escape, words)) for code, words in _WORDS.items()}
_STUB = 0.1
"""The share of the largest file's size under which a file is a stub."""


def has_date_codes(name: str) -> bool:
    """Whether a name holds a date or time code."""
    return any(code != "%%" for code in _CODE.findall(_pattern(name)))


def expand_date_codes(name: str, moment: datetime) -> Path:
    """The name for this moment."""
    return Path(_CODE.sub(lambda code: moment.strftime(code[0]), _pattern(name)))


def matching_files(name: str) -> list[Path]:
    """The files whose names `claim_output` could have made from a dated one, the oldest first."""
    whole = Path(_CODE.sub(lambda code: "%Y-%m-%d" if code[0] == "%F" else code[0], _pattern(name)))
    parts = _CODE.split(str(whole.with_suffix("")))
    codes = [*_CODE.findall(str(whole.with_suffix(""))), ""]
    pairs = zip(parts, codes, strict=True)
    stem = "".join(f"{re.escape(part)}({_FORMS[code]})" for part, code in pairs)
    form = re.compile(rf"{stem}(-\d+)?{re.escape(whole.suffix)}")
    found = glob.glob("*".join(map(glob.escape, parts)) + "*")  # noqa: PTH207 (it may be absolute)
    paths = [Path(each) for each in found if form.fullmatch(each)]
    return sorted(filter(Path.is_file, paths), key=os.path.getmtime)


def expired_files(name: str, kept: int) -> list[Path]:
    """Those of a dated name's files that are not among the newest `kept`.

    Stubs are counted apart, so that a run of restarts cannot push out whole recordings.
    """
    sizes = {}
    for path in reversed(matching_files(name)):
        # Another run may be clearing out too.
        with suppress(FileNotFoundError):
            sizes[path] = path.stat().st_size
    least = _STUB * max(sizes.values(), default=0)
    whole = [path for path, size in sizes.items() if size >= least]
    stubs = [path for path, size in sizes.items() if size < least]
    return whole[kept:] + stubs[kept:]


def _pattern(name: str) -> str:
    """The name with `%%` for each `%` in a file's or a folder's name that is meant as typed."""
    return _PART.sub(lambda part: part[0].replace("%", "%" * (1 + _is_literal(part[0]))), name)


def _is_literal(part: str) -> bool:
    """As `100%.mp4` is, and a name copied from a URL, where `%d0%b0` is a letter."""
    from_url = _ESCAPES.fullmatch(part) and "\ufffd" not in unquote(part)
    return bool(from_url) or "%" in _CODE.sub("", part)


log = logging.getLogger(__name__)

_UNWRITABLE: Final = "cannot be written"
_LOCK_SECONDS: Final = 30.0


class FileInUse(MienError):
    """Another run is writing a file of this name."""


class OutputFile:
    """A name that this run alone may write, until the `with` block ends or it is closed.

    A writer calls `open`, `write`, and `checkpoint` whenever the file would open as it stands.
    Nothing after the last checkpoint is ever kept. An earlier file is replaced on closing, and
    only if nothing `failed`; otherwise the new one stays beside it as `NAME.unfinished.SUFFIX`.

    `place` is where the new file is meanwhile. If `remark` is not None, the user is told of the
    saved file, with that remark.
    """

    def __init__(self, path: Path, *, wait: bool = False) -> None:
        self.path = self.place = path
        self.failed = False
        self.remark: str | None = None
        self._lock: ExitStack | None = ExitStack()
        self._lock.enter_context(locked(path, wait=wait))
        self._file: FileIO | None = None
        self._whole: int | None = None
        self._streaming = False
        with wrap_os_errors(path, _UNWRITABLE):
            self._real = Path(os.path.realpath(path))
            self.replaces = path.is_file()
            # A pipe or a device must stay what it is.
            self._special = path.exists() and not self.replaces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        self.failed |= fault is not None
        self.close()

    def open(self, *, streaming: bool = False) -> FileIO:
        """Make the file. A `streaming` one outlasts a kill, so if new it has its name at once."""
        self._streaming = streaming
        with self._blaming():
            if self._special:
                self._file = FileIO(self.path, "w")
            elif streaming and not self.replaces:
                self.place, self._file = self._real, FileIO(self._real, "x")
            else:
                self._file = self._open_draft()
        return self._file

    def write(self, data: bytes | memoryview) -> None:
        """Hand all of `data` to the system."""
        assert self._file
        with self._blaming():
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]

    def checkpoint(self) -> None:
        """What has been written so far is worth keeping."""
        assert self._file
        with self._blaming():
            self._whole = os.fstat(self._file.fileno()).st_size

    def write_whole(self, content: bytes) -> None:
        """Write a file that is all in memory."""
        self.open()
        self.write(content)
        self.checkpoint()

    def adopt(self, finished: Path) -> None:
        """Move in a whole file from a `temp_dir_beside`, in place of anything written so far."""
        file = self._file or self.open()
        with self._blaming():
            if self._special:
                self.write(finished.read_bytes())
            else:
                file.close()
                finished.replace(self.place)
                self._file = FileIO(self.place, "r+")
        self.checkpoint()

    def close(self) -> None:
        """Settle what is kept and under which name, and free the name."""
        lock, self._lock = self._lock, None
        if lock is None:
            return
        with lock:
            kept = self._file is not None and self._settle(self._file)
        if self.remark is not None and not self.failed:
            if kept:
                log.info("saved %s%s", self._real, self.remark)
            else:
                log.warning("%s: not saved, since there was nothing to write", self.path)

    def _open_draft(self) -> FileIO:
        for number in count():
            self.place = self._real.with_stem(f"{self._real.stem}.unfinished{number or ''}")
            with suppress(FileExistsError):
                file = FileIO(self.place, "x")
                break
        self._lend_permissions()
        return file

    def _lend_permissions(self) -> None:
        """A private file stays private, on a disk that has permissions."""
        with suppress(OSError):
            shutil.copymode(self._real, self.place)

    def _settle(self, file: FileIO) -> bool:
        drafted = not self._special and self.place != self._real
        try:
            with self._blaming(), file:
                if self.failed and not self._special:
                    file.truncate(self._whole or 0)
                elif drafted:
                    os.fsync(file.fileno())
        except MienError:
            # Some disks own up to being full only now.
            if drafted and not self._streaming:
                self.place.unlink(missing_ok=True)
            raise
        if self._whole is None and not self._special:
            with self._blaming():
                self.place.unlink(missing_ok=True)
        elif drafted and self.failed and self.replaces:
            log.warning("%s is unchanged; what was written is in %s", self.path, self.place)
        elif drafted:
            self._rename()
        return self._whole is not None

    def _rename(self) -> None:
        try:
            if not self.replaces:
                # Another program may have taken the name meanwhile.
                self._real.touch(exist_ok=False)
            self._lend_permissions()
            self.place.replace(self._real)
        except OSError as error:
            self.failed = True
            kept = f"what was written is in {self.place}"
            raise MienError(f"{self.path}: {_UNWRITABLE}: {cause(error)}; {kept}") from error
        self.place = self._real

    @contextmanager
    def _blaming(self) -> Iterator[None]:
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
    """Claim the output that the user called `name`. No file is touched yet.

    Date and time codes are filled in. A name that has them asks for a new file each time, so it
    is numbered if it is taken, and its folders are made. With `numbering`, any name is numbered.
    """
    if is_url(name):
        raise UsageError(f"{name}: this output must be a file, not a URL")
    path = expand_date_codes(name, now or datetime.now())
    with wrap_os_errors(path, _UNWRITABLE), ExitStack() as undo:
        if dated := has_date_codes(name):
            _check_suffix(path, suffixes)
            path.parent.mkdir(parents=True, exist_ok=True)
        output = _first_free(path, force) if dated or numbering else OutputFile(path)
        undo.enter_context(output)
        path = output.path
        if path.exists() and any(_same_file(path, each) for each in inputs):
            raise MienError(f"{path}: is also an input; choose another name for the output")
        _check_suffix(path, suffixes)
        _check_writable(path, force)
        undo.pop_all()
    output.remark = ""
    return output


def _first_free(path: Path, force: bool) -> OutputFile:
    """Claim the name, or else the same with `-2`, `-3` and so on.

    `force` takes the name itself though it is a file's, but not while another run is writing it.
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


@contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """In the block no other run has this name. If one has it now, raise `FileInUse` or `wait`.

    The system frees the lock of a run that is killed. The lock's file is in the temporary folder,
    so that it leaves nothing among the user's own, whose disk may have no locks.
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


def replace_file(path: Path, content: bytes) -> None:
    """Write one of Mien's own files whole, or leave the earlier one."""
    with OutputFile(path, wait=True) as output:
        output.write_whole(content)


@contextmanager
def temp_dir_beside(path: Path) -> Iterator[Path]:
    """A temporary folder on an output's disk, which is the one known to have room."""
    with wrap_os_errors(path, _UNWRITABLE):
        scratch = tempfile.TemporaryDirectory(prefix=".mien-", dir=path.resolve().parent)
    with scratch as folder:
        yield Path(folder)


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
