"""The options of `mien window`."""

import argparse

from avatar.app.options.common import between, size
from avatar.app.options.filming import add_filming

_PLACES = ("top", "bottom", "left", "right", "middle")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_filming(parser, "a video, a stream URL, a take")
    outlook = parser.add_mutually_exclusive_group()
    outlook.add_argument(
        "--avatar",
        metavar="NAME|FILE",
        help="who is in the room: walter (the default), maxine, or a VRM or glTF file",
    )
    outlook.add_argument(
        "--view",
        metavar="SOURCE",
        help="in place of the room: a panorama, a wide video, or the PTZ camera's picture",
    )
    add(
        "--span",
        type=between(20, 360),
        metavar="DEGREES",
        help="how wide the view is (default: 360 for a 2:1 picture, and otherwise by its shape)",
    )
    add(
        "--screen",
        type=between(4, 400),
        default=24.0,
        metavar="INCHES",
        help="the screen's diagonal (default: 24)",
    )
    add(
        "--fov",
        type=between(10, 170),
        metavar="DEGREES",
        help="the camera's field of view across its picture's longer side (default: 62)",
    )
    add(
        "--camera-at",
        type=_place,
        default=_PLACES[0],
        metavar="PLACE",
        help=f"{', '.join(_PLACES)}, or X,Y in centimetres from the screen's middle (default: top)",
    )
    add(
        "--camera-tilt",
        type=between(-80, 80),
        metavar="DEGREES",
        help="how far the camera looks down (default: at a viewer who faces the screen's middle)",
    )
    add("--size", type=size, default=(1280, 720), metavar="WxH", help="default: 1280x720")
    add("--record", metavar="FILE", help="record what is shown, to .mp4, .mov, .mkv or .webm")


def _place(text: str) -> str | tuple[float, float]:
    if text in _PLACES:
        return text
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not {', '.join(_PLACES)} or X,Y")
    x, y = (between(-500, 500)(each.strip()) / 100 for each in text.split(","))
    return x, y
