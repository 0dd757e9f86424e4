"""The five vowels of VRM, mixed from a mesh's own ARKit shapes."""

from dataclasses import replace
from typing import Final

from avatar.behaviour.expressions import both_sides
from workshop.characters.kit.curves import Array
from workshop.characters.kit.mesh import Mesh

_RECIPES: Final = {
    "aa": both_sides(jawOpen=0.8, mouthUpperUp=0.25, mouthLowerDown=0.15, mouthFunnel=0.15),
    "ih": both_sides(jawOpen=0.3, mouthUpperUp=0.3, mouthLowerDown=0.3, mouthDimple=0.2),
    "ou": both_sides(jawOpen=0.36, mouthPucker=0.85, mouthFunnel=0.22),
    "ee": both_sides(
        jawOpen=0.1, mouthUpperUp=0.4, mouthLowerDown=0.45, mouthStretch=0.4, mouthSmile=0.35
    ),
    "oh": both_sides(jawOpen=0.55, mouthFunnel=0.75, mouthPucker=0.3),
}


def with_vowels(mesh: Mesh) -> Mesh:
    """The mesh, with each vowel that moves it as a shape of its own."""
    return replace(mesh, moves=_mixed(mesh.moves), shades=_mixed(mesh.shades))


def _mixed(shapes: dict[str, Array]) -> dict[str, Array]:
    mixed = dict(shapes)
    for vowel, recipe in _RECIPES.items():
        for name in (name for name in recipe if name in shapes):
            mixed[vowel] = mixed.get(vowel, 0) + recipe[name] * shapes[name]
    return mixed
