"""Decoding the `mien` profile, as another Mien sends it, back into readings."""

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

MAX_QUEUED_EVENTS: Final = 256
_ENTER_TIMEOUT = 0.5
"""Seconds in a slot after which a face's `enter` must have been missed."""

_Validator = Callable[[Sequence[Atom]], Any]

_FACE_PREFIX = "/mien/face/"
_MAX_IMAGE_SIDE = 2**15
_MOUTHS = {each.code: each for each in Mouth}
_REST_LABELS = {EventKind.EMOTION: Emotion.NEUTRAL.value, EventKind.MOUTH: Mouth.NEUTRAL.value}


def _numbers(count: int, low: float, high: float) -> _Validator:
    def validate(values: Sequence[Atom]) -> Any:
        valid = [each for each in values if not isinstance(each, str) and low <= each <= high]
        if not len(valid) == len(values) == count:
            raise ValueError(f"not {count} numbers from {low} to {high}")
        return tuple(map(float, valid)) if count > 1 else float(valid[0])

    return validate


def _single(convert: Callable[..., Any], *bounds: int) -> _Validator:
    def validate(values: Sequence[Atom]) -> Any:
        (value,) = values
        return convert(value, *bounds)

    return validate


_weight, _point, _code = _numbers(1, 0, 1), _numbers(3, -16, 16), _single(as_int)
_SHAPES = {name: f"shape/{name}" for name in BLENDSHAPES}
_POINTS = [f"landmark/{number}" for number in range(POINTS)]
_FIELDS: Final[dict[str, _Validator]] = {
    "id": _single(as_int, -1),
    **dict.fromkeys(("present", "visible", "code", "mouth"), _code),
    **dict.fromkeys(("name", "mouthName"), _single(str)),
    "valence": _single(Valence),
    "box": _numbers(4, -16, 16),
    "head": _numbers(3, -180, 180),
    "position": _numbers(3, -1000, 1000),
    "gaze": _numbers(2, -180, 180),
    "landmarks": _single(as_int, 0, POINTS),
    **dict.fromkeys(_POINTS, _point),
    **dict.fromkeys(("intensity", *_SHAPES.values()), _weight),
    **dict.fromkeys((f"score/{each}" for each in Emotion), _weight),
}
_IGNORED = {f"/mien/{each}" for each in ("time", "faces", "code", "name", "heartbeat")}
_EVENTS = {f"/mien/{each}": each for each in EventKind}


class MienDecoder:
    """Accumulates one sender's messages into frames. What a lost packet held stays as it was."""

    def __init__(self) -> None:
        self._size = (640, 360)
        self._main = 0
        self._slots: dict[str, dict[str, Any]] = {str(n): {} for n in range(MOST_FACES)}
        self._own: dict[str, OwnExpression] = {}
        self._reconciler = EventReconciler()

    def feed(self, address: str, values: Sequence[Atom], now: float) -> Reading | None:
        """Validate and store a message, or raise `ValueError`. A frame's last gives its reading."""
        if address.startswith(_FACE_PREFIX):
            self._set(*address.removeprefix(_FACE_PREFIX).partition("/")[::2], values)
        elif address in _EVENTS:
            self._event(_EVENTS[address], values)
        elif address == "/mien/size":
            width, height = (as_int(each, 1, _MAX_IMAGE_SIDE) for each in values)
            self._size = width, height
        elif address == "/mien/main":
            self._main = _single(as_int, -1, MOST_FACES - 1)(values)
        elif address == "/mien/expression":
            self._add_expression(values)
        elif address == "/mien/frame":
            return self._reading(now)
        elif address not in _IGNORED:
            raise ValueError("no such address")
        return None

    def reset(self, now: float) -> Reading:
        """Forget the sender, and return the reading in which all of its faces leave."""
        for fields in self._slots.values():
            fields.clear()
        self._own.clear()
        return self._reading(now)

    def _set(self, slot: str, field: str, values: Sequence[Atom]) -> None:
        validate = _weight if field in self._own else _FIELDS.get(field)
        if validate is None or slot not in self._slots:
            raise ValueError("no such address")
        self._slots[slot][field] = validate(values)

    def _add_expression(self, values: Sequence[Atom]) -> None:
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
        self._reconciler.received.append(Event.of(kind, face, label))

    def _reading(self, now: float) -> Reading:
        slots = sorted(self._slots, key=lambda slot: slot != str(self._main))
        present = {f["id"]: f for slot in slots if (f := self._slots[slot]).get("id", -1) >= 0}
        faces = tuple(self._face(fields) for fields in present.values() if fields.get("visible", 1))
        reading = Reading(now, faces, (), self._size, tuple(self._own.values()))
        return replace(reading, events=self._reconciler.events(reading, present.keys()))

    def _face(self, fields: dict[str, Any]) -> Face:
        get, (width, height) = fields.get, self._size
        x, y, box_width, box_height = get("box", (0, 0, 0, 0))
        yaw, pitch, roll = get("head", (0, 0, 0))
        points = [get(each, (0, 0, 0)) for each in _POINTS[: get("landmarks", 0)]]
        scores = {each: get(f"score/{each}", 0.0) for each in Emotion}
        own = {each: get(field, 0.0) for field, each in self._own.items()}
        return Face(
            id=fields["id"],
            box=Box(x * width, y * height, box_width * width, box_height * height),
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


@dataclass
class _FaceState:
    since: float
    entered: bool = False
    labels: dict[EventKind, str] = field(default_factory=_REST_LABELS.copy)


class EventReconciler:
    """Repairs lost, repeated and early events, by comparing them with each frame's state.

    Each face gets one `enter`, an event for each change of label, and one `leave`. `received` holds
    the events of the frame that is arriving.
    """

    def __init__(self) -> None:
        self.received: deque[Event] = deque(maxlen=MAX_QUEUED_EVENTS)
        self._states: dict[int, _FaceState] = {}

    def events(self, reading: Reading, present: Collection[int]) -> tuple[Event, ...]:
        """The events of a frame, given the ids of all who have a slot in it."""
        for id in present:
            self._states.setdefault(id, _FaceState(reading.time))
        candidates = chain(self.received, self._implied(reading, present))
        events = tuple(event for event in candidates if self._accept(event, reading.time))
        self.received.clear()
        self._states = {id: self._states[id] for id in present}
        return events

    def _implied(self, reading: Reading, present: Collection[int]) -> Iterator[Event]:
        for id in sorted(self._states.keys() - present):
            yield Event.of(EventKind.LEAVE, id)
        for face in reading.faces:
            if reading.time - self._states[face.id].since >= _ENTER_TIMEOUT:
                yield Event.of(EventKind.ENTER, face.id)
            if self._states[face.id].entered:
                yield Event.of(EventKind.EMOTION, face.id, face.emotion)
                yield Event.of(EventKind.MOUTH, face.id, face.mouth)

    def _accept(self, event: Event, now: float) -> bool:
        """Apply an event to its face's state, and say whether it should be passed on."""
        kind, face, _, label, _ = event
        if (state := self._states.get(face)) is None:
            return False
        if kind == EventKind.LEAVE:
            self._states[face] = _FaceState(now)
            return state.entered
        if kind == EventKind.ENTER:
            before, state.entered = state.entered, True
            return not before
        if kind in state.labels:
            last, state.labels[kind] = state.labels[kind], label
            return last != label
        return True
