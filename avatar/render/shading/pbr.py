"""glTF's metallic-roughness surfaces under studio lights, with sheen for cloth and soft skin."""

from typing import Final

import numpy as np

from avatar.render.gl import Uniforms
from avatar.render.shading.common import ShadingModel
from avatar.rig.material import Material

_GLOSSY: Final = 0.35

_SHARED: Final = """
const vec3 SKY = vec3(0.16, 0.18, 0.23);
const vec3 GROUND = vec3(0.15, 0.10, 0.09);

uniform vec3 sheen;
uniform vec3 scatter;
uniform vec2 rough_metal;

// Schlick's stand-in for a power, raised to the fourth to shorten its tail.
float highlight(vec3 n, vec3 lamp, float tightness) {
    float c = max(dot(n, normalize(lamp + 1.8 * VIEWER)), 0.0);
    float lobe = c / (tightness - tightness * c + c);
    lobe *= lobe;
    return lobe * lobe;
}

// The light from a surface that faces `n`, where `kind` is its roughness and metalness.
vec3 lit(vec3 albedo, vec3 n, float openness, vec2 kind) {
    float sharpness = 1.0 / clamp(kind.x, 0.12, 1.0);
    sharpness *= sharpness;
    sharpness *= sharpness;
    float tightness = 0.5 + 0.5 * sharpness;
    float gloss = min(12.0, 0.0085 * (sharpness - 1.0) + sharpness * sharpness / 25600.0);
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
    vec3 lamps = KEY_LIGHT * highlight(n, KEY, tightness)
        + FILL_LIGHT * 0.5 * highlight(n, FILL, tightness);
#ifdef METALLIC
    // A metal shows the room, a bright sky over a dark floor, and the lamps, in its own colour.
    float blur = 0.1 + kind.x;
    vec3 room = 2.5 * mix(0.4 * GROUND, SKY, smoothstep(-blur, blur, 2.0 * n.z * n.y));
    vec3 mirrored = mix(room + lamps * (1.5 + 4.0 * gloss), 0.8 * light, kind.x * kind.x);
    light = mix(light, mirrored, kind.y);
    gloss *= 1.0 - kind.y;
#endif
    vec3 shine = gloss * lamps + (behind * (albedo + 0.12) + 2.0 * sheen) * grazing;
    return albedo * light + shine * openness * openness;
}

// Roll the brightest parts off gently, as film does. A gamma of 2 is close to sRGB, and cheap.
vec3 developed(vec3 colour) {
    vec3 excess = max(colour - 0.6, 0.0);
    return sqrt(max(colour - excess + excess / (1.0 + 2.0 * excess), 0.0));
}
"""

_VERTEX: Final = """
uniform vec3 mean_texel;
out vec4 tone;
#ifdef LIT_BY_PIXEL
out vec4 facing;
#endif

void main() {
    vec3 n = skin();
    vec4 tint = clamp(colour, 0.0, 1.0);
    tone = base * tint;
    // Vertex colours carry baked shadow, and what lies in shadow cannot shine.
    float openness = tint.g;
#ifdef LIT_BY_PIXEL
    facing = vec4(n, openness);
#else
    // Light the texture's mean colour; each pixel then scales that by its own texel.
    vec3 albedo = tone.rgb * mean_texel * mean_texel;
    tone.rgb = developed(lit(albedo, n, openness, rough_metal)) / mean_texel;
#endif
}
"""

_FRAGMENT: Final = """
uniform float occlusion_strength;
in vec4 tone;
#ifdef LIT_BY_PIXEL
in vec4 facing;
#endif

void main() {
    vec4 texel = MAP_base(place);
    vec4 seen = tone * texel;
#ifdef LIT_BY_PIXEL
    vec3 n = surface_normal(facing.xyz, place);
    vec3 colour = lit(seen.rgb * texel.rgb, n, facing.w, rough_metal * MAP_metal(place).gb);
#ifdef HAS_occlusion
    // With no shadows cast, occlusion dims the lamps as well as the room, but never to black.
    colour *= mix(1.0, MAP_occlusion(place).r, 0.7 * occlusion_strength);
#endif
#ifdef GLOWS
    colour += emission * to_linear(MAP_emission(place).rgb);
#endif
    seen.rgb = developed(colour);
#endif
    finish(seen.rgb, seen.a);
}
"""


def _needs(material: Material) -> dict[str, bool]:
    detailed = bool(material.maps.keys() - {"base"}) or any(material.emission)
    return {
        # Lighting only the vertices is far cheaper, but loses small highlights and back faces.
        "LIT_BY_PIXEL": material.roughness < _GLOSSY or material.double_sided or detailed,
        "METALLIC": material.metalness > 0,
    }


def _uniforms(material: Material) -> Uniforms:
    mean = np.ones(3)
    if texture := material.maps.get("base"):
        step = max(1, min(texture.pixels.shape[:2]) // 64)
        mean = texture.pixels[::step, ::step, :3].mean(axis=(0, 1)) / 255
    return {
        "mean_texel": tuple(np.maximum(mean, 0.15).tolist()),
        "sheen": material.sheen,
        "scatter": material.scatter,
        "rough_metal": (min(1.0, material.roughness), min(1.0, material.metalness)),
        "occlusion_strength": material.occlusion_strength,
    }


MODEL: Final = ShadingModel(_SHARED, _VERTEX, _FRAGMENT, _needs, _uniforms)
