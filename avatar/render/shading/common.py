"""What every way of shading shares: skinning, normal maps and alpha."""

from collections.abc import Callable
from typing import Final, NamedTuple

from avatar.render.program import Uniforms
from avatar.rig.material import Material


class Model(NamedTuple):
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
