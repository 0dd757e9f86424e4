"""Where and when to look for new faces, so that no single frame pays for a whole search."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from perception.tracking.crop import Crop
from perception.tracking.detector import Detector

_LOOKS_A_SECOND = 20
_LOOKS_A_SECOND_WITH_COMPANY = 10
_TILE = 700
"""Pictures wider than this are also searched in parts, for faces too small to show in the whole."""


class Look(NamedTuple):
    """One run of one detector on one view."""

    detector: Detector
    view: Crop


class Search:
    """Hands out looks: all at once for a first picture, and in turn after that."""

    def __init__(self) -> None:
        self.near, self._far = Detector.near(), Detector.far()
        self._turn = 0
        self._owed = 0.0

    def everywhere(self, width: int, height: int) -> list[Look]:
        """Every look: the whole picture, a face that fills it, then its parts."""
        centre, long, short = complex(width, height) / 2, max(width, height), min(width, height)
        looks = [
            Look(self.near, Crop(centre, long)),
            Look(self._far, Crop(centre, long)),
            Look(self.near, Crop(centre, max(2.0 * short, 1.2 * long))),
        ]
        if long > _TILE:
            side = 0.58 * long
            reach = [(length - side) / 2 for length in (width, height)]
            xs, ys = ((-r, r) if r > 0.05 * side else (0.0,) for r in reach)
            looks += [Look(self._far, Crop(centre + complex(x, y), side)) for y in ys for x in xs]
        return looks

    def after_loss(self, width: int, height: int, lost: list[Crop]) -> list[Look]:
        """Where faces were a moment ago, then the whole picture in case of a cut."""
        around = [Look(self.near, Crop(crop.centre, 2 * abs(crop.edge))) for crop in lost]
        return [*around, self.everywhere(width, height)[0]]

    def in_turn(self, width: int, height: int, elapsed: float, company: bool) -> Iterator[Look]:
        """The looks that fall due in `elapsed` seconds; fewer while someone is already tracked."""
        near, *others = self.everywhere(width, height)
        # Most people stand near, so that look comes round every other time.
        round_ = [look for other in others for look in (near, other)]
        rate = _LOOKS_A_SECOND_WITH_COMPANY if company else _LOOKS_A_SECOND
        self._owed = min(self._owed + elapsed * rate, len(round_))
        due = math.floor(self._owed + 0.5)
        self._owed -= due
        for _ in range(due):
            self._turn += 1
            yield round_[self._turn % len(round_)]
