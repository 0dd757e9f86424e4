"""Outputs' names that hold the date and time."""

import calendar
import glob
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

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


def is_dated(name: str) -> bool:
    """Whether a name holds a date or time code."""
    return any(code != "%%" for code in _CODE.findall(_pattern(name)))


def filled(name: str, moment: datetime) -> Path:
    """The name for this moment."""
    return Path(_CODE.sub(lambda code: moment.strftime(code[0]), _pattern(name)))


def made_from(name: str) -> list[Path]:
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


def surplus(name: str, kept: int) -> list[Path]:
    """Those of a dated name's files that are not among the newest `kept`.

    Stubs are counted apart, so that a run of restarts cannot push out whole recordings.
    """
    sizes = {}
    for path in reversed(made_from(name)):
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
