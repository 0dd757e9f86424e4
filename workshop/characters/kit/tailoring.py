"""Panels of cloth."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from workshop.characters.kit.clay import Clay
from workshop.characters.kit.curves import mix, spline
from workshop.characters.kit.mesh import Mesh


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
