"""The table of checks, and the results that they yield. `--help` imports this, so it is light."""

import shlex
import subprocess
import sys
import textwrap
from collections.abc import Sequence
from enum import StrEnum
from functools import partial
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
"""The check modules of this package, each with the remedy to print if it crashes or hangs."""

TARGET_FPS: Final = 30
BENCHMARK_FRAMES: Final = 120
BENCHMARK_SECONDS: Final = 1.0
"""A speed test ends after this many frames or seconds, whichever comes first."""


class CheckStatus(StrEnum):
    """A fault stops the mirror from working. With a warning it works, but not fully."""

    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    FAULT = "FAULT"


class CheckResult(NamedTuple):
    """One fact about this computer, and what to do about it. `commands` are to be run in order."""

    status: CheckStatus
    message: str
    remedy: str = ""
    commands: Sequence[str] = ()

    def __str__(self) -> str:
        margin = " " * 11
        lines = _wrap(self.message, f"  {self.status:<9}", margin)
        lines += _wrap(self.remedy, margin + "-> ", margin + "   ")
        return "\n".join(lines + [f"{margin}   {command}" for command in self.commands])


ok: Final = partial(CheckResult, CheckStatus.OK)
note: Final = partial(CheckResult, CheckStatus.NOTE)
warning: Final = partial(CheckResult, CheckStatus.WARNING)
fault: Final = partial(CheckResult, CheckStatus.FAULT)


def result_from_error(error: Exception) -> CheckResult:
    """A fault from an error whose last sentence is its remedy, perhaps ending "run: COMMAND"."""
    message, _, remedy = str(error).rpartition(". ")
    if not message:
        return fault(remedy)
    advice, run, command = remedy.partition("run: ")
    return fault(message, advice + run, [command] if run else ())


def pip_command(arguments: str) -> str:
    """The shell command that runs pip in the Python that Mien is installed for."""
    quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"{quote([sys.executable])} -m pip {arguments}"


def _wrap(text: str, first_indent: str, indent: str) -> list[str]:
    # A command in a remedy must survive being copied.
    return textwrap.wrap(
        text, 100, initial_indent=first_indent, subsequent_indent=indent,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
