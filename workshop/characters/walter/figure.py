"""Walter, put together."""

from typing import Final

import numpy as np

from workshop.characters.kit.creases import folded
from workshop.characters.kit.curves import Array, colour, ramp
from workshop.characters.kit.hair import strands
from workshop.characters.kit.mesh import Mesh
from workshop.characters.kit.pieces import Piece, shadowed
from workshop.characters.kit.rigging import Collider, Rig
from workshop.characters.kit.skin import cast_skin
from workshop.characters.walter import complexion, whiskers
from workshop.characters.walter.clothes import COLLAR_BOTTOM, clothes
from workshop.characters.walter.head import ANATOMY, EYE, spacing

RIG: Final = Rig(
    spine={"chest": (0, -330, -20), "neck": (0, -150, -14), "head": (0, -92, 10)},
    chains=whiskers.CHAINS,
    colliders=(Collider("head", (0, 36, 10), (0, 36, -18), 72),),
)


def pieces() -> list[Piece]:
    """Every piece, shadowed by the others, with those in front first so that they hide the rest."""
    skin = _skin()
    hair = whiskers.hair(skin)
    return shadowed(
        [
            Piece(
                "hair",
                hair,
                roughness=0.62,
                bones=whiskers.bones(hair),
                picture=strands(colour("a8a8b0"), colour("fffdf8")),
                sheen=(0.1, 0.1, 0.11),
                scatter=(0.75, 0.75, 0.8),
                shadow=(0.46, 0.44, 0.47),
            ),
            Piece(
                "skin",
                skin,
                roughness=0.48,
                bones=_skin_bones(skin.points),
                picture=complexion.picture(),
                sheen=(0.08, 0.05, 0.045),
                scatter=(0.7, 0.3, 0.2),
                shadow=(0.3, 0.12, 0.1),
            ),
            Piece(
                "eyes",
                EYE.balls(),
                roughness=0.21,
                picture=EYE.picture(colour("78b0c0"), colour("2c6898")),
                scatter=(0.9, 0.9, 0.9),
                shadow=(1, 1, 1),
            ),
            Piece(
                "mouth",
                ANATOMY.teeth_and_tongue(),
                roughness=0.42,
                scatter=(0.8, 0.8, 0.8),
                shadow=(0.58, 0.5, 0.42),
            ),
            *clothes(),
        ]
    )


def _skin() -> Mesh:
    clay, creases = ANATOMY.clay, complexion.CREASES
    guides = np.vstack([crease.guides(clay) for crease in creases if crease.shapes])
    skin = cast_skin(ANATOMY, spacing, colour("f4c8d0"), guides)
    skin = skin.keeping(skin.points[skin.triangles, 1].max(axis=1) > COLLAR_BOTTOM)
    return complexion.painted(folded(skin, clay, creases))


def _skin_bones(points: Array) -> dict[str, Array]:
    _, y, z = points.T
    # The line where the head meets the neck slopes from under the chin up to the nape.
    height = y + z * np.where(z > 0, 0.75, 0.4)
    head, chest = ramp(height, -120, -72), ramp(height, -98, -136)
    return {"chest": chest, "neck": np.maximum(1 - head - chest, 0), "head": head}
