"""One part's vertices and bones, held by OpenGL."""

import ctypes
from contextlib import ExitStack
from typing import Final

import numpy as np

from avatar.render.gl import GL, make
from avatar.render.ordering import Ordering
from avatar.render.shading.maps import UNITS
from avatar.rig.character import Character, Part
from perception.reading import Floats

BONES_UNIT: Final = len(UNITS)
_FLOAT_BYTES: Final = 4


class Mesh:
    """A part in its latest pose. It lasts until `held` closes.

    `count` of its `size` triangles can be seen, and `bone` is the matrix of its first bone.
    """

    def __init__(self, part: Part, character: Character, held: ExitStack) -> None:
        self._part = part
        self._ordering = Ordering(part, character)
        self._weights = np.zeros(len(part.morphs.names), np.float32)
        self.size = len(part.triangles)
        self.count = 0
        self.bone = part.skin.matrices(character.skeleton.rest)[0]
        self.reflected = bool(np.linalg.det(self.bone) < 0)
        self._array = make("VertexArrays", held)
        GL.glBindVertexArray(self._array)
        self._moving = make("Buffers", held)
        _attributes(self._moving, part.vertices, first=0, widths=(3, 3, 4))
        fixed = np.hstack([part.uvs, part.skin.joints, part.skin.weights], dtype=np.float32)
        _attributes(make("Buffers", held), fixed, first=3, widths=(part.uvs.shape[1], 4, 4))
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, make("Buffers", held))
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, self._ordering.triangles, GL.GL_STATIC_DRAW)
        # A texture, because uniforms have room for too few bones.
        self._bones = make("Textures", held)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_NEAREST)
        size = (4, len(part.skin.nodes))
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, *size, 0, GL.GL_RGBA, GL.GL_FLOAT, None)

    def pose(self, weights: Floats, world: Floats, camera: Floats) -> None:
        """Take up morph weights, and the matrices of the nodes in the world."""
        bones = self._part.skin.matrices(world)
        self.bone, self.count = bones[0], self._ordering.count(bones, camera)
        # Sparse targets are quicker to add up here than in a software vertex shader.
        if not np.array_equal(weights, self._weights):
            self._weights = weights
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._moving)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self._part.morphed(weights), GL.GL_STREAM_DRAW)
        if self.count and len(bones) > 1:
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
            layout = GL.GL_RGBA, GL.GL_FLOAT
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, 4, len(bones), *layout, bones)

    def draw(self) -> None:
        """Draw it with the current program."""
        GL.glActiveTexture(GL.GL_TEXTURE0 + BONES_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
        GL.glBindVertexArray(self._array)
        GL.glDrawElements(GL.GL_TRIANGLES, 3 * self.count, GL.GL_UNSIGNED_INT, None)


def _attributes(buffer: int, rows: Floats, first: int, widths: tuple[int, ...]) -> None:
    """Fill a buffer whose columns feed the shader's inputs, from location `first` on."""
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBufferData(GL.GL_ARRAY_BUFFER, rows, GL.GL_STATIC_DRAW)
    for index, width in enumerate(widths):
        start = ctypes.c_void_p(sum(widths[:index]) * _FLOAT_BYTES)
        stride = sum(widths) * _FLOAT_BYTES
        GL.glEnableVertexAttribArray(first + index)
        GL.glVertexAttribPointer(first + index, width, GL.GL_FLOAT, False, stride, start)
