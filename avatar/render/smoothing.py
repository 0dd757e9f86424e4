"""Smooth edges after drawing, since multisampling triples the cost of software OpenGL.

This follows the console variant of Lottes's FXAA: blur along each edge, never across it.
"""

from collections.abc import Sequence
from typing import Final

from avatar.render.canvas import Canvas
from avatar.render.gl import GL
from avatar.render.program import PixelProgram

_ALONG_EDGES: Final = """
uniform sampler2D picture;
uniform vec2 texel;
out vec4 pixel;

float light(vec2 offset) {
    return texture(picture, (gl_FragCoord.xy + offset) * texel).g;
}

void main() {
    float sw = light(vec2(-0.5, -0.5)), se = light(vec2(0.5, -0.5));
    float nw = light(vec2(-0.5, 0.5)), ne = light(vec2(0.5, 0.5));
    vec2 along = vec2(nw + ne - sw - se, sw + nw - se - ne);
    along *= 0.6 / (length(along) + 0.02);
    pixel = 0.5 * (texture(picture, (gl_FragCoord.xy + along) * texel)
        + texture(picture, (gl_FragCoord.xy - along) * texel));
}
"""


class EdgeSmoother:
    """Copies one canvas to another, smoothing the edges within a rectangle."""

    def __init__(self) -> None:
        self._program = PixelProgram(_ALONG_EDGES)

    def draw(self, rough: Canvas, canvas: Canvas, corners: Sequence[float]) -> None:
        """`corners` are left, bottom, right and top, where the canvas spans -1 to 1."""
        rough.copy_to(canvas)
        GL.glBindTexture(GL.GL_TEXTURE_2D, rough.texture)
        self._program.use(texel=(1 / rough.size[0], 1 / rough.size[1]))
        self._program.fill(corners)
