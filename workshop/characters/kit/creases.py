"""Lines in the skin, which are painted at rest and deepen with the shapes that fold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from perception.names import other_side
from workshop.characters.kit.curves import Array, along, spline, unit
from workshop.characters.kit.mesh import Mesh
from workshop.characters.modelling.sdf import Clay

_STEP = 4.0
_FLANK = 2.7
_FOLD_DEPTH = 1.1
_FOLD_SHADE = (-0.16, -0.24, -0.24)


@dataclass(frozen=True)
class Crease:
    """A line through knots of x and y, as seen from ahead. `depth` runs to about 1."""

    knots: Sequence[tuple[float, float]]
    width: float
    depth: float
    shapes: tuple[str, ...] = ()

    def twin(self) -> Crease:
        """The same on the other side of the face."""
        knots = [(-x, y) for x, y in self.knots]
        return replace(self, knots=knots, shapes=tuple(map(other_side, self.shapes)))

    def groove(self, clay: Clay, points: Array, width: float) -> Array:
        """For each point, 1 in the middle of the line, fading to its sides and its ends."""
        line = clay.front(spline(self.knots, 200))
        near = np.all((points > line.min(0) - 3 * width) & (points < line.max(0) + 3 * width), -1)
        away, nearest = KDTree(line).query(points[near])
        strength = np.zeros(points.shape[:-1])
        strength[near] = np.exp(-((away / width) ** 2)) * np.sin(np.pi * nearest / 199) ** 0.7
        return strength

    def guides(self, clay: Clay) -> Array:
        """Points along the line and both its banks, so that the mesh can fold cleanly there."""
        length = np.linalg.norm(np.diff(clay.front(spline(self.knots, 30)), axis=0), axis=1).sum()
        line = clay.front(spline(self.knots, max(3, round(length / _STEP) + 1)))
        bank = _FLANK * unit(np.cross(np.diff(line, axis=0), clay.normals(line[1:])))
        between = (line[1:] + line[:-1]) / 2
        return clay.project(np.vstack([line, between + bank, between - bank]))


def folded(skin: Mesh, clay: Clay, creases: Sequence[Crease]) -> Mesh:
    """The skin, with each crease sinking and darkening under its shapes."""
    moves, shades = dict(skin.moves), dict(skin.shades)
    for crease in creases:
        for shape in crease.shapes:
            groove = crease.groove(clay, skin.points, 0.5 * _FLANK) / len(crease.shapes) ** 0.5
            moves[shape] = moves[shape] - along(_FOLD_DEPTH * groove, skin.normals)
            shades[shape] = shades.get(shape, 0) + along(groove, _FOLD_SHADE)
    return replace(skin, moves=moves, shades=shades)
