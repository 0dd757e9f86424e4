"""The options of `mien mirror`."""

import argparse
import re

from avatar.app.choices import BEHAVIOURS, MOST_EXAGGERATION
from avatar.app.options.common import add_character, add_force, add_perception, size


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a camera's number or name, a video, a stream URL, a photo, a take, or demo "
        "(default: the first camera)",
    )
    add_character(parser)
    add("--size", type=size, metavar="WxH", help="default: 1280x720")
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
    add_perception(parser)
    add_force(parser)


def _exaggeration(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+", text) and float(text) <= MOST_EXAGGERATION):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {MOST_EXAGGERATION}")
    return float(text)
