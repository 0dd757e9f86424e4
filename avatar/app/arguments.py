"""The commands and their options. Nothing heavy is imported here, so that help is instant."""

import argparse
import math
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from avatar.app.choices import BEHAVIOURS, MOST_EXAGGERATION, SIDES
from avatar.app.learning_options import add_evaluating, add_teaching
from avatar.errors import UsageError
from perception.names import (
    BLENDSHAPES,
    CLASSIFIERS,
    MOST_FACES,
    MOUTH_CLASSIFIERS,
    TRACKERS,
    VALENCE_CLASSIFIERS,
    Emotion,
)

_PATTERNS = "An output's name can hold a date and time, as in mirror-%Y%m%d-%H%M%S.mp4."


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print("mien", version("mien"))
        parser.exit()


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """The options, with the subcommand's name in `command`. With none named, it is the mirror."""
    parser = _Parser(
        prog="mien",
        description="A character makes your face, and your expression goes out over OSC.",
        epilog="With no command, mien runs the mirror. Try: mien mirror demo",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, add_options, summary in (
        ("mirror", _mirror, "show a character that copies the face in a camera or a video"),
        ("analyze", _analyze, "read photos or videos into a take or a table"),
        ("portrait", _portrait, "draw one picture of a character"),
        ("teach", _teach, "learn one person's expressions, in the window or from pictures"),
        ("evaluate", add_evaluating, "score a classifier on labelled pictures"),
    ):
        command = commands.add_parser(name, help=summary, description=summary, epilog=_PATTERNS)
        add_options(command)
        command.add_argument("--force", action="store_true", help="replace an existing output")
    first = arguments[0] if arguments else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["mirror", *arguments]
    return parser.parse_args(arguments)


def _mirror(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a camera's number or name, a video, a stream URL, a photo, a take, or demo "
        "(default: the first camera)",
    )
    _character(parser)
    add("--size", type=_size, metavar="WxH", help="default: 1280x720")
    add("--behaviour", choices=BEHAVIOURS, help="what the character does (default: mirror)")
    add(
        "--exaggeration",
        type=_exaggeration,
        metavar="X",
        help=f"how strongly the face is copied, from 0 to {MOST_EXAGGERATION} (default: 1)",
    )
    add("--voice", metavar="NAME|FILE", help="the companion's Piper voice, or its file or folder")
    add(
        "--osc",
        action="append",
        metavar="PROFILE[@HOST:PORT]",
        help="send readings, as in --osc mien, which goes to 127.0.0.1:9400 (repeatable)",
    )
    add("--record", metavar="FILE", help="record what is shown, to .mp4, .mov, .mkv or .webm")
    add("--take", metavar="FILE", help="save the readings, to .jsonl or .csv")
    add("--no-overlays", action="store_true", help="show the character alone")
    screen = parser.add_mutually_exclusive_group()
    for name, meaning in (
        ("fullscreen", "start in full screen"),
        ("headless", "open no window, and print the emotion codes"),
        ("windowed", "open a plain window, whatever the scene says"),
    ):
        screen.add_argument(
            f"--{name}", action="store_const", dest="screen", const=name, help=meaning
        )
    _perception(parser)


def _analyze(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a photo, a video, a take, or demo")
    add("-o", "--output", required=True, metavar="OUT", help="a take (.jsonl) or a table (.csv)")
    _perception(parser)


def _portrait(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="a .png, .jpg or .webp file")
    _character(parser)
    add("--size", type=_size, default=(1024, 1024), metavar="WxH", help="default: 1024x1024")
    add("--emotion", choices=[each.value for each in Emotion], default=Emotion.NEUTRAL.value)
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=WEIGHT",
        help="set an ARKit shape from 0 to 1, as in jawOpen=0.5 (repeatable)",
    )


def _teach(parser: argparse.ArgumentParser) -> None:
    add_teaching(parser)
    add = parser.add_argument
    add("--avatar", metavar="NAME|FILE", help="the character that shows each face")
    add("--size", type=_size, default=(1280, 720), metavar="WxH", help="default: 1280x720")


def _character(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--scene",
        metavar="NAME|FILE",
        help="mirror, mimic, companion, stream, or a TOML file; other options override it",
    )
    add("--avatar", metavar="NAME|FILE", help="walter (the default), maxine, or a VRM or glTF file")
    add("--background", metavar="WHAT", help="curtain, green, transparent, a colour or a picture")


def _perception(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--person", metavar="NAME", help="use this person's saved neutral and taught expressions")
    add("--tracker", choices=TRACKERS, default=TRACKERS[0])
    add("--classifier", choices=CLASSIFIERS, default=CLASSIFIERS[0])
    add("--valence", choices=VALENCE_CLASSIFIERS, default=VALENCE_CLASSIFIERS[0])
    add("--mouth", choices=MOUTH_CLASSIFIERS, default=MOUTH_CLASSIFIERS[0])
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


def _size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,5})[xX]([0-9]{1,5})", text)
    if not sides or any(int(side) not in SIDES for side in sides.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size like 1280x720, with sides from {SIDES[0]} to {SIDES[-1]}"
        )
    return int(sides[1]), int(sides[2])


def _exaggeration(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+", text) and float(text) <= MOST_EXAGGERATION):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {MOST_EXAGGERATION}")
    return float(text)


def _shape(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    if name not in BLENDSHAPES:
        hint = "".join(f"; try {near}" for near in get_close_matches(name, BLENDSHAPES, n=1))
        raise argparse.ArgumentTypeError(f"{name!r} is not one of the 52 ARKit shapes{hint}")
    try:
        weight = float(number)
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} needs a weight from 0 to 1, as in {name}=0.5")
    return name, weight
