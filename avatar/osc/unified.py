"""Retargeting to VRCFaceTracking's Unified Expressions, each a linear function of ARKit's shapes.

Where the standard splits a movement more finely than ARKit does, every part gets the whole.
Movements that Mien cannot see are left out, so that an avatar keeps its own defaults for them.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import Final

import numpy as np
from numpy.typing import NDArray

from perception.names import BLENDSHAPES
from perception.reading import Face

Coefficients = NDArray[np.float64]

_SIDES = ("Left", "Right")
_LIPS = ("Upper", "Lower")
_MAX_OF = {
    "eyeWide": ("eyeWideLeft", "eyeWideRight"),
    "eyeSquint": ("eyeSquintLeft", "eyeSquintRight"),
    **{f"mouthSad{side}": (f"mouthFrown{side}", f"mouthStretch{side}") for side in _SIDES},
}
_INPUTS = (*BLENDSHAPES, *_MAX_OF, "yaw", "pitch", "roll", "one")
_unit = dict(zip(_INPUTS, np.eye(len(_INPUTS)), strict=True))
_weights = itemgetter(*BLENDSHAPES)
_SAME_NAMES = (
    "eyeSquint", "eyeWide", "browDown", "browOuterUp", "noseSneer", "cheekSquint", "mouthSmile",
    "mouthFrown", "mouthSad", "mouthStretch", "mouthDimple", "mouthPress", "mouthUpperUp",
    "mouthLowerDown",
)  # fmt: skip


def input_vector(face: Face) -> list[float]:
    """The 52 blendshapes, the maxima of some pairs, the head's angles in degrees, and 1."""
    shapes = face.blendshapes
    maxima = (max(shapes[one], shapes[other]) for one, other in _MAX_OF.values())
    return [*_weights(shapes), *maxima, *face.head[:3], 1.0]


def _sided_expressions(side: str) -> dict[str, Coefficients]:
    """The parameters with a side, by name with `{}` for it. Right is the person's own."""
    own = _unit | {name.removesuffix(side): value for name, value in _unit.items()}
    smile, frown, blink = own["mouthSmile"], own["mouthFrown"], own["eyeBlink"]
    inner, outer, down = own["browInnerUp"], own["browOuterUp"], own["browDown"]
    inward = own["eyeLookIn"] - own["eyeLookOut"]
    rows = {
        **{f"{name[0].upper()}{name[1:]}{{}}": own[name] for name in _SAME_NAMES},
        "Eye{}X": inward if side == "Left" else -inward,
        "Eye{}Y": own["eyeLookUp"] - own["eyeLookDown"],
        "EyeLid{}": 0.75 * (own["one"] - blink) + 0.25 * own["eyeWide"],
        "EyeOpen{}": own["one"] - blink,
        "EyeClosed{}": blink,
        "BrowInnerUp{}": inner,
        "BrowUp{}": 0.6 * outer + 0.4 * inner,
        "BrowExpression{}": (inner + outer) / 2 - down,
        "SmileSad{}": smile - own["mouthSad"],
        "MouthUpperDeepen{}": own["mouthUpperUp"],
        "MouthTightenerStretch{}": -own["mouthStretch"],
        "LipPucker{}": own["mouthPucker"],
        **dict.fromkeys(("BrowPinch{}", "BrowLowerer{}"), down),
        **dict.fromkeys(("MouthCornerPull{}", "MouthCornerSlant{}"), smile),
        **dict.fromkeys(("SmileFrown{}", "MouthCornerY{}"), smile - frown),
        **dict.fromkeys(("CheekPuff{}", "CheekPuffSuck{}"), own["cheekPuff"]),
    }
    for lip in _LIPS:
        rows[f"LipSuck{lip}{{}}"] = own[f"mouthRoll{lip}"]
        rows[f"LipFunnel{lip}{{}}"] = own["mouthFunnel"]
        rows[f"LipPucker{lip}{{}}"] = own["mouthPucker"]
        rows[f"LipSuckFunnel{lip}{{}}"] = own[f"mouthRoll{lip}"] - own["mouthFunnel"]
    return rows


def _expressions() -> Iterator[tuple[str, Coefficients]]:
    left, right = map(_sided_expressions, _SIDES)
    for name in left:
        yield name.format("Left"), left[name]
        yield name.format("Right"), right[name]
        yield name.format(""), (left[name] + right[name]) / 2
    sideways = _unit["mouthRight"] - _unit["mouthLeft"]
    for lip in _LIPS:
        yield f"MouthRaiser{lip}", _unit[f"mouthShrug{lip}"]
        yield f"Mouth{lip}X", sideways
        yield from ((f"Mouth{lip}{side}", _unit[f"mouth{side}"]) for side in _SIDES)
    parting = [each[n] for each in (left, right) for n in ("MouthUpperUp{}", "MouthLowerDown{}")]
    yield from {
        "EyeWide": _unit["eyeWide"],
        "EyeSquint": _unit["eyeSquint"],
        "EyesSquint": _unit["eyeSquint"],
        "JawOpen": _unit["jawOpen"],
        "JawLeft": _unit["jawLeft"],
        "JawRight": _unit["jawRight"],
        "JawForward": _unit["jawForward"],
        "JawX": _unit["jawRight"] - _unit["jawLeft"],
        "JawZ": _unit["jawForward"],
        "MouthX": sideways,
        "MouthOpen": np.mean(parting, axis=0),
        "MouthClosed": _unit["mouthClose"],
        "LipSuck": (_unit["mouthRollUpper"] + _unit["mouthRollLower"]) / 2,
        "LipFunnel": _unit["mouthFunnel"],
        "TongueOut": _unit["tongueOut"],
        "Head/Yaw": -_unit["yaw"] / 90,
        "Head/Pitch": _unit["pitch"] / 90,
        "Head/Roll": -_unit["roll"] / 90,
    }.items()


UNIFIED_EXPRESSIONS: Final = dict(_expressions())
"""Each expression's coefficients for `input_vector`, by its name after `v2/`."""

_DEFAULT_PAIRS = (
    "Eye{}X", "Eye{}Y", "EyeLid{}", "EyeSquint{}", "BrowDown{}", "BrowOuterUp{}",
    "BrowExpression{}", "NoseSneer{}", "CheekSquint{}", "MouthSmile{}", "MouthFrown{}",
    "MouthStretch{}", "MouthDimple{}", "MouthPress{}", "MouthUpperUp{}", "MouthLowerDown{}",
    "SmileFrown{}", "SmileSad{}",
)  # fmt: skip
DEFAULT_EXPRESSIONS: Final = (
    *(name.format(side) for name in _DEFAULT_PAIRS for side in _SIDES),
    "EyeX", "EyeY", "BrowInnerUp", "BrowExpression", "SmileFrown", "SmileSad", "JawOpen", "JawX",
    "JawZ", "MouthX", "MouthClosed", "LipFunnel", "LipPucker", "LipSuckUpper", "LipSuckLower",
    "MouthRaiserUpper", "MouthRaiserLower", "CheekPuffSuck", "TongueOut",
)  # fmt: skip
"""Those that are sent to an avatar whose parameters are not known."""
