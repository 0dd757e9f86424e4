"""What stands behind the character: a theatre curtain, out of focus, in a pool of light."""

from typing import Final

from avatar.render.canvas import Canvas
from avatar.render.gl import GL
from avatar.render.program import Program

_WHOLE_CANVAS: Final = """
void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0, 1);
}
"""

_CURTAIN: Final = """
uniform vec2 size;
out vec4 pixel;

void main() {
    vec2 p = (gl_FragCoord.xy - 0.5 * size) / min(size.y, 1.3 * size.x);
    float across = p.x * (1.0 + 0.07 * p.y);
    float fold = sin(34.0 * across + 1.7 * sin(9.0 * across + 1.0) + 0.6 * sin(21.0 * across));
    vec2 from_lamp = (p - vec2(0.03, 0.06)) * vec2(1.0, 1.15);
    float pool = exp(-3.6 * dot(from_lamp, from_lamp));
    vec3 cloth = mix(vec3(0.003, 0.011, 0.020), vec3(0.028, 0.150, 0.175), pool);
    cloth *= 1.0 + fold * (0.26 - 0.14 * pool);
    // Eight bits show bands in so dark a gradient unless it is dithered.
    float dither = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    pixel = vec4(pow(cloth, vec3(1.0 / 2.2)) + dither / 255.0, 1.0);
}
"""


class Backdrop:
    """Painted once for each size, then only copied."""

    def __init__(self) -> None:
        self._program = Program(_WHOLE_CANVAS, _CURTAIN)
        # The core profile draws nothing without a vertex array, even one that holds nothing.
        self._no_vertices = GL.glGenVertexArrays(1)
        self._painted = Canvas((1, 1))
        self._size = (0, 0)

    def draw(self, canvas: Canvas) -> None:
        """Cover the canvas, and leave it bound."""
        if canvas.size != self._size:
            self._size = canvas.size
            self._painted.resize(canvas.size)
            self._painted.bind()
            self._program.use(size=canvas.size)
            GL.glBindVertexArray(self._no_vertices)
            GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        self._painted.copy_to(canvas)
