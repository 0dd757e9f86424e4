"""Maxine: a quick, warm young woman who has usually guessed the end of your sentence.

Her unit is 0.72 mm, which makes her mouth as many units wide as the blendshapes expect.
"""

from functools import partial
from typing import Final

import numpy as np

from perception.hand_model import MIDDLE
from perception.names import Side
from workshop.characters.maxine.clothes import (
    EARRING,
    FIGURE,
    build_clothes,
    build_jewellery,
    build_sleeves,
    uncovered,
)
from workshop.characters.maxine.hair import (
    HAIR_CHAINS,
    build_brows,
    build_hair,
    hair_texture,
    under_hair,
)
from workshop.characters.maxine.head import ANATOMY, CREASES, EYE, HEAD, skin_texture, spacing
from workshop.characters.modelling.baking import ModelPart, bake_occlusion
from workshop.characters.modelling.eyes import lashes
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    colour,
    merge,
    ramp,
    with_mirror,
)
from workshop.characters.modelling.hand_painting import Complexion
from workshop.characters.modelling.rigging import CapsuleCollider, CharacterRig
from workshop.characters.modelling.skin import add_crease_morphs, build_skin

RIG: Final = CharacterRig(
    spine=FIGURE.spine,
    chains=(*HAIR_CHAINS, EARRING),
    colliders=(
        CapsuleCollider("head", (0, 10, 12), (0, -42, 20), 97),
        CapsuleCollider("neck", (0, -110, -12), (0, -220, -20), 38),
        CapsuleCollider("chest", (-140, -266, -26), (140, -266, -26), 56),
    ),
    metres=0.00072,
    limbs=FIGURE.bones,
    rest=FIGURE.rest,
    bind=FIGURE.bind,
)


_flesh = partial(
    ModelPart,
    roughness=0.5,
    sheen=(0.08, 0.05, 0.045),
    scatter=(0.85, 0.5, 0.4),
    shadow=(0.42, 0.22, 0.18),
)


def parts() -> list[ModelPart]:
    """Every part, with occlusion baked. Those in front come first, so that they hide the rest."""
    skin = _skin()
    hair, hair_bones = build_hair(skin)
    skin = skin.subset(~under_hair(skin.points[skin.triangles].mean(axis=1)))
    dark = with_mirror(lashes(EYE, HEAD, 8.5)).tinted(colour("241416"))
    lit = bake_occlusion(
        [
            ModelPart("lashes", merge([dark, build_brows()]), roughness=0.9),
            _flesh("skin", skin, texture=skin_texture(), blur=2).weighted(_skin_weights),
            ModelPart(
                "hair",
                hair,
                roughness=0.58,
                bones=hair_bones,
                texture=hair_texture(),
                sheen=(0.12, 0.05, 0.02),
                scatter=(0.7, 0.5, 0.4),
                shadow=(0.24, 0.15, 0.16),
            ),
            ModelPart(
                "eyes",
                EYE.eyeballs(),
                roughness=0.21,
                texture=EYE.texture(colour("94a044"), colour("24684c")),
                scatter=(0.9, 0.9, 0.9),
                shadow=(1, 1, 1),
            ),
            ModelPart(
                "mouth",
                ANATOMY.teeth_and_tongue(),
                roughness=0.42,
                scatter=(0.8, 0.8, 0.8),
                shadow=(0.86, 0.8, 0.74),
            ),
            *build_clothes(),
        ]
    )
    # Arms move, so they and the body must not shade each other.
    lit += bake_occlusion([_hands(), *build_sleeves()])
    # The gold is too fine to cast a shadow on so coarse a mesh: it would come out as blotches.
    return [build_jewellery(), *lit]


def _hands() -> ModelPart:
    colours = Complexion(colour("da9a78"), colour("e0a684"), colour("e07c68"))
    nails = FIGURE.hand.nails(colour("b83444"), colour("c8404c"))
    ring = FIGURE.hand.ring(MIDDLE, 1.5).tinted(colour("ecb850"))
    mesh, texture = FIGURE.hands(colours, nails, ring, Side.RIGHT)
    hands = _flesh("hands", mesh, texture=texture, shadow=(0.56, 0.36, 0.3))
    return hands.weighted(FIGURE.hand_weights)


def _skin() -> ModelMesh:
    guides = np.vstack([crease.guides(HEAD) for crease in CREASES])
    skin = add_crease_morphs(build_skin(ANATOMY, spacing, colour("c89098"), guides), HEAD, CREASES)
    return skin.subset(np.flatnonzero(uncovered(skin.points)[skin.triangles].any(axis=1)))


def _skin_weights(points: Array) -> dict[str, Array]:
    _, y, z = points.T
    # The line where the head meets the neck slopes from under the chin up to the nape.
    head = ramp(y + 0.62 * z, -150, -104) * ramp(y, -200, -160)
    chest = ramp(y, -165, -230)
    return {"chest": chest, "neck": np.maximum(1 - head - chest, 0), "head": head}
