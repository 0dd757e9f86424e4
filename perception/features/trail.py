"""Where someone was going, and how they looked."""

import math
from typing import Final

import cv2

from perception.reading import Floats
from perception.tracking.crop import Crop

_PACE: Final = 0.25
"""Seconds over which speed is averaged."""
_MEMORY: Final = 1.5
"""Seconds over which the usual look is. A passing hand or head hardly changes it."""


class Trail:
    """`latest` and `usual` are likenesses. Call `add` before anything else."""

    latest: Floats
    usual: Floats

    def __init__(self) -> None:
        self._crop: Crop | None = None
        self._velocity = 0j

    def add(self, crop: Crop, likeness: Floats, elapsed: float) -> None:
        """They were seen again, `elapsed` seconds after the last time."""
        if self._crop is None:
            self.usual = likeness
        else:
            speed = (crop.centre - self._crop.centre) / elapsed
            self._velocity -= (speed - self._velocity) * math.expm1(-elapsed / _PACE)
            share = min(0.5, elapsed / _MEMORY)
            cv2.accumulateWeighted(likeness, self.usual, share)
        self._crop, self.latest = crop, likeness

    def distance(self, crop: Crop, elapsed: float) -> float:
        """How far a face is, in crop widths, from where they would be if they went on or stood."""
        assert self._crop
        onward = Crop(self._crop.centre + self._velocity * elapsed, self._crop.edge)
        return min(onward.distance(crop), 0.2 + self._crop.distance(crop))
