"""From one person's per-frame observations to a `Face` with stable labels, and to events."""

import math
from collections import deque
from typing import Any

from perception.classifiers.base import FaceLabels
from perception.crop import SquareCrop
from perception.names import Emotion, EventKind, Expression, Mouth, Valence
from perception.reading import Event, Face, Head, Picture
from perception.tracking.base import FaceDetection, FaceObserver

_WINDOW = 9 / 30
_MAJORITY = 6 / 30 - 0.005  # timestamps are often rounded to milliseconds
_MAX_VOTE = 0.15
"""Seconds. However slow the source, one frame is never enough."""


class LabelDebouncer[Label]:
    """Debounces a label by majority vote: it changes once another has 2/3 of the last 0.3 s.

    Hupont, Cerezo and Baldassarri (2008), section 4.1, ask for 6 of 9 frames at 30 fps. Here
    they are durations, so that any frame rate behaves alike.
    """

    def __init__(self, label: Label) -> None:
        self.label = label
        self._votes: deque[tuple[Label, float]] = deque(maxlen=512)

    def vote(self, label: Label, elapsed: float) -> bool:
        """Count a frame that lasted `elapsed` seconds. True if the label changed."""
        self._votes.appendleft((label, min(elapsed, _MAX_VOTE)))
        if label == self.label:
            return False
        remaining, agreed = _WINDOW, 0.0
        for vote, duration in self._votes:
            agreed += min(duration, remaining) if vote == label else 0
            remaining -= duration
            if remaining <= 0:
                break
        if agreed < _MAJORITY:
            return False
        self.label = label
        return True

    def interrupt(self) -> None:
        """Forget the recent frames, but keep the label."""
        self._votes.clear()


_MAX_STROKE = 0.65
"""Seconds. After this long without a reversal, the gesture is over."""
_MIN_STROKE = 0.06
_STROKES = 3
_NOD, _SHAKE = 5.0, 7.0
"""The degrees that make a stroke. People who talk bob and sway by less."""
_DEEP_NOD, _DEEP_NOD_TIME = 10.0, 0.45
"""Once down and up is a nod too, if it is this deep and turns back within this many seconds."""
_EMPHATIC_NOD, _EMPHATIC_STROKES = 8.0, 5
_DOMINANCE = 1.5


class StrokeCounter:
    """Counts the reversals of an angle or a position. `travel` is the completed strokes' length."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._extreme = math.nan
        self._start = self._since = self.travel = self.duration = 0.0
        self.count = self.direction = 0

    @property
    def total_travel(self) -> float:
        """`travel`, with the stroke that is under way."""
        return self.travel + (abs(self._extreme - self._start) if self.count else 0)

    def update(self, angle: float, elapsed: float) -> bool:
        """True if a new stroke has just become long enough to count."""
        if math.isnan(self._extreme):
            self._extreme = angle
        self._since += elapsed
        if self.count and self._since > _MAX_STROKE:
            self.count, self.direction, self.travel, self._extreme = 0, 0, 0.0, angle
        moved = angle - self._extreme
        if moved * self.direction > 0:
            self._extreme = angle
        elif abs(moved) > self._threshold:
            if self.count and self._since < _MIN_STROKE:  # a tracking glitch
                self.count, self.travel = 0, 0.0
            self.travel = self.total_travel
            self.count, self.direction = self.count + 1, 1 if moved > 0 else -1
            self._start, self._extreme = self._extreme, angle
            self.duration, self._since = self._since, 0.0
            return True
        elif not self.count:  # a high-pass filter, so that a slow turn never adds up to a stroke
            self._extreme -= moved * math.expm1(-elapsed / _MAX_STROKE)
        return False


class HeadGestureDetector:
    """Detects nods and shakes. A bout of either is reported once, however long it lasts.

    Oliver, Pentland and Bérard (1997) name head movements among what their HMMs can classify, but
    give no model for them. Counting quick strokes needs no training, and costs next to nothing.
    An `emphatic` nod goes on for longer, and deeper, than people bob their heads as they talk.
    """

    def __init__(self, *, emphatic: bool = False) -> None:
        self._emphatic = emphatic
        self._pitch = StrokeCounter(_EMPHATIC_NOD if emphatic else _NOD)
        self._yaw = StrokeCounter(_SHAKE)
        self._reported: StrokeCounter | None = None

    def __call__(self, yaw: float, pitch: float, elapsed: float) -> EventKind | None:
        """The gesture that this frame completes, if any. Angles are as `Head` has them."""
        nods, shakes = self._pitch, self._yaw
        nodded, shook = nods.update(pitch, elapsed), shakes.update(yaw, elapsed)
        if self._reported and self._reported.count:
            return None
        self._reported = None
        if nodded and nods.travel > _DOMINANCE * shakes.total_travel:
            once = nods.direction < 0 and nods.travel > _DEEP_NOD and nods.duration < _DEEP_NOD_TIME
            usual = nods.count >= _STROKES or (once and not shakes.count)
            if nods.count >= _EMPHATIC_STROKES if self._emphatic else usual:
                self._reported = nods
                return EventKind.NOD
        if shook and shakes.count >= _STROKES and shakes.travel > _DOMINANCE * nods.total_travel:
            self._reported = shakes
            return EventKind.SHAKE
        return None


class FaceEventDetector:
    """One person's debounced labels, and the events for their changes and for head gestures."""

    def __init__(self) -> None:
        self._gestures = HeadGestureDetector()
        self._emotion = LabelDebouncer[Expression](Emotion.NEUTRAL)
        self._mouth, self._valence = LabelDebouncer(Mouth.NEUTRAL), LabelDebouncer(Valence.NEUTRAL)

    def restart_gestures(self) -> None:
        """Call this at a jump in pose, so that it is not taken for a nod."""
        self._gestures = HeadGestureDetector()

    def interrupt(self) -> None:
        """Forget the recent frames, but keep the labels."""
        self.restart_gestures()
        for debouncer in (self._emotion, self._mouth, self._valence):
            debouncer.interrupt()

    def update(
        self,
        id: int,
        labels: FaceLabels,
        head: Head,
        elapsed: float,
        events: list[Event],
        stable: bool = True,
    ) -> FaceLabels:
        """Add a frame's events to `events`. Its labels count only if it is `stable`."""
        if stable:
            self._valence.vote(labels.valence, elapsed)
            if self._emotion.vote(labels.emotion, elapsed):
                events.append(Event.of(EventKind.EMOTION, id, labels.emotion))
            if self._mouth.vote(labels.mouth, elapsed):
                events.append(Event.of(EventKind.MOUTH, id, labels.mouth))
        if gesture := self._gestures(head.yaw, head.pitch, elapsed):
            events.append(Event.of(gesture, id))
        return FaceLabels(
            self._emotion.label, labels.scores, self._valence.label, self._mouth.label
        )


_ENTER_AFTER = 0.15
_RECOVERY = 0.1
"""Seconds after a break in tracking during which nothing is classified."""
_VELOCITY_SMOOTHING = 0.25
"""Seconds over which a person's velocity is averaged."""
_STOP_PENALTY = 0.2
"""Crop widths added to the distance under the hypothesis that they stopped when occluded."""


class TrackedPerson:
    """One person from arrival to departure, across breaks in tracking, for any tracker.

    `last` is their latest detection, and `absent` the seconds since it. `entered` says that their
    arrival has been reported.
    """

    def __init__(self, id: int, first: FaceDetection, observer: FaceObserver[Any]) -> None:
        self.id, self.last, self.observer = id, first, observer
        self.entered = False
        self.absent = 0.0
        self._velocity = 0j
        self._events = FaceEventDetector()
        self._present = self._recovery = 0.0

    def distance(self, detection: FaceDetection, elapsed: float) -> float:
        """Crop widths from a detection to where they would be, had they kept moving or stopped."""
        last, crop = self.last.crop, detection.crop
        predicted = SquareCrop(last.centre + self._velocity * (self.absent + elapsed), last.edge)
        return min(predicted.distance(crop), _STOP_PENALTY + last.distance(crop))

    def take_neutral(self) -> None:
        self.observer.take_neutral()
        self._events.restart_gestures()

    def update(
        self, image: Picture, detection: FaceDetection, elapsed: float, events: list[Event]
    ) -> Face:
        """Read the next frame, and add what happened in it to `events`."""
        if detection.track_id != self.last.track_id:
            self._recovery = _RECOVERY
            self.observer.interrupt()
            self._events.interrupt()
        else:
            speed = (detection.crop.centre - self.last.crop.centre) / elapsed
            self._velocity -= (speed - self._velocity) * math.expm1(-elapsed / _VELOCITY_SMOOTHING)
        self.last, self.absent = detection, 0.0
        self._present += elapsed
        if not self.entered and self._present > max(_ENTER_AFTER, elapsed):
            self.entered = True
            events.append(Event.of(EventKind.ENTER, self.id))

        stable = self._recovery <= 0
        observation = self.observer.observe(image, detection, elapsed, stable)
        labels, head = observation.labels, observation.motion.head
        labels = self._events.update(self.id, labels, head, elapsed, events, stable)
        if not stable:
            self._recovery -= elapsed
        debounced = observation._replace(labels=labels)
        return debounced.face(self.id, self.observer.intensity(debounced))
