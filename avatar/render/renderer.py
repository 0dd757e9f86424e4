"""A character's parts, held by OpenGL and drawn in a pose."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Final

import cv2
import numpy as np

from avatar.render.gl import GL, ShaderProgram, Uniforms, is_software, make
from avatar.render.look import Look
from avatar.render.mesh import BONES_UNIT, GpuMesh
from avatar.render.shading import Recipe, recipe, uniforms
from avatar.render.shading.common import UNITS
from avatar.rig.animator import RigState
from avatar.rig.character import Character
from avatar.rig.expressions import MaterialBind
from avatar.rig.material import Material, Texture
from perception.reading import Floats

# MERGED from avatar.render.textures:
# A character's pictures, held by OpenGL.


class TextureCache:
    """Uploads each picture once, however many materials use it. They last until `held` closes."""

    def __init__(self, held: ExitStack) -> None:
        self._held = held
        self._made: dict[object, int] = {}

    def get(self, texture: Texture) -> int:
        """OpenGL's name for it."""
        key = id(texture.pixels), texture.wrap, texture.mag_filter
        if key not in self._made:
            self._made[key] = self._upload(texture)
        return self._made[key]

    def _upload(self, texture: Texture) -> int:
        name = make("Textures", self._held)
        target, layout = GL.GL_TEXTURE_2D, (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
        GL.glBindTexture(target, name)
        most = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        pixels: cv2.typing.MatLike = texture.pixels
        level = 0
        # OpenCV halves a picture several times faster than software OpenGL does.
        while True:
            height, width = pixels.shape[:2]
            if max(width, height) <= most:
                GL.glTexImage2D(target, level, GL.GL_RGBA8, width, height, 0, *layout, pixels)
                level += 1
            if width == height == 1:
                break
            half = max(1, width // 2), max(1, height // 2)
            pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
        # Blending two levels would double the cost of the dearest step in software.
        GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_NEAREST)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MAG_FILTER, texture.mag_filter)
        GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_S, texture.wrap[0])
        GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_T, texture.wrap[1])
        return name


_WORTH_A_FLUSH: Final = 4000


class CharacterRenderer:
    """Draws a character on the bound canvas, whose depth it clears first.

    What it makes in OpenGL lasts until `held` closes.
    """

    def __init__(self, character: Character, look: Look, held: ExitStack) -> None:
        @cache
        def program(wanted: Recipe) -> ShaderProgram:
            made = wanted.compile(look)
            held.callback(made.release)
            return made

        textures = TextureCache(held)
        software = is_software()
        binds = [bind for each in character.expressions.values() for bind in each.materials]
        materials = dict.fromkeys(part.material for part in character.parts)
        self._finishes = {material: _Finish(material, binds, textures) for material in materials}
        self._meshes = [GpuMesh(part, character, held) for part in character.parts]
        passes = []
        for part, mesh in zip(character.parts, self._meshes, strict=True):
            finish, toon = self._finishes[part.material], part.material.toon
            for outline in (False, True) if toon and toon.outline_width > 0 else (False,):
                made = program(recipe(part, finish.busiest, outline=outline, software=software))
                passes.append(_Pass(mesh, finish, made, outline=outline))
        self._passes = sorted(passes, key=_Pass.turn)
        self._started: float | None = None

    def draw(self, stance: RigState, camera: Floats, seconds: float | None) -> None:
        """`camera` takes the world to clip space."""
        if self._started is None:
            self._started = seconds
        for material, finish in self._finishes.items():
            age = 0.0 if seconds is None or self._started is None else seconds - self._started
            finish.update(stance.binds.get(material.index, []), age)
        for mesh, weights in zip(self._meshes, stance.morphs, strict=True):
            mesh.pose(weights, stance.world, camera)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LEQUAL)
        GL.glBlendFuncSeparate(
            GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA
        )
        waiting = 0
        for each in self._passes:
            waiting += each.draw(camera)
            if waiting > _WORTH_A_FLUSH:
                # Software OpenGL then fills these pixels on other cores while this one goes on.
                GL.glFlush()
                waiting = 0
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE, GL.GL_BLEND):
            GL.glDisable(capability)
        GL.glDepthMask(True)
        GL.glFrontFace(GL.GL_CCW)
        GL.glActiveTexture(GL.GL_TEXTURE0)


class _Finish:
    """A material's textures, and its uniforms as expressions and time change them."""

    def __init__(
        self, material: Material, binds: Sequence[MaterialBind], textures: TextureCache
    ) -> None:
        self.material = material
        # Uneven weights, so that no two binds cancel and hide a setting that a shader will need.
        own = [bind for bind in binds if bind.material == material.index]
        self.busiest = material.with_binds((bind, 1 / (n + np.pi)) for n, bind in enumerate(own))
        self.textures = {UNITS[name]: textures.get(each) for name, each in material.maps.items()}
        self.uniforms: Uniforms = uniforms(material)
        self._binds: Sequence[tuple[MaterialBind, float]] = []

    def update(self, binds: Sequence[tuple[MaterialBind, float]], age: float) -> None:
        if binds != self._binds:
            self._binds, self.uniforms = binds, uniforms(self.material.with_binds(binds))
        if (toon := self.material.toon) and any(toon.motion):
            self.uniforms = {**self.uniforms, "motion": tuple(speed * age for speed in toon.motion)}


class _Pass:
    """One call to draw: a mesh's surface, or its outline."""

    def __init__(
        self, mesh: GpuMesh, finish: _Finish, program: ShaderProgram, *, outline: bool
    ) -> None:
        self._mesh, self._finish, self._program, self._outline = mesh, finish, program, outline

    def turn(self) -> tuple[int, ...]:
        """When to draw it. Outlines and dense meshes go late, since hidden pixels cost little."""
        material = self._finish.material
        if material.alpha_mode == "BLEND":
            return 1, not material.blend_writes_depth, material.queue
        return 0, self._outline, self._mesh.size

    def draw(self, camera: Floats) -> int:
        """Returns how many triangles it drew."""
        mesh, material = self._mesh, self._finish.material
        if not mesh.count:
            return 0
        for unit, texture in self._finish.textures.items():
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        self._program.use(camera=camera, bone=mesh.bone, bones=BONES_UNIT, **self._finish.uniforms)
        blended = material.alpha_mode == "BLEND"
        both_sides = material.double_sided and not self._outline
        (GL.glEnable if blended else GL.glDisable)(GL.GL_BLEND)
        (GL.glDisable if both_sides else GL.glEnable)(GL.GL_CULL_FACE)
        GL.glDepthMask(not blended or material.blend_writes_depth)
        GL.glFrontFace(GL.GL_CW if mesh.reflected != self._outline else GL.GL_CCW)
        mesh.draw()
        return mesh.count
