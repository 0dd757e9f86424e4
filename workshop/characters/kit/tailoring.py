"""Panels of cloth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from workshop.characters.kit.curves import Array, mix, spline
from workshop.characters.kit.mesh import Mesh
from workshop.characters.modelling.sdf import Clay


def panel(
    body: Clay, edges: ArrayLike, section: Sequence[tuple[float, float]], length: int
) -> Mesh:
    """Cloth laid on a body between two edges, with `length` vertices along each.

    `edges` has a pair of points for each knot. Looking at the cloth with the knots running left
    to right, the first of each pair is the lower. Each row of `section` is a share of the way from
    the first edge to the second, and the height over the body there.
    """
    first, second = np.moveaxis(spline(edges, length), 1, 0)
    shares, lifts = np.array(section).T
    return Mesh.loft(body.project(mix(first, second, shares[:, None]), lifts[:, None], steps=6))


def flap(body: Clay, edges: ArrayLike, lifts: tuple[float, float], length: int) -> Mesh:
    """A `panel` that is turned under on all four sides, and whose texture covers it once.

    It stands over the body by `lifts` at its first and its second edge.
    """
    shares, places = _turned_under(5), _turned_under(length)
    first, second = np.moveaxis(spline(edges, places), 1, 0)
    heights = np.interp(shares, (0, 1), lifts)[:, None] + 3 * np.sin(np.pi * shares)[:, None]
    heights = np.repeat(heights, len(places), axis=1)
    for rim, drop in (([1, -2], 1.2), ([0, -1], 7)):
        heights[rim] -= drop
        heights[:, rim] -= drop
    rows = body.project(mix(first, second, shares[:, None]), heights, steps=6)
    uvs = np.stack(np.meshgrid(places, shares), axis=-1).reshape(-1, 2)
    return replace(Mesh.loft(rows), uvs=uvs)


def _turned_under(count: int) -> Array:
    return np.concatenate([[0.005, 0], np.linspace(0.04, 0.96, count), [1, 0.995]])
