"""The table of checks, their results, and a speed test. `--help` imports this, so it is light."""

import shlex
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import Final, NamedTuple

REINSTALL: Final = "Install Mien again, in a new environment."

CHECKS: Final = {
    "libraries": REINSTALL,
    "cameras": "Unplug the cameras, and plug them in one at a time to find the one at fault.",
    "microphones": "Restart the system's sound service, or unplug the sound devices.",
    "graphics": "Update the graphics driver.",
    "tracking": REINSTALL,
    "ports": REINSTALL,
    "extras": REINSTALL,
}
"""The check modules of this package, each with the remedy to print if it crashes or hangs."""

TARGET_FPS: Final = 30
_BENCHMARK_FRAMES, _BENCHMARK_SECONDS = 120, 1.0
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


def benchmark[In, Out](step: Callable[[In], Out], frames: Iterable[In]) -> tuple[list[Out], float]:
    """What `step` returns for each frame, and its rate in frames a second.

    The first frame is not counted: networks warm up during it, and drivers compile their shaders.
    """
    results, seconds = [], []
    for frame in islice(frames, _BENCHMARK_FRAMES):
        start = time.perf_counter()
        results.append(step(frame))
        seconds.append(time.perf_counter() - start)
        if sum(seconds[1:]) > _BENCHMARK_SECONDS:
            break
    return results, len(seconds[1:]) / sum(seconds[1:])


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
