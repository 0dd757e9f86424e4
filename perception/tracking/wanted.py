"""Which faces a tracker is to spend its time on."""

from collections.abc import Collection
from typing import Final, NamedTuple

from perception.tracking.crop import MARGIN, Crop

Zone = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's width and height."""

WHOLE: Final[Zone] = (0.0, 0.0, 1.0, 1.0)

# Someone who stands on the line must not come and go.
_GRACE, _SHRINKING = 0.25, 0.8


class Wanted(NamedTuple):
    """Up to `room` faces, centred within `bounds` and at least `smallest` high, both in pixels.

    `surplus` are the tracks whose faces found no seat, and are to be let go.
    """

    room: int
    bounds: Zone = (0.0, 0.0, float("inf"), float("inf"))
    smallest: float = 0.0
    surplus: Collection[int] = ()

    def admits(self, crop: Crop, *, followed: bool = False) -> bool:
        """Whether the face in this crop counts. One that is `followed` already has some grace."""
        (left, top, right, bottom), size = self.bounds, abs(crop.edge) / MARGIN
        grace = _GRACE * size * followed
        return (
            left - grace <= crop.centre.real <= right + grace
            and top - grace <= crop.centre.imag <= bottom + grace
            and size >= self.smallest * (_SHRINKING if followed else 1)
        )
