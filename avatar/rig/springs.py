"""Hair, ears and cloth that swing: the spring bones of VRM.

This follows the reference algorithm of VRMC_springBone 1.0, and departs from it twice. Its forces
are given per frame, so they are taken to mean 60 frames a second and rescaled to the real step.
And a tail leaves the collider that it is deepest in first, not the one that is listed first.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.rig.geometry import Vector, normalised, shortest_arc, transform_points
from avatar.rig.skeleton import Skeleton
from perception.reading import Floats

# MERGED from avatar.rig.colliders:
# The shapes that keep spring bones out of the body.


@dataclass(frozen=True, slots=True, order=True)
class SpringCollider:
    """A capsule from `start` to `end` in a node's space, or a sphere if the two are the same.

    Tails stay outside a `solid` and inside a `cage`. A `plane` passes through `start`, and they
    stay on the side that `end` is on.
    """

    node: int
    start: Vector
    end: Vector
    radius: float
    kind: Literal["solid", "cage", "plane"] = "solid"


class _WorldColliders(NamedTuple):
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
        return np.asarray(normalised(away[worst]) * (depth * self.signs[worst[1]])[:, None])


class _ColliderSet:
    """All of a character's colliders, given those that each joint feels."""

    def __init__(self, felt: Sequence[frozenset[SpringCollider]]) -> None:
        every = sorted(frozenset().union(*felt))
        rows = {group: [collider in group for collider in every] for group in set(felt)}
        self._nodes = np.array([collider.node for collider in every], np.intp)
        self._at_home = _WorldColliders(
            starts=np.reshape([collider.start for collider in every], (-1, 3)),
            axes=np.reshape([np.subtract(c.end, c.start) for c in every], (-1, 3)),
            radii=np.array([collider.radius for collider in every]),
            signs=np.array([-1.0 if collider.kind == "cage" else 1.0 for collider in every]),
            planes=np.flatnonzero([collider.kind == "plane" for collider in every]),
            felt=np.array([rows[group] for group in felt], bool),
        )

    def placed(self, world: Floats) -> _WorldColliders:
        """The colliders, given every node's matrix in the world."""
        matrices, home = world[self._nodes], self._at_home
        axes = np.vecdot(matrices[:, :3, :3], home.axes[:, None])
        return home._replace(starts=transform_points(matrices, home.starts), axes=axes)


_FRAME_RATE: Final = 60.0
_MOST_FRAMES_A_STEP: Final = 2.5
_LONGEST_GAP: Final = 0.1
_MOST_PUSHES: Final = 3


@dataclass(frozen=True, slots=True)
class SpringJoint:
    """A node that turns so as to follow its `tail`, a point in its own space.

    `gravity` is in the world's axes. Moves of the node `centre` cause no swing; -1 is the world.
    """

    node: int
    tail: Vector
    stiffness: float = 1.0
    drag: float = 0.5
    gravity: Vector = (0.0, 0.0, 0.0)
    radius: float = 0.0
    centre: int = -1
    colliders: frozenset[SpringCollider] = frozenset()


class SpringSimulation:
    """The motion of a character's joints, which it remembers from call to call."""

    def __init__(self, joints: Sequence[SpringJoint], skeleton: Skeleton) -> None:
        joints = sorted(joints, key=lambda joint: joint.node)
        place = {joint.node: index for index, joint in enumerate(joints)}
        # The joint that carries each node. The extra last entry answers for a root's parent, -1.
        carrier = np.full(len(skeleton.parents) + 1, -1)
        for node, parent in enumerate(skeleton.parents):
            carrier[node] = place.get(node, carrier[parent])
        self._carrier = carrier[:-1]
        self._nodes = np.array(list(place))
        self._above = carrier[skeleton.parents[self._nodes]]
        depths = np.zeros(len(joints) + 1, int)
        for index, above in enumerate(self._above):
            depths[index] = depths[above] + 1
        self._levels = [np.flatnonzero(depths == depth + 1) for depth in range(depths.max())]
        self._offsets = np.array([joint.tail for joint in joints], float)
        self._stiffness = np.array([[joint.stiffness] for joint in joints])
        self._kept = np.clip([[1 - joint.drag] for joint in joints], 0, 1 - 1e-6)
        self._gravity = np.array([joint.gravity for joint in joints])
        self._radii = np.array([[joint.radius] for joint in joints])
        self._centres, self._centre_of = np.unique([j.centre for j in joints], return_inverse=True)
        self._colliders = _ColliderSet([joint.colliders for joint in joints])
        self._seconds: float | None = None
        self._tails = np.zeros((len(joints), 3))
        self._speeds = np.zeros((len(joints), 3))
        self._spaces = np.zeros((len(self._centres), 4, 4))

    def swing(self, world: Floats, seconds: float) -> Floats:
        """The nodes' matrices at `seconds`, given where they would be if nothing swung."""
        stiff = world[self._nodes].astype(float)
        ends = np.stack([stiff[:, :3, 3], transform_points(stiff, self._offsets)], axis=1)
        spaces = np.where(self._centres[:, None, None] < 0, np.eye(4), world[self._centres])
        if self._seconds is None:
            self._tails, elapsed = ends[:, 1].copy(), 0.0
        else:
            # A clip that loops sets the time back, and a stall must not fling the hair about.
            elapsed = min(max(seconds - self._seconds, 0.0), _LONGEST_GAP)
            self._ride(spaces)
        self._seconds, self._spaces = seconds, spaces
        frames = elapsed * _FRAME_RATE
        steps = max(1, math.ceil(frames / _MOST_FRAMES_A_STEP))
        obstacles = self._colliders.placed(world)
        for _ in range(steps):
            turns = self._step(ends, obstacles, frames / steps)
        return np.asarray(turns[self._carrier] @ world, np.float32)

    def _ride(self, spaces: NDArray[np.float64]) -> None:
        if self._centres[-1] >= 0:
            moves = (spaces @ np.linalg.pinv(self._spaces))[self._centre_of]
            self._tails = transform_points(moves, self._tails)
            self._speeds = (moves[:, :3, :3] @ self._speeds[..., None])[..., 0]

    def _step(
        self, ends: NDArray[np.float64], obstacles: _WorldColliders, frames: float
    ) -> NDArray[np.float64]:
        """Move the tails on, and return what each joint's swing does to the world, then nothing."""
        kept = self._kept**frames
        push = frames * (1 - kept) / (1 - self._kept) / _FRAME_RATE
        adrift = self._tails + self._speeds * frames * kept + self._gravity * push
        pull = self._stiffness * push
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1, keepdims=True)
        turns = np.tile(np.eye(4), (len(ends) + 1, 1, 1))
        tails = np.empty_like(adrift)
        for level in self._levels:
            above, length = turns[self._above[level]], lengths[level]
            carried = ends[level] @ above[:, :3, :3].mT + above[:, None, :3, 3]
            head = carried[:, 0]
            straight = normalised(carried[:, 1] - head)
            way = normalised(adrift[level] + straight * pull[level] - head)
            for _ in range(_MOST_PUSHES):
                escape = obstacles.escape(level, head + way * length, self._radii[level])
                if escape is None:
                    break
                way = normalised(way * length + escape)
            tails[level] = head + way * length
            turn = shortest_arc(straight, way)
            above[:, :3, 3] -= head
            above[:, :3] = turn @ above[:, :3]
            above[:, :3, 3] += head
            turns[level] = above
        if frames:
            # A tail that is dragged along in a very short step must not gain a huge speed.
            self._speeds += ((tails - self._tails) / frames - self._speeds) * min(1.0, 4 * frames)
        self._tails = tails
        return turns
