"""Surfaces that show their own colour, whatever the light."""

from typing import Final

from avatar.render.shading.common import ShadingModel

_VERTEX: Final = """
out vec4 tone;

void main() {
    skin();
    tone = base * clamp(colour, 0.0, 1.0);
    tone.rgb = to_screen(tone.rgb);
}
"""

_FRAGMENT: Final = """
in vec4 tone;

void main() {
    vec4 seen = tone * MAP_base(place);
    finish(seen.rgb, seen.a);
}
"""

MODEL: Final = ShadingModel("", _VERTEX, _FRAGMENT, needs=lambda _: {}, uniforms=lambda _: {})
