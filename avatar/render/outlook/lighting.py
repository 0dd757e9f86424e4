"""The room's light, worked out once for every vertex, so that drawing only has to fill."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.camera.base import Numbers
from avatar.render.outlook.furniture import BACK, CEILING, FLOOR, PENDANTS, SIDE
from avatar.render.outlook.solids import Patch
from avatar.render.outlook.surface import grid_triangles
from avatar.rig.normals import vertex_normals

_WARM, _DUSK = np.array([1.0, 0.78, 0.52]), np.array([0.9, 0.62, 0.6])
_AMBIENT: Final = np.array([0.2, 0.21, 0.26])
_LAMPS: Final = (
    *(((x, y - 0.06, z), 0.5 * _WARM) for x, y, z in PENDANTS),
    ((-0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    ((0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    # On the viewer's side, where the character's key light is.
    ((-0.9, 0.8, 0.9), 1.7 * np.array([1.0, 0.93, 0.85])),
)
_GAMMA: Final = 2.2


def baked(patches: Sequence[Patch]) -> tuple[Numbers, NDArray[np.intp]]:
    """Vertices, each a place and an sRGB colour, and their triangles."""
    counts = [patch.points[..., 0].size for patch in patches]
    starts = np.cumsum([0, *counts[:-1]])
    grids = (grid_triangles(*patch.points.shape[:2]) for patch in patches)
    triangles = np.concatenate([grid + start for grid, start in zip(grids, starts, strict=True)])
    points = np.concatenate([patch.points.reshape(-1, 3) for patch in patches])
    paints = [np.broadcast_to(patch.colour, patch.points.shape).reshape(-1, 3) for patch in patches]
    colours, lit = np.concatenate(paints), np.repeat([not p.glows for p in patches], counts)
    boxes = [patch.shade for patch in patches if patch.shade is not None]
    light = _light(points[lit], vertex_normals(points, triangles)[lit].astype(float), boxes)
    # Bright spots roll off, as on film.
    colours[lit] = (-np.expm1(-1.25 * light * colours[lit] ** _GAMMA)) ** (1 / _GAMMA)
    return np.column_stack([points, colours]), triangles


def _light(points: Numbers, normals: Numbers, boxes: Sequence[Numbers]) -> Numbers:
    out = points + 0.3 * normals
    gaps = np.minimum(out - (-SIDE, FLOOR, BACK), (SIDE, CEILING, 9) - out).clip(0, 0.3) / 0.3
    # Less light finds its way into corners.
    light = _AMBIENT * (0.45 + 0.55 * np.sqrt(gaps)).prod(axis=1, keepdims=True)
    for place, colour in _LAMPS:
        rays = place - points
        squared = (rays**2).sum(axis=1)
        facing = ((rays * normals).sum(axis=1) / np.sqrt(squared)).clip(0)
        # The shades throw most of it down.
        cast = 0.25 + 0.75 * (0.5 + 2 * rays[:, 1] / np.sqrt(squared)).clip(0, 1)
        clear = _clear(points + 0.004 * normals, rays, boxes)
        light = light + np.outer(facing * cast * clear / (0.25 + squared), colour)
    return np.asarray(light)


def _clear(starts: Numbers, rays: Numbers, boxes: Sequence[Numbers]) -> Numbers:
    """How much of each ray gets by. One that only clips a box is dimmed, which softens shadows."""
    clear, origins = np.ones(len(starts)), starts.T.copy()
    inverse, lengths = 1 / (rays.T.copy() + 1e-9), np.linalg.norm(rays, axis=1)
    for box in boxes:
        low, high = (box[..., None] - origins) * inverse
        enters = np.minimum(low, high).max(axis=0).clip(0)
        leaves = np.maximum(low, high).min(axis=0).clip(max=1)
        clear *= 1 - ((leaves - enters) * lengths / 0.04).clip(0, 1)
    return clear
