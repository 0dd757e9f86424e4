"""A head's texture: a round map of every direction from its middle, with the face at the centre."""

from typing import Final

import cv2
import numpy as np

from workshop.characters.kit.curves import Array, along, unit
from workshop.characters.modelling.sdf import Clay

SIZE: Final = 768

_MIDDLE: Final = np.array([0.0, -20.0, 0.0])
# The higher this is, the more of the map goes to the face.
_SQUEEZE: Final = 0.75


def head_uvs(points: Array) -> Array:
    """Where each point of the skin lies in the map."""
    ways = unit(points - _MIDDLE)
    reach = np.tanh(_SQUEEZE * np.arccos(ways[:, 2]))
    return np.asarray(0.5 + along(reach / 2, unit(ways[:, :2])) * (1, -1))


def head_texels(clay: Clay) -> Array:
    """The point of the skin under each texel. The surface is smooth, so few rays will do."""
    steps = (np.arange(SIZE // 3) + 0.5) / (SIZE // 3) * 2 - 1
    flat = np.stack(np.meshgrid(steps, -steps), axis=-1)
    polar = np.arctanh(np.minimum(np.linalg.norm(flat, axis=-1), 0.98)) / _SQUEEZE
    ways = np.dstack([along(np.sin(polar), unit(flat)), np.cos(polar)])
    return _enlarged(clay.hit(_MIDDLE + 190 * ways, -ways), cv2.INTER_LINEAR)


def mottle(cells: int, seed: int) -> Array:
    """Smooth noise of about unit strength, with this many blotches across the map."""
    return _enlarged(np.random.default_rng(seed).normal(size=(cells, cells)), cv2.INTER_CUBIC)


def relief(grooves: Array) -> Array:
    """How much lighter each texel looks when these grooves are lit from above."""
    down, right = np.gradient(grooves)
    return np.asarray(-0.55 * down - 0.25 * right - 0.17 * grooves)


def _enlarged(picture: Array, smoothing: int) -> Array:
    return np.asarray(cv2.resize(picture, (SIZE, SIZE), interpolation=smoothing), float)
