"""What a check finds, and how it is printed."""

import textwrap
from enum import StrEnum
from typing import Final, NamedTuple

FULL_RATE: Final = 30
"""The frames a second that a mirror should reach."""


class Verdict(StrEnum):
    """A `fault` stops the mirror from working. With a `warning` it works, but not fully."""

    OK = "ok"
    NOTE = "note"
    WARNING = "warning"
    FAULT = "FAULT"


class Finding(NamedTuple):
    """One fact about this computer, and what to do about it."""

    verdict: Verdict
    fact: str
    remedy: str = ""

    def __str__(self) -> str:
        margin = " " * 11
        lines = _wrapped(self.fact, f"  {self.verdict:<9}", margin)
        return "\n".join(lines + _wrapped(self.remedy, margin + "-> ", margin + "   "))


def _wrapped(text: str, first: str, later: str) -> list[str]:
    # A command in a remedy must survive being copied.
    return textwrap.wrap(
        text, 100, initial_indent=first, subsequent_indent=later,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
