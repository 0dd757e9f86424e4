"""The points of the wireframe that are reported, and the lines that join them."""

import numpy as np

from perception.reading import Floats, Workings
from perception.tracking.wireframe.model import Places, shipped_model
from perception.tracking.wireframe.state import State
from perception.tracking.wireframe.volumes import BANDS, SEAM

_HAIR = 1e-3
_HEIGHTS = np.array(
    [5.4, 3.8, *BANDS[1:6], -5.7, SEAM + _HAIR, SEAM - _HAIR, BANDS[-2], -9.9, -11.2]
)
_REACHES = np.array([5.2, 6.3, 6.8, 7.0, 7.1, 7.1, 6.9, 6.6, 6.2, 6.2, 5.3, 3.9, 1.7])
_GRID = np.dstack(np.broadcast_arrays(np.outer(_REACHES, np.linspace(-1, 1, 9)), _HEIGHTS[:, None]))
_EYE = (1.8, -0.1), (2.5, 0.45), (3.2, 0.62), (3.9, 0.5), (4.5, 0.1), (3.9, -0.25), (2.6, -0.3)
_BROW = (1.3, 1.8), (2.6, 2.15), (4.1, 2.25), (5.4, 1.6)
_LIPS = (
    (-2.55, SEAM + _HAIR), (-1.6, -6.15), (-0.7, -5.8), (0, -5.9), (0.7, -5.8), (1.6, -6.15),
    (2.55, SEAM + _HAIR), (1.8, -7.4), (1, -7.7), (0, -7.8), (-1, -7.7), (-1.8, -7.4),
)  # fmt: skip
_FEATURES = [np.multiply(each, (side, 1)) for each in (_EYE, _BROW) for side in (-1, 1)] + [_LIPS]
_CLOSED = True, True, False, False, True
_POINTS = Places(np.concatenate([_GRID.reshape(-1, 2), *_FEATURES])[None])
_ENDS = np.cumsum([_GRID.size // 2, *map(len, _FEATURES)])[:-1]


def points_of(state: State) -> Floats:
    """A grid of 13 rows by 9 from the forehead down, the eyes, the brows and the lips. The
    person's right comes first."""
    points: Floats = _POINTS(shipped_model().nodes(state))[0]
    return points


def workings_of(state: State) -> Workings:
    grid, *features = np.split(points_of(state)[:, :2], _ENDS)
    rows = grid.reshape(_GRID.shape)
    outlines = (
        np.concatenate([line, line[:1]]) if closed else line
        for line, closed in zip(features, _CLOSED, strict=True)
    )
    return Workings(tuple(map(np.ascontiguousarray, (*rows, *rows.swapaxes(0, 1), *outlines))))
