"""What a check finds, and how it is printed."""

import shlex
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from enum import StrEnum
from typing import Final, NamedTuple

REINSTALL: Final = "Install Mien again, in a new environment."

CHECKS: Final = {
    "libraries": REINSTALL,
    "cameras": "Unplug the cameras, and plug them in one at a time to find the one at fault.",
    "graphics": "Update the graphics driver.",
    "tracking": REINSTALL,
    "ports": REINSTALL,
    "extras": REINSTALL,
}
"""The check modules of this package, each with the remedy for its crashing or hanging."""

FULL_RATE: Final = 30
"""The frames a second that a mirror should reach."""


class CheckStatus(StrEnum):
    """A `fault` stops the mirror from working. With a `warning` it works, but not fully."""

    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    FAULT = "FAULT"


class CheckResult(NamedTuple):
    """One fact about this computer, and what to do about it. `commands` are to be typed in turn."""

    status: CheckStatus
    message: str
    remedy: str = ""
    commands: Sequence[str] = ()

    def __str__(self) -> str:
        margin = " " * 11
        lines = _wrapped(self.message, f"  {self.status:<9}", margin)
        lines += _wrapped(self.remedy, margin + "-> ", margin + "   ")
        return "\n".join(lines + [f"{margin}   {command}" for command in self.commands])


def result_from_error(error: Exception) -> CheckResult:
    """The fault in an error whose last sentence is its remedy, perhaps ending "run: COMMAND"."""
    fact, _, remedy = str(error).rpartition(". ")
    if not fact:
        return CheckResult(CheckStatus.FAULT, remedy)
    advice, run, command = remedy.partition("run: ")
    return CheckResult(CheckStatus.FAULT, fact, advice + run, [command] if run else ())


def pip(arguments: str) -> str:
    """The command that runs the pip of the Python that Mien is installed for."""
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"{quoted([sys.executable])} -m pip {arguments}"


def _wrapped(text: str, first: str, later: str) -> list[str]:
    # A command in a remedy must survive being copied.
    return textwrap.wrap(
        text, 100, initial_indent=first, subsequent_indent=later,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
