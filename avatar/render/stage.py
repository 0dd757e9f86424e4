"""A character, lit and framed before a backdrop."""

from contextlib import ExitStack
from typing import Final

from avatar.render.canvas import Canvas
from avatar.render.context import in_context
from avatar.render.figure import Figure
from avatar.render.framing import camera_matrix, head_box, head_size
from avatar.render.look import Look
from avatar.render.scenery import Scenery
from avatar.rig.character import Character
from avatar.rig.pose import Pose
from avatar.rig.puppet import Puppet
from perception.reading import Box

_OUR_OWN: Final = Look()


class Stage:
    """Draws one character. It needs an open context, and lasts until that closes or `release`."""

    @in_context()
    def __init__(self, character: Character, look: Look = _OUR_OWN) -> None:
        self._character, self._look = character, look
        self._puppet = Puppet(character)
        with ExitStack() as held:
            self._scenery = Scenery(look.background, held)
            self._figure = Figure(character, look, held)
            self._held = held.pop_all()

    @in_context()
    def draw(self, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas. It is left bound, with blending, culling and the depth test off.

        Given the time, from any steady clock, hair swings and textures scroll. Without it the
        picture is a still, which owes nothing to those before it.
        """
        stance = self._puppet.stance(pose, seconds)
        with self._scenery.around(canvas):
            camera = camera_matrix(self._character, canvas.size, self._look)
            self._figure.draw(stance, camera, seconds)

    def face_box(self, size: tuple[int, int]) -> Box:
        """Where the head rests, in pixels from the top left."""
        camera = camera_matrix(self._character, size, self._look)
        x, y, _, w = (camera @ (*self._character.head_bounds.mean(axis=0), 1)).tolist()
        head = float(camera[1, 1]) * head_size(self._character) / w * size[1] / 2
        return head_box(self._character, (1 + x / w) * size[0] / 2, (1 - y / w) * size[1] / 2, head)

    @in_context()
    def release(self) -> None:
        """Free all that OpenGL holds for this stage, which cannot draw again."""
        self._held.close()
