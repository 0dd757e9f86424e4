"""Who is there, in fixed slots, so that a patch can listen to one address whoever walks up."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from avatar.no_face import NO_FACE, leave_event
from perception.names import Emotion, EventKind, Expression
from perception.reading import Event, Face, Reading

_LONGEST_HOLD = 2.0
"""Seconds. The tracker's `leave_event` comes sooner; an edited take may have none."""


class FaceSlot(NamedTuple):
    """A face as it was last seen, and when. It is held through a gap in tracking.

    `changed` is when its emotion took the place of the `former` one.
    """

    face: Face = NO_FACE
    visible: bool = False
    seen: float = 0.0
    former: Expression = Emotion.NEUTRAL
    changed: float = -math.inf

    def advance(self, face: Face, now: float) -> FaceSlot:
        """The slot when its face is seen again."""
        if face.emotion == self.face.emotion:
            return FaceSlot(face, True, now, self.former, self.changed)
        return FaceSlot(face, True, now, self.face.emotion, self.seen)


@dataclass(frozen=True, slots=True)
class OscFrame:
    """What the profiles encode: a frame's reading, with its faces in their slots.

    A slot that has been used stays, empty, so that its receivers are told to rest. `main` is the
    main face's slot, or -1, and `frame` counts from 1. `gone` is the frame before's main face if
    there is none now.
    """

    reading: Reading = Reading(0.0, (), (), (1, 1))  # noqa: RUF009 (it is frozen)
    slots: tuple[FaceSlot, ...] = (FaceSlot(),)
    main: int = -1
    frame: int = 0
    entered: frozenset[int] = frozenset()
    gone: Face = NO_FACE

    @property
    def slot(self) -> FaceSlot:
        """The main face's slot, or an empty one."""
        return self.slots[self.main] if self.main >= 0 else FaceSlot()

    @property
    def face(self) -> Face:
        """The main face, or `NO_FACE`."""
        return self.slot.face

    def advance(self, reading: Reading, most: int = 1) -> OscFrame:
        """The room at the next frame, when up to `most` faces are followed."""
        entered = self.entered
        if reading.events:
            reading = replace(reading, events=tuple(self._with_rests(reading.events)))
            for kind, face, *_ in reading.events:
                if kind == EventKind.ENTER:
                    entered |= {face}
                elif kind == EventKind.LEAVE:
                    entered -= {face}
        slots = self._seated(reading, entered, most)
        ids = [slot.face.id for slot in slots]
        main = reading.faces[0].id if reading.faces else self.face.id
        place = ids.index(main) if main != NO_FACE.id and main in ids else -1
        frame, gone = self.frame % (2**31 - 1) + 1, self.face if place < 0 else NO_FACE
        return OscFrame(reading, tuple(slots), place, frame, entered, gone)

    def emptied(self) -> OscFrame:
        """The room after everyone has left."""
        events = tuple(map(leave_event, sorted(self.entered)))
        return self.advance(replace(self.reading, faces=(), events=events))

    def _seated(self, reading: Reading, entered: frozenset[int], most: int) -> list[FaceSlot]:
        waiting, now, slots = {face.id: face for face in reading.faces}, reading.time, []
        for slot in self.slots:
            if face := waiting.pop(slot.face.id, None):
                slots.append(slot.advance(face, now))
            elif slot.face.id in entered and abs(now - slot.seen) < _LONGEST_HOLD:
                slots.append(slot._replace(visible=False))
            else:
                slots.append(FaceSlot())
        for face in waiting.values():
            place = _place_for_newcomer(slots, most)
            slots[place : place + 1] = [FaceSlot(face, True, now)]
        return slots

    def _with_rests(self, events: Iterable[Event]) -> Iterator[Event]:
        """A receiver that follows the events alone must not keep a smile that has left."""
        neutral = Emotion.NEUTRAL
        shown: dict[int, str] = {slot.face.id: slot.face.emotion for slot in self.slots}
        for event in self._with_leaves(events):
            if event.kind == EventKind.EMOTION:
                shown[event.face] = event.name
            elif event.kind == EventKind.LEAVE and shown.get(event.face, neutral) != neutral:
                yield Event(EventKind.EMOTION, event.face, neutral.code, neutral)
            yield event

    def _with_leaves(self, events: Iterable[Event]) -> Iterator[Event]:
        """When a take loops, its faces enter again without having left."""
        inside = set(self.entered)
        for event in events:
            if event.kind == EventKind.LEAVE:
                inside.discard(event.face)
            elif event.kind == EventKind.ENTER and event.face in inside:
                yield leave_event(event.face)
            yield event


def _place_for_newcomer(slots: list[FaceSlot], most: int) -> int:
    """The lowest free slot. With one face followed, that face must be in slot 0, held or not."""
    if free := [place for place, slot in enumerate(slots) if slot.face is NO_FACE]:
        return free[0]
    held = [(slot.seen, place) for place, slot in enumerate(slots) if not slot.visible]
    return min(held)[1] if held and len(slots) >= most else len(slots)
