"""A picture as it is."""

import ctypes
from contextlib import ExitStack
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.render.canvas import Canvas
from avatar.render.gl import GL, ShaderProgram, make
from perception.reading import Floats, Picture

# MERGED from avatar.render.outlook.surface:
# Triangles that never change, held by OpenGL.

VERTEX: Final = """
uniform mat4 camera;
layout(location = 0) in vec3 place;
layout(location = 1) in vec3 rest;
out vec3 carried;

void main() {
    gl_Position = camera * vec4(place, 1);
    carried = rest;
}
"""


class StaticMesh:
    """A row of `vertices` is a place, then up to three numbers that `VERTEX` passes on."""

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike, held: ExitStack) -> None:
        rows = np.ascontiguousarray(vertices, np.float32)
        corners = np.ascontiguousarray(triangles, np.uint32)
        self._count, self._array = corners.size, make("VertexArrays", held)
        GL.glBindVertexArray(self._array)
        for target, data in ((GL.GL_ARRAY_BUFFER, rows), (GL.GL_ELEMENT_ARRAY_BUFFER, corners)):
            GL.glBindBuffer(target, make("Buffers", held))
            GL.glBufferData(target, data.nbytes, data, GL.GL_STATIC_DRAW)
        for number, size in enumerate((3, rows.shape[1] - 3)):
            start = ctypes.c_void_p(3 * number * rows.itemsize)
            GL.glVertexAttribPointer(number, size, GL.GL_FLOAT, False, rows.strides[0], start)
            GL.glEnableVertexAttribArray(number)

    def draw(self) -> None:
        GL.glBindVertexArray(self._array)
        GL.glDrawElements(GL.GL_TRIANGLES, self._count, GL.GL_UNSIGNED_INT, None)


def grid_triangles(rows: int, columns: int) -> NDArray[np.intp]:
    """For a grid of points, anticlockwise when its columns run right and its rows up."""
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    steps = np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return np.asarray(corners + steps).reshape(-1, 3)


# MERGED from avatar.render.outlook.slide:
# A picture on a surface.

_FRAGMENT: Final = """
uniform sampler2D picture;
in vec3 carried;
out vec4 pixel;

void main() {
    pixel = vec4(textureLod(picture, carried.xy, 0.0).bgr, 1);
}
"""


class TexturedMesh:
    """The `surface`'s vertices carry spots in the picture, from its top left.

    If it `wraps`, the picture's left edge joins its right. It lasts until `held` closes.
    """

    def __init__(self, surface: StaticMesh, held: ExitStack, *, wraps: bool = False) -> None:
        self._surface, self._program = surface, ShaderProgram(VERTEX, _FRAGMENT)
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


class ImageQuad:
    """Draws a picture as large as it fits. It lasts until `held` closes."""

    def __init__(self, held: ExitStack) -> None:
        corners = [(2 * u - 1, 1 - 2 * v, 0, u, v) for v in (1, 0) for u in (0, 1)]
        self._slide = TexturedMesh(StaticMesh(corners, grid_triangles(2, 2), held), held)

    def draw(self, picture: Picture, canvas: Canvas) -> None:
        shape = np.divide(picture.shape[1::-1], canvas.size)
        camera = np.diag(np.array([*shape / shape.max(), 1, 1], np.float32))
        self._slide.draw(picture, camera, canvas)
