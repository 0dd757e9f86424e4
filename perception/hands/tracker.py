"""Detect-then-track for hands: verifying new ones, and keeping tracks apart."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from perception.crop import SquareCrop
from perception.hands.follower import HandFollower
from perception.hands.landmarker import HandFit, HandLandmarker, hand_crop
from perception.hands.ownership import Arm, Owner, assign_arms
from perception.hands.palms import SMALL, PalmDetector
from perception.hands.recrop import HandRecropper
from perception.hands.search import HandSearch, SearchStep
from perception.hands.skin import SkinTones
from perception.hands.track import LIKELY, PLAUSIBLE, HandTrack
from perception.names import Side
from perception.reading import Face, Floats, Picture
from perception.thumbnail import FrameCache
from perception.zones import FaceQuery

# Presences. A hand that is less than sure must show a palm once a period. A trace is worth pursuit.
_SURE, _TRACE = 0.9, 0.1
_CHECK_PERIOD = 0.3
_MIN_CROP = 20
_WRIST = 0.25
"""How far the wrist is below a crop's centre, in its widths."""
_RESTING_TOLERANCE = 2.0

_PURSUIT_GAP, _PURSUIT_PERIOD = 0.02, 0.09
"""Seconds for which a blurred hand is pursued with no palm in its crop, and between attempts at a
fit."""
_SLOW = 0.1
"""A crop that has moved by less than this many widths is worth an attempt at once."""
_LOST_SECONDS = 0.6
"""A hand that is found again within this time, and near where it was, keeps its id."""
_GATE, _GATE_GROWTH = 0.6, 4.0
"""How near, in crop widths, and how much further for each second that it was lost."""
_OWNER_SECONDS = 2.0
"""For how long a face that is hidden, perhaps by its own hand, keeps its hands."""

_SAME_LANDMARKS, _SAME_CROP = 0.12, 0.25
"""Landmarks, or crops, that are closer than this many crop widths are of one hand."""
_GUESS_TOKENS, _FIT_TOKENS = 1.8, 5.5
"""What a wrong guess costs the search: to re-crop and confirm it, and to fit its landmarks."""

_STILL_STEP = 0.1
"""Seconds after which a new search, and a new fit for a rough one, are both due."""


class TrackedHand(NamedTuple):
    """`id` lasts as long as the hand is followed, on one side. `landmarks` are as a `Hand`'s.

    `face` may be that of someone who has just been hidden.
    """

    id: int
    side: Side
    face: int | None
    landmarks: Floats


class HandTracker:
    """Tracks both hands of each face, and one more pair whose owner is out of view.

    `query` is the face tracker's. A hand with no owner counts only where a face would.
    """

    def __init__(self) -> None:
        self.query = FaceQuery(1)
        self._search, self._palms = HandSearch(), PalmDetector()
        self._recropper, self._landmarker = HandRecropper(), HandLandmarker()
        self._tracks: list[HandTrack] = []
        self._people: dict[int, tuple[Owner, float]] = {}
        self._ids = itertools.count(1)
        self._size = 0, 0

    def update(
        self, frame: FrameCache, faces: Sequence[Face], elapsed: float, smoothing: float
    ) -> list[TrackedHand]:
        """The hands in the next frame, `elapsed` seconds after the last."""
        image, size = frame.image, frame.thumbnail.size
        if size != self._size:
            self._size, self._tracks, self._people = size, [], {}
        people = self._owners(faces, elapsed)
        if self._tracks:
            self._follow(image, people, elapsed)

        arms = [track.arms.arm for track in self._followed() if track.arms.arm]
        wanting: dict[Owner | None, Side | None] = {}
        for person in list[Owner | None](people) or [None]:
            if free := [side for side in Side if (person and person.id, side) not in arms]:
                wanting[person] = free[0] if len(free) == 1 else None
        crops = [track.crop for track in self._tracks if track.follower or track.pursuit]
        if not all(track.visible for track in self._tracks):
            self._search.hurry(elapsed)
        for step in self._search.steps(frame.thumbnail, people, wanting, crops, elapsed):
            self._palms.adapt(SkinTones(frame.thumbnail, people))
            self._find(image, step)
        return self._report(people, elapsed, smoothing) if self._tracks else []

    def detect(self, frame: FrameCache, faces: Sequence[Face]) -> list[TrackedHand]:
        """The hands in a still photo. All that was tracked is forgotten."""
        self._search, self._tracks, self._people = HandSearch(), [], {}
        self.update(frame, faces, _STILL_STEP, smoothing=0)
        # The second pass refits rough fits, and looks closely where the wide search found nothing.
        return self.update(frame, faces, _STILL_STEP, smoothing=0)

    def _followed(self) -> list[HandTrack]:
        """The tracks whose landmarks have been fitted or carried by flow in this frame."""
        return [track for track in self._tracks if track.follower and track.visible]

    def _owners(self, faces: Sequence[Face], elapsed: float) -> list[Owner]:
        """Those in view, and those who just were and whose place nobody has taken."""
        present = [Owner.of(face, self._size) for face in faces]
        self._people = {
            id: (person, hidden + elapsed)
            for id, (person, hidden) in self._people.items()
            if hidden + elapsed < _OWNER_SECONDS
            and all(abs(person.centre - other.centre) > other.height for other in present)
        } | {person.id: (person, 0.0) for person in present}
        return [person for person, _ in self._people.values()]

    def _follow(self, image: Picture, people: list[Owner], elapsed: float) -> None:
        """Move each track on. Of two that come to one hand, the likelier keeps it."""
        moved = []
        for track in self._tracks:
            track.advance(elapsed)
            if follower := track.follower:
                resting = people and all(person.is_lowered(track.crop) for person in people)
                fit = follower.update(image, elapsed, _RESTING_TOLERANCE if resting else 1.0)
                moved.append((track, follower, fit))
        if len(moved) > 1:
            moved.sort(key=lambda each: each[0].mismatch(each[2]))
        for track, follower, fit in moved:
            if track.accepts(fit) and self._is_distinct(fit) and self._has_palm(image, track, fit):
                track.see(fit, follower)
            else:
                track.pursue(track.crop)
        for track in self._tracks:
            if track.pursuit:
                self._pursue(image, track, _reoriented(track.pursuit, track.arms.arm, people))
        for track in self._tracks:
            if track.arms.arm and not track.visible:
                track.stay_behind(self._followed())
        self._tracks = [
            track
            for track in self._tracks
            if track.visible or track.pursuit or track.since_plausible < _LOST_SECONDS
        ]

    def _has_palm(self, image: Picture, track: HandTrack, fit: HandFit) -> bool:
        """The landmark network alone would go on following a face that a hand has just left."""
        if fit.presence < _SURE and track.since_palm < _CHECK_PERIOD:
            return True
        track.since_palm = 0.0
        needed = LIKELY if self._is_cut(track.crop) else _SURE
        return fit.presence >= needed or self._palms.confirms(image, hand_crop(fit.landmarks))

    def _is_cut(self, crop: SquareCrop) -> bool:
        """Whether a hand's wrist is out of the picture, so that its palm may not show."""
        wrist, (width, height) = crop.centre + 1j * _WRIST * crop.edge, self._size
        return not (0 < wrist.real < width and 0 < wrist.imag < height)

    def _pursue(self, image: Picture, track: HandTrack, guess: SquareCrop) -> None:
        """The re-crop network keeps up with a blurred hand, until its landmarks can be fitted."""
        track.pursuit = crop = self._recrop(image, guess)
        if not (crop and self._palms.confirms(image, crop, blurred=True)):
            if track.since_palm > _PURSUIT_GAP:
                track.pursuit = None
            return
        track.carry(crop)
        track.visible, slow = track.confirmed, abs((crop.centre - guess.centre) / crop.edge) < _SLOW
        if track.since_attempt > (0 if slow else _PURSUIT_PERIOD):
            fit, track.since_attempt = self._landmarker(image, crop), 0.0
            if not self._is_distinct(fit) or (slow and fit.presence < _TRACE):
                track.pursuit, track.visible = None, False
            elif track.accepts(fit):
                track.see(fit, HandFollower(self._landmarker, fit, image, crop))

    def _find(self, image: Picture, step: SearchStep) -> None:
        guess, view, width = step
        if (guess and self._start(image, guess)) or not view:
            return
        self._search.spend((width / SMALL) ** 2)
        for palm in self._palms(image, view, width):
            if not any(palm.is_at(track.palm) for track in self._followed()):
                self._start(image, palm.crop)

    def _start(self, image: Picture, guess: SquareCrop) -> bool:
        """Follow the hand near a guess. False if there seems to be none that is not followed."""
        crop = self._recrop(image, guess)
        has_palm = bool(crop and self._palms.confirms(image, crop))
        if not (crop and (has_palm or self._is_cut(crop))):
            self._search.spend(_GUESS_TOKENS)
            return False
        fit = self._landmarker(image, crop)
        if found := (has_palm or fit.presence >= _SURE) and self._is_distinct(fit):
            # Too poor a fit cannot say which hand it is, and may be the other one.
            track = self._lost_track(fit)
            if not track or (track.confirmed and fit.presence < PLAUSIBLE):
                self._tracks.append(track := HandTrack(next(self._ids), fit))
            track.arms.forget()
            if track.accepts(fit):
                track.see(fit, HandFollower(self._landmarker, fit, image, crop))
                return True
            track.pursue(crop)
        self._search.spend(_GUESS_TOKENS + _FIT_TOKENS)
        return found

    def _recrop(self, image: Picture, guess: SquareCrop) -> SquareCrop | None:
        """A better crop, unless it is that of a hand that is followed."""
        crop = self._recropper(image, guess)
        taken = any(track.crop.distance(crop) < _SAME_CROP for track in self._followed())
        return None if taken or abs(crop.edge) < _MIN_CROP else crop

    def _is_distinct(self, fit: HandFit) -> bool:
        return all(track.distance(fit) > _SAME_LANDMARKS for track in self._followed())

    def _lost_track(self, fit: HandFit) -> HandTrack | None:
        """The track with no follower that this hand continues, if any."""
        near = [
            track
            for track in self._tracks
            if not track.follower
            and track.mismatch(fit) < _GATE + _GATE_GROWTH * track.since_plausible
        ]
        return min(near, key=lambda track: track.mismatch(fit), default=None)

    def _report(self, people: list[Owner], elapsed: float, smoothing: float) -> list[TrackedHand]:
        """Give each visible hand an arm, and drop those for which there is none."""
        visible, hands = [], []
        for track in self._tracks:
            if track.visible and (track.follower or track.occluder or self._is_distinct(track.fit)):
                visible.append(track)
        for track in visible:
            track.arms.update(track.fit, people, elapsed)
        arms = assign_arms([track.arms.scores() for track in visible])
        for track, arm in zip(visible, arms, strict=True):
            if not arm or (arm[0] is None and not self.query.accepts(track.crop, tracked=True)):
                self._tracks.remove(track)
                self._search.spend(_GUESS_TOKENS + _FIT_TOKENS)
                continue
            face, side = arm
            if track.arms.arm and track.arms.arm[1] is not side:
                track.id = next(self._ids)
            track.arms.arm = arm
            hands.append(TrackedHand(track.id, side, face, track.smoothed(elapsed, smoothing)))
        # A lost track whose arm has gone to another must not come back on the other hand.
        self._tracks = [
            track
            for track in self._tracks
            if track in visible or not (track.arms.arm and track.arms.arm in arms)
        ]
        return hands


def _reoriented(crop: SquareCrop, arm: Arm | None, people: list[Owner]) -> SquareCrop:
    """A blurred hand's arm is a better guide to its angle and size than its own last fit."""
    face, side = arm or (None, None)
    owners = [person for person in people if not arm or person.id == face]
    owner = min(owners, key=lambda person: abs(person.centre - crop.centre), default=None)
    return owner.guess(crop.centre, side) if owner else crop
