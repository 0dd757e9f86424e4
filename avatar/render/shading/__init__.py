"""The shaders that skin and light a character, each cut down to what one material needs.

Software OpenGL pays for every branch and every texture that it is given, used or not.
"""

from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from avatar.render.gl import ShaderProgram, Uniforms
from avatar.render.look import Look
from avatar.render.shading import common, mtoon, pbr, unlit
from avatar.render.shading.common import light_constants, map_code, map_uniforms
from avatar.rig.character import MeshPart
from avatar.rig.material import Material

_CULLING: Final = """
#if defined(THIN_HULL) && defined(GL_ARB_cull_distance)
#extension GL_ARB_cull_distance : enable
#define CULLS
#endif
"""
_FINE_MESH: Final = 2000
_MODELS: Final = {"solid": pbr.MODEL, "toon": mtoon.MODEL, "unlit": unlit.MODEL}


class Recipe(NamedTuple):
    """All that tells one program from another."""

    model: str
    defines: frozenset[str]
    maps: str

    def compile(self, look: Look) -> ShaderProgram:
        """The program, under a look's lights."""
        model = _MODELS[self.model]
        shared = light_constants(look) + common.SHARED + self.maps + model.shared
        vertex = _CULLING + shared + common.VERTEX + model.vertex
        return ShaderProgram(
            vertex, shared + common.FRAGMENT + model.fragment, sorted(self.defines)
        )


def recipe(part: MeshPart, material: Material, *, outline: bool, software: bool) -> Recipe:
    """What draws the part, or its outline. `material` has every setting on that ever will be.

    In `software` a finely meshed toon has its gleam worked out at its vertices and goes without
    its normal map, which on a toon does little but roughen the edge of the shade.
    """
    pulls = np.count_nonzero(part.skin.weights, axis=1).max() if len(part.skin.nodes) > 1 else 0
    thrifty = software and bool(material.toon) and len(part.triangles) > _FINE_MESH
    if thrifty:
        material = replace(material, maps={n: t for n, t in material.maps.items() if n != "normal"})
    needs = {
        "THRIFTY": thrifty,
        "THIN_HULL": thrifty and outline and material.double_sided,
        material.alpha_mode: True,
        f"PULLS {pulls if pulls < 3 else 4}": True,
        "OUTLINE": outline,
        "DOUBLE_SIDED": material.double_sided and not outline,
        "GLOWS": any(material.emission),
    } | _MODELS[_model(material)].needs(material)
    defines = frozenset(name for name, needed in needs.items() if needed)
    return Recipe(_model(material), defines, map_code(material))


def uniforms(material: Material) -> Uniforms:
    """The values that describe a material to its programs."""
    shared: Uniforms = {
        "base": material.colour,
        "emission": material.emission,
        "cutoff": material.alpha_cutoff,
        "normal_scale": material.normal_scale,
    }
    return {**shared, **map_uniforms(material), **_MODELS[_model(material)].uniforms(material)}


def _model(material: Material) -> str:
    return "toon" if material.toon else "unlit" if material.unlit else "solid"
