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
from perception.hands.palms import SMALL, Palm, PalmDetector
from perception.hands.search import PalmSearch
from perception.names import Side
from perception.reading import Face, Floats, Picture
from perception.thumbnail import FrameCache
from perception.zones import FaceQuery

# A new hand must pass both networks; a tracked one only has to stay plausible.
_MIN_PRESENCE, _MIN_PRESENCE_NEW = 0.5, 0.8
_FIT_TOKENS = 4.0
"""What a run of the landmark network costs the search when it finds nothing new."""
_MIN_CROP = 20

_LOST_SECONDS = 0.5
"""A hand that is found again within this time, and near where it was, keeps its id."""
_RETRY_SECONDS = 0.15
"""For this long it is looked for in every frame."""
_GATE, _GATE_GROWTH = 0.6, 4.0
"""How near, in crop widths, and how much further for each second that it was lost."""
_SAME_HAND = 0.12
"""Two sets of landmarks that are on average closer than this many crop widths are one hand."""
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
    """One hand. It has no `follower` while it is lost, and `fit` is then how it was last seen."""

    def __init__(self, id: int, fit: HandFit) -> None:
        self.id, self.arms = id, ArmScores()
        self.follower: HandFollower | None = None
        self._smoothers = [AdaptiveSmoother(_TIME_CONSTANT) for _ in range(3)]
        self.see(fit)

    def see(self, fit: HandFit) -> None:
        self.fit, self.crop, self.lost_for = fit, hand_crop(fit.landmarks), 0.0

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
            if not track.follower and track.lost_for <= max(_RETRY_SECONDS, elapsed):
                self._retry(image, track)

        seen = self._in_view()
        owners = [track.arms.arm[0] for track in seen if track.arms.arm]
        wanting = [
            person
            for person in people or [None]
            if owners.count(person.id if person else None) < len(Side)
        ]
        crops = [track.crop for track in seen]
        for view, width in self._search.passes(frame.thumbnail, people, wanting, crops, elapsed):
            for palm in self._palms(image, view, width):
                self._verify(image, palm)
        return self._report(people, elapsed, smoothing) if self._tracks else []

    def _in_view(self) -> list[_Track]:
        return [track for track in self._tracks if track.follower]

    def _follow(self, image: Picture, elapsed: float) -> None:
        """Move each track on. Of two that come to one hand, the likelier keeps it."""
        moved = []
        for track in self._tracks:
            track.lost_for += elapsed
            if follower := track.follower:
                track.follower, fit = None, follower.update(image, elapsed)
                side = track.arms.arm[1].sign if track.arms.arm else 0
                moved.append((track.distance(fit) + side * rightness(fit), track, follower, fit))
        for _, track, follower, fit in sorted(moved, key=lambda each: each[0]):
            if self._is_distinct_hand(fit, _MIN_PRESENCE):
                track.follower = follower
                track.see(fit)
        patience = max(_LOST_SECONDS, elapsed)
        self._tracks = [track for track in self._tracks if track.lost_for <= patience]

    def _retry(self, image: Picture, track: _Track) -> None:
        """Look for a hand where it was just lost."""
        view = SquareCrop(track.palm, 1.5 * abs(track.crop.edge))
        for palm in self._palms(image, view, SMALL):
            self._verify(image, palm, _MIN_PRESENCE)

    def _verify(self, image: Picture, palm: Palm, presence: float = _MIN_PRESENCE_NEW) -> None:
        """Follow a palm's hand if it is a new one. A false one seldom passes again once centred."""
        if any(palm.is_at(track.palm) for track in self._in_view()):
            return
        crop = palm.crop
        for least in _MIN_PRESENCE, presence:
            fit = self._landmarker(image, crop)
            if not self._is_distinct_hand(fit, least):
                self._search.spend(_FIT_TOKENS)
                return
            crop = hand_crop(fit.landmarks)
        track = self._lost_track(fit) or _Track(next(self._ids), fit)
        track.see(fit)
        track.follower = HandFollower(self._landmarker, fit, image)
        if track not in self._tracks:
            self._tracks.append(track)

    def _is_distinct_hand(self, fit: HandFit, presence: float) -> bool:
        return (
            fit.presence >= presence
            and abs(hand_crop(fit.landmarks).edge) >= _MIN_CROP
            and all(track.distance(fit) > _SAME_HAND for track in self._in_view())
        )

    def _lost_track(self, fit: HandFit) -> _Track | None:
        """The lost track that this hand continues, if any."""
        near = [
            track
            for track in self._tracks
            if not track.follower and track.distance(fit) < _GATE + _GATE_GROWTH * track.lost_for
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
