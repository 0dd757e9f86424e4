"""Maxine, put together."""

from typing import Final

import numpy as np

from workshop.characters.kit.creases import folded
from workshop.characters.kit.curves import Array, colour, ramp
from workshop.characters.kit.lashes import lashes
from workshop.characters.kit.mesh import Mesh, joined, pair
from workshop.characters.kit.pieces import Piece, shadowed
from workshop.characters.kit.rigging import Collider, Rig
from workshop.characters.kit.skin import cast_skin
from workshop.characters.maxine import complexion, hairstyle
from workshop.characters.maxine.head import ANATOMY, EYE, HEAD, spacing
from workshop.characters.maxine.outfit import EARRING, bare, jewellery, outfit

RIG: Final = Rig(
    spine={"chest": (0, -440, -24), "neck": (0, -205, -20), "head": (0, -85, -6)},
    chains=(*hairstyle.CHAINS, EARRING),
    colliders=(
        Collider("head", (0, 10, 12), (0, -42, 20), 97),
        Collider("neck", (0, -110, -12), (0, -220, -20), 38),
        Collider("chest", (-140, -266, -26), (140, -266, -26), 56),
    ),
    metres=0.00072,
)


def pieces() -> list[Piece]:
    """Every piece, shadowed by the others, with those in front first so that they hide the rest."""
    skin = _skin()
    hair, hair_bones = hairstyle.hair(skin)
    skin = skin.keeping(~hairstyle.covered(skin.points[skin.triangles].mean(axis=1)))
    dark = pair(lashes(EYE, HEAD, 8.5)).tinted(colour("241416"))
    lit = shadowed(
        [
            Piece("lashes", joined([dark, hairstyle.brows()]), roughness=0.9),
            Piece(
                "skin",
                skin,
                roughness=0.5,
                bones=_skin_bones(skin.points),
                picture=complexion.picture(),
                sheen=(0.08, 0.05, 0.045),
                scatter=(0.85, 0.5, 0.4),
                shadow=(0.42, 0.22, 0.18),
                blur=2,
            ),
            Piece(
                "hair",
                hair,
                roughness=0.58,
                bones=hair_bones,
                picture=hairstyle.picture(),
                sheen=(0.12, 0.05, 0.02),
                scatter=(0.7, 0.5, 0.4),
                shadow=(0.24, 0.15, 0.16),
            ),
            Piece(
                "eyes",
                EYE.balls(),
                roughness=0.21,
                picture=EYE.picture(colour("94a044"), colour("24684c")),
                scatter=(0.9, 0.9, 0.9),
                shadow=(1, 1, 1),
            ),
            Piece(
                "mouth",
                ANATOMY.teeth_and_tongue(),
                roughness=0.42,
                scatter=(0.8, 0.8, 0.8),
                shadow=(0.86, 0.8, 0.74),
            ),
            *outfit(),
        ]
    )
    # The gold is too fine to cast a shadow on so coarse a mesh: it would come out as blotches.
    return [jewellery(), *lit]


def _skin() -> Mesh:
    guides = np.vstack([crease.guides(HEAD) for crease in complexion.CREASES])
    skin = folded(cast_skin(ANATOMY, spacing, colour("c89098"), guides), HEAD, complexion.CREASES)
    return skin.keeping(np.flatnonzero(bare(skin.points)[skin.triangles].any(axis=1)))


def _skin_bones(points: Array) -> dict[str, Array]:
    _, y, z = points.T
    # The line where the head meets the neck slopes from under the chin up to the nape.
    head = ramp(y + 0.62 * z, -150, -104) * ramp(y, -200, -160)
    chest = ramp(y, -165, -230)
    return {"chest": chest, "neck": np.maximum(1 - head - chest, 0), "head": head}
