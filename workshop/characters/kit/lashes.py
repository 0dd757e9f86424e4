"""Eyelashes: a dark wing along the left upper lid, with single lashes that flick out of it."""

from dataclasses import replace

import numpy as np

from workshop.characters.kit.curves import Array, along, ramp, spline, unit
from workshop.characters.kit.eyes import Eye
from workshop.characters.kit.mesh import Mesh, joined
from workshop.characters.modelling.sdf import Clay

# Each single lash: its place from the outer corner to the inner, and its length in wings.
_FLICKS = ((0.06, 1.7), (0.17, 1.75), (0.245, 1.7), (0.31, 1.55))


def lashes(eye: Eye, head: Clay, length: float) -> Mesh:
    """The lashes, which go with the lid in every shape and tip down as it shuts."""
    lids = eye.lids(head)
    rest = _lashes(lids, length, shut=False)
    moves = {
        shape: _lashes(lids + move, length, shut=shape == "eyeBlinkLeft").points - rest.points
        for shape, move in eye.lid_moves(head).items()
    }
    return replace(rest, moves=moves)


def _lashes(lids: Array, length: float, *, shut: bool) -> Mesh:
    edge = lids[-2, : lids.shape[1] // 2 + 1]

    def frame(places: Array) -> tuple[Array, Array]:
        """Roots on the lid's edge, and the way from each to the edge of the wing."""
        outer = ramp(places, 0.62, 0.0)
        rise = -0.62 + 0.4 * outer if shut else 0.78 - 0.36 * outer
        ways = unit(np.stack([0.25 + 0.9 * outer, rise, 0.8 - 0.7 * outer], axis=1))
        reach = length * (0.1 + 0.9 * ramp(places, 1.15, 0.1))
        return np.add(spline(edge, places), (0, 0, 0.6)), along(reach, ways)

    places = np.linspace(0, 1, len(edge))
    roots, ways = frame(places)
    thick = ramp(places, 1.1, 0.6)
    section = [
        roots + along(thick, (0, -0.7, -1.5)),
        roots + along(thick, (0, 1.8, 1.2)),
        roots + ways,
        roots + 0.3 * ways + along(thick, (0, -0.9, 1.6)),
    ]
    parts = [Mesh.loft(np.stack(section, axis=1)[:, ::-1], closed=True)]
    shares = np.array([0.1, 0.45, 0.65, 0.84, 1.0])
    section_of_one = np.array([(0.6, -1, 0.2), (-0.6, 1, 0.6), (0, 0, -1)])
    for place, size in _FLICKS:
        root, way = frame(np.array([place]))
        sweep = along(shares, (0.42, 0.0 if shut else -0.42, 0))
        curl = along(shares**3, (0, -0.1 if shut else 0.5, -0.1))
        path = root + along(size * shares, way) + length * (sweep + curl)
        girth = 0.14 * length * np.array([1, 1.1, 0.85, 0.45, 0.03])
        parts.append(Mesh.loft(path[:, None] + girth[:, None, None] * section_of_one, closed=True))
    return joined(parts)
