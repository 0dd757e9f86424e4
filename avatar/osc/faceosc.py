"""The addresses, units and sides of Kyle McDonald's FaceOSC, for the main face."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np

from avatar.nobody import REST
from avatar.osc.outline import EYE_CORNERS, EYE_SPAN, outline, picture_turn
from avatar.osc.room import Room
from avatar.osc.settings import Encode, OscProfile, Settings, one_of
from avatar.osc.wire import Template, message
from perception.reading import Face

_CAMERA = (640, 480)
"""FaceOSC's picture, which patches take for granted."""

# Each is the distance between two points. Left is the picture's left.
_GESTURES = {
    "mouth/width": (48, 54),
    "mouth/height": (61, 64),
    "eyebrow/left": (38, 20),
    "eyebrow/right": (43, 23),
    "eye/left": (38, 41),
    "eye/right": (43, 46),
    "jaw": (33, 8),
    "nostrils": (31, 35),
}
_STARTS, _ENDS = np.array([EYE_CORNERS, *_GESTURES.values()]).T
_LEAST_SPAN = 1e-3

_NOT_FOUND = message("/found", "i", 0)
_FOUND = Template(
    [
        ("/found", "i"),
        ("/pose/position", "ff"),
        ("/pose/scale", "f"),
        ("/pose/orientation", "fff"),
        *((f"/gesture/{name}", "f") for name in _GESTURES),
    ]
)
_RAW = Template([("/raw", "f" * 132)])


def encode(room: Room, raw: str = "pixels", fit: bool = True) -> list[bytes]:
    """One frame's messages. With `fit`, the picture is centred in FaceOSC's."""
    if room.face is not REST:
        return _found(room.face, room.reading.size, raw, fit)
    if room.gone is not REST:
        # FaceOSC sends only `/found 0`, and a patch that ignores it would freeze in mid-smile.
        return _found(replace(REST, box=room.gone.box), room.reading.size, raw, fit, found=0)
    return [_NOT_FOUND]


def _found(face: Face, size: tuple[int, int], raw: str, fit: bool, found: int = 1) -> list[bytes]:
    points = outline(face)
    span, *gaps = np.linalg.norm(points[_STARTS] - points[_ENDS], axis=1).tolist()
    unit = max(span, _LEAST_SPAN) / EYE_SPAN
    flat, zoom = points[:, :2], 1.0
    if fit:
        zoom = min(_CAMERA[0] / size[0], _CAMERA[1] / size[1])
        flat = flat * zoom + ((_CAMERA[0] - zoom * size[0]) / 2, (_CAMERA[1] - zoom * size[1]) / 2)
    centre, scale = flat.mean(axis=0), unit * zoom
    gestures = [gap / unit for gap in gaps]
    runs = _FOUND.fill([found, *centre.tolist(), scale, *_orientation(face), *gestures])
    if raw != "off":
        runs += _RAW.fill((flat if raw == "pixels" else (flat - centre) / scale).ravel().tolist())
    return runs


def _orientation(face: Face) -> tuple[float, float, float]:
    """Radians about X, then Y, then Z, as FaceOSC's tracker composes them."""
    (xx, xy, xz), (_, _, yz), (_, _, zz) = picture_turn(face).tolist()
    return math.atan2(-yz, zz), math.atan2(xz, math.hypot(xx, xy)), math.atan2(-xy, xx)


def _encoder(settings: Settings, _avatar: Path | None) -> Encode:
    return partial(encode, raw=settings["raw"], fit=settings["size"] != "source")


PROFILE: Final = OscProfile(
    port=8338,
    settings={"raw": one_of("pixels", "normalised", "off"), "size": one_of("640x480", "source")},
    encoder=_encoder,
)
