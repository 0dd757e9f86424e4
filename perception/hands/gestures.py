"""Following hands' shapes over time: steady poses, settled gestures, and the hands' events."""

from collections.abc import Sequence

from perception.events import LabelDebouncer
from perception.features.motion import AdaptiveSmoother
from perception.hand_model import curls_of
from perception.hands.shape import HandShape, read_shape
from perception.hands.tracker import TrackedHand
from perception.hands.wave import WaveDetector
from perception.names import EventKind, HandGesture
from perception.reading import Event, Face

_TIME_CONSTANT, _KNEE = 0.12, 6.0
"""Seconds over which the joints are smoothed, and the degrees that they follow at once."""
_FLIP_TRACE, _FLIP_TIME = 1.0, 0.09
"""A turn of over 90 degrees between frames is believed once it has lasted this many seconds."""
_RELEASE, _FORGET = 0.25, 1.0
"""Seconds after a hand is lost at which its gesture ends, and at which its wave does."""


class _HandHistory:
    """One hand, across short breaks in tracking. `absent` is the seconds since `hand`."""

    def __init__(self, hand: TrackedHand) -> None:
        self.hand, self.absent = hand, 0.0
        self._gesture, self._owner = LabelDebouncer(HandGesture.NONE), hand.face
        self._wave, self._joints = WaveDetector(), AdaptiveSmoother(_TIME_CONSTANT)
        self._shape: HandShape | None = None
        self._flipped = 0.0

    def update(
        self,
        hand: TrackedHand,
        face: Face | None,
        elapsed: float,
        smoothing: float,
        events: list[Event],
    ) -> HandShape:
        shape, held = read_shape(hand.landmarks, hand.side), self._gesture.label
        if self._gesture.vote(shape.gesture, elapsed):
            ended = shape.gesture is HandGesture.NONE
            if held is not HandGesture.NONE and (ended or hand.face != self._owner):
                self._report(HandGesture.NONE, events)
            if not ended:
                self._owner = hand.face
                self._report(shape.gesture, events)
        elapsed += self.absent
        self.hand, self.absent = hand, 0.0
        if self._wave(hand.landmarks, shape, face, elapsed):
            events.append(Event.of(EventKind.WAVE, hand.face, side=hand.side))

        # A palm and a back have the same outline, and the network mistakes them for a frame or two.
        if self._shape and shape.rotation.ravel() @ self._shape.rotation.ravel() < _FLIP_TRACE:
            self._flipped += elapsed
            if self._flipped < _FLIP_TIME * min(smoothing, 1):
                shape = self._shape
        if shape is not self._shape:
            self._flipped = 0.0
        angles = self._joints(shape.angles, elapsed, _KNEE, smoothing)
        self._shape = HandShape(shape.rotation, angles, curls_of(angles), self._gesture.label)
        return self._shape

    def miss(self, elapsed: float, events: list[Event]) -> None:
        """Count a frame without the hand."""
        if self._gesture.label is not HandGesture.NONE and self.absent + elapsed > _RELEASE:
            self._gesture = LabelDebouncer(HandGesture.NONE)
            self._report(HandGesture.NONE, events)
        self.absent += elapsed

    def _report(self, gesture: HandGesture, events: list[Event]) -> None:
        events.append(Event.of(EventKind.GESTURE, self._owner, gesture, self.hand.side))


class GestureTracker:
    """Reads every hand's shape, and reports its gestures and waves.

    Each change of gesture is an event, also to `none`, which a lost hand changes to. So whatever is
    held from a gesture's event can be let go at the next one with the same face and side.
    """

    def __init__(self) -> None:
        self._histories: dict[int, _HandHistory] = {}

    def update(
        self,
        hands: Sequence[TrackedHand],
        faces: Sequence[Face],
        elapsed: float,
        smoothing: float,
        events: list[Event],
    ) -> list[tuple[TrackedHand, HandShape]]:
        """Each hand of the next frame with its shape. What happened is added to `events`."""
        lost = self._histories
        followed = {hand.id: lost.pop(hand.id) for hand in hands if hand.id in lost}
        for hand in hands:
            if hand.id not in followed:
                same = [id for id, history in lost.items() if _may_be(history.hand, hand)]
                followed[hand.id] = lost.pop(same[0]) if same else _HandHistory(hand)
        for history in lost.values():
            history.miss(elapsed, events)
        self._histories = followed | {id: h for id, h in lost.items() if h.absent < _FORGET}
        owners: dict[int | None, Face] = {face.id: face for face in faces}
        return [
            (
                hand,
                followed[hand.id].update(hand, owners.get(hand.face), elapsed, smoothing, events),
            )
            for hand in hands
        ]


def _may_be(lost: TrackedHand, found: TrackedHand) -> bool:
    return lost.side is found.side and (lost.face == found.face or None in (lost.face, found.face))
