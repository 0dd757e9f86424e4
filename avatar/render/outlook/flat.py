"""A picture as it is."""

from contextlib import ExitStack

import numpy as np

from avatar.render.canvas import Canvas
from avatar.render.outlook.slide import Slide
from avatar.render.outlook.surface import Surface, grid_triangles
from perception.reading import Picture


class Flat:
    """Draws a picture as large as it fits. It lasts until `held` closes."""

    def __init__(self, held: ExitStack) -> None:
        corners = [(2 * u - 1, 1 - 2 * v, 0, u, v) for v in (1, 0) for u in (0, 1)]
        self._slide = Slide(Surface(corners, grid_triangles(2, 2), held), held)

    def draw(self, picture: Picture, canvas: Canvas) -> None:
        shape = np.divide(picture.shape[1::-1], canvas.size)
        camera = np.diag(np.array([*shape / shape.max(), 1, 1], np.float32))
        self._slide.draw(picture, camera, canvas)
