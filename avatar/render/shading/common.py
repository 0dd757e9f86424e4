"""What every way of shading shares: skinning, normal maps and alpha."""

import math
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple, get_args

from avatar.render.gl import Uniforms
from avatar.render.look import Look
from avatar.rig.material import MapName, Material, Texture, srgb_to_linear


class ShadingModel(NamedTuple):
    """One way of shading: its GLSL, the switches that a material turns on, and its uniforms."""

    shared: str
    vertex: str
    fragment: str
    needs: Callable[[Material], dict[str, bool]]
    uniforms: Callable[[Material], Uniforms]


SHARED: Final = """
uniform vec4 base;
uniform vec3 emission;

// These two are within a level or two of sRGB, at a fraction of the cost of a power.
vec3 to_linear(vec3 colour) {
    vec3 root = colour * (0.865 + 0.135 * colour);
    return root * root;
}

vec3 to_screen(vec3 light) {
    vec3 root = sqrt(clamp(light, 0.0, 1.0));
    return root * (1.14 - 0.14 * root);
}
"""

VERTEX: Final = """
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 colour;
layout(location = 3) in vec4 uv;
layout(location = 4) in vec4 joints;
layout(location = 5) in vec4 weights;

uniform mat4 camera;
out UVS place;
#ifdef HAS_normal
out vec3 spot;
#endif

#if PULLS > 0
uniform sampler2D bones;

vec4 row(int index) {
    vec4 sum = weights.x * texelFetch(bones, ivec2(index, int(joints.x)), 0);
#if PULLS > 1
    sum += weights.y * texelFetch(bones, ivec2(index, int(joints.y)), 0);
#endif
#if PULLS > 2
    sum += weights.z * texelFetch(bones, ivec2(index, int(joints.z)), 0)
        + weights.w * texelFetch(bones, ivec2(index, int(joints.w)), 0);
#endif
    return sum;
}
#else
uniform mat4 bone;
#endif

// Places the vertex, and gives its normal in the world.
vec3 skin() {
#if PULLS > 0
    mat4 bone = transpose(mat4(row(0), row(1), row(2), vec4(0, 0, 0, 1)));
#endif
    vec4 world = bone * vec4(position, 1);
    gl_Position = camera * world;
    place = UVS(uv);
#ifdef HAS_normal
    spot = world.xyz;
#endif
    // Cofactors keep normals true under uneven scaling.
    mat3 m = mat3(bone);
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return normalize(cofactors * normal) * sign(dot(m[0], cofactors[0]));
}
"""

FRAGMENT: Final = """
uniform float cutoff;
uniform float normal_scale;
in UVS place;
#ifdef HAS_normal
in vec3 spot;
#endif
out vec4 pixel;

// The way that the surface faces at this pixel, on the side that is seen.
vec3 surface_normal(vec3 facing, UVS uv) {
    vec3 n = normalize(facing);
#if defined(HAS_normal) && !defined(OUTLINE)
    // The way that the coordinates run across the screen gives the axes, without tangents.
    vec2 at = AT_normal(uv), right = dFdx(at), up = dFdy(at);
    vec3 a = cross(dFdy(spot), n), b = cross(n, dFdx(spot));
    vec3 along_u = a * right.x + b * up.x, along_v = a * right.y + b * up.y;
    float size = inversesqrt(max(max(dot(along_u, along_u), dot(along_v, along_v)), 1e-36));
    vec3 bump = MAP_normal(uv).xyz * 2.0 - 1.0;
    bump.xy *= gl_FrontFacing ? normal_scale * size : -normal_scale * size;
    n = normalize(along_u * bump.x - along_v * bump.y + n * bump.z);
#endif
#ifdef DOUBLE_SIDED
    n = gl_FrontFacing ? n : -n;
#endif
    return n;
}

void finish(vec3 colour, float alpha) {
#ifdef MASK
    if (alpha < cutoff) discard;
#endif
#ifdef BLEND
    pixel = vec4(colour, alpha);
#else
    pixel = vec4(colour, 1);
#endif
}
"""


# MERGED from avatar.render.shading.lights:
# A look's lights, as constants for the shaders.


def light_constants(look: Look) -> str:
    """GLSL that gives the direction of each lamp, and the linear colour of its light."""
    lines = []
    for name, light in (("KEY", look.key), ("FILL", look.fill), ("RIM", look.rim)):
        lines += [
            f"const vec3 {name} = normalize({_vec3(light.direction)});",
            f"const vec3 {name}_LIGHT = {_vec3(srgb_to_linear(light.colour))} * {light.strength:f};",
        ]
    lines += [
        "const vec3 KICK = normalize(vec3(-0.80, 0.20, -0.60));",
        f"const vec3 KICK_LIGHT = vec3(0.481, 0.296, 0.148) * {look.rim.strength:f};",
        "// The lens is long, so one direction to the viewer serves every pixel.",
        "const vec3 VIEWER = vec3(0, 0, 1);",
    ]
    return "\n".join(lines) + "\n"


def _vec3(values: Iterable[float]) -> str:
    return f"vec3({', '.join(f'{value:e}' for value in values)})"


# MERGED from avatar.render.shading.maps:
# How a shader reads a material's textures.
#
# `MAP_name(uv)` is the texel, or white if there is no such map. `HAS_name` is defined if there is.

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
        if (texture.scale_offset, texture.rotation) != _IN_PLACE:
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
        width, height, x, y = texture.scale_offset
        cos, sin = math.cos(texture.rotation), math.sin(texture.rotation)
        values[f"{name}_map"] = UNITS[name]
        values[f"{name}_u"] = (width * cos, height * sin, x)
        values[f"{name}_v"] = (-width * sin, height * cos, y)
    return values


def same_texels(one: Texture | None, other: Texture | None) -> bool:
    """Whether reading one map gives what reading the other would."""

    def key(texture: Texture) -> object:
        sampling = texture.wrap, texture.mag_filter, texture.uv_set
        return id(texture.pixels), sampling, texture.scale_offset, texture.rotation

    return one is not None and other is not None and key(one) == key(other)
