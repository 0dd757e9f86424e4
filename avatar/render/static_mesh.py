"""Unlit meshes that never deform: with vertex colours, or with an image as their texture."""

from contextlib import ExitStack
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.render import gl
from avatar.render.canvas import Canvas
from avatar.render.gl import GL, ShaderProgram
from perception.reading import Floats, Picture

_VERTEX: Final = """
uniform mat4 camera;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 colour_or_uv;
out vec3 interpolated;

void main() {
    gl_Position = camera * vec4(position, 1);
    interpolated = colour_or_uv;
}
"""

_COLOURED: Final = """
in vec3 interpolated;
out vec4 pixel;

void main() {
    pixel = vec4(interpolated, 1);
}
"""

_TEXTURED: Final = """
uniform sampler2D image;
in vec3 interpolated;
out vec4 pixel;

void main() {
    pixel = vec4(textureLod(image, interpolated.xy, 0.0).bgr, 1);
}
"""


class StaticMesh:
    """A row of `vertices` is a position, and then a colour or texture coordinates."""

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike, stack: ExitStack) -> None:
        rows = np.ascontiguousarray(vertices, np.float32)
        self._index_count = np.size(triangles)
        self._vertex_array = gl.generate("VertexArrays", stack)
        GL.glBindVertexArray(self._vertex_array)
        gl.vertex_buffer(rows, (3, rows.shape[1] - 3), stack)
        gl.index_buffer(triangles, stack)

    def draw(self) -> None:
        """Draw it with the current program."""
        GL.glBindVertexArray(self._vertex_array)
        GL.glDrawElements(GL.GL_TRIANGLES, self._index_count, GL.GL_UNSIGNED_INT, None)


class TexturedMesh:
    """Texture coordinates run from the image's top left. If it `wraps`, its two sides join."""

    def __init__(self, mesh: StaticMesh, stack: ExitStack, *, wraps: bool = False) -> None:
        self._mesh, self._program = mesh, ShaderProgram(_VERTEX, _TEXTURED, stack)
        self._uploaded: Picture | None = None
        wrap = (GL.GL_REPEAT, GL.GL_CLAMP_TO_EDGE) if wraps else None
        self._texture = gl.create_texture(GL.GL_LINEAR, GL.GL_LINEAR, stack, wrap)

    def draw(self, image: Picture, camera: Floats, canvas: Canvas) -> None:
        """Cover the canvas, with black where the mesh is not."""
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._texture)
        if image is not self._uploaded:
            self._uploaded = image
            _upload(image)
        canvas.clear()
        self._program.use(camera=camera)
        self._mesh.draw()


class ImageQuad:
    """Draws an image letterboxed, as large as it fits."""

    def __init__(self, stack: ExitStack) -> None:
        corners = [(2 * u - 1, 1 - 2 * v, 0, u, v) for v in (1, 0) for u in (0, 1)]
        self._quad = TexturedMesh(StaticMesh(corners, grid_triangles(2, 2), stack), stack)

    def draw(self, image: Picture, canvas: Canvas) -> None:
        """Cover the canvas."""
        scale = np.divide(image.shape[1::-1], canvas.size)
        camera = np.diag(np.array([*scale / scale.max(), 1, 1], np.float32))
        self._quad.draw(image, camera, canvas)


def vertex_colour_program(stack: ExitStack) -> ShaderProgram:
    """The program for a `StaticMesh` with sRGB colours. `camera` is its view-projection matrix."""
    return ShaderProgram(_VERTEX, _COLOURED, stack)


def grid_triangles(rows: int, columns: int) -> NDArray[np.intp]:
    """A grid's triangles, wound anticlockwise when its columns run right and its rows up."""
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    steps = np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return np.asarray(corners + steps).reshape(-1, 3)


def _upload(image: Picture) -> None:
    pixels: cv2.typing.MatLike = image
    if (scale := int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE)) / max(image.shape)) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # Four channels are copied as they are, where three would be converted by the driver, slowly.
    gl.upload_texture(cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA))
