"""Smooth edges after drawing, since multisampling triples the cost of software OpenGL.

The filter is the console variant of Lottes's FXAA: blur along each edge, never across it. Run on
every pixel it would cost more than the character does, so the picture is cut into tiles, each
drawn as one large point, and the vertex shader throws away those with no edge in them.
"""

from contextlib import ExitStack
from typing import Final

from avatar.render.canvas import Canvas
from avatar.render.gl import GL, ShaderProgram, make

_TILE: Final = 8

_SHARED: Final = f"""
const int TILE = {_TILE};
uniform sampler2D picture;
uniform vec4 mapping;

// At the corner between four pixels, this is their mean.
vec4 at(vec2 place) {{
    return textureLod(picture, place * mapping.xy + mapping.zw, 0.0);
}}

float tone(vec2 place) {{
    vec4 colour = at(place);
#ifdef TRANSPARENT
    // Dark hair against nothing is an edge in alpha alone.
    return 0.6 * colour.g + 0.4 * colour.a;
#else
    return colour.g;
#endif
}}
"""

_FIND_EDGES: Final = """
const float LEAST_STEP = 0.075;
uniform int columns;

vec4 row(vec2 start) {
    return vec4(tone(start), tone(start + vec2(2, 0)), tone(start + vec2(5, 0)),
        tone(start + vec2(7, 0)));
}

void main() {
    vec2 texel = abs(mapping.xy);
    vec2 corner = vec2(gl_VertexID % columns, gl_VertexID / columns) * float(TILE);
    // A point whose centre is off the canvas would be dropped whole.
    corner = min(corner, 1.0 / texel - float(TILE));
    vec4 a = row(corner), b = row(corner + vec2(0, 2));
    vec4 c = row(corner + vec2(0, 5)), d = row(corner + vec2(0, 7));
    vec4 up = max(max(abs(a - b), abs(b - c)), abs(c - d));
    vec3 across = max(max(abs(a.xyz - a.yzw), abs(b.xyz - b.yzw)),
        max(abs(c.xyz - c.yzw), abs(d.xyz - d.yzw)));
    vec3 steps = max(max(up.xyz, up.w), across);
    bool edge = max(max(steps.x, steps.y), steps.z) > LEAST_STEP;
    gl_Position = vec4((corner + 0.5 * float(TILE)) * texel * 2.0 - 1.0, edge ? 0.0 : 2.0, 1.0);
}
"""

_ALONG_EDGES: Final = """
out vec4 pixel;

void main() {
    vec2 here = gl_FragCoord.xy;
    float sw = tone(here + vec2(-0.5, -0.5)), se = tone(here + vec2(0.5, -0.5));
    float nw = tone(here + vec2(-0.5, 0.5)), ne = tone(here + vec2(0.5, 0.5));
    vec2 along = vec2(nw + ne - sw - se, sw + nw - se - ne);
    vec2 size = abs(along);
    // The nearer an edge is to level or upright, the longer its steps, and so the blur.
    float slant = min(1.0, 2.0 * min(size.x, size.y) / (max(size.x, size.y) + 1e-4));
    float reach = mix(1.5, 0.55, slant);
    along *= reach / (length(along) + 0.06);
    pixel = 0.5 * (at(here + along) + at(here - along));
}
"""


class Fxaa:
    """Copies a canvas to another of the same size, with its edges smoothed."""

    def __init__(self, held: ExitStack, *, transparent: bool) -> None:
        defines = ["TRANSPARENT"] if transparent else []
        self._program = ShaderProgram(_SHARED + _FIND_EDGES, _SHARED + _ALONG_EDGES, defines)
        held.callback(self._program.release)
        self._no_vertices = make("VertexArrays", held)

    def draw(self, rough: Canvas, canvas: Canvas) -> None:
        """Cover `canvas`, and leave it bound."""
        width, height = rough.size
        columns, rows = -(-width // _TILE), -(-height // _TILE)
        rough.copy_to(canvas)
        GL.glBindTexture(GL.GL_TEXTURE_2D, rough.texture)
        self._program.use(mapping=rough.mapping, columns=columns)
        GL.glPointSize(_TILE)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArrays(GL.GL_POINTS, 0, columns * rows)
        GL.glPointSize(1)
