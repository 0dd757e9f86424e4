"""A character, lit and framed before a backdrop."""

from contextlib import ExitStack
from typing import Final

from avatar.render.backdrop import Backdrop
from avatar.render.canvas import Canvas
from avatar.render.figure import Figure
from avatar.render.framing import camera_matrix
from avatar.render.gl import GL
from avatar.render.look import Look, Transparent
from avatar.render.smoothing import EdgeSmoother
from avatar.rig.character import Character
from avatar.rig.pose import Pose
from avatar.rig.puppet import Puppet

_OUR_OWN: Final = Look()


class Stage:
    """Draws one character. It needs an open context, and lasts until that closes or `release`."""

    def __init__(self, character: Character, look: Look = _OUR_OWN) -> None:
        self._character, self._look = character, look
        self._puppet = Puppet(character)
        self._transparent = isinstance(look.background, Transparent)
        with ExitStack() as held:
            self._backdrop = Backdrop(look.background, held)
            self._figure = Figure(character, look, held)
            self._smoother = EdgeSmoother(held, transparent=self._transparent)
            self._rough = Canvas((1, 1))
            held.callback(self._rough.release)
            self._held = held.pop_all()

    def draw(self, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas. It is left bound, with blending, culling and the depth test off.

        Given the time, from any steady clock, hair swings and textures scroll. Without it the
        picture is a still, which owes nothing to those before it.
        """
        stance = self._puppet.stance(pose, seconds)
        GL.glDisable(GL.GL_BLEND)
        self._rough.resize(canvas.size)
        self._backdrop.draw(self._rough)
        camera = camera_matrix(self._character, canvas.size, self._look)
        self._figure.draw(stance, camera, seconds)
        self._smoother.draw(self._rough, canvas)
        canvas.transparent = self._transparent

    def release(self) -> None:
        """Free all that OpenGL holds for this stage, which cannot draw again."""
        self._held.close()
