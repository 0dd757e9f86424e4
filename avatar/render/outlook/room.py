"""A room behind the glass, with the character at a counter in it."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Final

import numpy as np

from avatar.camera.base import Numbers
from avatar.camera.glass import moved, off_axis
from avatar.render.canvas import Canvas
from avatar.render.figure import Figure
from avatar.render.framing import head_size
from avatar.render.gl import GL
from avatar.render.look import Look
from avatar.render.outlook import furniture
from avatar.render.outlook.lighting import baked
from avatar.render.outlook.solids import Patch
from avatar.render.outlook.surface import VERTEX, Surface
from avatar.render.program import Program
from avatar.render.smoothing import EdgeSmoother
from avatar.rig.character import Character
from avatar.rig.pose import Pose
from avatar.rig.puppet import Puppet
from perception.reading import Floats

_FRAGMENT: Final = """
in vec3 carried;
out vec4 pixel;

void main() {
    pixel = vec4(carried, 1);
}
"""

_HEAD: Final = 0.43
# In heads: how much of the figure shows above the counter, below the head's middle, and how much
# more is kept hidden, for a viewer who looks down over it.
_SHOWN, _HIDDEN = 1.05, 0.32


class Room:
    """It needs an open context, and lasts until `held` closes. `head` is the character's place."""

    def __init__(self, character: Character, held: ExitStack) -> None:
        self._puppet, self._figure = Puppet(character), Figure(character, Look(), held)
        self._placing = _placing(character)
        self.head: Numbers = (self._placing @ (*character.head_bounds.mean(axis=0), 1))[:3]
        self._program = Program(VERTEX, _FRAGMENT)
        held.callback(self._program.release)
        self._behind = _surface(furniture.behind_sitter(), held)
        self._before = _surface(furniture.before_sitter(), held)
        self._framing = held.enter_context(ExitStack())
        self._frame: Surface | None = None
        self._smoother, self._rough = EdgeSmoother(held, transparent=False), Canvas((1, 1))
        held.callback(self._rough.release)

    def draw(self, eye: Numbers, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas with what is seen from `eye`, in heights of the glass."""
        aspect = canvas.size[0] / canvas.size[1]
        if self._frame is None or self._rough.size != canvas.size:
            self._framing.close()
            self._frame = _surface(furniture.frame(aspect), self._framing)
            self._rough.resize(canvas.size)
        camera = off_axis(eye, aspect)
        self._rough.bind()
        GL.glClearColor(0.05, 0.04, 0.05, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        self._fill(camera, self._behind)
        self._figure.draw(self._puppet.stance(pose, seconds), camera @ self._placing, seconds)
        self._fill(camera, self._frame, self._before)
        self._smoother.draw(self._rough, canvas)

    def _fill(self, camera: Floats, *surfaces: Surface) -> None:
        self._program.use(camera=camera)
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE):
            GL.glEnable(capability)
        for surface in surfaces:
            surface.draw()
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE):
            GL.glDisable(capability)


def _surface(patches: Iterable[Patch], held: ExitStack) -> Surface:
    return Surface(*baked(list(patches)), held)


def _placing(character: Character) -> Floats:
    """From the character's world to the room: just behind the counter, which hides a bust's cut."""
    middle, scale = character.head_bounds.mean(axis=0), _HEAD / head_size(character)
    below = (middle[1] - character.bounds[0, 1]) * scale / _HEAD
    above = _HEAD * max(0.5, min(_SHOWN, below - _HIDDEN))
    place = np.array([0, furniture.DESK_TOP + above, furniture.DESK_BACK - 0.12 * _HEAD])
    return moved(place - scale * middle, scale)
