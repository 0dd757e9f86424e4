"""The options of `mien doctor`."""

import argparse
from typing import Final

_REINSTALL = "Install Mien again, in a new environment."

CHECKS: Final = {
    "cameras": "Unplug the cameras, and plug them in one at a time to find the one at fault.",
    "graphics": "Update the graphics driver.",
    "tracking": _REINSTALL,
    "ports": _REINSTALL,
    "extras": _REINSTALL,
}
"""The modules of `avatar.app.doctor`, each with the remedy for its crashing or hanging."""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        action="append",
        dest="checks",
        choices=CHECKS,
        metavar="CHECK",
        help=f"run just this check, of {', '.join(CHECKS)} (repeatable)",
    )
    parser.epilog = "The exit status is 1 if there is a fault. Warnings leave it at 0."
