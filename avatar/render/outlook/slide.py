"""A picture on a surface."""

from contextlib import ExitStack
from typing import Final

import cv2

from avatar.render.canvas import Canvas
from avatar.render.gl import GL, make
from avatar.render.outlook.surface import VERTEX, Surface
from avatar.render.program import Program
from perception.reading import Floats, Picture

_FRAGMENT: Final = """
uniform sampler2D picture;
in vec3 carried;
out vec4 pixel;

void main() {
    pixel = vec4(textureLod(picture, carried.xy, 0.0).bgr, 1);
}
"""


class Slide:
    """The `surface`'s vertices carry spots in the picture, from its top left.

    If it `wraps`, the picture's left edge joins its right. It lasts until `held` closes.
    """

    def __init__(self, surface: Surface, held: ExitStack, *, wraps: bool = False) -> None:
        self._surface, self._program = surface, Program(VERTEX, _FRAGMENT)
        held.callback(self._program.release)
        self._texture = make("Textures", held)
        self._shown: Picture | None = None
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._texture)
        for name, value in (
            (GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR),
            (GL.GL_TEXTURE_WRAP_S, GL.GL_REPEAT if wraps else GL.GL_CLAMP_TO_EDGE),
            (GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE),
        ):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)

    def draw(self, picture: Picture, camera: Floats, canvas: Canvas) -> None:
        """Cover the canvas, with black where the surface is not."""
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._texture)
        if picture is not self._shown:
            self._shown = picture
            _upload(picture)
        canvas.bind()
        GL.glClearColor(0, 0, 0, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        self._program.use(camera=camera)
        self._surface.draw()


def _upload(picture: Picture) -> None:
    pixels: cv2.typing.MatLike = picture
    if (scale := int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE)) / max(picture.shape)) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # Four channels go over as they are, where three would be converted by the driver, slowly.
    pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
    layout = GL.GL_RGBA, GL.GL_UNSIGNED_BYTE
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *pixels.shape[1::-1], 0, *layout, pixels)
