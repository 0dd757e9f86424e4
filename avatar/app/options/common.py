"""The options that several commands share."""

import argparse
import re
from collections.abc import Callable

from avatar.app.choices import SIDES
from perception.names import (
    CLASSIFIERS,
    MOST_FACES,
    MOUTH_CLASSIFIERS,
    TRACKERS,
    VALENCE_CLASSIFIERS,
)


def add_character(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--scene",
        metavar="NAME|FILE",
        help="mirror, mimic, companion, stream, installation or a TOML file; options override it",
    )
    add("--avatar", metavar="NAME|FILE", help="walter (the default), maxine, or a VRM or glTF file")
    add("--background", metavar="WHAT", help="curtain, green, transparent, a colour or a picture")


def add_perception(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--person", metavar="NAME", help="use this person's saved neutral and taught expressions")
    add_tracker(parser)
    for name, methods, label in (
        ("classifier", CLASSIFIERS, "emotion"),
        ("valence", VALENCE_CLASSIFIERS, "valence"),
        ("mouth", MOUTH_CLASSIFIERS, "mouth's shape"),
    ):
        add(f"--{name}", choices=methods, default=methods[0], help=f"how the {label} is read")
    add(
        "--faces",
        type=int,
        choices=range(1, MOST_FACES + 1),
        metavar="N",
        help=f"read up to N faces, from 1 to {MOST_FACES} (default: 1, and all in a photo)",
    )
    add("--landmarks", action="store_true", help="put the tracked points in the take")
    add(
        "--mirrored",
        action=argparse.BooleanOptionalAction,
        help="swap left and right in takes and OSC",
    )


def add_tracker(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracker", choices=TRACKERS, default=TRACKERS[0], help=f"default: {TRACKERS[0]}"
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an existing output")


def between(least: float, most: float, kind: type[float] = float) -> Callable[[str], float]:
    """The type of an option that is a number in this range, and a whole one if `kind` is `int`."""
    form = r"-?[0-9]+" if kind is int else r"-?[0-9]*\.?[0-9]+"

    def number(text: str) -> float:
        if not (re.fullmatch(form, text) and least <= float(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
        return kind(text)

    return number


def size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,5})[xX]([0-9]{1,5})", text)
    if not sides or any(int(side) not in SIDES for side in sides.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size like 1280x720, with sides from {SIDES[0]} to {SIDES[-1]}"
        )
    return int(sides[1]), int(sides[2])
