"""Nods and shakes of the head.

Oliver, Pentland and Bérard (1997) name head movements among what their HMMs can classify, but give
no model for them. Counting quick strokes needs no training, and costs next to nothing.
"""

import math

from perception.names import EventKind

_LONGEST_STROKE = 0.65
"""Seconds. After this long without a reversal, the gesture is over."""
_SHORTEST_STROKE = 0.06
_STROKES = 3
_NOD, _SHAKE = 5.0, 7.0
"""The degrees that make a stroke. People who talk bob and sway by less."""
_DEEP_NOD, _DEEP_NOD_TIME = 10.0, 0.45
"""Once down and up is a nod too, if it is this deep and turns back within this many seconds."""
_DOMINANCE = 1.5


class _Strokes:
    """Counts the to and fro of one angle. `travel` is the length of those strokes that are over."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._furthest = math.nan
        self._start = self._since = self.travel = self.took = 0.0
        self.count = self.direction = 0

    @property
    def so_far(self) -> float:
        """`travel`, with the stroke that is under way."""
        return self.travel + (abs(self._furthest - self._start) if self.count else 0)

    def follow(self, angle: float, elapsed: float) -> bool:
        """True if a new stroke has just become long enough to count."""
        if math.isnan(self._furthest):
            self._furthest = angle
        self._since += elapsed
        if self.count and self._since > _LONGEST_STROKE:
            self.count, self.direction, self.travel, self._furthest = 0, 0, 0.0, angle
        moved = angle - self._furthest
        if moved * self.direction > 0:
            self._furthest = angle
        elif abs(moved) > self._least:
            if self.count and self._since < _SHORTEST_STROKE:  # a slip of the tracker's
                self.count, self.travel = 0, 0.0
            self.travel = self.so_far
            self.count, self.direction = self.count + 1, 1 if moved > 0 else -1
            self._start, self._furthest = self._furthest, angle
            self.took, self._since = self._since, 0.0
            return True
        elif not self.count:  # drifting along keeps a slow turn from adding up to a stroke
            self._furthest -= moved * math.expm1(-elapsed / _LONGEST_STROKE)
        return False


class Gestures:
    """Watches one head. A bout of nodding or shaking is reported once, however long it lasts."""

    def __init__(self) -> None:
        self._pitch, self._yaw = _Strokes(_NOD), _Strokes(_SHAKE)
        self._told: _Strokes | None = None

    def __call__(self, yaw: float, pitch: float, elapsed: float) -> EventKind | None:
        """The gesture that this frame completes, if any. Angles are as `Head` has them."""
        nods, shakes = self._pitch, self._yaw
        nodded, shook = nods.follow(pitch, elapsed), shakes.follow(yaw, elapsed)
        if self._told and self._told.count:
            return None
        self._told = None
        if nodded and nods.travel > _DOMINANCE * shakes.so_far:
            once = nods.direction < 0 and nods.travel > _DEEP_NOD and nods.took < _DEEP_NOD_TIME
            if nods.count >= _STROKES or (once and not shakes.count):
                self._told = nods
                return EventKind.NOD
        if shook and shakes.count >= _STROKES and shakes.travel > _DOMINANCE * nods.so_far:
            self._told = shakes
            return EventKind.SHAKE
        return None
