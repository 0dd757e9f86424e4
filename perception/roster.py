"""Who is who: matching each frame's sightings to the people who are, or just were, in view."""

import itertools
from collections.abc import Callable
from typing import Final

from perception.features.likeness import likeness_of, unlikeness
from perception.names import EventKind
from perception.observers.base import Sighting
from perception.reading import Event, Floats, Picture
from perception.visitor import Visitor

LEAVE_AFTER: Final = 2.0
"""Seconds. Someone who is hidden for less, as when another walks in front, has not left."""

_REACH: Final = 0.6
"""How far, in crop widths, a face may be from where it was expected and be the same person."""
_WALKING: Final = 2.0
"""How much further for each second that it was lost."""
# In `unlikeness`: what one person can change from a frame to the next, and after a second.
_SUDDEN, _GRADUAL = 0.15, 0.25
_SAME_TRACK: Final = 0.15


class Roster:
    """The `visitors`, the longest there first, including those who are briefly lost."""

    def __init__(self) -> None:
        self.visitors: list[Visitor] = []
        self._ids = itertools.count(1)

    def main(self) -> Visitor | None:
        """Who has been there longest, of those in view."""
        return next((visitor for visitor in self.visitors if not visitor.absent), None)

    def missing(self) -> bool:
        """Whether someone is hidden who was there before one of those in view."""
        absences = [
            bool(visitor.absent)
            for visitor in self.visitors
            if visitor.entered or not visitor.absent
        ]
        return absences != sorted(absences)

    def dismiss(self) -> None:
        """Everyone leaves with the next frame."""
        for visitor in self.visitors:
            visitor.absent = LEAVE_AFTER

    def call(
        self,
        picture: Picture,
        sightings: list[Sighting],
        elapsed: float,
        seats: int,
        admit: Callable[[int, Sighting, bool], Visitor],
        events: list[Event],
    ) -> dict[Visitor, Sighting]:
        """Whose face each is, for the first `seats` visitors. Those who have gone join `events`.

        `admit` makes a newcomer from an id, a sighting and whether they are alone.
        """
        looks = [likeness_of(picture, seen.next_crop) for seen in sightings]
        whose = self._matched(sightings, looks, elapsed)
        for place, seen in enumerate(sightings):
            if place not in whose.values() and len(whose) < seats:
                self.visitors.append(admit(next(self._ids), seen, not whose))
                whose[self.visitors[-1]] = place
        seated = [visitor for visitor in self.visitors if visitor in whose][:seats]
        for visitor in list(self.visitors):
            if visitor in seated:
                visitor.trail.add(
                    sightings[whose[visitor]].next_crop,
                    looks[whose[visitor]],
                    visitor.absent + elapsed,
                )
                continue
            visitor.absent += elapsed
            if visitor.absent >= LEAVE_AFTER:
                self.visitors.remove(visitor)
                if visitor.entered:
                    events.append(Event(EventKind.LEAVE, visitor.id, 0, EventKind.LEAVE))
        return {visitor: sightings[whose[visitor]] for visitor in seated}

    def _matched(
        self, sightings: list[Sighting], looks: list[Floats], elapsed: float
    ) -> dict[Visitor, int]:
        """The likeliest pairs first, each visitor with the place of their sighting."""
        pairs = [
            (doubt, rank, place)
            for place, (seen, look) in enumerate(zip(sightings, looks, strict=True))
            for rank, visitor in enumerate(self.visitors)
            if (doubt := self._doubt(visitor, seen, look, elapsed)) is not None
        ]
        whose: dict[Visitor, int] = {}
        for _, rank, place in sorted(pairs):
            if place not in whose.values():
                whose.setdefault(self.visitors[rank], place)
        return whose

    def _doubt(
        self, visitor: Visitor, seen: Sighting, look: Floats, elapsed: float
    ) -> float | None:
        """How ill a sighting fits a visitor, or None if it cannot be them."""
        trail, gap = visitor.trail, visitor.absent + elapsed
        if visitor.absent >= LEAVE_AFTER:
            return None
        followed = seen.track == visitor.last.track
        away = trail.distance(seen.next_crop, gap) / (_REACH + _WALKING * visitor.absent)
        if away > 1 and not followed:
            return None
        allowed = _SUDDEN + (_GRADUAL - _SUDDEN) * (min(gap, 1) if followed else 1)
        if unlikeness(look, trail.latest) > allowed and unlikeness(look, trail.usual) > allowed:
            return None
        if len(self.visitors) == 1:
            return away
        return unlikeness(look, trail.usual) / _GRADUAL + away / 2 - _SAME_TRACK * followed
