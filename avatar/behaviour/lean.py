"""How far a person leans from where they sit, from the position of their head."""

import math
from typing import Final

import numpy as np

from avatar.rig.geometry import Vector, euler_matrix
from avatar.rig.spine import MAX_OFFSET
from perception.reading import Head
from perception.smoothing import smoothing_factor

# Lengths are in metres, and durations in seconds.
_NECK_TO_EYES: Final = np.array([0, 0.08, 0.09])
_FARTHEST_LEAN: Final = 0.45
_STILL_WITHIN, _STILL_FOR, _SETTLING_TIME_CONSTANT = 0.03, 0.5, 0.25
_ON_AXIS: Final = 0.004
# A mirror image grows by the ratio of the distances. This is the offset that would double it.
_DEPTH_SCALE: Final = 0.5


class LeanEstimator:
    """Follows one person. Their rest is where they first keep still, and does not drift after that.

    It is found again if they go further than anyone can lean, or take a neutral. `gain` scales the
    lean, and at 1 a small one is copied at its own size.
    """

    def __init__(self, head: Head, gain: float) -> None:
        self._gain = gain
        self._last = self._rest = np.array(head.position)
        self._rest_arm = _arm(head)
        self._still_for = 0.0

    def update(self, head: Head, elapsed: float) -> Vector:
        """A pose's `offset`, which is soft-limited to `MAX_OFFSET`."""
        position, arm = np.array(head.position), _arm(head)
        # Taking a neutral moves the origin, so the head jumps onto the camera's axis.
        if math.hypot(*position[:2]) < _ON_AXIS and math.hypot(*self._last[:2]) > _STILL_WITHIN:
            self._rest, self._rest_arm = position, arm
        self._last, moved = position, position - self._rest
        distance = math.hypot(*moved)
        if self._still_for < _STILL_FOR or distance > _FARTHEST_LEAN:
            step = smoothing_factor(elapsed, _SETTLING_TIME_CONSTANT)
            self._rest = self._rest + moved * step
            self._rest_arm += (arm - self._rest_arm) * step
            self._still_for = self._still_for + elapsed if distance < _STILL_WITHIN else 0.0
        # Turning the head moves the eyes too. That explains a movement, but never implies one: some
        # trackers give no position.
        moved -= np.clip(arm - self._rest_arm, np.minimum(moved, 0), np.maximum(moved, 0))
        moved[2] *= _DEPTH_SCALE / max(abs(position[2]), _FARTHEST_LEAN)
        shares = np.tanh(moved * max(1.0, self._gain) / MAX_OFFSET) * min(1.0, self._gain)
        x, y, z = (shares * MAX_OFFSET).tolist()
        return x, y, z


def _arm(head: Head) -> np.ndarray:
    return np.asarray(euler_matrix(*head[:3]) @ _NECK_TO_EYES)
