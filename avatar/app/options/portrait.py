"""The options of `mien portrait`."""

import argparse
import math
from difflib import get_close_matches

from avatar.app.options.common import add_character, add_force, size
from perception.names import (
    BLENDSHAPES,
    Emotion,
)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="a .png, .jpg or .webp file")
    add_character(parser)
    add("--size", type=size, default=(1024, 1024), metavar="WxH", help="default: 1024x1024")
    add("--emotion", choices=[each.value for each in Emotion], default=Emotion.NEUTRAL.value)
    add(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="NAME=WEIGHT",
        help="set an ARKit shape from 0 to 1, as in jawOpen=0.5 (repeatable)",
    )
    add_force(parser)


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
