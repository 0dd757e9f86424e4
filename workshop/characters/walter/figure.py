"""Walter, put together."""

from dataclasses import replace
from typing import Final

import numpy as np

from workshop.characters.kit.creases import folded
from workshop.characters.kit.curves import Array, colour, ramp
from workshop.characters.kit.export import Piece, Spine
from workshop.characters.kit.hair import strands
from workshop.characters.kit.mesh import Mesh, joined, pair
from workshop.characters.kit.shadows import daylight
from workshop.characters.kit.skin import cast_skin
from workshop.characters.walter import complexion
from workshop.characters.walter.clothes import clothes
from workshop.characters.walter.head import ANATOMY, EYE, MOUTH, spacing
from workshop.characters.walter.whiskers import hair

_UNDER_THE_COLLAR: Final = -165
# Lids and the inside of the mouth are seen only in poses such as this, so they are lit for it.
_UNFOLDED: Final = {
    "jawOpen": 1.0,
    "mouthUpperUpLeft": 0.8,
    "mouthUpperUpRight": 0.8,
    "mouthLowerDownLeft": 0.6,
    "mouthLowerDownRight": 0.6,
    "eyeBlinkLeft": 1.0,
    "eyeBlinkRight": 1.0,
    "tongueOut": 0.5,
    "browInnerUp": 0.4,
    "browOuterUpLeft": 0.4,
    "browOuterUpRight": 0.4,
}
# For each piece, the light left in the deepest shadow, which is what has bounced or seeped there.
_SHADOWS: Final = {
    "skin": (0.3, 0.12, 0.1),
    "hair": (0.46, 0.44, 0.47),
    "collar": (0.36, 0.3, 0.29),
    "shirt": (0.36, 0.3, 0.29),
    "tie": (0.34, 0.2, 0.1),
    "mouth": (0.58, 0.5, 0.42),
}


def pieces() -> list[Piece]:
    """Every piece, shadowed by the others, with those in front first so that they hide the rest."""
    plain = [
        Piece(
            "hair",
            hair(),
            roughness=0.62,
            picture=strands(colour("a8a8b0"), colour("fffdf8")),
            sheen=(0.1, 0.1, 0.11),
            scatter=(0.75, 0.75, 0.8),
        ),
        Piece(
            "skin",
            _skin(),
            roughness=0.48,
            picture=complexion.picture(),
            sheen=(0.08, 0.05, 0.045),
            scatter=(0.7, 0.3, 0.2),
        ),
        Piece(
            "eyes",
            pair(EYE.ball()),
            roughness=0.21,
            picture=EYE.picture(colour("78b0c0"), colour("2c6898")),
            scatter=(0.9, 0.9, 0.9),
        ),
        Piece("mouth", _mouth(), roughness=0.42, scatter=(0.8, 0.8, 0.8)),
        *clothes(),
    ]
    at_rest = daylight([piece.mesh for piece in plain])
    unfolded = daylight([piece.mesh.posed(_UNFOLDED) for piece in plain])
    return list(map(_shadowed, plain, map(np.maximum, at_rest, unfolded)))


def _skin() -> Mesh:
    clay, creases = ANATOMY.clay, complexion.CREASES
    guides = np.vstack([crease.guides(clay) for crease in creases if crease.shapes])
    skin = cast_skin(ANATOMY, spacing, colour("f4c8d0"), guides)
    skin = skin.keeping(skin.points[skin.triangles, 1].max(axis=1) > _UNDER_THE_COLLAR)
    return complexion.painted(folded(skin, clay, creases))


def _mouth() -> Mesh:
    clay = ANATOMY.clay
    lower = joined([MOUTH.teeth(clay, upper=False), MOUTH.tongue(clay)])
    moves = ANATOMY.jaw_moves(lower.points)
    moves["tongueOut"] += lower.moves["tongueOut"]
    return joined([MOUTH.teeth(clay, upper=True), replace(lower, moves=moves)])


def _shadowed(piece: Piece, light: Array) -> Piece:
    if piece.name == "eyes":
        return piece
    deepest = np.array(_SHADOWS.get(piece.name, (0.14, 0.12, 0.13)))
    return replace(piece, mesh=piece.mesh.tinted(deepest + (1 - deepest) * light[:, None]))


def _weights(piece: Piece) -> Array:
    _, y, z = piece.mesh.points.T
    if piece.name in ("hair", "eyes", "mouth"):
        return np.tile([0.0, 0.0, 1.0], (len(y), 1))
    if piece.name != "skin":
        return np.tile([1.0, 0.0, 0.0], (len(y), 1))
    # The line where the head meets the neck slopes from under the chin up to the nape.
    height = y + z * np.where(z > 0, 0.75, 0.4)
    head, chest = ramp(height, -120, -72), ramp(height, -92, -128)
    return np.stack([chest, np.maximum(1 - head - chest, 0), head], axis=1)


SPINE: Final = Spine(
    joints={"chest": (0, -330, -20), "neck": (0, -140, -16), "head": (0, -70, -4)},
    weights=_weights,
)
