"""A character's parts, held by OpenGL and drawn in a pose."""

import ctypes
from contextlib import ExitStack
from functools import cache
from typing import Final

import numpy as np

from avatar.render.gl import GL, make
from avatar.render.look import Look
from avatar.render.program import Program
from avatar.render.surface import features, finish, surface_program
from avatar.rig.character import Character, Part, Texture
from avatar.rig.puppet import Stance
from perception.reading import Floats

_BONES_UNIT: Final = 1
_FLOAT_BYTES: Final = 4
_WORTH_A_FLUSH: Final = 4000


class Figure:
    """Draws a character on the bound canvas, whose depth it clears first."""

    def __init__(self, character: Character, look: Look, held: ExitStack) -> None:
        @cache
        def program(needs: tuple[str, ...]) -> Program:
            made = surface_program(needs, look)
            held.callback(made.release)
            return made

        texture = cache(lambda source: _upload(source, held))
        # See-through parts go last, in the file's order, over what they let through.
        parts = sorted(
            enumerate(character.parts), key=lambda p: p[1].material.alpha_mode == "BLEND"
        )
        self._pieces = [
            (n, _Piece(part, program(features(part)), texture(part.material.texture), held))
            for n, part in parts
        ]

    def draw(self, stance: Stance, camera: Floats) -> None:
        """`camera` takes the world to clip space."""
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LEQUAL)
        GL.glBlendFuncSeparate(
            GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA
        )
        for n, piece in self._pieces:
            piece.morph(stance.morphs[n])
        for _, piece in self._pieces:
            piece.draw(stance.world, camera)
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE, GL.GL_BLEND):
            GL.glDisable(capability)
        GL.glDepthMask(True)
        GL.glFrontFace(GL.GL_CCW)


class _Piece:
    def __init__(self, part: Part, program: Program, texture: int, held: ExitStack) -> None:
        self._part, self._program, self._texture = part, program, texture
        self._finish = finish(part.material)
        self._weights = np.zeros(len(part.morphs.names), np.float32)
        self._array = make("VertexArrays", held)
        GL.glBindVertexArray(self._array)
        self._moving = _attributes(part.vertices, first=0, widths=(3, 3, 4), held=held)
        fixed = np.hstack([part.uvs, part.skin.joints, part.skin.weights], dtype=np.float32)
        _attributes(fixed, first=3, widths=(2, 4, 4), held=held)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, make("Buffers", held))
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, part.triangles, GL.GL_STATIC_DRAW)
        # A texture, because uniforms have room for too few bones.
        self._bones = make("Textures", held)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_NEAREST)
        size = (4, len(part.skin.nodes))
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, *size, 0, GL.GL_RGBA, GL.GL_FLOAT, None)

    def morph(self, weights: Floats) -> None:
        # Sparse targets are quicker to add up here than in a software vertex shader.
        if not np.array_equal(weights, self._weights):
            self._weights = weights
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._moving)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self._part.morphed(weights), GL.GL_STREAM_DRAW)

    def draw(self, world: Floats, camera: Floats) -> None:
        material = self._part.material
        bones = self._part.skin.matrices(world)
        if len(bones) > 1:
            GL.glActiveTexture(GL.GL_TEXTURE0 + _BONES_UNIT)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
            GL.glTexSubImage2D(
                GL.GL_TEXTURE_2D, 0, 0, 0, 4, len(bones), GL.GL_RGBA, GL.GL_FLOAT, bones
            )
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._texture)
        self._program.use(camera=camera, bone=bones[0], bones=_BONES_UNIT, **self._finish)
        blended = material.alpha_mode == "BLEND"
        (GL.glEnable if blended else GL.glDisable)(GL.GL_BLEND)
        (GL.glDisable if material.double_sided else GL.glEnable)(GL.GL_CULL_FACE)
        GL.glDepthMask(not blended)
        GL.glFrontFace(GL.GL_CW if np.linalg.det(bones[0]) < 0 else GL.GL_CCW)
        GL.glBindVertexArray(self._array)
        GL.glDrawElements(GL.GL_TRIANGLES, self._part.triangles.size, GL.GL_UNSIGNED_INT, None)
        if len(self._part.triangles) > _WORTH_A_FLUSH:
            # Software OpenGL then fills these pixels on other cores while this one goes on.
            GL.glFlush()


def _attributes(rows: Floats, first: int, widths: tuple[int, ...], held: ExitStack) -> int:
    """A buffer whose columns feed the shader's inputs, from location `first` on."""
    buffer = make("Buffers", held)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBufferData(GL.GL_ARRAY_BUFFER, rows, GL.GL_STATIC_DRAW)
    for index, width in enumerate(widths):
        start = ctypes.c_void_p(sum(widths[:index]) * _FLOAT_BYTES)
        stride = sum(widths) * _FLOAT_BYTES
        GL.glEnableVertexAttribArray(first + index)
        GL.glVertexAttribPointer(first + index, width, GL.GL_FLOAT, False, stride, start)
    return buffer


def _upload(texture: Texture | None, held: ExitStack) -> int:
    if texture is None:
        return 0
    handle = make("Textures", held)
    height, width = texture.pixels.shape[:2]
    target, layout = GL.GL_TEXTURE_2D, (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    GL.glBindTexture(target, handle)
    GL.glTexImage2D(target, 0, GL.GL_RGBA8, width, height, 0, *layout, texture.pixels)
    GL.glGenerateMipmap(target)
    # Blending two levels would double the cost of the dearest step in software.
    GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_NEAREST)
    GL.glTexParameteri(target, GL.GL_TEXTURE_MAG_FILTER, texture.magnify)
    GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_S, texture.wrap[0])
    GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_T, texture.wrap[1])
    return handle
