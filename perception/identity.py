"""Data association: matching each frame's detections to the people who are, or just were, in view.

Matching is greedy, on a cost of appearance, distance from the predicted position, and continuity of
the track. Live faces take precedence over those that may be pictures.
"""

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


class _TrackState:
    """What tells one person from others once they are occluded.

    `neighbours` are faces that cannot be theirs. `before` and `after` are the last frame with them
    and the first without.
    """

    def __init__(self, liveness: LivenessState, thumbnail: Thumbnail) -> None:
        self.liveness, self.before = liveness, thumbnail
        self.after: Thumbnail | None = None
        self.neighbours: set[LivenessState] = set()

    def was_cut(self, now: Thumbnail, crop: SquareCrop) -> bool:
        """Whether a face appeared just when they vanished, as at a cut between shots."""
        return not any(self.before.resembles(later, crop) for later in (self.after or now, now))


class IdentityTracker:
    """Gives each person an id that outlasts short breaks in tracking.

    `people` are in order of arrival, and include those who are briefly lost. `dropped` are the ids
    of the tracks that got no place in the last frame, and have no prospect of one. `extra_tracks`
    is how many faces were tracked while someone was occluded, who is still to be searched for.
    """

    def __init__(self) -> None:
        self.dropped: list[int] = []
        self.extra_tracks = 0
        self._states: dict[TrackedPerson, _TrackState] = {}
        self._ids = itertools.count(1)

    @property
    def people(self) -> list[TrackedPerson]:
        return list(self._states)

    def liveness(self) -> list[LivenessState]:
        """The liveness of each person in view."""
        return [state.liveness for person, state in self._states.items() if not person.absent]

    def main(self) -> TrackedPerson | None:
        """Who has been there longest, of those in view."""
        return next((person for person in self._states if not person.absent), None)

    def dismiss_all(self) -> None:
        """Everyone leaves with the next frame."""
        self.dropped = []
        for person in self._states:
            person.absent = _LEAVE_AFTER

    def update(
        self,
        candidates: list[FaceCandidate],
        thumbnail: Thumbnail,
        elapsed: float,
        capacity: int,
        create: Callable[[int, FaceDetection, bool], TrackedPerson],
        events: list[Event],
    ) -> dict[TrackedPerson, FaceDetection]:
        """Each person's detection, for at most `capacity` people. Departures are added to `events`.

        `create` makes a new person from an id, a detection and whether no live face is there yet.
        """
        for person in [each for each, state in self._states.items() if state.liveness.expired]:
            self._remove(person, events)
        matches = self._match(candidates, thumbnail, elapsed)
        known = {each.liveness for each in matches.values()}
        newcomers = [each for each in candidates if each.liveness not in known]
        self._note_neighbours(matches, newcomers, thumbnail)
        self._prefer_live(matches, newcomers, capacity, events)

        accepted: dict[TrackedPerson, FaceCandidate] = {}
        hidden: list[_TrackState] = []

        def has_room(candidate: FaceCandidate) -> bool:
            reserved = sum(candidate.liveness in each.neighbours for each in hidden)
            return len(accepted) + reserved < capacity

        for person, state in self._states.items():
            if person in matches and has_room(matches[person]):
                accepted[person] = matches[person]
            elif person not in matches and person.entered and person.absent < _LEAVE_AFTER:
                hidden.append(state)
        for each in sorted(newcomers, key=lambda each: not each.liveness.animated):
            if each.eligible and has_room(each):
                alone = all(other.liveness.static for other in accepted.values())
                person = create(next(self._ids), each.detection, alone)
                self._states[person], accepted[person] = _TrackState(each.liveness, thumbnail), each

        # Waiting faces stay tracked for as long as a place may come free.
        taken = {each.liveness for each in accepted.values()}
        waiting = [each.detection.track_id for each in candidates if each.liveness not in taken]
        full = len(accepted) == capacity and not hidden
        self.dropped = waiting if full and all(each.alive for each in taken) else []
        self.extra_tracks = len(candidates) if hidden else 0
        self._record(accepted, candidates, thumbnail, elapsed, events)
        return {person: each.detection for person, each in accepted.items()}

    def _remove(self, person: TrackedPerson, events: list[Event]) -> None:
        del self._states[person]
        if person.entered:
            events.append(Event.of(EventKind.LEAVE, person.id))

    def _note_neighbours(
        self,
        matches: dict[TrackedPerson, FaceCandidate],
        newcomers: list[FaceCandidate],
        thumbnail: Thumbnail,
    ) -> None:
        """A new face beside an occluded person neither replaces them nor, later, matches them."""
        for person, state in self._states.items():
            for detection, liveness, _ in newcomers if person not in matches else ():
                crop = detection.crop
                if not (same_face(crop, person.last.crop) or state.was_cut(thumbnail, crop)):
                    state.neighbours.add(liveness)

    def _prefer_live(
        self,
        matches: dict[TrackedPerson, FaceCandidate],
        newcomers: list[FaceCandidate],
        capacity: int,
        events: list[Event],
    ) -> None:
        static = [person for person, state in self._states.items() if state.liveness.static]
        if not static:
            return
        if any(each.liveness.animated for each in matches.values()):
            self._states = dict(sorted(self._states.items(), key=lambda pair: pair[0] in static))
        if waiting := sum(each.liveness.animated for each in newcomers):
            for person in static[::-1][: max(len(self._states) + waiting - capacity, 0)]:
                self._remove(person, events)

    def _record(
        self,
        accepted: dict[TrackedPerson, FaceCandidate],
        candidates: list[FaceCandidate],
        thumbnail: Thumbnail,
        elapsed: float,
        events: list[Event],
    ) -> None:
        present = {each.liveness for each in candidates}
        for person, state in list(self._states.items()):
            if person in accepted:
                state.liveness = accepted[person].liveness
                state.before = thumbnail
                state.after = None
                state.neighbours = present - {state.liveness}
            else:
                person.absent, state.after = person.absent + elapsed, state.after or thumbnail
                if person.absent >= _LEAVE_AFTER:
                    self._remove(person, events)

    def _match(
        self, candidates: list[FaceCandidate], thumbnail: Thumbnail, elapsed: float
    ) -> dict[TrackedPerson, FaceCandidate]:
        """Greedy assignment, the cheapest pair first.

        A face is compared with those whom it may have replaced only if someone is unaccounted for.
        """
        tracks = {each.detection.track_id: index for index, each in enumerate(candidates)}
        matches = {
            person: index
            for person in self._states
            if person.entered
            and not person.absent
            and (index := tracks.get(person.last.track_id)) is not None
            and (person.observer.mismatch(candidates[index].detection) or 0) < _CERTAIN_MATCH
        }
        people = self.people
        pairs = [
            (cost, rank, index)
            for rank, person in enumerate(people)
            if person not in matches and person.absent < _LEAVE_AFTER
            for index, each in enumerate(candidates)
            if index not in matches.values()
            and (cost := _match_cost(person, self._states[person], each, thumbnail, elapsed))
            is not None
        ]
        for _, rank, index in sorted(pairs):
            if index not in matches.values():
                matches.setdefault(people[rank], index)
        return {person: candidates[index] for person, index in matches.items()}


def _cannot_match(
    person: TrackedPerson, state: _TrackState, candidate: FaceCandidate, now: Thumbnail
) -> bool:
    """Whether a face cannot be a person's, however like them it looks.

    Nobody is in two places at once, and a face does not change its size in a moment.
    """
    crop, last = candidate.detection.crop, person.last.crop
    if abs(math.log(abs(crop.edge / last.edge))) > _SIZE_GATE + _SIZE_GATE_GROWTH * person.absent:
        return True
    if candidate.liveness is state.liveness:
        return False
    elsewhere = not same_face(crop, last)
    there_before = candidate.liveness in state.neighbours or state.before.resembles(now, crop)
    return candidate.liveness.static or (elsewhere and there_before)


def _match_cost(
    person: TrackedPerson,
    state: _TrackState,
    candidate: FaceCandidate,
    now: Thumbnail,
    elapsed: float,
) -> float | None:
    """The cost of assigning a candidate to a person, or None if it is outside the gate."""
    detection = candidate.detection
    if now.size != state.before.size:
        # The stream has changed its resolution, so positions cannot be compared.
        mismatch = person.observer.mismatch(detection)
        if mismatch is not None and mismatch < _CERTAIN_MATCH:
            return mismatch
    same_track = detection.track_id == person.last.track_id
    distance = person.distance(detection, elapsed) / (_GATE + _GATE_GROWTH * person.absent)
    if (distance > 1 and not same_track) or _cannot_match(person, state, candidate, now):
        return None
    mismatch = person.observer.mismatch(detection) or 0
    if mismatch > (_MAX_MISMATCH_TRACKED if same_track else _MAX_MISMATCH_REFOUND):
        return None
    # One bad frame can pass for a newcomer, who must not then keep the face.
    cost = mismatch + _DISTANCE_COST * min(distance, 3)
    return cost - _SAME_TRACK_BONUS * same_track - _ENTERED_BONUS * person.entered
