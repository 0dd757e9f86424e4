"""VRCFaceTracking's Unified Expressions, each as a weighted sum of what Mien measures.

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

Sum = NDArray[np.float64]

_SIDES = ("Left", "Right")
_LIPS = ("Upper", "Lower")
_LARGER_OF = {
    "eyeWide": ("eyeWideLeft", "eyeWideRight"),
    "eyeSquint": ("eyeSquintLeft", "eyeSquintRight"),
    **{f"mouthSad{side}": (f"mouthFrown{side}", f"mouthStretch{side}") for side in _SIDES},
}
_INPUTS = (*BLENDSHAPES, *_LARGER_OF, "yaw", "pitch", "roll", "one")
_in = dict(zip(_INPUTS, np.eye(len(_INPUTS)), strict=True))
_weights = itemgetter(*BLENDSHAPES)
_SAME_NAMES = (
    "eyeSquint", "eyeWide", "browDown", "browOuterUp", "noseSneer", "cheekSquint", "mouthSmile",
    "mouthFrown", "mouthSad", "mouthStretch", "mouthDimple", "mouthPress", "mouthUpperUp",
    "mouthLowerDown",
)  # fmt: skip


def inputs(face: Face) -> list[float]:
    """What the sums are taken over."""
    shapes = face.blendshapes
    larger = (max(shapes[one], shapes[other]) for one, other in _LARGER_OF.values())
    return [*_weights(shapes), *larger, *face.head[:3], 1.0]


def _sided(side: str) -> dict[str, Sum]:
    """The parameters with a side, by name with `{}` for it. Right is the person's own."""
    own = _in | {name.removesuffix(side): value for name, value in _in.items()}
    smile, frown, blink = own["mouthSmile"], own["mouthFrown"], own["eyeBlink"]
    inner, outer, down = own["browInnerUp"], own["browOuterUp"], own["browDown"]
    inward = own["eyeLookIn"] - own["eyeLookOut"]
    sums = {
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
        sums[f"LipSuck{lip}{{}}"] = own[f"mouthRoll{lip}"]
        sums[f"LipFunnel{lip}{{}}"] = own["mouthFunnel"]
        sums[f"LipPucker{lip}{{}}"] = own["mouthPucker"]
        sums[f"LipSuckFunnel{lip}{{}}"] = own[f"mouthRoll{lip}"] - own["mouthFunnel"]
    return sums


def _all() -> Iterator[tuple[str, Sum]]:
    left, right = map(_sided, _SIDES)
    for name in left:
        yield name.format("Left"), left[name]
        yield name.format("Right"), right[name]
        yield name.format(""), (left[name] + right[name]) / 2
    sideways = _in["mouthRight"] - _in["mouthLeft"]
    for lip in _LIPS:
        yield f"MouthRaiser{lip}", _in[f"mouthShrug{lip}"]
        yield f"Mouth{lip}X", sideways
        yield from ((f"Mouth{lip}{side}", _in[f"mouth{side}"]) for side in _SIDES)
    parting = (
        each[name] for each in (left, right) for name in ("MouthUpperUp{}", "MouthLowerDown{}")
    )
    yield from {
        "EyeWide": _in["eyeWide"],
        "EyeSquint": _in["eyeSquint"],
        "EyesSquint": _in["eyeSquint"],
        "JawOpen": _in["jawOpen"],
        "JawLeft": _in["jawLeft"],
        "JawRight": _in["jawRight"],
        "JawForward": _in["jawForward"],
        "JawX": _in["jawRight"] - _in["jawLeft"],
        "JawZ": _in["jawForward"],
        "MouthX": sideways,
        "MouthOpen": np.mean(list(parting), axis=0),
        "MouthClosed": _in["mouthClose"],
        "LipSuck": (_in["mouthRollUpper"] + _in["mouthRollLower"]) / 2,
        "LipFunnel": _in["mouthFunnel"],
        "TongueOut": _in["tongueOut"],
        "Head/Yaw": -_in["yaw"] / 90,
        "Head/Pitch": _in["pitch"] / 90,
        "Head/Roll": -_in["roll"] / 90,
    }.items()


UNIFIED: Final = dict(_all())
"""Each parameter's weights for `inputs`, by its name after `v2/`."""

_USUAL_PAIRS = (
    "Eye{}X", "Eye{}Y", "EyeLid{}", "EyeSquint{}", "BrowDown{}", "BrowOuterUp{}",
    "BrowExpression{}", "NoseSneer{}", "CheekSquint{}", "MouthSmile{}", "MouthFrown{}",
    "MouthStretch{}", "MouthDimple{}", "MouthPress{}", "MouthUpperUp{}", "MouthLowerDown{}",
    "SmileFrown{}", "SmileSad{}",
)  # fmt: skip
DEFAULT_EXPRESSIONS: Final = (
    *(name.format(side) for name in _USUAL_PAIRS for side in _SIDES),
    "EyeX", "EyeY", "BrowInnerUp", "BrowExpression", "SmileFrown", "SmileSad", "JawOpen", "JawX",
    "JawZ", "MouthX", "MouthClosed", "LipFunnel", "LipPucker", "LipSuckUpper", "LipSuckLower",
    "MouthRaiserUpper", "MouthRaiserLower", "CheekPuffSuck", "TongueOut",
)  # fmt: skip
"""Those that are sent to an avatar whose own list is not known."""
