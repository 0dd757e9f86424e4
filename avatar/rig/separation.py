"""Parting two hands and forearms that overlap, each taken as a set of spheres.

Hands are far from convex, and may clasp, so there is no one separating plane. Instead a fixed set
of moves is scored by the overlap that each leaves and by its length. Their softmin is the answer,
which is continuous, and so needs no state.
"""

import math
from itertools import product
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.geometry import normalised
from perception.geometry import Matrix
from perception.hand_model import BASES, CHAINS, INDEX, LITTLE, MIDDLE, WRIST
from perception.reading import Floats

# Metres, for hands of a person's size.
_DISTANCES: Final = (0.008, 0.018, 0.03, 0.048, 0.075)
_SOFTNESS: Final = 0.002
"""A move that scores this much worse than the best counts 1/e as much."""
_YIELD: Final = 0.008
"""A lesser overlap is only partly undone, as flesh gives."""
_DEPTH_STRETCH: Final = (1, 1, 1.7)
"""Depth is what a camera reads worst and a viewer sees least, so a move in depth costs less."""
_MOVE_COST: Final = 0.35
"""Metres of overlap that are as bad as a metre of movement."""
_ORDER_GAIN, _LEVEL = 0.1, 0.02
"""What a move to the person's side saves of that cost, and the depth within which that side is in
doubt. Two arms that lie on the chest are level, and the second then goes in front."""

_DIRECTIONS: Final = normalised(np.array([d for d in product((-1, 0, 1), repeat=3) if any(d)]))
_MOVES: Final = np.vstack([np.zeros(3), *(d * _DIRECTIONS * _DEPTH_STRETCH for d in _DISTANCES)])
_COSTS: Final = _MOVE_COST * np.linalg.norm(_MOVES / _DEPTH_STRETCH, axis=1)
_TERMS: Final = np.column_stack(
    [-2 * _MOVES, -np.vecdot(_MOVES, _MOVES), np.ones(len(_MOVES))]
).astype(np.float32)

_LANDMARKS: Final = np.eye(22)
_ELBOW: Final = 21
_PALM: Final = (_LANDMARKS[WRIST] + _LANDMARKS[BASES[[INDEX, MIDDLE, LITTLE]]]) / 2
_FOREARM: Final = np.linspace(_LANDMARKS[WRIST], _LANDMARKS[_ELBOW], 7)[1:5]
_TIPS: Final = _LANDMARKS[CHAINS[:, 2:]].mean(axis=1)
_MIX: Final = np.vstack([_LANDMARKS[[WRIST, *CHAINS[:, :2].ravel()]], _TIPS, _PALM, _FOREARM])
"""Each sphere's centre, as a weighted mean of a hand's landmarks and its elbow."""
_LEVERS: Final = np.add.outer(*[0.5 - 0.35 * _MIX[:, _ELBOW]] * 2).ravel()
"""How much of a move between the wrists each pair of spheres makes, since the elbows lag."""
_MIN_RADIUS: Final = 0.013
"""Thinner spheres would slip between those of the other hand."""


class Forearm(NamedTuple):
    """A hand's 21 `points` and their `radii`, its `elbow`, and the forearm's `radius`."""

    points: Matrix
    radii: Floats
    elbow: Matrix
    radius: float

    def spheres(self, size: float) -> tuple[Matrix, Matrix]:
        """Centres and radii, in units of `size`."""
        radii = np.maximum(_MIX[:, :_ELBOW].dot(self.radii) / size, _MIN_RADIUS)
        radii[-len(_FOREARM) :] = self.radius / size
        return _MIX.dot(np.vstack([self.points, self.elbow])) / size, radii


def separation(first: Forearm, second: Forearm, size: float, ahead: float) -> Matrix | None:
    """How to move the wrist of `first` so that it is out of `second`. None if it is already.

    A person's hand has a `size` of 1. Where either way out will do, `first` goes in front if the
    person has it some metres `ahead`, and behind if that is negative.
    """
    (ours, our_radii), (theirs, their_radii) = first.spheres(size), second.spheres(size)
    offsets = (ours[:, None] - theirs).reshape(-1, 3)
    reaches = np.add.outer(our_radii, their_radii).ravel()
    room = reaches**2 - np.vecdot(offsets, offsets)
    if room.max() <= 0:
        return None
    # (r^2 - |offset + move|^2) / 2r is near the depth of a shallow overlap, and is one product.
    pairs = np.array([*offsets.T * _LEVERS, _LEVERS**2, room], np.float32)
    depths = _TERMS.dot(pairs / (2 * reaches).astype(np.float32))
    np.maximum(depths, 0, out=depths)
    overlaps = np.sqrt(np.vecdot(depths, depths))
    scores = overlaps + _COSTS - _ORDER_GAIN * math.tanh(ahead / _LEVEL - 0.5) * _MOVES[:, 2]
    weights = np.exp((scores.min() - scores) / _SOFTNESS)
    return np.asarray(
        weights.dot(_MOVES) * (size * smoothstep(overlaps[0] / _YIELD) / weights.sum())
    )
