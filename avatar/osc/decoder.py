"""The `mien` profile from another Mien, decoded back into readings."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Final
from urllib.parse import quote

import numpy as np

from avatar.osc.packets import Atom, as_int
from perception.landmarks import POINTS
from perception.names import (
    BLENDSHAPES,
    MOST_FACES,
    MOST_OWN,
    Emotion,
    EventKind,
    Expression,
    Mouth,
    OwnExpression,
    Valence,
)
from perception.reading import Box, Event, Face, Gaze, Head, Reading

# MERGED from avatar.osc.retelling:
# Another Mien's events, made whole: the state shows which of them were lost or came too early.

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


class EventReconciler:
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


Check = Callable[[Sequence[Atom]], Any]

_FACE = "/mien/face/"
_LARGEST_SIDE = 2**15
_MOUTHS = {each.code: each for each in Mouth}


def _numbers(count: int, least: float, most: float) -> Check:
    def check(values: Sequence[Atom]) -> Any:
        fit = [each for each in values if not isinstance(each, str) and least <= each <= most]
        if not len(fit) == len(values) == count:
            raise ValueError(f"not {count} numbers from {least} to {most}")
        return tuple(map(float, fit)) if count > 1 else float(fit[0])

    return check


def _one(convert: Callable[..., Any], *bounds: int) -> Check:
    def check(values: Sequence[Atom]) -> Any:
        (value,) = values
        return convert(value, *bounds)

    return check


_weight, _point, _code = _numbers(1, 0, 1), _numbers(3, -16, 16), _one(as_int)
_SHAPES = {name: f"shape/{name}" for name in BLENDSHAPES}
_POINTS = [f"landmark/{number}" for number in range(POINTS)]
_FIELDS: Final[dict[str, Check]] = {
    "id": _one(as_int, -1),
    **dict.fromkeys(("present", "visible", "code", "mouth"), _code),
    **dict.fromkeys(("name", "mouthName"), _one(str)),
    "valence": _one(Valence),
    "box": _numbers(4, -16, 16),
    "head": _numbers(3, -180, 180),
    "position": _numbers(3, -1000, 1000),
    "gaze": _numbers(2, -180, 180),
    "landmarks": _one(as_int, 0, POINTS),
    **dict.fromkeys(_POINTS, _point),
    **dict.fromkeys(("intensity", *_SHAPES.values()), _weight),
    **dict.fromkeys((f"score/{each}" for each in Emotion), _weight),
}
_UNNEEDED = {f"/mien/{each}" for each in ("time", "faces", "code", "name", "heartbeat")}
_EVENTS = {f"/mien/{each}": each for each in EventKind}


class MienDecoder:
    """Gathers one sender's messages. What a lost packet held keeps its last value."""

    def __init__(self) -> None:
        self._size = (640, 360)
        self._main = 0
        self._slots: dict[str, dict[str, Any]] = {str(n): {} for n in range(MOST_FACES)}
        self._own: dict[str, OwnExpression] = {}
        self._reteller = EventReconciler()

    def hear(self, address: str, values: Sequence[Atom], now: float) -> Reading | None:
        """Take in a message, or raise `ValueError`. The end of a frame gives its reading."""
        if address.startswith(_FACE):
            self._set(*address.removeprefix(_FACE).partition("/")[::2], values)
        elif address in _EVENTS:
            self._event(_EVENTS[address], values)
        elif address == "/mien/size":
            width, height = (as_int(each, 1, _LARGEST_SIDE) for each in values)
            self._size = width, height
        elif address == "/mien/main":
            self._main = _one(as_int, -1, MOST_FACES - 1)(values)
        elif address == "/mien/expression":
            self._learn(values)
        elif address == "/mien/frame":
            return self._reading(now)
        elif address not in _UNNEEDED:
            raise ValueError("no such address")
        return None

    def silence(self, now: float) -> Reading:
        """The reading while nothing comes: everyone has left, and the next sender starts anew."""
        for fields in self._slots.values():
            fields.clear()
        self._own.clear()
        return self._reading(now)

    def _set(self, place: str, field: str, values: Sequence[Atom]) -> None:
        check = _weight if field in self._own else _FIELDS.get(field)
        if check is None or place not in self._slots:
            raise ValueError("no such address")
        self._slots[place][field] = check(values)

    def _learn(self, values: Sequence[Atom]) -> None:
        code, name = values
        own = OwnExpression(str(name), as_int(code))
        known = self._own | {f"score/{quote(own)}": own}
        if len(known) > MOST_OWN:
            raise ValueError("too many expressions")
        self._own = known

    def _expression(self, code: int) -> Expression | None:
        known: tuple[Expression, ...] = (*Emotion, *self._own.values())
        return next((each for each in known if each.code == code), None)

    def _event(self, kind: EventKind, values: Sequence[Atom]) -> None:
        face, label = _code(values[:1]), None
        if kind in (EventKind.EMOTION, EventKind.MOUTH):
            find = self._expression if kind == EventKind.EMOTION else _MOUTHS.get
            if (label := find(_code(values[1:2]))) is None:
                raise ValueError("no such code")
        self._reteller.hear(kind, face, label)

    def _reading(self, now: float) -> Reading:
        places = sorted(self._slots, key=lambda place: place != str(self._main))
        present = {f["id"]: f for place in places if (f := self._slots[place]).get("id", -1) >= 0}
        faces = tuple(self._face(fields) for fields in present.values() if fields.get("visible", 1))
        reading = Reading(now, faces, (), self._size, tuple(self._own.values()))
        return replace(reading, events=self._reteller.events(reading, present.keys()))

    def _face(self, fields: dict[str, Any]) -> Face:
        get, (width, height) = fields.get, self._size
        x, y, across, down = get("box", (0, 0, 0, 0))
        yaw, pitch, roll = get("head", (0, 0, 0))
        points = [get(each, (0, 0, 0)) for each in _POINTS[: get("landmarks", 0)]]
        scores = {each: get(f"score/{each}", 0.0) for each in Emotion}
        own = {each: get(field, 0.0) for field, each in self._own.items()}
        return Face(
            id=fields["id"],
            box=Box(x * width, y * height, across * width, down * height),
            landmarks=(np.reshape(points, (-1, 3)) * (width, height, width)).astype(np.float32),
            head=Head(yaw, pitch, roll, get("position", (0, 0, -0.5))),
            gaze=Gaze(*get("gaze", (0, 0))),
            blendshapes={name: get(field, 0.0) for name, field in _SHAPES.items()},
            emotion=self._expression(get("code", 0)) or Emotion.NEUTRAL,
            emotion_scores=dict((*scores.items(), *own.items())),
            valence=get("valence", Valence.NEUTRAL),
            mouth=_MOUTHS.get(get("mouth", 0), Mouth.NEUTRAL),
            intensity=get("intensity", 0.0),
        )
