"""The shapes that keep spring bones out of the body."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.rig.geometry import Vector, apply, unit
from perception.reading import Floats


@dataclass(frozen=True, slots=True, order=True)
class Collider:
    """A capsule from `start` to `end` in a node's space, or a sphere if the two are the same.

    Tails stay outside a `solid` and inside a `cage`. A `plane` passes through `start`, and they
    stay on the side that `end` is on.
    """

    node: int
    start: Vector
    end: Vector
    radius: float
    kind: Literal["solid", "cage", "plane"] = "solid"


class Obstacles(NamedTuple):
    """Colliders where they are in the world. `felt` has a row for each joint."""

    starts: NDArray[Any]
    axes: NDArray[Any]
    radii: NDArray[Any]
    signs: NDArray[Any]
    planes: NDArray[np.intp]
    felt: NDArray[np.bool_]

    def escape(
        self, joints: NDArray[np.intp], tails: NDArray[Any], radii: NDArray[Any]
    ) -> NDArray[Any] | None:
        """The move that frees each tail from its worst overlap, or None if all are free."""
        if not len(self.radii):
            return None
        away = tails[:, None] - self.starts
        along = np.vecdot(away, self.axes) / (np.vecdot(self.axes, self.axes) + 1e-30)
        away -= along.clip(0, 1)[..., None] * self.axes
        clear = (np.sqrt(np.vecdot(away, away)) - self.radii) * self.signs
        if len(self.planes):
            normals = self.axes[self.planes]
            away[:, self.planes] = normals
            clear[:, self.planes] = along[:, self.planes] * np.linalg.norm(normals, axis=1)
        depths = (radii - clear) * self.felt[joints]
        worst = np.arange(len(tails)), depths.argmax(axis=1)
        depth = np.maximum(depths[worst], 0)
        if depth.max() < 1e-4:
            return None
        return np.asarray(unit(away[worst]) * (depth * self.signs[worst[1]])[:, None])


class Colliders:
    """All of a character's colliders, given those that each joint feels."""

    def __init__(self, felt: Sequence[frozenset[Collider]]) -> None:
        every = sorted(frozenset().union(*felt))
        rows = {group: [collider in group for collider in every] for group in set(felt)}
        self._nodes = np.array([collider.node for collider in every], np.intp)
        self._at_home = Obstacles(
            starts=np.reshape([collider.start for collider in every], (-1, 3)),
            axes=np.reshape([np.subtract(c.end, c.start) for c in every], (-1, 3)),
            radii=np.array([collider.radius for collider in every]),
            signs=np.array([-1.0 if collider.kind == "cage" else 1.0 for collider in every]),
            planes=np.flatnonzero([collider.kind == "plane" for collider in every]),
            felt=np.array([rows[group] for group in felt], bool),
        )

    def placed(self, world: Floats) -> Obstacles:
        """The colliders, given every node's matrix in the world."""
        matrices, home = world[self._nodes], self._at_home
        axes = np.vecdot(matrices[:, :3, :3], home.axes[:, None])
        return home._replace(starts=apply(matrices, home.starts), axes=axes)
