"""Keeping gesture events in step with the hands, so that a receiver never holds a stale gesture.

A tracker's own events already are. A lost packet, a take that loops, a new source or tracker, and
turning hands off all break that.
"""

from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from perception.names import EventKind, HandGesture, Side
from perception.reading import Event, Reading

_MAX_HOLD: Final = 0.5
"""Seconds that a lost hand keeps its gesture. The tracker's own `none` comes sooner."""

_Key = tuple[int | None, Side]


class ShownGestures(NamedTuple):
    """Each hand's last gesture, unless that was `none`, and when the hand was last seen."""

    held: Mapping[_Key, tuple[HandGesture, float]] = {}

    def of(self, face: int, side: Side) -> HandGesture | None:
        """The gesture of a hand, which outlasts a short dropout."""
        return self.held[face, side][0] if (face, side) in self.held else None

    def endings(self) -> tuple[Event, ...]:
        """The events that end every gesture."""
        none = HandGesture.NONE
        return tuple(Event.of(EventKind.GESTURE, face, none, side) for face, side in self.held)

    def advance(self, reading: Reading) -> tuple[ShownGestures, tuple[Event, ...]]:
        """The next state, and the reading's events with one `gesture` for each change."""
        held, now, none = dict(self.held), reading.time, HandGesture.NONE

        def change(key: _Key, gesture: HandGesture) -> Iterator[Event]:
            before, _ = held.pop(key, (none, now))
            if gesture != none:
                held[key] = gesture, now
            if gesture != before:
                yield Event.of(EventKind.GESTURE, key[0], gesture, key[1])

        events: list[Event] = []
        for event in reading.events:
            if event.kind == EventKind.GESTURE and event.side:
                events += change((event.face, event.side), HandGesture(event.name))
                continue
            for side in Side if event.kind == EventKind.LEAVE else ():
                events += change((event.face, side), none)
            events.append(event)
        # Two hands with no owner may be of one side.
        seen: dict[_Key, list[HandGesture]] = {}
        for hand in reading.hands:
            seen.setdefault((hand.face, hand.side), []).append(hand.gesture)
        for key, gestures in seen.items():
            told, _ = held.get(key, (none, now))
            events += change(key, told if told in gestures else gestures[0])
        followed = reading.follows_hands or reading.hands
        for key, (_, time) in list(held.items()):
            if not followed or abs(now - time) > _MAX_HOLD:
                events += change(key, none)
        return ShownGestures(held), tuple(events)
