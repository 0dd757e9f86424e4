"""What stands behind the character."""

from contextlib import ExitStack
from typing import Final

import numpy as np
from PIL import Image, ImageOps

from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.gl import GL, WHOLE_CANVAS, ShaderProgram, make
from avatar.render.look import Background, BackgroundImage, Gradient, Plain, Transparent
from avatar.sources.photo import in_srgb, load_image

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

_GRADIENT: Final = """
uniform vec2 size;
uniform vec4 top;
uniform vec4 bottom;
out vec4 pixel;

void main() {
    pixel = mix(bottom, top, gl_FragCoord.y / size.y);
    float dither = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    if (top != bottom) pixel.rgb += dither / 255.0;
}
"""


class Backdrop:
    """Painted once for each size, then only copied."""

    def __init__(self, background: Background, held: ExitStack) -> None:
        self._photo = _open(background) if isinstance(background, BackgroundImage) else None
        self._colours = _colours(background)
        self._program = ShaderProgram(WHOLE_CANVAS, _GRADIENT if self._colours else _CURTAIN)
        held.callback(self._program.release)
        # The core profile draws nothing without a vertex array, even one that holds nothing.
        self._no_vertices = make("VertexArrays", held)
        self._painted = Canvas((1, 1))
        held.callback(self._painted.release)
        self._size = (0, 0)

    def draw(self, canvas: Canvas) -> None:
        """Cover the canvas, and leave it bound."""
        if canvas.size != self._size:
            self._size = canvas.size
            self._painted.resize(canvas.size)
            self._paint()
        self._painted.copy_to(canvas)

    def _paint(self) -> None:
        if self._photo:
            self._painted.fill(np.array(ImageOps.fit(self._photo, self._size).convert("RGBA")))
        else:
            self._painted.bind()
            self._program.use(size=self._size, **self._colours)
            GL.glBindVertexArray(self._no_vertices)
            GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)


def _colours(background: Background) -> dict[str, tuple[float, ...]]:
    match background:
        case Plain(colour):
            return {"top": (*colour, 1), "bottom": (*colour, 1)}
        case Gradient(top, bottom):
            return {"top": (*top, 1), "bottom": (*bottom, 1)}
        case Transparent():
            return {"top": (0, 0, 0, 0), "bottom": (0, 0, 0, 0)}
    return {}


def _open(photo: BackgroundImage) -> Image.Image:
    try:
        return in_srgb(load_image(photo.path)).convert("RGB")
    except MienError as error:
        raise MienError(f"Cannot load the background {error}.") from error
