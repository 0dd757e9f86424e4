"""The options of `mien cameraman`."""

import argparse

from avatar.app.options.coding import add_coding
from avatar.app.options.common import between, size
from avatar.app.options.filming import add_filming
from avatar.cameraman.style import MAX_CROP_ZOOM, FramingStyle
from perception.names import MOST_FACES

_STYLE = (
    ("face_size", 0.05, 0.9, "the face's height, as a share of the picture's"),
    ("lift", -0.3, 0.3, "how far above the middle the face sits, in picture heights"),
    ("dead_zone", 0.01, 0.4, "how far the face may stray, in picture heights"),
    ("pace", 0.1, 1, "less is lazier"),
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_filming(parser, "a video, a stream URL")
    add("-o", "--output", "--record", metavar="OUT", help="a video file, or a stream URL")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--size", type=size, metavar="WxH", help="default: the source's, to 1080p")
    shape.add_argument("--aspect", type=_aspect, metavar="W:H", help="a shape, such as 9:16")
    for name, least, most, meaning in _STYLE:
        add(
            f"--{name.replace('_', '-')}",
            type=between(least, most),
            default=getattr(FramingStyle(), name),
            metavar="X",
            help=f"{meaning}; from {least} to {most} (default: %(default)s)",
        )
    add(
        "--max-zoom",
        type=between(1, 30),
        metavar="X",
        help=f"the most magnification (default: {MAX_CROP_ZOOM}, and a PTZ camera's own)",
    )
    add(
        "--faces",
        type=int,
        choices=range(1, MOST_FACES + 1),
        default=4,
        metavar="N",
        help=f"frame up to N people, from 1 to {MOST_FACES} (default: %(default)s)",
    )
    add_coding(parser)


def _aspect(text: str) -> float:
    try:
        width, height = map(between(0.1, 9999), text.split(":"))
    except ValueError, argparse.ArgumentTypeError:
        width, height = 0, 1
    if not 1 / 4 <= width / height <= 4:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape like 9:16, from 1:4 to 4:1")
    return width / height
