"""The state that OSC profiles encode: a reading with its faces assigned to stable slots.

Slots give receivers fixed addresses, such as `/mien/face/0`, whatever the tracker's face ids are.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from avatar.gesture_events import ShownGestures
from avatar.no_face import NO_FACE, leave_event
from perception.names import Emotion, EventKind, Expression, Side
from perception.reading import Event, Face, Hand, Reading

_MAX_HOLD = 2.0
"""Seconds that a lost face keeps its slot. `leave` comes sooner, but an edited take may lack it."""


class FaceSlot(NamedTuple):
    """A face as last seen, which is held through a tracking dropout. Times are in seconds.

    `changed_at` is when its emotion replaced `previous_emotion`, for cross-fading.
    """

    face: Face = NO_FACE
    visible: bool = False
    last_seen: float = 0.0
    previous_emotion: Expression = Emotion.NEUTRAL
    changed_at: float = -math.inf

    def advance(self, face: Face, now: float) -> FaceSlot:
        """The slot when its face is seen again."""
        if face.emotion == self.face.emotion:
            return FaceSlot(face, True, now, self.previous_emotion, self.changed_at)
        return FaceSlot(face, True, now, self.face.emotion, self.last_seen)


@dataclass(frozen=True, slots=True)
class OscFrame:
    """One frame's reading, with its faces in their slots. Immutable: `advance` makes the next.

    A slot that has been used remains, empty, so that receivers get rest values for it. `main` is
    the main face's slot, or -1, and `number` counts frames from 1. `entered` holds the ids between
    their `enter` and `leave` events. `lost_face` is the main face, in the frame that loses it.
    `expressions` has the levels of those that hotkeys show, and 0 for those that they have shown.

    `owned` has the slots' hands by face id and side. `unowned` has the other hands, then None for
    each further place that one has had. Once a reading `follows_hands`, all later ones do. The
    `final` frame is the last to be sent.

    `follows_voice` holds from the first voice on, so that receivers get rest values when it ends.
    `picture_size` is that of the last reading with a picture, in which a held face was seen.
    """

    reading: Reading = Reading(0.0, (), (), (1, 1))  # noqa: RUF009 (it is frozen)
    slots: tuple[FaceSlot, ...] = (FaceSlot(),)
    main: int = -1
    number: int = 0
    entered: frozenset[int] = frozenset()
    lost_face: Face = NO_FACE
    expressions: Mapping[str, float] = field(default_factory=dict)
    gestures: ShownGestures = field(default_factory=ShownGestures)
    owned: Mapping[tuple[int, Side], Hand] = field(default_factory=dict)
    unowned: tuple[Hand | None, ...] = ()
    follows_voice: bool = False
    picture_size: tuple[int, int] = (1, 1)
    final: bool = False

    @property
    def main_slot(self) -> FaceSlot:
        """The main face's slot, or an empty one."""
        return self.slots[self.main] if self.main >= 0 else FaceSlot()

    @property
    def face(self) -> Face:
        """The main face, or `NO_FACE`."""
        return self.main_slot.face

    @property
    def is_sound_alone(self) -> bool:
        """Whether the voice stands in for a face."""
        return not (self.reading.has_picture or self.main >= 0 or self.final)

    def advance(
        self, reading: Reading, max_faces: int = 1, expressions: Mapping[str, float] | None = None
    ) -> OscFrame:
        """The next frame, when up to `max_faces` are tracked."""
        entered, gestures = self.entered, self.gestures
        if reading.follows_hands or reading.hands or self.reading.follows_hands:
            gestures, events = gestures.advance(reading)
            reading = replace(reading, events=events, follows_hands=True)
        if reading.events:
            reading = replace(reading, events=tuple(self._with_neutral_resets(reading.events)))
            for kind, face, *_ in reading.events:
                if kind == EventKind.ENTER and face is not None:
                    entered |= {face}
                elif kind == EventKind.LEAVE:
                    entered -= {face}
        slots = self._assign_slots(reading, entered, max_faces)
        ids = [slot.face.id for slot in slots]
        main = reading.faces[0].id if reading.faces else self.face.id
        index = ids.index(main) if main != NO_FACE.id and main in ids else -1
        number, lost_face = self.number % (2**31 - 1) + 1, self.face if index < 0 else NO_FACE
        levels = dict.fromkeys(self.expressions, 0.0) | dict(expressions or {})
        owned, unowned = self._assign_hands(reading, ids)
        heard = self.follows_voice or reading.voice is not None
        size = reading.size if reading.has_picture else self.picture_size
        return OscFrame(
            reading, tuple(slots), index, number, entered, lost_face, levels, gestures,
            owned, unowned, heard, size,
        )  # fmt: skip

    def cleared(self) -> OscFrame:
        """The next frame, in which every face has left and nothing is heard."""
        events = (*self.gestures.endings(), *map(leave_event, sorted(self.entered)))
        empty = replace(self.reading, faces=(), events=events, hands=(), bodies=(), voice=None)
        return replace(self.advance(empty), final=True)

    def _assign_hands(
        self, reading: Reading, ids: list[int]
    ) -> tuple[dict[tuple[int, Side], Hand], tuple[Hand | None, ...]]:
        owned: dict[tuple[int, Side], Hand] = {}
        unowned: list[Hand] = []
        for hand in reading.hands:
            if hand.face is None or hand.face not in ids or (hand.face, hand.side) in owned:
                unowned.append(hand)
            else:
                owned[hand.face, hand.side] = hand
        return owned, (*unowned, *[None] * (len(self.unowned) - len(unowned)))

    def _assign_slots(
        self, reading: Reading, entered: frozenset[int], max_faces: int
    ) -> list[FaceSlot]:
        unassigned, now, slots = {face.id: face for face in reading.faces}, reading.time, []
        for slot in self.slots:
            if face := unassigned.pop(slot.face.id, None):
                slots.append(slot.advance(face, now))
            elif slot.face.id in entered and abs(now - slot.last_seen) < _MAX_HOLD:
                slots.append(slot._replace(visible=False))
            else:
                slots.append(FaceSlot())
        for face in unassigned.values():
            index = _free_slot(slots, max_faces)
            slots[index : index + 1] = [FaceSlot(face, True, now)]
        return slots

    def _with_neutral_resets(self, events: Iterable[Event]) -> Iterator[Event]:
        """Reset the emotion before a `leave`, for receivers that follow only the events."""
        neutral = Emotion.NEUTRAL
        shown: dict[int | None, str] = {slot.face.id: slot.face.emotion for slot in self.slots}
        for event in self._with_implied_leaves(events):
            if event.kind == EventKind.EMOTION:
                shown[event.face] = event.name
            elif event.kind == EventKind.LEAVE and shown.get(event.face, neutral) != neutral:
                yield Event.of(EventKind.EMOTION, event.face, neutral)
            yield event

    def _with_implied_leaves(self, events: Iterable[Event]) -> Iterator[Event]:
        """When a take loops, its faces enter again without having left."""
        entered_ids = set[int | None](self.entered)
        for event in events:
            if event.kind == EventKind.LEAVE:
                entered_ids.discard(event.face)
            elif event.kind == EventKind.ENTER and event.face in entered_ids:
                yield Event.of(EventKind.LEAVE, event.face)
            yield event


def _free_slot(slots: list[FaceSlot], max_faces: int) -> int:
    """The lowest free slot, else the stalest held one: with one face tracked, it must be slot 0."""
    if free := [index for index, slot in enumerate(slots) if slot.face is NO_FACE]:
        return free[0]
    held = [(slot.last_seen, index) for index, slot in enumerate(slots) if not slot.visible]
    return min(held)[1] if held and len(slots) >= max_faces else len(slots)
