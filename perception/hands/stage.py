"""The stage that adds hands and bodies to a reading."""

from collections.abc import Mapping
from dataclasses import replace

from perception.estimator import Occlusion
from perception.geometry import ReferencePose
from perception.hands.body import BodyTracker
from perception.hands.gestures import GestureTracker
from perception.hands.tracker import HandTracker
from perception.reading import Reading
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
