"""How a shader reads a material's textures.

`MAP_name(uv)` is the texel, or white if there is no such map. `HAS_name` is defined if there is.
"""

import math
from typing import Final, get_args

from avatar.render.program import Uniforms
from avatar.rig.material import MapName, Material, Texture

UNITS: Final = {name: unit for unit, name in enumerate(get_args(MapName))}
"""The texture unit of each map."""

_IN_PLACE: Final = ((1.0, 1.0, 0.0, 0.0), 0.0)


def map_code(material: Material) -> str:
    """GLSL for the maps of a material."""
    sets = material.uv_sets
    lines = [f"#define UVS vec{2 * len(sets)}"]
    for name in UNITS:
        if (texture := material.maps.get(name)) is None:
            lines.append(f"#define MAP_{name}(uv) vec4(1)")
            continue
        at = "(uv).zw" if texture.uv_set in sets[1:] and name != "matcap" else "(uv).xy"
        if (texture.placement, texture.rotation) != _IN_PLACE:
            lines.append(f"uniform vec3 {name}_u, {name}_v;")
            at = f"vec2(dot({name}_u, vec3({at}, 1)), dot({name}_v, vec3({at}, 1)))"
        lines += [
            f"uniform sampler2D {name}_map;",
            f"#define HAS_{name}",
            f"#define AT_{name}(uv) {at}",
            f"#define MAP_{name}(uv) texture({name}_map, AT_{name}(uv))",
        ]
    return "\n".join(lines) + "\n"


def map_uniforms(material: Material) -> Uniforms:
    """Each map's unit, and the rows of the matrix that places it."""
    values: dict[str, int | tuple[float, ...]] = {}
    for name, texture in material.maps.items():
        width, height, x, y = texture.placement
        cos, sin = math.cos(texture.rotation), math.sin(texture.rotation)
        values[f"{name}_map"] = UNITS[name]
        values[f"{name}_u"] = (width * cos, height * sin, x)
        values[f"{name}_v"] = (-width * sin, height * cos, y)
    return values


def same_texels(one: Texture | None, other: Texture | None) -> bool:
    """Whether reading one map gives what reading the other would."""

    def key(texture: Texture) -> object:
        sampling = texture.wrap, texture.magnify, texture.uv_set
        return id(texture.pixels), sampling, texture.placement, texture.rotation

    return one is not None and other is not None and key(one) == key(other)
