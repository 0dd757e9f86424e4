"""The shaders that skin and light a character."""

from functools import partial
from typing import Final

from avatar.render.program import Program
from avatar.rig.character import Part

_VERTEX: Final = """
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 colour;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec4 joints;
layout(location = 5) in vec4 weights;

uniform mat4 camera;
out vec3 facing;
out vec4 tint;
out vec2 place;

#ifdef SKINNED
uniform sampler2D bones;

vec4 row(int index) {
    return weights.x * texelFetch(bones, ivec2(index, int(joints.x)), 0)
        + weights.y * texelFetch(bones, ivec2(index, int(joints.y)), 0)
        + weights.z * texelFetch(bones, ivec2(index, int(joints.z)), 0)
        + weights.w * texelFetch(bones, ivec2(index, int(joints.w)), 0);
}
#else
uniform mat4 bone;
#endif

void main() {
#ifdef SKINNED
    mat4 bone = transpose(mat4(row(0), row(1), row(2), vec4(0, 0, 0, 1)));
#endif
    // Cofactors keep normals true under uneven scaling.
    mat3 m = mat3(bone);
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    facing = normalize(cofactors * normal) * sign(dot(m[0], cofactors[0]));
    tint = clamp(colour, 0.0, 1.0);
    place = uv;
    gl_Position = camera * (bone * vec4(position, 1));
}
"""

_FRAGMENT: Final = """
const vec3 KEY = normalize(vec3(-0.50, 0.52, 0.70));
const vec3 KEY_LIGHT = vec3(1.22, 1.08, 0.92);
const vec3 FILL = normalize(vec3(0.75, 0.0, 0.66));
const vec3 FILL_LIGHT = vec3(0.17, 0.20, 0.26);
const vec3 RIM = normalize(vec3(0.80, 0.38, -0.48));
const vec3 RIM_LIGHT = vec3(0.62, 0.95, 1.15);
const vec3 KICK = normalize(vec3(-0.80, 0.20, -0.60));
const vec3 KICK_LIGHT = vec3(0.85, 0.55, 0.30);
const vec3 SKY = vec3(0.20, 0.21, 0.25);
const vec3 GROUND = vec3(0.17, 0.115, 0.09);
// The lens is long, so one direction to the viewer serves every pixel.
const vec3 VIEWER = vec3(0, 0, 1);

uniform sampler2D image;
uniform vec4 base;
uniform vec3 sheen;
uniform vec3 scatter;
uniform vec2 gloss;
uniform float cutoff;
in vec3 facing;
in vec4 tint;
in vec2 place;
out vec4 pixel;

// Schlick's stand-in for a power, squared to shorten its tail.
float highlight(vec3 n, vec3 lamp) {
    float c = max(dot(n, normalize(lamp + VIEWER)), 0.0);
    float lobe = c / (gloss.x - gloss.x * c + c);
    return gloss.y * lobe * lobe;
}

vec3 lit(vec3 albedo) {
    vec3 n = normalize(facing);
#ifdef DOUBLE_SIDED
    if (!gl_FrontFacing) n = -n;
#endif
    float to_key = dot(n, KEY);
    float direct = max(to_key + 0.12, 0.0) / 1.12;
    float wrapped = max(to_key + 0.75, 0.0) / 1.75;
    vec3 light = KEY_LIGHT * mix(vec3(direct), vec3(wrapped), scatter)
        + FILL_LIGHT * max(dot(n, FILL), 0.0)
        + mix(GROUND, SKY, 0.5 + 0.5 * n.y);
    float grazing = 1.0 - abs(n.z);
    grazing *= grazing;
    vec3 behind = RIM_LIGHT * max(dot(n, RIM), 0.0) + KICK_LIGHT * max(dot(n, KICK), 0.0);
    vec3 shine = KEY_LIGHT * highlight(n, KEY) + FILL_LIGHT * 0.5 * highlight(n, FILL)
        + (behind * (albedo + 0.12) + sheen) * grazing;
    // Vertex colours carry baked shadow, and what lies in shadow cannot shine.
    vec3 colour = albedo * light + shine * tint.g * tint.g;
    // Roll the brightest parts off gently, as film does.
    vec3 excess = max(colour - 0.6, 0.0);
    return colour - excess + excess / (1.0 + 2.0 * excess);
}

void main() {
    vec4 surface = base * tint;
#ifdef TEXTURED
    // A gamma of 2 in and out is close to sRGB, and far cheaper without a graphics card.
    vec4 texel = texture(image, place);
    surface *= vec4(texel.rgb * texel.rgb, texel.a);
#endif
#ifdef MASK
    if (surface.a < cutoff) discard;
#endif
#ifndef BLEND
    surface.a = 1.0;
#endif
#ifndef UNLIT
    surface.rgb = lit(surface.rgb);
#endif
    pixel = vec4(sqrt(surface.rgb), surface.a);
}
"""

surface_program: Final = partial(Program, _VERTEX, _FRAGMENT)
"""Compiles the program for a set of `features`."""


def features(part: Part) -> tuple[str, ...]:
    """What the part needs of its shaders. Software OpenGL pays for every branch it is given."""
    material = part.material
    needs = {
        material.alpha_mode: True,
        "SKINNED": len(part.skin.nodes) > 1,
        "TEXTURED": material.texture is not None,
        "DOUBLE_SIDED": material.double_sided,
        "UNLIT": material.unlit,
    }
    return tuple(name for name, needed in needs.items() if needed)


def gloss(roughness: float) -> tuple[float, float]:
    """The sharpness and the strength of the highlight on a surface of this roughness."""
    sharpness = 1 / min(1.0, max(0.12, roughness)) ** 4
    return sharpness, min(6.0, 0.007 * (sharpness - 1))
