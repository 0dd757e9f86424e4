"""Walter: an old gentleman who has seen every show in town, and has views on them all."""

from functools import partial
from typing import Final

import numpy as np

from perception.hand_model import RING
from perception.names import Side
from workshop.characters.modelling.baking import ModelPart, bake_occlusion
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    colour,
    ramp,
)
from workshop.characters.modelling.hair import strand_texture
from workshop.characters.modelling.hand_painting import Complexion
from workshop.characters.modelling.rigging import CapsuleCollider, CharacterRig
from workshop.characters.modelling.skin import add_crease_morphs, build_skin
from workshop.characters.walter.clothes import COLLAR_BOTTOM, FIGURE, build_clothes, build_sleeves
from workshop.characters.walter.hair import HAIR_CHAINS, build_hair, hair_weights
from workshop.characters.walter.head import ANATOMY, CREASES, EYE, skin_texture, spacing, tint_ears

RIG: Final = CharacterRig(
    spine=FIGURE.spine,
    chains=HAIR_CHAINS,
    colliders=(CapsuleCollider("head", (0, 36, 10), (0, 36, -18), 72),),
    limbs=FIGURE.bones,
    rest=FIGURE.rest,
    bind=FIGURE.bind,
)


_flesh = partial(
    ModelPart,
    roughness=0.48,
    sheen=(0.08, 0.05, 0.045),
    scatter=(0.7, 0.3, 0.2),
    shadow=(0.3, 0.12, 0.1),
)


def parts() -> list[ModelPart]:
    """Every part, with occlusion baked. Those in front come first, so that they hide the rest."""
    skin = _skin()
    hair = build_hair(skin)
    body = bake_occlusion(
        [
            ModelPart(
                "hair",
                hair,
                roughness=0.62,
                bones=hair_weights(hair),
                texture=strand_texture(colour("a8a8b0"), colour("fffdf8")),
                sheen=(0.1, 0.1, 0.11),
                scatter=(0.75, 0.75, 0.8),
                shadow=(0.46, 0.44, 0.47),
            ),
            _flesh("skin", skin, texture=skin_texture()).weighted(_skin_weights),
            ModelPart(
                "eyes",
                EYE.eyeballs(),
                roughness=0.21,
                texture=EYE.texture(colour("78b0c0"), colour("2c6898")),
                scatter=(0.9, 0.9, 0.9),
                shadow=(1, 1, 1),
            ),
            ModelPart(
                "mouth",
                ANATOMY.teeth_and_tongue(),
                roughness=0.42,
                scatter=(0.8, 0.8, 0.8),
                shadow=(0.58, 0.5, 0.42),
            ),
            *build_clothes(),
        ]
    )
    # Arms move, so they and the body must not shade each other.
    return [*body, *bake_occlusion([_hands(), *build_sleeves()])]


def _hands() -> ModelPart:
    colours = Complexion(colour("dc9c80"), colour("e2a68c"), colour("da7666"))
    nails = FIGURE.hand.nails(colour("e2a494"), colour("f0d4c0"))
    ring = FIGURE.hand.ring(RING, 2.3).tinted(colour("ecb850"))
    mesh, texture = FIGURE.hands(colours, nails, ring, Side.LEFT)
    hands = _flesh("hands", mesh, texture=texture, shadow=(0.52, 0.3, 0.26))
    return hands.weighted(FIGURE.hand_weights)


def _skin() -> ModelMesh:
    sdf, creases = ANATOMY.sdf, CREASES
    guides = np.vstack([crease.guides(sdf) for crease in creases if crease.shapes])
    skin = build_skin(ANATOMY, spacing, colour("ecb4bc"), guides)
    skin = skin.subset(skin.points[skin.triangles, 1].max(axis=1) > COLLAR_BOTTOM)
    return tint_ears(add_crease_morphs(skin, sdf, creases))


def _skin_weights(points: Array) -> dict[str, Array]:
    _, y, z = points.T
    # The line where the head meets the neck slopes from under the chin up to the nape.
    height = y + z * np.where(z > 0, 0.75, 0.4)
    head, chest = ramp(height, -120, -72), ramp(height, -98, -136)
    return {"chest": chest, "neck": np.maximum(1 - head - chest, 0), "head": head}
