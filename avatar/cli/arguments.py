"""Options from the settings' declarations, and parsers for the values that options take."""

import argparse
import math
import os
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Final

from msgspec import convert, inspect

from avatar.cameraman.visca.transport import ViscaAddress, parse_visca_address
from avatar.scene.schema import SIDES, SWITCH_WORDS, Scene
from avatar.scene.settings import Setting, settings_of
from perception.names import BLENDSHAPES

CAMERA_POSITIONS: Final = ("top", "bottom", "left", "right", "middle")

_NAMED_SOURCES = ("demo", "pattern", "osc", "none")
# A URL, or a phone's app.
_SOURCE_FORM = re.compile(r"^\w+(://|@)")


def add_settings(parser: argparse.ArgumentParser, *keys: str, defaults: bool = False) -> None:
    """Add these settings' options. Unless it has its default, one that is not given is None."""
    for key in keys:
        add_setting(parser, settings_of(Scene)[key], default=defaults)


def add_setting(parser: argparse.ArgumentParser, setting: Setting, *, default: bool) -> None:
    """Add the option of a setting, with the type, the bounds and the help that it declares."""
    flag, _, metavar = setting.option.partition(" ")
    kind, text, shown = setting.kind, setting.help, setting.default
    keywords: dict[str, Any] = {"default": setting.default if default else None}
    if not flag.startswith("-"):
        flag, metavar = setting.dest, flag
    if metavar:
        keywords["metavar"] = metavar
    if isinstance(kind, inspect.BoolType):
        keywords["action"], shown = "store_true", None
    elif setting.choices:
        keywords |= {"choices": setting.choices, "type": type(setting.default)}
    elif bounds := setting.bounds:
        keywords["type"] = between(*bounds, int if isinstance(kind, inspect.IntType) else float)
        text += "; from {:g} to {:g}".format(*bounds)
        shown = shown and f"{shown:g}"
    elif isinstance(kind, inspect.IntType | inspect.FloatType):
        keywords["type"] = partial(convert, type=setting.annotation, strict=False)
    elif metavar == "WxH":
        keywords["type"], shown = size, "{}x{}".format(*shown)
    elif setting.key == "audio.microphone":
        keywords["type"] = microphone_name
    text += f" (default: {shown})" if shown and shown != "default" else ""
    parser.add_argument(flag, help=text, **keywords | dict(setting.argparse))


def between(low: float, high: float, kind: type[float] = float) -> Callable[[str], float]:
    """The type of an option that is a number in this range, and a whole one if `kind` is `int`."""
    form = r"-?[0-9]+" if kind is int else r"-?[0-9]*\.?[0-9]+"

    def number(text: str) -> float:
        if not (re.fullmatch(form, text) and low <= float(text) <= high):
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {low} to {high}")
        return kind(text)

    return number


def size(text: str) -> tuple[int, int]:
    """A resolution, such as 1280x720."""
    sides = re.fullmatch(r"([0-9]{1,5})[xX]([0-9]{1,5})", text)
    if not sides or any(int(side) not in SIDES for side in sides.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size like 1280x720, with sides from {SIDES[0]} to {SIDES[-1]}"
        )
    return int(sides[1]), int(sides[2])


def microphone_name(text: str) -> str | bool:
    """A microphone's name, or on or off. A source that follows `--microphone` is taken for one."""
    if text in _NAMED_SOURCES or _SOURCE_FORM.search(text) or os.path.isfile(text):  # noqa: PTH113
        raise argparse.ArgumentTypeError(
            f"{text!r} is a source, so put it first: mien mirror SOURCE --microphone"
        )
    if not (word := text.strip().lower()):
        raise argparse.ArgumentTypeError("the name is empty")
    return SWITCH_WORDS.get(word, text)


def aspect_ratio(text: str) -> float:
    """Width over height, from the likes of 9:16."""
    try:
        width, height = map(between(0.1, 9999), text.split(":"))
    except ValueError, argparse.ArgumentTypeError:
        width, height = 0, 1
    if not 1 / 4 <= width / height <= 4:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape like 9:16, from 1:4 to 4:1")
    return width / height


def blendshape_weight(text: str) -> tuple[str, float]:
    """A name and a weight, from the likes of jawOpen=0.5."""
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


def camera_position(text: str) -> str | tuple[float, float]:
    """An edge of the screen, or metres from its middle, given in centimetres."""
    if text in CAMERA_POSITIONS:
        return text
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not {', '.join(CAMERA_POSITIONS)} or X,Y")
    x, y = (between(-500, 500)(each.strip()) / 100 for each in text.split(","))
    return x, y


def visca_address(text: str) -> ViscaAddress:
    """A PTZ camera's address."""
    try:
        return parse_visca_address(text)
    except ValueError as error:
        # The text is not repeated: it may be a stream's URL, with a password in it.
        raise argparse.ArgumentTypeError(str(error)) from error


def folder(text: str) -> Path:
    """A path, which must not be empty."""
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)
