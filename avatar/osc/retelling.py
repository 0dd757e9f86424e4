"""Another Mien's events, made whole: the state shows which of them were lost or came too early."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Final

from perception.names import Emotion, EventKind, Expression, Mouth
from perception.reading import Event, Reading

MOST_EVENTS: Final = 256
"""How many may wait at once."""

Label = Expression | Mouth

_ENTERED_BY = 0.5
"""Seconds in a slot after which a face's `enter` must have been missed."""


@dataclass
class _Told:
    since: float
    entered: bool = False
    labels: dict[EventKind, Label] = field(
        default_factory=lambda: {EventKind.EMOTION: Emotion.NEUTRAL, EventKind.MOUTH: Mouth.NEUTRAL}
    )


class Reteller:
    """Gives each face one `enter`, an event for each change of label, and one `leave`."""

    def __init__(self) -> None:
        self._heard: deque[tuple[EventKind, int, Label | None]] = deque(maxlen=MOST_EVENTS)
        self._told: dict[int, _Told] = {}

    def hear(self, kind: EventKind, face: int, label: Label | None) -> None:
        """Note an event of the frame that is arriving."""
        self._heard.append((kind, face, label))

    def events(self, reading: Reading, present: Collection[int]) -> tuple[Event, ...]:
        """The events of a frame, given the ids of all who have a slot in it."""
        for id in present:
            self._told.setdefault(id, _Told(reading.time))
        claims = chain(self._heard, self._implied(reading, present))
        events = tuple(
            Event(kind, face, label.code if label else 0, label or kind)
            for kind, face, label in claims
            if self._is_news(kind, face, label, reading.time)
        )
        self._heard.clear()
        self._told = {id: self._told[id] for id in present}
        return events

    def _implied(
        self, reading: Reading, present: Collection[int]
    ) -> Iterator[tuple[EventKind, int, Label | None]]:
        for id in sorted(self._told.keys() - present):
            yield EventKind.LEAVE, id, None
        for face in reading.faces:
            if reading.time - self._told[face.id].since >= _ENTERED_BY:
                yield EventKind.ENTER, face.id, None
            if self._told[face.id].entered:
                yield EventKind.EMOTION, face.id, face.emotion
                yield EventKind.MOUTH, face.id, face.mouth

    def _is_news(self, kind: EventKind, face: int, label: Label | None, now: float) -> bool:
        if (told := self._told.get(face)) is None:
            return False
        if kind == EventKind.LEAVE:
            self._told[face] = _Told(now)
            return told.entered
        if kind == EventKind.ENTER:
            before, told.entered = told.entered, True
            return not before
        if label:
            last, told.labels[kind] = told.labels[kind], label
            return last != label
        return True
