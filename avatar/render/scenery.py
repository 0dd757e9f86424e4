"""What comes before and after the characters in every picture."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from avatar.render.backdrop import Backdrop
from avatar.render.canvas import Canvas
from avatar.render.gl import GL
from avatar.render.look import Background, Transparent
from avatar.render.smoothing import EdgeSmoother


class Scenery:
    """The backdrop, and the smoothing of edges. It lasts until `held` closes."""

    def __init__(self, background: Background, held: ExitStack) -> None:
        self._transparent = isinstance(background, Transparent)
        self._backdrop = Backdrop(background, held)
        self._smoother = EdgeSmoother(held, transparent=self._transparent)
        self._rough = Canvas((1, 1))
        held.callback(self._rough.release)

    @contextmanager
    def around(self, canvas: Canvas) -> Iterator[Canvas]:
        """Gives a bound canvas with the backdrop on it, which then covers `canvas`, smoothed."""
        GL.glDisable(GL.GL_BLEND)
        self._rough.resize(canvas.size)
        self._backdrop.draw(self._rough)
        yield self._rough
        self._smoother.draw(self._rough, canvas)
        canvas.transparent = self._transparent
