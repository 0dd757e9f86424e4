"""A character's parts, held by OpenGL and drawn in a pose."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Final

import numpy as np

from avatar.render.gl import GL, is_software
from avatar.render.look import Look
from avatar.render.mesh import BONES_UNIT, Mesh
from avatar.render.program import Program, Uniforms
from avatar.render.shading import Recipe, recipe, uniforms
from avatar.render.shading.maps import UNITS
from avatar.render.textures import Textures
from avatar.rig.character import Character
from avatar.rig.expressions import MaterialBind
from avatar.rig.material import Material
from avatar.rig.puppet import Stance
from perception.reading import Floats

_WORTH_A_FLUSH: Final = 4000


class Figure:
    """Draws a character on the bound canvas, whose depth it clears first.

    What it makes in OpenGL lasts until `held` closes.
    """

    def __init__(self, character: Character, look: Look, held: ExitStack) -> None:
        @cache
        def program(wanted: Recipe) -> Program:
            made = wanted.compile(look)
            held.callback(made.release)
            return made

        textures = Textures(held)
        software = is_software()
        binds = [bind for each in character.expressions.values() for bind in each.materials]
        materials = dict.fromkeys(part.material for part in character.parts)
        self._finishes = {material: _Finish(material, binds, textures) for material in materials}
        self._meshes = [Mesh(part, character, held) for part in character.parts]
        passes = []
        for part, mesh in zip(character.parts, self._meshes, strict=True):
            finish, toon = self._finishes[part.material], part.material.toon
            for outline in (False, True) if toon and toon.outline_width > 0 else (False,):
                made = program(recipe(part, finish.busiest, outline=outline, software=software))
                passes.append(_Pass(mesh, finish, made, outline=outline))
        self._passes = sorted(passes, key=_Pass.turn)
        self._started: float | None = None

    def draw(self, stance: Stance, camera: Floats, seconds: float | None) -> None:
        """`camera` takes the world to clip space."""
        if self._started is None:
            self._started = seconds
        for material, finish in self._finishes.items():
            age = 0.0 if seconds is None or self._started is None else seconds - self._started
            finish.update(stance.binds.get(material.number, []), age)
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
        self, material: Material, binds: Sequence[MaterialBind], textures: Textures
    ) -> None:
        self.material = material
        # Uneven weights, so that no two binds cancel and hide a setting that a shader will need.
        own = [bind for bind in binds if bind.material == material.number]
        self.busiest = material.bound((bind, 1 / (n + np.pi)) for n, bind in enumerate(own))
        self.textures = {UNITS[name]: textures.get(each) for name, each in material.maps.items()}
        self.uniforms: Uniforms = uniforms(material)
        self._binds: Sequence[tuple[MaterialBind, float]] = []

    def update(self, binds: Sequence[tuple[MaterialBind, float]], age: float) -> None:
        if binds != self._binds:
            self._binds, self.uniforms = binds, uniforms(self.material.bound(binds))
        if (toon := self.material.toon) and any(toon.motion):
            self.uniforms = {**self.uniforms, "motion": tuple(speed * age for speed in toon.motion)}


class _Pass:
    """One call to draw: a mesh's surface, or its outline."""

    def __init__(self, mesh: Mesh, finish: _Finish, program: Program, *, outline: bool) -> None:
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
