"""The options that `mien cameraman` and `mien window` share."""

import argparse

from avatar.app.options.common import add_force, add_tracker, between
from avatar.cameraman.visca.transport import ViscaAddress, parse_visca_address


def add_filming(parser: argparse.ArgumentParser, sources: str) -> None:
    """`sources` says what SOURCE may be, besides a camera."""
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        default="camera",
        metavar="SOURCE",
        help=f"a camera's number or name, {sources}, or demo (default: the first camera)",
    )
    add(
        "--ptz",
        type=_address,
        metavar="ADDRESS",
        help="move a VISCA camera: sony://HOST, udp://HOST or tcp://HOST, with :PORT if need be",
    )
    add("--calibrate", action="store_true", help="measure the PTZ camera again")
    add(
        "--reach",
        type=between(0, 5),
        default=1.0,
        metavar="N",
        help="how far the PTZ camera may turn from where it starts, in wide pictures (default: 1)",
    )
    add("--webcam", action="store_true", help="send the picture to a virtual webcam")
    screen = parser.add_mutually_exclusive_group()
    screen.add_argument("--fullscreen", action="store_true", help="start in full screen")
    screen.add_argument("--headless", action="store_true", help="open no window")
    add_tracker(parser)
    add_force(parser)


def _address(text: str) -> ViscaAddress:
    try:
        return parse_visca_address(text)
    except ValueError as error:
        # The text is not repeated: it may be a stream's URL, with a password in it.
        raise argparse.ArgumentTypeError(str(error)) from error
