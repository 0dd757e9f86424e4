"""The options of `mien doctor`."""

import argparse
from typing import Final

REINSTALL: Final = "Install Mien again, in a new environment."

CHECKS: Final = {
    "libraries": REINSTALL,
    "cameras": "Unplug the cameras, and plug them in one at a time to find the one at fault.",
    "graphics": "Update the graphics driver.",
    "tracking": REINSTALL,
    "ports": REINSTALL,
    "extras": REINSTALL,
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
