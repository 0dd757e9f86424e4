"""The options of `mien analyze`."""

import argparse

from avatar.app.options.common import add_force, add_perception


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a photo, a video, a take, or demo")
    add("-o", "--output", required=True, metavar="OUT", help="a take (.jsonl) or a table (.csv)")
    add_perception(parser)
    add_force(parser)
