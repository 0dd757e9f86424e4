"""The stage that adds hands and bodies to a reading."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from perception.estimator import Occlusion
from perception.geometry import ReferencePose
from perception.hands.body import BodyTracker
from perception.hands.gestures import GestureTracker
from perception.hands.shape import read_shape
from perception.hands.tracker import HandTracker
from perception.names import EventKind, HandGesture
from perception.reading import Event, Face, Reading
from perception.thumbnail import FrameCache
from perception.zones import FaceQuery


class HandStage:
    """Tracking, then each hand's shape and events, then where it is on its owner's body."""

    def __init__(self) -> None:
        self._tracker, self._bodies = HandTracker(), BodyTracker()
        self._gestures = GestureTracker()

    def occlusion(self, face: int) -> Occlusion:
        """What hands covered of the face with this id, in the last frame."""
        return self._bodies.occlusion(face)

    def update(
        self,
        reading: Reading,
        frame: FrameCache,
        query: FaceQuery,
        references: Mapping[int, ReferencePose | None],
        elapsed: float,
        smoothing: float,
    ) -> Reading:
        """The reading, whose faces are known, with its hands, its bodies and their events.

        `references` has what each face's pose is reported against, by its id.
        """
        self._tracker.query = query
        tracked = self._tracker.update(frame, reading.faces, elapsed, smoothing)
        events = list(reading.events)
        shapes = self._gestures.update(tracked, reading.faces, elapsed, smoothing, events)
        hands, bodies = self._bodies.update(
            frame, reading.faces, shapes, elapsed, smoothing, references
        )
        return replace(
            reading, hands=hands, bodies=bodies, events=tuple(events), follows_hands=True
        )

    def read_still(self, frame: FrameCache, faces: Sequence[Face]) -> Reading:
        """A photo's reading, which depends on no earlier one. Each gesture in it is an event."""
        found = self._tracker.detect(frame, faces)
        shapes = [(hand, read_shape(hand.landmarks, hand.side)) for hand in found]
        hands, bodies = self._bodies.measure(frame, faces, shapes)
        events = tuple(
            Event.of(EventKind.GESTURE, hand.face, hand.gesture, hand.side)
            for hand in hands
            if hand.gesture is not HandGesture.NONE
        )
        size = frame.thumbnail.size
        return Reading(0.0, tuple(faces), events, size, (), hands, bodies, follows_hands=True)
