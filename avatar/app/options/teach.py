"""The options of `mien teach`."""

import argparse

from avatar.app.options.common import add_force, size


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A lesson adds to what was taught before. With --force it replaces the earlier examples "
        "of the same expressions."
    )
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="the person's pictures, in a folder for each expression (default: use the camera)",
    )
    add("--person", required=True, metavar="NAME", help="whose profile to add to")
    add(
        "--add",
        action="append",
        default=[],
        metavar="NAME",
        help="teach an expression of your own, which gets a code from 8 up; "
        "the window then asks only for those named (repeatable)",
    )
    add(
        "--forget",
        action="append",
        default=[],
        metavar="NAME",
        help="remove the examples of an expression (repeatable)",
    )
    add(
        "--source",
        metavar="SOURCE",
        help="a camera, a stream or a video (default: the first camera)",
    )
    add("--avatar", metavar="NAME|FILE", help="the character that shows each face")
    add("--size", type=size, default=(1280, 720), metavar="WxH", help="default: 1280x720")
    add_force(parser)
