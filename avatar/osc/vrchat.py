"""VRChat's own eye tracking, and an avatar's Unified Expressions, for the main face."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import getitem
from pathlib import Path
from typing import Final, Literal, NamedTuple

import msgspec
import numpy as np

from avatar.errors import MienError, wrap_os_errors
from avatar.files import check_input
from avatar.no_face import NO_FACE
from avatar.osc.frame import OscFrame
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.profiles import Encode, OptionValues, OscProfile, ProfileOption, one_of
from avatar.osc.unified import DEFAULT_EXPRESSIONS, UNIFIED, Sum, inputs

# MERGED from avatar.osc.parameters:
# A VRChat avatar's parameters, from the file that VRChat writes for it, and what each means.

_ROOT = "/avatar/parameters/"
_STATUSES = ("EyeTrackingActive", "ExpressionTrackingActive", "LipTrackingActive")
_LARGEST_FILE = 4 * 2**20
_LONGEST_ADDRESS = 200
_MOST: Final = 1024
_PLACES = {str(2**place): place for place in range(16)}
# An avatar may put any prefix before a name.
_NAME = re.compile(r"/v2/(?P<name>(?:Head/)?[A-Za-z]+?)(?P<part>Negative|[0-9]+)?$")


class AvatarParameter(NamedTuple):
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


def default_parameters(prefix: str = "") -> list[AvatarParameter]:
    """The common floats, with `prefix` before their `v2/`, and the statuses."""
    start = _ROOT + f"{prefix.strip('/')}/v2/".lstrip("/")
    values = [AvatarParameter(start + name, "value", name) for name in DEFAULT_EXPRESSIONS]
    return values + [AvatarParameter(_ROOT + name, "status") for name in _STATUSES]


def read_parameters(path: Path) -> list[AvatarParameter]:
    """Those in an avatar's file that Mien can drive."""
    check_input(path)
    with wrap_os_errors(path, "cannot be read"), path.open("rb") as file:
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


def _matched(inputs: Iterable[_Input]) -> Iterable[AvatarParameter]:
    for each in inputs:
        address = each.address
        if not (address[:1] == "/" and address.isprintable() and len(address) <= _LONGEST_ADDRESS):
            continue
        if each.type == "Bool" and address.rpartition("/")[2] in _STATUSES:
            yield AvatarParameter(address, "status")
        elif (parts := _NAME.search(address)) and (name := parts["name"]) in UNIFIED:
            if each.type == "Float" and not parts["part"]:
                yield AvatarParameter(address, "value", name)
            elif each.type == "Bool" and parts["part"] == "Negative":
                yield AvatarParameter(address, "sign", name)
            elif each.type == "Bool" and parts["part"] in _PLACES:
                yield AvatarParameter(address, "bit", name, _PLACES[parts["part"]])


log = logging.getLogger(__name__)

_LIDS = MessageTemplate([("/tracking/eye/EyesClosedAmount", "f")])
_GAZE = MessageTemplate([("/tracking/eye/CenterPitchYaw", "ff")])
_EYES = MessageTemplate([("/tracking/eye/LeftRightPitchYaw", "ffff")])


class VrchatEncoder:
    """With `known`, the parameters are all that the avatar has.

    VRChat's own lids or gaze are then left alone where the avatar moves them itself. It takes
    one form of gaze at a time: each eye's own if `separate`, and else their mean.
    """

    def __init__(
        self, parameters: Sequence[AvatarParameter], *, known: bool = False, separate: bool = False
    ) -> None:
        values, signs, bits, statuses = (
            [each for each in parameters if each.kind == kind]
            for kind in ("value", "sign", "bit", "status")
        )
        names = " ".join(each.name for each in parameters if known)
        self._lids = not re.search("Eye(Lid|Open|Closed)", names)
        self._gaze = not re.search("Eye(Left|Right)?[XY]", names)
        self._separate = separate
        self._values, self._signs, self._bits = map(_sums, (values, signs, bits))
        self._floats = MessageTemplate((each.address, "f") for each in values)
        self._bools = [
            (message(each.address, "F"), message(each.address, "T"))
            for each in (*signs, *bits, *statuses)
        ]
        self._statuses = len(statuses)
        places = {(each.name, each.place) for each in bits}
        self._places = np.array([each.place for each in bits], int)
        self._steps = np.array([2 ** sum(n == each.name for n, _ in places) for each in bits], int)
        signed = {each.name for each in signs}
        self._least = np.array([-1 if each.name in signed else 0 for each in bits], float)

    def __call__(self, room: OscFrame) -> Iterator[bytes]:
        face = room.face
        if self._lids:
            shapes = face.blendshapes
            yield from _LIDS.fill([(shapes["eyeBlinkLeft"] + shapes["eyeBlinkRight"]) / 2])
        if self._gaze and self._separate:
            left, right = face.eyes
            yield from _EYES.fill([left.pitch, 0 - left.yaw, right.pitch, 0 - right.yaw])
        elif self._gaze:
            yield from _GAZE.fill([face.gaze.pitch, 0 - face.gaze.yaw])
        measured = np.array(inputs(face))
        yield from self._floats.fill((np.clip(self._values @ measured, -1, 1) + 0).tolist())
        size = np.abs(np.maximum(self._bits @ measured, self._least))
        counts = np.minimum((size * self._steps).astype(int), self._steps - 1)
        states = [*(self._signs @ measured < 0).tolist(), *(counts >> self._places & 1).tolist()]
        yield from map(
            getitem, self._bools, states + [face is not NO_FACE] * self._statuses, strict=True
        )


def _sums(parameters: Sequence[AvatarParameter]) -> Sum:
    rows = [UNIFIED[each.name] for each in parameters]
    return np.reshape(rows, (len(rows), len(UNIFIED["JawOpen"])))


def _encoder(settings: OptionValues, _avatar: Path | None) -> Encode:
    separate = settings["eyes"] == "separate"
    if not settings["parameters"]:
        return VrchatEncoder(default_parameters(settings["prefix"]), separate=separate)
    path = Path(settings["parameters"])
    parameters = read_parameters(path)
    if not any(each.name for each in parameters):
        log.warning("%s: the avatar has no Unified Expressions, so only its eyes will move", path)
    return VrchatEncoder(parameters, known=True, separate=separate)


PROFILE: Final = OscProfile(
    port=9000,
    settings={
        "parameters": ProfileOption("", r"[^\0]+", "the name of an avatar's OSC file"),
        "prefix": ProfileOption("", "[A-Za-z0-9_/-]{1,100}", "what comes before v2/, such as FT"),
        "eyes": one_of("together", "separate"),
    },
    encoder=_encoder,
)
