"""An image or a video as a skybox: so far away that only the view direction matters."""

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

_MAX_RECTILINEAR_SPAN: Final = 120
"""Degrees. A wider image is taken to be equirectangular, and any other to be rectilinear."""

_RADIUS: Final = 100.0


def _default_span(aspect: float) -> float:
    """The horizontal degrees to assume for an aspect ratio: a sphere, a swept strip or a photo."""
    if abs(aspect - 2) < 0.02:
        return 360
    if aspect > 2.5:
        return min(360, 60 * aspect)
    # Its shorter side is stretched a little, to leave the viewer room to move.
    return min(_MAX_RECTILINEAR_SPAN, 2 * math.degrees(math.atan(max(1, aspect) * 0.75)))


class Panorama:
    """Covers `span` degrees across, or the default for the first image's aspect ratio."""

    def __init__(self, first: Picture, span: float | None, stack: ExitStack) -> None:
        aspect = first.shape[1] / first.shape[0]
        span = span or _default_span(aspect)
        mesh = StaticMesh(*_geometry(span, aspect), stack)
        self._mesh = TexturedMesh(mesh, stack, wraps=span == 360)

    def draw(self, eye: Doubles, image: Picture, canvas: Canvas) -> None:
        """Cover the canvas with what is seen from `eye`. Beyond the image it is black."""
        camera = off_axis_projection(eye, canvas.size[0] / canvas.size[1]) @ translation_matrix(eye)
        self._mesh.draw(image, camera, canvas)


def _geometry(span: float, aspect: float) -> tuple[Doubles, NDArray[np.intp]]:
    """Vertices, each a position and texture coordinates, and their triangles."""
    rectilinear = span <= _MAX_RECTILINEAR_SPAN
    rows, columns = (2, 2) if rectilinear else (61, 121)
    u, v = np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))
    if rectilinear:
        width = 2 * math.tan(math.radians(span / 2))
        positions = (u - 0.5) * width, (v - 0.5) * width / aspect, -np.ones_like(u)
    else:
        longitude = np.radians((u - 0.5) * span)
        latitude = np.radians((v - 0.5) * min(180, span / aspect))
        radius = np.cos(latitude)
        positions = radius * np.sin(longitude), np.sin(latitude), -radius * np.cos(longitude)
    vertices = np.stack([*(each * _RADIUS for each in positions), u, 1 - v], axis=-1)
    return vertices.reshape(-1, 5), grid_triangles(rows, columns)
