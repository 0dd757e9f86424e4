"""Who is who: matching each frame's sightings to the people who are, or just were, in view."""

import itertools
from collections.abc import Callable
from typing import Final

from perception.names import EventKind
from perception.observers.base import Sighting
from perception.reading import Event
from perception.visitor import Visitor

_LEAVE_AFTER: Final = 2.0
"""Seconds. Someone who is hidden for less, as when another walks in front, has not left."""
_REACH: Final = 0.6
"""How far, in crop widths, a face may be from where it was expected and be the same person."""
_WALKING: Final = 2.0
"""How much further for each second that it was lost."""
# In an observer's doubt: so little that distance does not matter, and too much for a face that is
# found again or for one that was followed without a break.
_SURE, _REFOUND, _FOLLOWED = 0.1, 0.6, 0.85
_BY_DISTANCE, _BY_TRACK, _BY_SENIORITY = 0.15, 0.1, 0.3


class Roster:
    """The `visitors`, the longest there first, including those who are briefly lost.

    `surplus` are the tracks that had no seat in the last frame.
    """

    def __init__(self) -> None:
        self.visitors: list[Visitor] = []
        self.surplus: list[int] = []
        self._ids = itertools.count(1)

    def main(self) -> Visitor | None:
        """Who has been there longest, of those in view."""
        return next((visitor for visitor in self.visitors if not visitor.absent), None)

    def missing(self) -> bool:
        """Whether someone is hidden who was there before one of those in view."""
        hidden = [bool(each.absent) for each in self.visitors if each.entered or not each.absent]
        return hidden != sorted(hidden)

    def dismiss(self) -> None:
        """Everyone leaves with the next frame."""
        self.surplus = []
        for visitor in self.visitors:
            visitor.absent = _LEAVE_AFTER

    def call(
        self,
        sightings: list[Sighting],
        elapsed: float,
        seats: int,
        admit: Callable[[int, Sighting, bool], Visitor],
        events: list[Event],
    ) -> dict[Visitor, Sighting]:
        """Whose face each is, for the first `seats` visitors. Those who have gone join `events`.

        `admit` makes a newcomer from an id, a sighting and whether they are alone.
        """
        whose = self._matched(sightings, elapsed)
        for place, seen in enumerate(sightings):
            if place not in whose.values() and len(whose) < seats:
                self.visitors.append(admit(next(self._ids), seen, not whose))
                whose[self.visitors[-1]] = place
        seated = [visitor for visitor in self.visitors if visitor in whose][:seats]
        places = [whose[visitor] for visitor in seated]
        self.surplus = [seen.track for place, seen in enumerate(sightings) if place not in places]
        for visitor in [visitor for visitor in self.visitors if visitor not in seated]:
            visitor.absent += elapsed
            if visitor.absent >= _LEAVE_AFTER:
                self.visitors.remove(visitor)
                if visitor.entered:
                    events.append(Event(EventKind.LEAVE, visitor.id, 0, EventKind.LEAVE))
        return {visitor: sightings[whose[visitor]] for visitor in seated}

    def _matched(self, sightings: list[Sighting], elapsed: float) -> dict[Visitor, int]:
        """The likeliest pairs first, each visitor with the place of their sighting.

        A face is compared with those whom it may have replaced only if someone is unaccounted for.
        """
        tracks = {seen.track: place for place, seen in enumerate(sightings)}
        whose = {
            visitor: place
            for visitor in self.visitors
            if visitor.entered
            and not visitor.absent
            and (place := tracks.get(visitor.last.track)) is not None
            and (visitor.observer.doubt(sightings[place]) or 0) < _SURE
        }
        pairs = [
            (misfit, rank, place)
            for rank, visitor in enumerate(self.visitors)
            if visitor not in whose and visitor.absent < _LEAVE_AFTER
            for place, seen in enumerate(sightings)
            if place not in whose.values()
            and (misfit := _misfit(visitor, seen, elapsed)) is not None
        ]
        for _, rank, place in sorted(pairs):
            if place not in whose.values():
                whose.setdefault(self.visitors[rank], place)
        return whose


def _misfit(visitor: Visitor, seen: Sighting, elapsed: float) -> float | None:
    """How ill a sighting fits a visitor, or None if it cannot be them."""
    followed, doubt = seen.track == visitor.last.track, visitor.observer.doubt(seen)
    away = visitor.distance(seen, elapsed) / (_REACH + _WALKING * visitor.absent)
    if doubt is not None and doubt > (_FOLLOWED if followed else _REFOUND):
        return None
    if away > 1 and not followed and (doubt is None or doubt > _SURE):
        return None
    misfit = (doubt or 0) + _BY_DISTANCE * min(away, 3)
    # One bad frame can pass for a newcomer, who must not then keep the face.
    return misfit - _BY_TRACK * followed - _BY_SENIORITY * visitor.entered
