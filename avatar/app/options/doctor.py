"""The options of `mien doctor`."""

import argparse

from avatar.doctor.checks import CHECKS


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
