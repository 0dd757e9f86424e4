"""A picture or a video so far behind the glass that only the direction of a look matters."""

import math
from contextlib import ExitStack
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.cameraman.camera import Doubles
from avatar.portal.projection import off_axis_projection, translation_matrix
from avatar.render.canvas import Canvas
from avatar.render.static_mesh import StaticMesh, TexturedMesh, grid_triangles
from perception.reading import Picture

WIDEST_FLAT: Final = 120
"""Degrees. A wider picture is taken to be equirectangular, and not from a plain lens."""

_RADIUS: Final = 100.0


def usual_span(aspect: float) -> float:
    """The degrees across a picture of this shape: a sphere, a swept strip or a plain shot."""
    if abs(aspect - 2) < 0.02:
        return 360
    if aspect > 2.5:
        return min(360, 60 * aspect)
    # Its shorter side is stretched a little, to leave the viewer room to move.
    return min(WIDEST_FLAT, 2 * math.degrees(math.atan(max(1, aspect) * 0.75)))


class Panorama:
    """Covers `span` degrees, or the usual for its shape. It lasts until `held` closes."""

    def __init__(self, first: Picture, span: float | None, held: ExitStack) -> None:
        aspect = first.shape[1] / first.shape[0]
        span = span or usual_span(aspect)
        self._slide = TexturedMesh(
            StaticMesh(*_screen(span, aspect), held), held, wraps=span == 360
        )

    def draw(self, eye: Doubles, picture: Picture, canvas: Canvas) -> None:
        """Cover the canvas with what is seen from `eye`. Beyond the picture it is black."""
        camera = off_axis_projection(eye, canvas.size[0] / canvas.size[1]) @ translation_matrix(eye)
        self._slide.draw(picture, camera, canvas)


def _screen(span: float, aspect: float) -> tuple[Doubles, NDArray[np.intp]]:
    """Vertices, each a place and a spot in the picture, and their triangles."""
    flat = span <= WIDEST_FLAT
    rows, columns = (2, 2) if flat else (61, 121)
    u, v = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    if flat:
        width = 2 * math.tan(math.radians(span / 2))
        places = (u - 0.5) * width, (v - 0.5) * width / aspect, -np.ones_like(u)
    else:
        across, up = np.radians((u - 0.5) * span), np.radians((v - 0.5) * min(180, span / aspect))
        places = np.sin(across) * np.cos(up), np.sin(up), -np.cos(across) * np.cos(up)
    vertices = np.stack([*(each * _RADIUS for each in places), u, 1 - v], axis=-1)
    return vertices.reshape(-1, 5), grid_triangles(rows, columns)
