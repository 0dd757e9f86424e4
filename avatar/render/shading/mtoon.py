"""MToon, after VRMC_materials_mtoon 1.0, with outlines drawn as an inverted hull.

Only the key light divides light from shade, since three ramps laid over each other would lose the
drawn look. The fill and the rim stand in for the specification's global illumination.
"""

from typing import Final

from avatar.render.gl import Uniforms
from avatar.render.shading.common import ShadingModel, same_texels
from avatar.rig.material import Material, MToonParameters

EXPOSURE: Final = 0.84
"""Toons are painted for a light of 1, and this brings the default key and fill down to that."""

_SHARED: Final = f"""
const vec3 SUN = KEY_LIGHT * {EXPOSURE};
uniform vec3 motion;
uniform vec3 matcap;
uniform vec3 rim;
uniform vec3 rim_shape;

// What the rim and the matcap add to a surface that faces `n`.
vec3 gleam(vec3 n) {{
    vec3 sum = vec3(0);
#ifdef RIMMED
    sum += rim * pow(clamp(1.0 - n.z + rim_shape.y, 1e-6, 1.0), rim_shape.x);
#endif
#ifdef HAS_matcap
    sum += matcap * to_linear(MAP_matcap(0.5 + vec2(0.495, -0.495) * n.xy).rgb);
#endif
    return sum * mix(vec3(1), SUN, rim_shape.z);
}}

// Scroll and spin the coordinates by as far as `motion` has got.
UVS moved(UVS uv) {{
#ifdef MOVES
    vec3 by = motion * MAP_motion(uv).b;
    float c = cos(by.z), s = sin(by.z);
    uv.xy = mat2(c, -s, s, c) * (uv.xy - 0.5) + 0.5 + by.xy;
#endif
    return uv;
}}
"""

_VERTEX: Final = """
uniform vec2 outline_width;
out vec3 facing;
#ifdef THRIFTY
out vec3 gleaming;
#endif

void main() {
    facing = skin();
#if defined(THRIFTY) && defined(DOUBLE_SIDED)
    gleaming = gleam(facing.z < 0.0 ? -facing : facing);
#elif defined(THRIFTY)
    gleaming = gleam(facing);
#endif
#ifdef CULLS
    // Where the hull faces well away, it is hidden behind the back of its own surface.
    gl_CullDistance[0] = facing.z + 0.55;
#endif
#ifdef OUTLINE
    float picture_height = 2.0 * gl_Position.w / camera[1][1];
    float width = outline_width.x + outline_width.y * picture_height;
    gl_Position += camera * vec4(facing * width * MAP_outline(moved(place)).g, 0);
    // Where the width is nothing, the hull must lose to the surface that it lies on.
    gl_Position.z += 2e-6 * gl_Position.w;
#endif
}
"""

_FRAGMENT: Final = """
uniform vec3 shade;
uniform vec3 ramp;
uniform vec4 outline;
in vec3 facing;
#ifdef THRIFTY
in vec3 gleaming;
#endif

void main() {
    UVS uv = moved(place);
    vec4 texel = MAP_base(uv);
    vec3 n = surface_normal(facing, uv);
    vec3 paint = to_linear(texel.rgb);
#ifdef SHADE_IS_BASE
    vec3 shaded = shade * paint;
#else
    vec3 shaded = shade * to_linear(MAP_shade(uv).rgb);
#endif
    paint *= base.rgb;
    float lit = dot(n, KEY) + ramp.x;
#ifdef HAS_shift
    lit += ramp.z * MAP_shift(uv).r;
#endif
    float edge = 1.0 - abs(n.z);
    vec3 around = FILL_LIGHT * (0.25 + 0.25 * dot(n, FILL))
        + RIM_LIGHT * (0.2 * edge * edge * max(dot(n, RIM), 0.0));
    vec3 colour = SUN * mix(shaded, paint, clamp(0.5 + lit * ramp.y, 0.0, 1.0)) + around * paint;
#ifdef GLEAMS
#ifdef THRIFTY
    colour += gleaming * to_linear(MAP_rim(uv).rgb);
#else
    colour += gleam(n) * to_linear(MAP_rim(uv).rgb);
#endif
#endif
#ifdef GLOWS
    colour += emission * to_linear(MAP_emission(uv).rgb);
#endif
#ifdef OUTLINE
    colour = outline.rgb * mix(vec3(1), colour, outline.a);
#endif
    finish(to_screen(colour), base.a * texel.a);
}
"""


def _needs(material: Material) -> dict[str, bool]:
    toon = material.toon or MToonParameters()
    return {
        "SHADE_IS_BASE": same_texels(material.maps.get("shade"), material.maps.get("base")),
        "RIMMED": any(toon.rim),
        "GLEAMS": any(toon.rim) or "matcap" in material.maps,
        "MOVES": any(toon.motion),
    }


def _uniforms(material: Material) -> Uniforms:
    toon = material.toon or MToonParameters()
    width = toon.outline_width
    return {
        "shade": toon.shade,
        "ramp": (toon.shift, 0.5 / max(1 - toon.toony, 1e-3), toon.shift_scale),
        "matcap": toon.matcap,
        "rim": toon.rim,
        "rim_shape": (max(toon.rim_power, 1e-5), toon.rim_lift, toon.rim_lighting),
        "outline": (*toon.outline, toon.outline_lighting),
        "outline_width": (0.0, width) if toon.outline_on_screen else (width, 0.0),
    }


MODEL: Final = ShadingModel(_SHARED, _VERTEX, _FRAGMENT, _needs, _uniforms)
