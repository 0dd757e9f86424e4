"""Smooth movement on a display that is faster than the camera."""

from typing import Final

from avatar.rig.pose import Pose

# After a longer gap between readings, in seconds, promptness matters more than smoothness.
_LONGEST: Final = 0.125


class Glide:
    """Spreads the step from one reading to the next over the pictures that are drawn meanwhile.

    Drawn once a reading, it adds no delay.
    """

    def __init__(self) -> None:
        self._time: float | None = None
        self._shown = self._start = Pose()
        self._age = self._length = 0.0

    def follow(self, pose: Pose, time: float, elapsed: float) -> Pose:
        """What to show of `pose`, which was read at `time`, `elapsed` after the last picture."""
        if time != self._time:
            self._length = 0.0 if self._time is None else min(_LONGEST, time - self._time)
            self._time, self._start, self._age = time, self._shown, 0.0
        self._age += elapsed
        arrived = self._age >= self._length - 1e-6
        self._shown = pose if arrived else self._start.towards(pose, self._age / self._length)
        return self._shown
