"""The shaders that skin and light a character."""

from typing import Final

import numpy as np

from avatar.render.lights import light_constants
from avatar.render.look import Look
from avatar.render.program import Program
from avatar.rig.character import Material, Part

_LIGHTS: Final = """
const vec3 SKY = vec3(0.16, 0.18, 0.23);
const vec3 GROUND = vec3(0.15, 0.10, 0.09);

uniform vec3 sheen;
uniform vec3 scatter;
uniform vec2 gloss;

// Schlick's stand-in for a power, raised to the fourth to shorten its tail.
float highlight(vec3 n, vec3 lamp) {
    float c = max(dot(n, normalize(lamp + 1.8 * VIEWER)), 0.0);
    float lobe = c / (gloss.x - gloss.x * c + c);
    lobe *= lobe;
    return gloss.y * lobe * lobe;
}

// The colour on screen of a surface that faces `n`. A gamma of 2 is close to sRGB, and cheap.
vec3 lit(vec3 albedo, vec3 n, float openness) {
#ifdef UNLIT
    return sqrt(albedo);
#endif
    float to_key = dot(n, KEY);
    float direct = max(to_key + 0.12, 0.0) / 1.12;
    float wrapped = max(to_key + 0.75, 0.0) / 1.75;
    vec3 light = KEY_LIGHT * mix(vec3(direct), vec3(wrapped), scatter)
        + FILL_LIGHT * max(dot(n, FILL), 0.0)
        + mix(GROUND, SKY, 0.5 + 0.5 * n.y);
    float grazing = 1.0 - abs(n.z);
    grazing *= grazing * grazing;
    vec3 behind = RIM_LIGHT * max(dot(n, RIM), 0.0) + KICK_LIGHT * max(dot(n, KICK), 0.0);
    // Nothing casts a shadow, so light from behind is kept off all but the most exposed places.
    behind *= smoothstep(0.72, 0.98, openness);
    vec3 shine = KEY_LIGHT * highlight(n, KEY) + FILL_LIGHT * 0.5 * highlight(n, FILL)
        + (behind * (albedo + 0.12) + 2.0 * sheen) * grazing;
    vec3 colour = albedo * light + shine * openness * openness;
    // Roll the brightest parts off gently, as film does.
    vec3 excess = max(colour - 0.6, 0.0);
    return sqrt(colour - excess + excess / (1.0 + 2.0 * excess));
}
"""

_VERTEX: Final = """
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 colour;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec4 joints;
layout(location = 5) in vec4 weights;

uniform mat4 camera;
uniform vec4 base;
uniform vec3 mean_texel;
out vec4 tone;
out vec2 place;
#ifdef LIT_BY_PIXEL
out vec4 facing;
#endif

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
    vec3 n = normalize(cofactors * normal) * sign(dot(m[0], cofactors[0]));
    vec4 tint = clamp(colour, 0.0, 1.0);
    tone = base * tint;
    // Vertex colours carry baked shadow, and what lies in shadow cannot shine.
    float openness = tint.g;
#ifdef LIT_BY_PIXEL
    facing = vec4(n, openness);
#else
    // Light the texture's mean colour; each pixel then scales that by its own texel.
    tone.rgb = lit(tone.rgb * mean_texel * mean_texel, n, openness) / mean_texel;
#endif
    place = uv;
    gl_Position = camera * (bone * vec4(position, 1));
}
"""

_FRAGMENT: Final = """
uniform sampler2D image;
uniform float cutoff;
in vec4 tone;
in vec2 place;
#ifdef LIT_BY_PIXEL
in vec4 facing;
#endif
out vec4 pixel;

void main() {
#ifdef TEXTURED
    vec4 texel = texture(image, place);
#else
    vec4 texel = vec4(1);
#endif
    pixel = tone * texel;
#ifdef LIT_BY_PIXEL
    vec3 n = normalize(gl_FrontFacing ? facing.xyz : -facing.xyz);
    pixel.rgb = lit(pixel.rgb * texel.rgb, n, facing.w);
#endif
#ifdef MASK
    if (pixel.a < cutoff) discard;
#endif
#ifndef BLEND
    pixel.a = 1.0;
#endif
}
"""

_GLOSSY: Final = 0.35


def surface_program(needs: tuple[str, ...], look: Look) -> Program:
    """The program for a set of `features`."""
    lights = light_constants(look) + _LIGHTS
    return Program(lights + _VERTEX, lights + _FRAGMENT, needs)


def features(part: Part) -> tuple[str, ...]:
    """What the part needs of its shaders. Software OpenGL pays for every branch it is given."""
    material = part.material
    needs = {
        material.alpha_mode: True,
        "SKINNED": len(part.skin.nodes) > 1,
        "TEXTURED": material.texture is not None,
        # Lighting only the vertices is far cheaper, but loses small highlights and back faces.
        "LIT_BY_PIXEL": material.roughness < _GLOSSY or material.double_sided,
        "UNLIT": material.unlit,
    }
    return tuple(name for name, needed in needs.items() if needed)


def finish(material: Material) -> dict[str, float | tuple[float, ...]]:
    """The uniforms that describe a material."""
    sharpness = 1 / min(1.0, max(0.12, material.roughness)) ** 4
    texels = material.texture.pixels[::8, ::8, :3] / 255 if material.texture else np.ones((1, 1, 3))
    return {
        "base": material.colour,
        "mean_texel": tuple(np.maximum(texels.mean(axis=(0, 1)), 0.15)),
        "sheen": material.sheen,
        "scatter": material.scatter,
        "gloss": (
            0.5 + 0.5 * sharpness,
            min(12.0, 0.0085 * (sharpness - 1) + (sharpness / 160) ** 2),
        ),
        "cutoff": material.alpha_cutoff,
    }
