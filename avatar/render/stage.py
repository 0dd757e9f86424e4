"""A character, lit and framed before a backdrop."""

from avatar.render.backdrop import Backdrop
from avatar.render.canvas import Canvas
from avatar.render.figure import Figure
from avatar.render.framing import camera_matrix
from avatar.render.gl import GL
from avatar.render.smoothing import EdgeSmoother
from avatar.rig.character import Character
from avatar.rig.pose import Pose
from avatar.rig.posing import node_matrices, shape_weights


class Stage:
    """Draws one character. It needs an open context, and lasts as long as that does."""

    def __init__(self, character: Character) -> None:
        self._character = character
        self._figure = Figure(character)
        self._backdrop = Backdrop()
        self._smoother = EdgeSmoother()
        self._rough = Canvas((1, 1))

    def draw(self, pose: Pose, canvas: Canvas) -> None:
        """Cover the canvas. It is left bound, with blending, culling and the depth test off."""
        GL.glDisable(GL.GL_BLEND)
        self._rough.resize(canvas.size)
        self._backdrop.draw(self._rough)
        world = node_matrices(self._character, pose)
        camera = camera_matrix(self._character, canvas.size)
        self._figure.draw(shape_weights(pose), world, camera)
        self._smoother.draw(self._rough, canvas)
