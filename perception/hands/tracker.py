"""Detect-then-track for hands: verifying palms, keeping tracks apart, and smoothing them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perception.crop import SquareCrop, as_complex
from perception.features.motion import AdaptiveSmoother
from perception.hand_model import BASES, WRIST
from perception.hands.landmarker import HandFit, HandFollower, HandLandmarker, hand_crop
from perception.hands.ownership import ArmScores, Owner, assign_arms, rightness
from perception.hands.palms import SMALL, PalmDetector
from perception.hands.recrop import HandRecropper
from perception.hands.search import PalmPass, PalmSearch
from perception.names import Side
from perception.reading import Face, Floats, Picture
from perception.thumbnail import FrameCache
from perception.zones import FaceQuery

# Presences. A new hand must be sure. A tracked one only has to stay plausible, and may be doubtful
# for a moment.
_NEW, _PLAUSIBLE, _DOUBTFUL = 0.75, 0.5, 0.25
_SURE, _CHECK_PERIOD = 0.9, 0.3
"""A hand that is less than sure must show the detector a palm, once in so many seconds."""
_DOUBT_SECONDS = 0.15
_MIN_CROP = 20

_PURSUIT_SECONDS = 0.35
"""For how long a hand that is too blurred to fit is followed by its crop alone."""
_LOST_SECONDS = 0.6
"""A hand that is found again within this time, and near where it was, keeps its id."""
_GATE, _GATE_GROWTH = 0.6, 4.0
"""How near, in crop widths, and how much further for each second that it was lost."""
_SAME_HAND = 0.12
"""Two sets of landmarks that are on average closer than this many crop widths are one hand."""
_SAME_CROP = 0.25
_GUESS_TOKENS, _FIT_TOKENS = 1.7, 6.0
"""What it costs the search to re-crop and confirm a guess, and to fit its landmarks."""
_PALM = [WRIST, *BASES[1:]]

_TIME_CONSTANT = 0.25
_PLACE_KNEE, _SHAPE_KNEE, _WORLD_KNEE = 0.012, 0.025, 0.006
"""Changes that are taken for noise: the first two in crop widths, and the last in metres."""


class TrackedHand(NamedTuple):
    """`id` lasts as long as the hand is followed, on one side.

    The points are as a `HandFit` has them, but smoothed. Do not modify them.
    """

    id: int
    side: Side
    face: int | None
    landmarks: Floats
    world: Floats


class _Track:
    """One hand, or a glimpse of what may be one.

    It is in view while it has a `follower`. Otherwise `fit` is how it was last seen, and `pursuit`
    is where it seems to be, if anywhere.
    """

    def __init__(self, id: int, fit: HandFit) -> None:
        self.id, self.confirmed, self.arms = id, False, ArmScores()
        self.follower: HandFollower | None = None
        self.pursuit: SquareCrop | None = None
        self.since_plausible = self.since_checked = 0.0
        self._smoothers = [AdaptiveSmoother(_TIME_CONSTANT) for _ in range(3)]
        self.fit, self.crop = fit, hand_crop(fit.landmarks)

    def accepts(self, fit: HandFit) -> bool:
        if not self.confirmed:
            return fit.presence >= _NEW
        return fit.presence >= (_DOUBTFUL if self.since_plausible < _DOUBT_SECONDS else _PLAUSIBLE)

    def see(self, fit: HandFit, follower: HandFollower) -> None:
        self.fit, self.crop, self.follower = fit, hand_crop(fit.landmarks), follower
        self.confirmed, self.pursuit = True, None
        if fit.presence >= _PLAUSIBLE:
            self.since_plausible = 0.0
        if fit.presence >= _SURE:
            self.since_checked = 0.0

    @property
    def palm(self) -> complex:
        return complex(as_complex(self.fit.landmarks)[_PALM].mean())

    def distance(self, fit: HandFit) -> float:
        """The mean distance to another hand's landmarks, in crop widths."""
        apart = np.abs(as_complex(fit.landmarks) - as_complex(self.fit.landmarks))
        return float(apart.mean()) / abs(self.crop.edge)

    def smoothed(self, elapsed: float, strength: float) -> tuple[Floats, Floats]:
        """Place and shape are smoothed apart, so that the fingers are steady on a moving hand."""
        (place, shape, world), size = self._smoothers, abs(self.crop.edge)
        centre = self.fit.landmarks.mean(axis=0) * np.array([1, 1, 0], np.float32)
        landmarks = place(centre, elapsed, _PLACE_KNEE * size, strength) + shape(
            self.fit.landmarks - centre, elapsed, _SHAPE_KNEE * size, strength
        )
        return landmarks, world(self.fit.world, elapsed, _WORLD_KNEE, strength)


class HandTracker:
    """Tracks both hands of each face, and one more pair whose owner is out of view.

    `query` is the face tracker's. A hand with no owner counts only where a face would.
    """

    def __init__(self) -> None:
        self.query = FaceQuery(1)
        self._palms, self._landmarker, self._search = PalmDetector(), HandLandmarker(), PalmSearch()
        self._recropper = HandRecropper()
        self._tracks: list[_Track] = []
        self._ids = itertools.count(1)
        self._size = 0, 0

    def update(
        self, frame: FrameCache, faces: Sequence[Face], elapsed: float, smoothing: float
    ) -> list[TrackedHand]:
        """The hands in the next frame, `elapsed` seconds after the last."""
        image, size = frame.image, frame.thumbnail.size
        if size != self._size:
            self._size, self._tracks = size, []
        people = [Owner.of(face, size) for face in faces]
        self._follow(image, elapsed)
        for track in self._tracks:
            if track.pursuit:
                self._pursue(image, track, track.pursuit)

        seen = self._in_view()
        owners = [track.arms.arm[0] for track in seen if track.arms.arm]
        wanting = [
            person
            for person in people or [None]
            if owners.count(person.id if person else None) < len(Side)
        ]
        crops = [track.crop for track in seen]
        crops += [track.pursuit for track in self._tracks if track.pursuit]
        for search in self._search.passes(frame.thumbnail, people, wanting, crops, elapsed):
            self._find(image, search)
        return self._report(people, elapsed, smoothing) if self._tracks else []

    def _in_view(self) -> list[_Track]:
        return [track for track in self._tracks if track.follower]

    def _follow(self, image: Picture, elapsed: float) -> None:
        """Move each track on. Of two that come to one hand, the likelier keeps it."""
        moved = []
        for track in self._tracks:
            track.since_plausible += elapsed
            track.since_checked += elapsed
            if follower := track.follower:
                track.follower, fit = None, follower.update(image, elapsed)
                side = track.arms.arm[1].sign if track.arms.arm else 0
                moved.append((track.distance(fit) + side * rightness(fit), track, follower, fit))
            elif track.since_plausible > _PURSUIT_SECONDS:
                track.pursuit = None
        for _, track, follower, fit in sorted(moved, key=lambda each: each[0]):
            if track.accepts(fit) and self._is_distinct(fit):
                track.see(fit, follower)
            if not (track.follower and self._passes_check(image, track)):
                track.follower, track.pursuit = None, track.crop
        self._tracks = [
            track
            for track in self._tracks
            if track.follower or track.pursuit or track.since_plausible < _LOST_SECONDS
        ]

    def _passes_check(self, image: Picture, track: _Track) -> bool:
        """The landmark network alone would go on following a face that a hand has just left."""
        if track.since_checked < _CHECK_PERIOD:
            return True
        track.since_checked = 0.0
        return self._palms.confirms(image, track.crop)

    def _pursue(self, image: Picture, track: _Track, guess: SquareCrop) -> None:
        """The re-crop network keeps up with a blurred hand, until its landmarks can be fitted."""
        track.pursuit = crop = self._recrop(image, guess)
        if crop and self._palms.confirms(image, crop):
            fit = self._landmarker(image, crop)
            if not self._is_distinct(fit):
                track.pursuit = None
            elif track.accepts(fit):
                track.see(fit, HandFollower(self._landmarker, fit, image, crop))

    def _find(self, image: Picture, search: PalmPass) -> None:
        guess, view, width = search
        if (guess and self._start(image, guess)) or not view:
            return
        self._search.spend((width / SMALL) ** 2)
        for palm in self._palms(image, view, width):
            if not any(palm.is_at(track.palm) for track in self._in_view()):
                self._start(image, palm.crop)

    def _start(self, image: Picture, guess: SquareCrop) -> bool:
        """Follow the hand near a guess. False if there seems to be none that is not followed."""
        self._search.spend(_GUESS_TOKENS)
        crop = self._recrop(image, guess)
        if not (crop and self._palms.confirms(image, crop)):
            return False
        fit = self._landmarker(image, crop)
        self._search.spend(_FIT_TOKENS)
        if fit.presence < _DOUBTFUL or not self._is_distinct(fit):
            return False
        if not (track := self._lost_track(fit)):
            self._tracks.append(track := _Track(next(self._ids), fit))
        if track.accepts(fit):
            track.see(fit, HandFollower(self._landmarker, fit, image, crop))
        else:
            track.pursuit = crop
        return True

    def _recrop(self, image: Picture, guess: SquareCrop) -> SquareCrop | None:
        """A better crop, unless it is that of a hand in view."""
        crop = self._recropper(image, guess)
        taken = any(track.crop.distance(crop) < _SAME_CROP for track in self._in_view())
        return None if taken or abs(crop.edge) < _MIN_CROP else crop

    def _is_distinct(self, fit: HandFit) -> bool:
        return all(track.distance(fit) > _SAME_HAND for track in self._in_view())

    def _lost_track(self, fit: HandFit) -> _Track | None:
        """The lost track that this hand continues, if any."""
        near = [
            track
            for track in self._tracks
            if not track.follower
            and track.distance(fit) < _GATE + _GATE_GROWTH * track.since_plausible
        ]
        return min(near, key=lambda track: track.distance(fit), default=None)

    def _report(self, people: list[Owner], elapsed: float, smoothing: float) -> list[TrackedHand]:
        """Give each hand in view an arm, and drop those for which there is none."""
        seen, hands = self._in_view(), []
        for track in seen:
            track.arms.update(track.fit, people, elapsed)
        arms = assign_arms([track.arms.scores() for track in seen])
        for track, arm in zip(seen, arms, strict=True):
            if not arm or (arm[0] is None and not self.query.accepts(track.crop, tracked=True)):
                self._tracks.remove(track)
                self._search.spend(2 * _FIT_TOKENS)
                continue
            face, side = arm
            if track.arms.arm and track.arms.arm[1] is not side:
                track.id = next(self._ids)
            track.arms.arm = arm
            hands.append(TrackedHand(track.id, side, face, *track.smoothed(elapsed, smoothing)))
        return hands
