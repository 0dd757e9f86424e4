"""One person in front of the camera, from their arrival until they have plainly gone."""

import math
from collections import deque
from typing import Any

from perception.crop import SquareCrop
from perception.names import Emotion, EventKind, Expression, Mouth, Valence
from perception.reading import Event, Face, Picture
from perception.tracking.base import FaceDetection, FaceObserver, face_of

# MERGED from perception.classifiers.settling:
# Hupont, Cerezo and Baldassarri (2008), section 4.1: a label changes when 6 of 9 frames agree.
#
# The paper counts frames at 30 a second. Here they are durations, so that any rate behaves alike.

_WINDOW = 9 / 30
_NEEDED = 6 / 30 - 0.005  # timestamps are often rounded to milliseconds
_LONGEST_VOTE = 0.15
"""However slow the source, one frame is never enough."""


class LabelDebouncer[Label]:
    """Holds a label until another has had two thirds of the last 0.3 seconds."""

    def __init__(self, label: Label) -> None:
        self.label = label
        self._votes: deque[tuple[Label, float]] = deque(maxlen=512)

    def vote(self, label: Label, elapsed: float) -> bool:
        """Count a frame that lasted `elapsed` seconds. True if the label changed."""
        self._votes.appendleft((label, min(elapsed, _LONGEST_VOTE)))
        if label == self.label:
            return False
        left, agreed = _WINDOW, 0.0
        for vote, duration in self._votes:
            agreed += min(duration, left) if vote == label else 0
            left -= duration
            if left <= 0:
                break
        if agreed < _NEEDED:
            return False
        self.label = label
        return True

    def interrupt(self) -> None:
        """Forget the recent frames, but keep the label."""
        self._votes.clear()


# MERGED from perception.features.gestures:
# Nods and shakes of the head.
#
# Oliver, Pentland and Bérard (1997) name head movements among what their HMMs can classify, but give
# no model for them. Counting quick strokes needs no training, and costs next to nothing.

_LONGEST_STROKE = 0.65
"""Seconds. After this long without a reversal, the gesture is over."""
_SHORTEST_STROKE = 0.06
_STROKES = 3
_NOD, _SHAKE = 5.0, 7.0
"""The degrees that make a stroke. People who talk bob and sway by less."""
_DEEP_NOD, _DEEP_NOD_TIME = 10.0, 0.45
"""Once down and up is a nod too, if it is this deep and turns back within this many seconds."""
_DOMINANCE = 1.5


class _Strokes:
    """Counts the to and fro of one angle. `travel` is the length of those strokes that are over."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._furthest = math.nan
        self._start = self._since = self.travel = self.took = 0.0
        self.count = self.direction = 0

    @property
    def so_far(self) -> float:
        """`travel`, with the stroke that is under way."""
        return self.travel + (abs(self._furthest - self._start) if self.count else 0)

    def follow(self, angle: float, elapsed: float) -> bool:
        """True if a new stroke has just become long enough to count."""
        if math.isnan(self._furthest):
            self._furthest = angle
        self._since += elapsed
        if self.count and self._since > _LONGEST_STROKE:
            self.count, self.direction, self.travel, self._furthest = 0, 0, 0.0, angle
        moved = angle - self._furthest
        if moved * self.direction > 0:
            self._furthest = angle
        elif abs(moved) > self._least:
            if self.count and self._since < _SHORTEST_STROKE:  # a slip of the tracker's
                self.count, self.travel = 0, 0.0
            self.travel = self.so_far
            self.count, self.direction = self.count + 1, 1 if moved > 0 else -1
            self._start, self._furthest = self._furthest, angle
            self.took, self._since = self._since, 0.0
            return True
        elif not self.count:  # drifting along keeps a slow turn from adding up to a stroke
            self._furthest -= moved * math.expm1(-elapsed / _LONGEST_STROKE)
        return False


class HeadGestureDetector:
    """Watches one head. A bout of nodding or shaking is reported once, however long it lasts."""

    def __init__(self) -> None:
        self._pitch, self._yaw = _Strokes(_NOD), _Strokes(_SHAKE)
        self._told: _Strokes | None = None

    def __call__(self, yaw: float, pitch: float, elapsed: float) -> EventKind | None:
        """The gesture that this frame completes, if any. Angles are as `Head` has them."""
        nods, shakes = self._pitch, self._yaw
        nodded, shook = nods.follow(pitch, elapsed), shakes.follow(yaw, elapsed)
        if self._told and self._told.count:
            return None
        self._told = None
        if nodded and nods.travel > _DOMINANCE * shakes.so_far:
            once = nods.direction < 0 and nods.travel > _DEEP_NOD and nods.took < _DEEP_NOD_TIME
            if nods.count >= _STROKES or (once and not shakes.count):
                self._told = nods
                return EventKind.NOD
        if shook and shakes.count >= _STROKES and shakes.travel > _DOMINANCE * nods.so_far:
            self._told = shakes
            return EventKind.SHAKE
        return None


_ENTER_AFTER = 0.15
_REFINDING = 0.1
"""Seconds after a break in tracking during which nothing is classified."""
_PACE = 0.25
"""Seconds over which their speed is averaged."""
_STOPPING = 0.2
"""How much less likely it is, as a distance, that someone stops just when they are hidden."""


class TrackedPerson:
    """Turns one person's sightings into faces and events, whichever tracker saw them."""

    def __init__(self, id: int, first: FaceDetection, observer: FaceObserver[Any]) -> None:
        self.id, self.last, self.observer = id, first, observer
        self.entered = False
        self.absent = 0.0
        self._velocity = 0j
        self._gestures = HeadGestureDetector()
        self._emotion = LabelDebouncer[Expression](Emotion.NEUTRAL)
        self._mouth, self._valence = LabelDebouncer(Mouth.NEUTRAL), LabelDebouncer(Valence.NEUTRAL)
        self._present = self._refinding = 0.0

    def distance(self, sighting: FaceDetection, elapsed: float) -> float:
        """How far a face is, in crop widths, from where they would be if they went on or stood."""
        last, crop = self.last.crop, sighting.crop
        onward = SquareCrop(last.centre + self._velocity * (self.absent + elapsed), last.edge)
        return min(onward.distance(crop), _STOPPING + last.distance(crop))

    def take_neutral(self) -> None:
        """The jump in pose that this makes is no nod."""
        self.observer.take_neutral()
        self._gestures = HeadGestureDetector()

    def see(
        self, picture: Picture, sighting: FaceDetection, elapsed: float, events: list[Event]
    ) -> Face:
        """Read the next frame, and add what happened in it to `events`."""
        if sighting.track != self.last.track:
            self._refinding = _REFINDING
            self.observer.interrupt()
            self._gestures = HeadGestureDetector()
            for settler in (self._emotion, self._mouth, self._valence):
                settler.interrupt()
        else:
            speed = (sighting.crop.centre - self.last.crop.centre) / elapsed
            self._velocity -= (speed - self._velocity) * math.expm1(-elapsed / _PACE)
        self.last, self.absent = sighting, 0.0
        self._present += elapsed
        if not self.entered and self._present > max(_ENTER_AFTER, elapsed):
            self.entered = True
            events.append(Event(EventKind.ENTER, self.id, 0, EventKind.ENTER))

        steady = self._refinding <= 0
        observation = self.observer.observe(picture, sighting, elapsed, steady)
        verdict, head = observation.verdict, observation.motion.head
        if steady:
            self._valence.vote(verdict.valence, elapsed)
            if self._emotion.vote(verdict.emotion, elapsed):
                events.append(
                    Event(EventKind.EMOTION, self.id, verdict.emotion.code, verdict.emotion)
                )
            if self._mouth.vote(verdict.mouth, elapsed):
                events.append(Event(EventKind.MOUTH, self.id, verdict.mouth.code, verdict.mouth))
        else:
            self._refinding -= elapsed
        if gesture := self._gestures(head.yaw, head.pitch, elapsed):
            events.append(Event(gesture, self.id, 0, gesture))
        settled = observation._replace(
            verdict=verdict._replace(
                emotion=self._emotion.label, valence=self._valence.label, mouth=self._mouth.label
            )
        )
        return face_of(self.id, settled, self.observer.intensity(settled))
