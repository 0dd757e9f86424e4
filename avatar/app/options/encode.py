"""The options of `mien encode`."""

import argparse

from avatar.app.options.coding import add_coding
from avatar.app.options.common import add_force, add_tracker


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        metavar="INPUT",
        help="a video, a photo, a camera's number or name, a stream URL, or demo",
    )
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help=".mp4, .mov, .mkv, .webm or .ts; an rtmp, rtmps, rtsp, rtp, udp or tcp URL; "
        "for a photo, .jpg or .webp",
    )
    add_coding(parser)
    add(
        "--compare",
        action="store_true",
        help="write a plain and a preferential encode of equal size side by side, and measure both",
    )
    add_tracker(parser)
    add_force(parser)
