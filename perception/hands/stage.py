"""The stage that adds hands and bodies to a reading."""

from dataclasses import replace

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

    def update(
        self,
        reading: Reading,
        frame: FrameCache,
        query: FaceQuery,
        elapsed: float,
        smoothing: float,
    ) -> Reading:
        """The reading, whose faces are known, with its hands, its bodies and their events."""
        self._tracker.query = query
        tracked = self._tracker.update(frame, reading.faces, elapsed, smoothing)
        events = list(reading.events)
        shapes = self._gestures.update(tracked, reading.faces, elapsed, smoothing, events)
        hands, bodies = self._bodies.update(frame, reading.faces, shapes, elapsed, smoothing)
        return replace(
            reading, hands=hands, bodies=bodies, events=tuple(events), follows_hands=True
        )
