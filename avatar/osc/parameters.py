"""A VRChat avatar's parameters, from the file that VRChat writes for it, and what each means."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Final, Literal, NamedTuple

import msgspec

from avatar.errors import MienError, blaming
from avatar.files import check_input
from avatar.osc.unified import UNIFIED, USUAL

_ROOT = "/avatar/parameters/"
_STATUSES = ("EyeTrackingActive", "ExpressionTrackingActive", "LipTrackingActive")
_LARGEST_FILE = 4 * 2**20
_LONGEST_ADDRESS = 200
_MOST: Final = 1024
_PLACES = {str(2**place): place for place in range(16)}
# An avatar may put any prefix before a name.
_NAME = re.compile(r"/v2/(?P<name>(?:Head/)?[A-Za-z]+?)(?P<part>Negative|[0-9]+)?$")


class Parameter(NamedTuple):
    """An address, and what it takes of the Unified Expression `name`.

    That is its `value`, its `sign`, or the `bit` at `place`. A `status` is on for any face.
    """

    address: str
    kind: Literal["value", "sign", "bit", "status"]
    name: str = ""
    place: int = 0


class _Input(msgspec.Struct):
    address: str
    type: str


class _Entry(msgspec.Struct):
    input: _Input | None = None


class _Avatar(msgspec.Struct):
    parameters: list[_Entry]


def usual_parameters(prefix: str = "") -> list[Parameter]:
    """The common floats, with `prefix` before their `v2/`, and the statuses."""
    start = _ROOT + f"{prefix.strip('/')}/v2/".lstrip("/")
    values = [Parameter(start + name, "value", name) for name in USUAL]
    return values + [Parameter(_ROOT + name, "status") for name in _STATUSES]


def read_parameters(path: Path) -> list[Parameter]:
    """Those in an avatar's file that Mien can drive."""
    check_input(path)
    with blaming(path, "cannot be read"), path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise MienError(f"{path}: too large for a list of parameters; the limit is 4 MB")
    try:
        # Given bytes, json finds the encoding, and VRChat starts its files with a BOM.
        avatar = msgspec.convert(json.loads(content), _Avatar)
    except (ValueError, RecursionError) as error:
        raise MienError(f"{path}: not a VRChat avatar's list of parameters: {error}") from error
    found = list(dict.fromkeys(_matched(each.input for each in avatar.parameters if each.input)))
    if len(found) > _MOST:
        raise MienError(f"{path}: has {len(found)} face parameters; the limit is {_MOST}")
    return found


def _matched(inputs: Iterable[_Input]) -> Iterable[Parameter]:
    for each in inputs:
        address = each.address
        if not (address[:1] == "/" and address.isprintable() and len(address) <= _LONGEST_ADDRESS):
            continue
        if each.type == "Bool" and address.rpartition("/")[2] in _STATUSES:
            yield Parameter(address, "status")
        elif (parts := _NAME.search(address)) and (name := parts["name"]) in UNIFIED:
            if each.type == "Float" and not parts["part"]:
                yield Parameter(address, "value", name)
            elif each.type == "Bool" and parts["part"] == "Negative":
                yield Parameter(address, "sign", name)
            elif each.type == "Bool" and parts["part"] in _PLACES:
                yield Parameter(address, "bit", name, _PLACES[parts["part"]])
