"""Triangles that never change, held by OpenGL."""

import ctypes
from contextlib import ExitStack
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.render.gl import GL, make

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


class Surface:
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
