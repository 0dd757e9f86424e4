"""KHR_materials_unlit: surfaces that show their base colour, whatever the lights."""

from typing import Final

from avatar.render.shading.common import ShadingModel

_VERTEX: Final = """
out vec4 vertex_colour;

void main() {
    skin();
    vertex_colour = base * clamp(colour, 0.0, 1.0);
    vertex_colour.rgb = to_srgb(vertex_colour.rgb);
}
"""

_FRAGMENT: Final = """
in vec4 vertex_colour;

void main() {
    vec4 result = vertex_colour * MAP_base(texcoord);
    write_pixel(result.rgb, result.a);
}
"""

MODEL: Final = ShadingModel("", _VERTEX, _FRAGMENT, features=lambda _: {}, uniforms=lambda _: {})
