"""Who is who: matching each frame's sightings to the people who are, or just were, in view."""

import itertools
import math
from collections.abc import Callable
from typing import Final, NamedTuple

from perception.crop import SquareCrop, same_face
from perception.events import TrackedPerson
from perception.liveness.monitor import LivenessState
from perception.names import EventKind
from perception.reading import Event
from perception.thumbnail import Thumbnail
from perception.tracking.base import FaceDetection

_LEAVE_AFTER: Final = 2.0
"""Seconds. Someone who is hidden for less, as when another walks in front, has not left."""
_REACH: Final = 0.6
"""How far, in crop widths, a face may be from where it was expected and be the same person."""
_WALKING: Final = 2.0
"""How much further for each second that it was lost."""
_RESIZING, _APPROACHING = 0.4, 0.3
"""The same two for the logarithm of its size."""
# In an observer's doubt: so little that nobody else is considered, and too much for a face that is
# found again or for one that was followed without a break.
_SURE, _REFOUND, _FOLLOWED = 0.1, 0.6, 0.85
_BY_DISTANCE, _BY_TRACK, _BY_SENIORITY = 0.15, 0.1, 0.3


class FaceCandidate(NamedTuple):
    """A face in this frame. Unless it is `eligible`, it may only be a visitor already."""

    seen: FaceDetection
    signs: LivenessState
    eligible: bool


class _TrackState:
    """A visitor's claim on a place, with what tells them from others once they are hidden.

    `neighbours` are faces that cannot be theirs. `before` and `after` are the last frame with them
    and the first without.
    """

    def __init__(self, signs: LivenessState, thumbnail: Thumbnail) -> None:
        self.signs, self.before = signs, thumbnail
        self.after: Thumbnail | None = None
        self.neighbours: set[LivenessState] = set()

    def was_cut(self, now: Thumbnail, crop: SquareCrop) -> bool:
        """Whether a face came at the very moment when they went, as it does in another shot."""
        return not any(self.before.resembles(later, crop) for later in (self.after or now, now))


class IdentityTracker:
    """The `visitors`, the longest there first, including those who are briefly lost.

    `surplus` are the tracks that had no seat in the last frame, and no prospect of one.
    `stand_ins` is how many were tracked while someone was hidden, who is still to be sought.
    """

    def __init__(self) -> None:
        self.surplus: list[int] = []
        self.stand_ins = 0
        self._seats: dict[TrackedPerson, _TrackState] = {}
        self._ids = itertools.count(1)

    @property
    def people(self) -> list[TrackedPerson]:
        return list(self._seats)

    def signs(self) -> list[LivenessState]:
        """The signs of life of those in view."""
        return [seat.signs for visitor, seat in self._seats.items() if not visitor.absent]

    def main(self) -> TrackedPerson | None:
        """Who has been there longest, of those in view."""
        return next((visitor for visitor in self._seats if not visitor.absent), None)

    def dismiss(self) -> None:
        """Everyone leaves with the next frame."""
        self.surplus = []
        for visitor in self._seats:
            visitor.absent = _LEAVE_AFTER

    def update(
        self,
        applicants: list[FaceCandidate],
        thumbnail: Thumbnail,
        elapsed: float,
        seats: int,
        admit: Callable[[int, FaceDetection, bool], TrackedPerson],
        events: list[Event],
    ) -> dict[TrackedPerson, FaceDetection]:
        """Whose face each is, for the first `seats` visitors. Those who have gone join `events`.

        `admit` makes a newcomer from an id, a sighting and whether they are alone.
        """
        for visitor in [each for each, seat in self._seats.items() if seat.signs.scenery]:
            self._remove(visitor, events)
        whose = self._matched(applicants, thumbnail, elapsed)
        known = {each.signs for each in whose.values()}
        newcomers = [each for each in applicants if each.signs not in known]
        self._note_neighbours(whose, newcomers, thumbnail)
        self._prefer_the_living(whose, newcomers, seats, events)

        seated: dict[TrackedPerson, FaceCandidate] = {}
        hidden: list[_TrackState] = []

        def has_room(applicant: FaceCandidate) -> bool:
            return len(seated) + sum(applicant.signs in each.neighbours for each in hidden) < seats

        for visitor, seat in self._seats.items():
            if visitor in whose and has_room(whose[visitor]):
                seated[visitor] = whose[visitor]
            elif visitor not in whose and visitor.entered and visitor.absent < _LEAVE_AFTER:
                hidden.append(seat)
        for each in sorted(newcomers, key=lambda each: not each.signs.lively):
            if each.eligible and has_room(each):
                alone = all(other.signs.lifeless for other in seated.values())
                visitor = admit(next(self._ids), each.seen, alone)
                self._seats[visitor], seated[visitor] = _TrackState(each.signs, thumbnail), each

        # Those who wait are followed for as long as a seat may come free.
        taken = {each.signs for each in seated.values()}
        waiting = [each.seen.track for each in applicants if each.signs not in taken]
        full = len(seated) == seats and not hidden
        self.surplus = waiting if full and all(each.alive for each in taken) else []
        self.stand_ins = len(applicants) if hidden else 0
        self._record(seated, applicants, thumbnail, elapsed, events)
        return {visitor: each.seen for visitor, each in seated.items()}

    def _remove(self, visitor: TrackedPerson, events: list[Event]) -> None:
        del self._seats[visitor]
        if visitor.entered:
            events.append(Event(EventKind.LEAVE, visitor.id, 0, EventKind.LEAVE))

    def _note_neighbours(
        self,
        whose: dict[TrackedPerson, FaceCandidate],
        newcomers: list[FaceCandidate],
        thumbnail: Thumbnail,
    ) -> None:
        """A new face beside a hidden visitor neither replaces them nor, later, turns into them."""
        for visitor, seat in self._seats.items():
            for seen, signs, _ in newcomers if visitor not in whose else ():
                crop = seen.crop
                if not (same_face(crop, visitor.last.crop) or seat.was_cut(thumbnail, crop)):
                    seat.neighbours.add(signs)

    def _prefer_the_living(
        self,
        whose: dict[TrackedPerson, FaceCandidate],
        newcomers: list[FaceCandidate],
        seats: int,
        events: list[Event],
    ) -> None:
        lifeless = [visitor for visitor, seat in self._seats.items() if seat.signs.lifeless]
        if not lifeless:
            return
        if any(each.signs.lively for each in whose.values()):
            self._seats = dict(sorted(self._seats.items(), key=lambda pair: pair[0] in lifeless))
        if waiting := sum(each.signs.lively for each in newcomers):
            for visitor in lifeless[::-1][: max(len(self._seats) + waiting - seats, 0)]:
                self._remove(visitor, events)

    def _record(
        self,
        seated: dict[TrackedPerson, FaceCandidate],
        applicants: list[FaceCandidate],
        thumbnail: Thumbnail,
        elapsed: float,
        events: list[Event],
    ) -> None:
        present = {each.signs for each in applicants}
        for visitor, seat in list(self._seats.items()):
            if visitor in seated:
                seat.signs, seat.before, seat.after = seated[visitor].signs, thumbnail, None
                seat.neighbours = present - {seat.signs}
            else:
                visitor.absent, seat.after = visitor.absent + elapsed, seat.after or thumbnail
                if visitor.absent >= _LEAVE_AFTER:
                    self._remove(visitor, events)

    def _matched(
        self, applicants: list[FaceCandidate], thumbnail: Thumbnail, elapsed: float
    ) -> dict[TrackedPerson, FaceCandidate]:
        """The likeliest pairs first.

        A face is compared with those whom it may have replaced only if someone is unaccounted for.
        """
        tracks = {each.seen.track: place for place, each in enumerate(applicants)}
        whose = {
            visitor: place
            for visitor in self._seats
            if visitor.entered
            and not visitor.absent
            and (place := tracks.get(visitor.last.track)) is not None
            and (visitor.observer.doubt(applicants[place].seen) or 0) < _SURE
        }
        visitors = self.people
        pairs = [
            (misfit, rank, place)
            for rank, visitor in enumerate(visitors)
            if visitor not in whose and visitor.absent < _LEAVE_AFTER
            for place, each in enumerate(applicants)
            if place not in whose.values()
            and (misfit := _misfit(visitor, self._seats[visitor], each, thumbnail, elapsed))
            is not None
        ]
        for _, rank, place in sorted(pairs):
            if place not in whose.values():
                whose.setdefault(visitors[rank], place)
        return {visitor: applicants[place] for visitor, place in whose.items()}


def _is_another(
    visitor: TrackedPerson, seat: _TrackState, applicant: FaceCandidate, now: Thumbnail
) -> bool:
    """Whether a face cannot be a visitor's, however like them it looks.

    Nobody is in two places at once, and a face does not change its size in a moment.
    """
    crop, last = applicant.seen.crop, visitor.last.crop
    if abs(math.log(abs(crop.edge / last.edge))) > _RESIZING + _APPROACHING * visitor.absent:
        return True
    if applicant.signs is seat.signs:
        return False
    elsewhere = not same_face(crop, last)
    there_before = applicant.signs in seat.neighbours or seat.before.resembles(now, crop)
    return applicant.signs.lifeless or (elsewhere and there_before)


def _misfit(
    visitor: TrackedPerson,
    seat: _TrackState,
    applicant: FaceCandidate,
    now: Thumbnail,
    elapsed: float,
) -> float | None:
    """How ill a sighting fits a visitor, or None if it cannot be them."""
    seen = applicant.seen
    if now.size != seat.before.size:
        # A stream has changed its size, so places mean nothing.
        doubt = visitor.observer.doubt(seen)
        if doubt is not None and doubt < _SURE:
            return doubt
    followed = seen.track == visitor.last.track
    away = visitor.distance(seen, elapsed) / (_REACH + _WALKING * visitor.absent)
    if (away > 1 and not followed) or _is_another(visitor, seat, applicant, now):
        return None
    doubt = visitor.observer.doubt(seen) or 0
    if doubt > (_FOLLOWED if followed else _REFOUND):
        return None
    # One bad frame can pass for a newcomer, who must not then keep the face.
    misfit = doubt + _BY_DISTANCE * min(away, 3)
    return misfit - _BY_TRACK * followed - _BY_SENIORITY * visitor.entered
