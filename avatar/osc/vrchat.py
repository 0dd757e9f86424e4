"""The `vrchat` profile: VRChat's own eye tracking, and an avatar's Unified Expressions.

It sends the main face. An avatar's parameters can be read from the OSC configuration file that
VRChat writes for it, including binary parameters, which quantise one value into several Booleans.

VRChat's built-in `Viseme` and `Voice` are read-only, so the voice moves the Unified Expressions,
and parameters under `Mien/` that an avatar may declare.
"""

import json
import logging
import re
from collections import Counter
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
from avatar.osc.performer import Performance, Performer
from avatar.osc.profiles import Encode, OptionValues, OscProfile, ProfileOption, one_of
from avatar.osc.unified import DEFAULT_EXPRESSIONS, UNIFIED_EXPRESSIONS, Coefficients, input_vector
from perception.reading import Voice

log = logging.getLogger(__name__)

_LIDS = MessageTemplate([("/tracking/eye/EyesClosedAmount", "f")])
_GAZE = MessageTemplate([("/tracking/eye/CenterPitchYaw", "ff")])
_EYES = MessageTemplate([("/tracking/eye/LeftRightPitchYaw", "ffff")])

_ROOT = "/avatar/parameters/"
_STATUSES = ("EyeTrackingActive", "ExpressionTrackingActive", "LipTrackingActive")
_OCULUS_VISEMES: Final = (
    "pp", "ff", "th", "dd", "kk", "ch", "ss", "nn", "rr", "aa", "ee", "ih", "oh", "ou",
)  # fmt: skip
"""In the order of VRChat's own `Viseme`, from 1. Its 0 is silence."""
_VOICE_PARAMETERS: Final = {
    "Mien/Viseme": "Int",
    "Mien/Voice": "Float",
    **{f"Mien/Viseme_{each}": "Float" for each in _OCULUS_VISEMES},
}
_MAX_FILE_BYTES = 4 * 2**20
_MAX_ADDRESS_LENGTH = 200
_MAX_PARAMETERS: Final = 1024
_BIT_INDICES = {str(2**bit): bit for bit in range(16)}
# An avatar may put any prefix before a name.
_NAME = re.compile(r"/v2/(?P<name>(?:Head/)?[A-Za-z]+?)(?P<part>Negative|[0-9]+)?$")


class AvatarParameter(NamedTuple):
    """An OSC address, and which part of the Unified Expression `name` it takes.

    That is its `value`, its `sign`, or the `bit` with that index. A `status` is true while there is
    a face. A `voice` is the one of Mien's own parameters that has this `name`.
    """

    address: str
    kind: Literal["value", "sign", "bit", "status", "voice"]
    name: str = ""
    bit: int = 0


class _Input(msgspec.Struct):
    address: str
    type: str


class _Entry(msgspec.Struct):
    input: _Input | None = None


class _Avatar(msgspec.Struct):
    parameters: list[_Entry]


def _default_parameters(prefix: str = "") -> list[AvatarParameter]:
    """The common floats, with `prefix` before their `v2/`, the statuses and the voice's."""
    start = _ROOT + f"{prefix.strip('/')}/v2/".lstrip("/")
    values = [AvatarParameter(start + name, "value", name) for name in DEFAULT_EXPRESSIONS]
    voice = [AvatarParameter(_ROOT + name, "voice", name) for name in _VOICE_PARAMETERS]
    return values + [AvatarParameter(_ROOT + name, "status") for name in _STATUSES] + voice


def _read_parameters(path: Path) -> list[AvatarParameter]:
    """The parameters in an avatar's OSC configuration file that Mien can drive."""
    check_input(path)
    with wrap_os_errors(path, "cannot be read"), path.open("rb") as file:
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise MienError(f"{path}: too large for a list of parameters; the limit is 4 MB")
    try:
        # Given bytes, json finds the encoding, and VRChat starts its files with a BOM.
        avatar = msgspec.convert(json.loads(content), _Avatar)
    except (ValueError, RecursionError) as error:
        raise MienError(f"{path}: not a VRChat avatar's list of parameters: {error}") from error
    found = list(dict.fromkeys(_recognised(each.input for each in avatar.parameters if each.input)))
    if len(found) > _MAX_PARAMETERS:
        raise MienError(f"{path}: has {len(found)} face parameters; the limit is {_MAX_PARAMETERS}")
    return found


def _recognised(entries: Iterable[_Input]) -> Iterable[AvatarParameter]:
    for each in entries:
        address = each.address
        if address[:1] != "/" or not address.isprintable() or len(address) > _MAX_ADDRESS_LENGTH:
            continue
        if each.type == "Bool" and address.rpartition("/")[2] in _STATUSES:
            yield AvatarParameter(address, "status")
        elif _VOICE_PARAMETERS.get(name := "/".join(address.split("/")[-2:])) == each.type:
            yield AvatarParameter(address, "voice", name)
        elif (parts := _NAME.search(address)) and (name := parts["name"]) in UNIFIED_EXPRESSIONS:
            if each.type == "Float" and not parts["part"]:
                yield AvatarParameter(address, "value", name)
            elif each.type == "Bool" and parts["part"] == "Negative":
                yield AvatarParameter(address, "sign", name)
            elif each.type == "Bool" and parts["part"] in _BIT_INDICES:
                yield AvatarParameter(address, "bit", name, _BIT_INDICES[parts["part"]])


class VrchatEncoder:
    """Encodes a frame for these parameters, which are all that the avatar has if `complete`.

    VRChat's own lids or gaze are then left alone where the avatar moves them itself. It takes one
    form of gaze at a time: each eye's own if `separate`, and otherwise their mean.
    """

    def __init__(
        self,
        parameters: Sequence[AvatarParameter],
        *,
        complete: bool = False,
        separate: bool = False,
    ) -> None:
        values, signs, bits, statuses, voice = (
            [each for each in parameters if each.kind == kind]
            for kind in ("value", "sign", "bit", "status", "voice")
        )
        names = " ".join(each.name for each in parameters if complete)
        self._lids = not re.search("Eye(Lid|Open|Closed)", names)
        self._gaze = not re.search("Eye(Left|Right)?[XY]", names)
        self._separate = separate
        self._values, self._signs, self._bits = map(_matrix, (values, signs, bits))
        self._floats = MessageTemplate((each.address, "f") for each in values)
        self._bools = [
            (message(each.address, "F"), message(each.address, "T"))
            for each in (*signs, *bits, *statuses)
        ]
        self._statuses = len(statuses)
        self._performer, self._voice_names = Performer(), [each.name for each in voice]
        self._voice = MessageTemplate(
            (each.address, _VOICE_PARAMETERS[each.name][0].lower()) for each in voice
        )
        bit_depths = Counter(name for name, _ in {(each.name, each.bit) for each in bits})
        self._shifts = np.array([each.bit for each in bits], int)
        self._levels = np.array([2 ** bit_depths[each.name] for each in bits], int)
        signed = {each.name for each in signs}
        self._minimum = np.array([-1 if each.name in signed else 0 for each in bits], float)

    def __call__(self, frame: OscFrame) -> Iterator[bytes]:
        performance = self._performer.update(frame)
        face = performance.slot.face
        if self._lids:
            shapes = face.blendshapes
            yield from _LIDS.fill([(shapes["eyeBlinkLeft"] + shapes["eyeBlinkRight"]) / 2])
        if self._gaze and self._separate:
            left, right = face.eyes
            yield from _EYES.fill([left.pitch, 0 - left.yaw, right.pitch, 0 - right.yaw])
        elif self._gaze:
            yield from _GAZE.fill([face.gaze.pitch, 0 - face.gaze.yaw])
        vector = np.array(input_vector(face))
        yield from self._floats.fill((np.clip(self._values @ vector, -1, 1) + 0).tolist())
        magnitude = np.abs(np.maximum(self._bits @ vector, self._minimum))
        quantised = np.minimum((magnitude * self._levels).astype(int), self._levels - 1)
        states = [*(self._signs @ vector < 0).tolist(), *(quantised >> self._shifts & 1).tolist()]
        states += [face is not NO_FACE] * self._statuses
        yield from map(getitem, self._bools, states, strict=True)
        if frame.follows_voice:
            values = _voice_values(performance, frame.reading.voice)
            yield from self._voice.fill([values[name] for name in self._voice_names])


def _voice_values(performance: Performance, voice: Voice | None) -> dict[str, float]:
    weights = [performance.visemes.get(each, 0.0) for each in _OCULUS_VISEMES]
    strongest = 1 + weights.index(max(weights)) if performance.speech >= 0.5 else 0
    level = voice.level * performance.speech if voice else 0.0
    return dict(zip(_VOICE_PARAMETERS, (strongest, level, *weights), strict=True))


def _matrix(parameters: Sequence[AvatarParameter]) -> Coefficients:
    rows = [UNIFIED_EXPRESSIONS[each.name] for each in parameters]
    return np.reshape(rows, (len(rows), len(UNIFIED_EXPRESSIONS["JawOpen"])))


def _make_encoder(options: OptionValues, _avatar: Path | None) -> Encode:
    separate = options["eyes"] == "separate"
    if not options["parameters"]:
        return VrchatEncoder(_default_parameters(options["prefix"]), separate=separate)
    path = Path(options["parameters"])
    parameters = _read_parameters(path)
    if not any(each.name for each in parameters):
        log.warning("%s: the avatar has no Unified Expressions, so only its eyes will move", path)
    return VrchatEncoder(parameters, complete=True, separate=separate)


PROFILE: Final = OscProfile(
    port=9000,
    options={
        "parameters": ProfileOption("", r"[^\0]+", "the name of an avatar's OSC file"),
        "prefix": ProfileOption("", "[A-Za-z0-9_/-]{1,100}", "what comes before v2/, such as FT"),
        "eyes": one_of("together", "separate"),
    },
    encoder=_make_encoder,
)
