"""Data association: matching each frame's detections to the people who are, or just were, in view.

Matching is greedy, on a cost of appearance, distance from the predicted position, and continuity of
the track. Live faces take precedence over those that may be pictures.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, Final, NamedTuple

from perception.crop import SquareCrop, same_face
from perception.events import TrackedPerson
from perception.liveness.monitor import LivenessState
from perception.names import EventKind
from perception.reading import Event
from perception.thumbnail import Thumbnail
from perception.tracking.base import FaceDetection, FaceObserver

_LEAVE_AFTER: Final = 2.0
"""Seconds. Someone who is hidden for less, as when another walks in front, has not left."""
_GATE: Final = 0.6
"""How far, in crop widths, a face may be from where it was predicted and be the same person."""
_GATE_GROWTH: Final = 2.0
"""How much further for each second that it was lost."""
_SIZE_GATE, _SIZE_GATE_GROWTH = 0.4, 0.3
"""The same two for the logarithm of its size."""
# Thresholds on an observer's `mismatch`: so low that nobody else is considered, and the most for a
# face that is found again and for one that was tracked without a break.
_CERTAIN_MATCH, _MAX_MISMATCH_REFOUND, _MAX_MISMATCH_TRACKED = 0.1, 0.6, 0.85
_DISTANCE_COST, _SAME_TRACK_BONUS, _ENTERED_BONUS = 0.15, 0.1, 0.3


class FaceCandidate(NamedTuple):
    """A face in this frame. Unless it is `eligible`, it can only match someone already known."""

    detection: FaceDetection
    liveness: LivenessState
    eligible: bool


class PersonIdentity(TrackedPerson):
    """A `TrackedPerson`, with what re-identifies them after an occlusion.

    `neighbours` are faces that cannot be theirs.
    """

    def __init__(
        self, id: int, first: FaceCandidate, observer: FaceObserver[Any], thumbnail: Thumbnail
    ) -> None:
        super().__init__(id, first.detection, observer)
        self.liveness = first.liveness
        self.neighbours: set[LivenessState] = set()
        # The last frame with them, and the first without.
        self._before = thumbnail
        self._after: Thumbnail | None = None

    def mark_seen(self, liveness: LivenessState, faces: set[LivenessState], now: Thumbnail) -> None:
        self.liveness, self.neighbours = liveness, faces - {liveness}
        self._before, self._after = now, None

    def mark_missed(self, now: Thumbnail, elapsed: float) -> None:
        self.absent += elapsed
        self._after = self._after or now

    def note_neighbours(self, newcomers: list[FaceCandidate], now: Thumbnail) -> None:
        """A new face beside an occluded person neither replaces them nor, later, matches them."""
        for detection, liveness, _ in newcomers:
            crop = detection.crop
            if not (same_face(crop, self.last.crop) or self._was_cut(now, crop)):
                self.neighbours.add(liveness)

    def cost(self, candidate: FaceCandidate, now: Thumbnail, elapsed: float) -> float | None:
        """The cost of matching a candidate to this person, or None if it is outside the gate."""
        detection = candidate.detection
        if now.size != self._before.size:
            # The stream has changed its resolution, so positions cannot be compared.
            mismatch = self.observer.mismatch(detection)
            if mismatch is not None and mismatch < _CERTAIN_MATCH:
                return mismatch
        same_track = detection.track_id == self.last.track_id
        distance = self.distance(detection, elapsed) / (_GATE + _GATE_GROWTH * self.absent)
        if (distance > 1 and not same_track) or self._cannot_match(candidate, now):
            return None
        mismatch = self.observer.mismatch(detection) or 0
        if mismatch > (_MAX_MISMATCH_TRACKED if same_track else _MAX_MISMATCH_REFOUND):
            return None
        # One bad frame can pass for a newcomer, who must not then keep the face.
        cost = mismatch + _DISTANCE_COST * min(distance, 3)
        return cost - _SAME_TRACK_BONUS * same_track - _ENTERED_BONUS * self.entered

    def _cannot_match(self, candidate: FaceCandidate, now: Thumbnail) -> bool:
        """Nobody is in two places at once, and a face does not change its size in a moment."""
        crop, last = candidate.detection.crop, self.last.crop
        if abs(math.log(abs(crop.edge / last.edge))) > _SIZE_GATE + _SIZE_GATE_GROWTH * self.absent:
            return True
        if candidate.liveness is self.liveness:
            return False
        there_before = candidate.liveness in self.neighbours or self._before.resembles(now, crop)
        return candidate.liveness.static or (there_before and not same_face(crop, last))

    def _was_cut(self, now: Thumbnail, crop: SquareCrop) -> bool:
        """Whether a face appeared just when they vanished, as at a cut between shots."""
        return not any(self._before.resembles(later, crop) for later in (self._after or now, now))


class IdentityTracker:
    """Gives each person an id that outlasts short breaks in tracking.

    `people` are in order of arrival, and include those who are briefly lost. `dropped` are the ids
    of the tracks that got no place in the last frame, and have no prospect of one. `extra_tracks`
    is the tracker's extra capacity while someone is occluded, so that the search for them goes on.
    """

    def __init__(self) -> None:
        self.dropped: list[int] = []
        self.extra_tracks = 0
        self.people: list[PersonIdentity] = []
        self._ids = itertools.count(1)

    def in_view(self) -> list[PersonIdentity]:
        return [person for person in self.people if not person.absent]

    def main(self) -> PersonIdentity | None:
        """Who has been there longest, of those in view."""
        return next(iter(self.in_view()), None)

    def dismiss_all(self) -> None:
        """Everyone leaves with the next frame."""
        self.dropped = []
        for person in self.people:
            person.absent = _LEAVE_AFTER

    def update(
        self,
        candidates: list[FaceCandidate],
        thumbnail: Thumbnail,
        elapsed: float,
        capacity: int,
        new_observer: Callable[[bool], FaceObserver[Any]],
        events: list[Event],
    ) -> dict[PersonIdentity, FaceDetection]:
        """Each person's detection, for at most `capacity` people. Departures are added to `events`.

        `new_observer` is called for each new person, with whether no live face is there yet.
        """
        for person in [each for each in self.people if each.liveness.expired]:
            self._remove(person, events)
        matches = self._match(candidates, thumbnail, elapsed)
        known = {each.liveness for each in matches.values()}
        newcomers = [each for each in candidates if each.liveness not in known]
        self._prefer_live(matches, newcomers, capacity, events)

        accepted: dict[PersonIdentity, FaceCandidate] = {}
        hidden: list[PersonIdentity] = []

        def has_room(candidate: FaceCandidate) -> bool:
            reserved = sum(candidate.liveness in each.neighbours for each in hidden)
            return len(accepted) + reserved < capacity

        for person in self.people:
            if person not in matches:
                person.note_neighbours(newcomers, thumbnail)
                if person.entered and person.absent < _LEAVE_AFTER:
                    hidden.append(person)
            elif has_room(matches[person]):
                accepted[person] = matches[person]
        for each in sorted(newcomers, key=lambda each: not each.liveness.animated):
            if each.eligible and has_room(each):
                alone = all(other.liveness.static for other in accepted.values())
                person = PersonIdentity(next(self._ids), each, new_observer(alone), thumbnail)
                self.people.append(person)
                accepted[person] = each

        # Waiting faces stay tracked for as long as a place may come free.
        taken = {each.liveness for each in accepted.values()}
        waiting = [each.detection.track_id for each in candidates if each.liveness not in taken]
        full = len(accepted) == capacity and not hidden
        self.dropped = waiting if full and all(each.alive for each in taken) else []
        self.extra_tracks = len(candidates) if hidden else 0

        faces = {each.liveness for each in candidates}
        for person in self.people.copy():
            if person in accepted:
                person.mark_seen(accepted[person].liveness, faces, thumbnail)
            else:
                person.mark_missed(thumbnail, elapsed)
                if person.absent >= _LEAVE_AFTER:
                    self._remove(person, events)
        return {person: each.detection for person, each in accepted.items()}

    def _remove(self, person: PersonIdentity, events: list[Event]) -> None:
        self.people.remove(person)
        if person.entered:
            events.append(Event.of(EventKind.LEAVE, person.id))

    def _prefer_live(
        self,
        matches: dict[PersonIdentity, FaceCandidate],
        newcomers: list[FaceCandidate],
        capacity: int,
        events: list[Event],
    ) -> None:
        """Static faces go behind animated ones, and give up their places to those that wait."""
        static = [person for person in self.people if person.liveness.static]
        if any(each.liveness.animated for each in matches.values()):
            self.people.sort(key=lambda person: person in static)
        if waiting := sum(each.liveness.animated for each in newcomers):
            for person in static[::-1][: max(len(self.people) + waiting - capacity, 0)]:
                self._remove(person, events)

    def _match(
        self, candidates: list[FaceCandidate], thumbnail: Thumbnail, elapsed: float
    ) -> dict[PersonIdentity, FaceCandidate]:
        """Greedy assignment, the cheapest pair first.

        A face is compared with those whom it may have replaced only if someone is unaccounted for.
        """
        tracks = {each.detection.track_id: index for index, each in enumerate(candidates)}
        matches = {
            person: index
            for person in self.in_view()
            if person.entered
            and (index := tracks.get(person.last.track_id)) is not None
            and (person.observer.mismatch(candidates[index].detection) or 0) < _CERTAIN_MATCH
        }
        pairs = [
            (cost, rank, index)
            for rank, person in enumerate(self.people)
            if person not in matches and person.absent < _LEAVE_AFTER
            for index, each in enumerate(candidates)
            if index not in matches.values()
            and (cost := person.cost(each, thumbnail, elapsed)) is not None
        ]
        for _, rank, index in sorted(pairs):
            if index not in matches.values():
                matches.setdefault(self.people[rank], index)
        return {person: candidates[index] for person, index in matches.items()}
