"""The piecewise Bézier volume deformation (PBVD) face model: section 2, after Tao and Huang.

It has 16 patches of surface, each inside a Bézier volume: eight bands down each side of the face.
Moving their control points deforms the surface, and neighbours share those on a common wall, so it
stays continuous. Only the lips may part.

A surface point is an X and a Y on the neutral mean face, in centimetres from between the eyes: X to
the person's left, Y up. The surface is kept as a grid of nodes.
"""

import math
from functools import cache
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.wireframe.state import SHAPE, State, centimetre_of, origin_of, rotation_of

HALF_WIDTH: Final = 7.15
SEAM: Final = -6.75
"""Where the lips meet."""
BANDS: Final = (5.6, 2.1, 0.65, -0.35, -2.6, -4.6, SEAM, -8.4, -11.56)
"""The edges of the forehead, lid, eye, cheek, nose, upper lip, lower lip and chin."""

_ACROSS, _DOWN = 7, 2
"""A volume's degrees. In depth it is linear."""
_STEPS_ACROSS, _STEPS_DOWN = 12, 3
_ABOVE_SEAM = BANDS.index(SEAM)
_BELOW_SEAM = len(BANDS) - 1 - _ABOVE_SEAM


def _chain(pieces: int, degree: int, steps: int) -> NDArray[np.float64]:
    """Bernstein weights of control points, a row a node, for curves that are joined end to end."""
    t, i = np.linspace(0, 1, steps + 1)[:, None], np.arange(degree + 1)
    piece = [math.comb(degree, each) for each in i] * t**i * (1 - t) ** (degree - i)
    weights = np.zeros((pieces * steps + 1, pieces * degree + 1))
    for k in range(pieces):
        weights[k * steps : (k + 1) * steps + 1, k * degree : (k + 1) * degree + 1] = piece
    return weights


_UPPER = _chain(_ABOVE_SEAM, 1, _STEPS_DOWN) @ BANDS[: _ABOVE_SEAM + 1]
_LOWER = _chain(_BELOW_SEAM, 1, _STEPS_DOWN) @ BANDS[_ABOVE_SEAM:]
"""The Y of each row of nodes, above the seam and below it."""
UPPER_ROWS: Final = len(_UPPER)
"""The rows of nodes down to the seam. The next row is on the seam too, and is the lower lip's."""
NODES: Final = np.stack(
    np.meshgrid(np.linspace(-HALF_WIDTH, HALF_WIDTH, 2 * _STEPS_ACROSS + 1), [*_UPPER, *_LOWER]), -1
).astype(np.float32)
"""Each node's surface point, by row and column."""


def _weights_down() -> NDArray[np.float64]:
    """Two chains that share nothing, so that the lips can part."""
    upper, lower = (_chain(bands, _DOWN, _STEPS_DOWN) for bands in (_ABOVE_SEAM, _BELOW_SEAM))
    down = np.zeros((len(upper) + len(lower), upper.shape[1] + lower.shape[1]))
    down[:UPPER_ROWS, : upper.shape[1]], down[UPPER_ROWS:, upper.shape[1] :] = upper, lower
    return down


_WEIGHTS_DOWN, _WEIGHTS_ACROSS = _weights_down(), _chain(2, _ACROSS, _STEPS_ACROSS)
LATTICE: Final = _WEIGHTS_DOWN.shape[1], _WEIGHTS_ACROSS.shape[1], 2
"""How many control points there are down, across, and from back to front."""


def deformation_modes(depths: Floats, controls: Floats) -> Floats:
    """How the nodes move when the control points do, given the nodes' resting Z.

    `controls` is a list of movements, each with a vector for every point of the LATTICE.
    """
    lattices = controls.reshape(len(controls), *LATTICE, -1)
    rows = np.einsum("ri,mijkd->mrjkd", _WEIGHTS_DOWN, lattices)
    back, front = np.einsum("cj,mrjkd->kmrcd", _WEIGHTS_ACROSS, rows)
    forwards = (depths - depths.min()) / np.ptp(depths)
    return np.ascontiguousarray(back + forwards[..., None] * (front - back), np.float32)


def _node_coordinates(points: ArrayLike) -> Floats:
    """The fractional column and row of surface points, as `cv2.remap` takes them."""
    x, y = np.moveaxis(np.asarray(points), -1, 0)
    upper, lower = (np.interp(-y, -rows, np.arange(len(rows))) for rows in (_UPPER, _LOWER))
    column = (x / HALF_WIDTH + 1) * _STEPS_ACROSS
    return np.stack([column, np.where(y >= SEAM, upper, UPPER_ROWS + lower)], -1, dtype=np.float32)


_DISTANCE = 75.0
"""Centimetres. The slight perspective within a face is taken to be that of this distance."""


class WireframeModel:
    """`rest` has X, Y and Z for each node, and `modes` the same for each shape parameter."""

    def __init__(self, depths: Floats, controls: Floats) -> None:
        self.rest = np.dstack([NODES, depths]).astype(np.float32)
        self.modes = deformation_modes(depths, controls)
        self._flat = self.modes.reshape(len(controls), -1)

    def nodes(self, state: State) -> Floats:
        """The nodes in the image, by row and column: x, y and depth, in pixels."""
        shape = self.rest.reshape(-1) + state[SHAPE].astype(np.float32) @ self._flat
        rotated = shape.reshape(-1, 3) @ rotation_of(state).T.astype(np.float32)
        scale, origin = abs(centimetre_of(state)), origin_of(state)
        rotated *= _DISTANCE * scale / (_DISTANCE - rotated[:, 2:])
        to_image = np.array([[1, 0, 0, origin.real], [0, -1, 0, origin.imag], [0, 0, -1, 0]])
        return np.asarray(cv2.transform(rotated.reshape(self.rest.shape), to_image), np.float32)


@cache
def shipped_model() -> WireframeModel:
    fitted = parameters("wireframe_shape")
    return WireframeModel(fitted["depths"], fitted["controls"])


class SurfaceSampler:
    """Bilinear interpolation, at a fixed table of surface points, of any values at the nodes."""

    def __init__(self, points: NDArray[np.floating]) -> None:
        self._coordinates = _node_coordinates(points)

    def __call__(self, values: Floats) -> Floats:
        read = cv2.remap(
            values, self._coordinates, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )  # type: ignore[call-overload]
        return np.asarray(read)
