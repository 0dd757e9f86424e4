"""The options of `mien export`."""

import argparse
from pathlib import Path

from avatar.app.options.common import add_force


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("example", choices=("godot", "unity", "puredata"))
    add("folder", type=_folder, metavar="FOLDER", help="a new folder, or your own project's")
    add("--avatar", metavar="NAME", help="walter (the default) or maxine")
    add_force(parser)
    parser.epilog = None


def _folder(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)
