"""Which faces a tracker is to spend its time on."""

from collections.abc import Collection
from typing import Final, NamedTuple

from perception.crop import MARGIN, SquareCrop

Zone = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture's width and height."""

WHOLE: Final[Zone] = (0.0, 0.0, 1.0, 1.0)

# Someone who stands on the line must not come and go.
_GRACE, _SHRINKING = 0.25, 0.8
# As near as a detector puts a face to where it is: in crop widths, and as a ratio.
_SAME_PLACE, _SAME_SIZE = 0.2, 2.0


class FaceQuery(NamedTuple):
    """Up to `room` faces, centred within `bounds` and at least `smallest` high, both in pixels.

    `surplus` are the tracks whose faces found no seat, and are to be let go. No face counts that is
    centred in one of the `masks`, or that is one of the `ignored`. `afresh` asks for a search of
    the whole picture at once.
    """

    room: int
    bounds: Zone = (0.0, 0.0, float("inf"), float("inf"))
    smallest: float = 0.0
    surplus: Collection[int] = ()
    masks: Collection[Zone] = ()
    ignored: Collection[SquareCrop] = ()
    afresh: bool = False

    def admits(self, crop: SquareCrop, *, followed: bool = False) -> bool:
        """Whether the face in this crop counts. One that is `followed` already has some grace."""
        size = abs(crop.edge) / MARGIN
        grace = _GRACE * size * followed
        return (
            _is_within(crop.centre, self.bounds, grace)
            and size >= self.smallest * (_SHRINKING if followed else 1)
            and not any(_is_within(crop.centre, mask, -grace) for mask in self.masks)
            and not any(_coincide(crop, other) for other in self.ignored)
        )


def _is_within(point: complex, area: Zone, grace: float) -> bool:
    left, top, right, bottom = area
    across = left - grace <= point.real <= right + grace
    return across and top - grace <= point.imag <= bottom + grace


def _coincide(one: SquareCrop, other: SquareCrop) -> bool:
    near = abs(one.centre - other.centre) < _SAME_PLACE * abs(other.edge)
    return near and 1 / _SAME_SIZE < abs(one.edge / other.edge) < _SAME_SIZE
