"""Decoding the `mien` profile, as another Mien sends it, back into readings."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Final
from urllib.parse import quote

import numpy as np

from avatar.gesture_events import ShownGestures
from avatar.osc.mien import BODY_FIELDS, HAND_FIELDS, VOICE
from avatar.osc.packets import Atom, as_int
from perception.landmarks import POINTS
from perception.names import (
    BLENDSHAPES,
    MOST_FACES,
    MOST_HANDS,
    MOST_OWN,
    VISEMES,
    Emotion,
    EventKind,
    Expression,
    HandGesture,
    Mouth,
    OwnExpression,
    Side,
    Valence,
)
from perception.reading import (
    NO_PICTURE,
    Body,
    Box,
    Event,
    Face,
    Floats,
    Gaze,
    Hand,
    Head,
    Reading,
    Voice,
)

MAX_QUEUED_EVENTS: Final = 256
_ENTER_TIMEOUT = 0.5
"""Seconds in a slot after which a face's `enter` must have been missed."""

_Validator = Callable[[Sequence[Atom]], Any]

_FACE_PREFIX, _HAND_PREFIX = "/mien/face/", "/mien/hand/"
_MAX_IMAGE_SIDE = 2**15
_MOUTHS = {each.code: each for each in Mouth}
_GESTURES = {each.code: each for each in HandGesture}
_LABELS: Final[dict[EventKind, Callable[[int], Mouth | HandGesture | None]]] = {
    EventKind.MOUTH: _MOUTHS.get,
    EventKind.GESTURE: _GESTURES.get,
}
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


def _quaternion(values: Sequence[Atom]) -> Any:
    rotation = _numbers(4, -1.001, 1.001)(values)
    if abs(math.hypot(*rotation) - 1) > 0.1:
        raise ValueError("not a rotation")
    return rotation


_weight, _point, _code = _numbers(1, 0, 1), _numbers(3, -16, 16), _single(as_int)
_SHAPES = {name: f"shape/{name}" for name in BLENDSHAPES}
_POINTS = [f"landmark/{number}" for number in range(POINTS)]
_place = _numbers(3, -1000, 1000)
_HAND: Final[dict[str, _Validator]] = {
    **dict.fromkeys(("present", "gesture"), _code),
    **dict.fromkeys(("side", "gestureName"), _single(str)),
    "curls": _numbers(HAND_FIELDS["curls"], 0, 1),
    "position": _place,
    "rotation": _quaternion,
    "angles": _numbers(HAND_FIELDS["angles"], -720, 720),
    "points": _numbers(HAND_FIELDS["points"], -16, 16),
}
_FIELDS: Final[dict[str, _Validator]] = {
    "id": _single(as_int, -1),
    **dict.fromkeys(("present", "visible", "code", "mouth"), _code),
    **dict.fromkeys(("name", "mouthName"), _single(str)),
    "valence": _single(Valence),
    "box": _numbers(4, -16, 16),
    "head": _numbers(3, -180, 180),
    "position": _place,
    "gaze": _numbers(2, -180, 180),
    "landmarks": _single(as_int, 0, POINTS),
    **dict.fromkeys(_POINTS, _point),
    **dict.fromkeys(("intensity", "speaking", *_SHAPES.values()), _weight),
    **dict.fromkeys((f"score/{each}" for each in Emotion), _weight),
    **{f"hand/{side}/{name}": each for side in Side for name, each in _HAND.items()},
    "body/present": _code,
    **dict.fromkeys((f"body/{name}" for name in BODY_FIELDS), _place),
}
_VISEMES = {name: f"viseme/{name}" for name in VISEMES}
_VOICE: Final[dict[str, _Validator]] = {
    "present": _code,
    "speaker": _single(as_int, -1),
    **dict.fromkeys(("level", *_VISEMES.values()), _weight),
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
        self._unowned: dict[str, dict[str, Any]] = {str(n): {} for n in range(MOST_HANDS)}
        self._follows_hands = False
        self._voice: dict[str, Any] = {}
        self._gestures = ShownGestures()
        self._reconciler = EventReconciler()

    def feed(self, address: str, values: Sequence[Atom], now: float) -> Reading | None:
        """Validate and store a message, or raise `ValueError`. A frame's last gives its reading."""
        if address.startswith(_FACE_PREFIX):
            self._set(*address.removeprefix(_FACE_PREFIX).partition("/")[::2], values)
        elif address.startswith(_HAND_PREFIX):
            self._set_unowned(*address.removeprefix(_HAND_PREFIX).partition("/")[::2], values)
        elif address.startswith(VOICE):
            self._set_voice(address.removeprefix(VOICE), values)
        elif address == "/mien/hands":
            self._follows_hands = True
        elif address in _EVENTS:
            self._event(_EVENTS[address], values)
        elif address == "/mien/size" and tuple(values) == NO_PICTURE:
            self._size = NO_PICTURE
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
        for fields in (*self._slots.values(), *self._unowned.values(), self._voice):
            fields.clear()
        self._own.clear()
        self._follows_hands = False
        self._reconciler.received += self._gestures.endings()
        return self._reading(now)

    def _set(self, slot: str, field: str, values: Sequence[Atom]) -> None:
        if field.startswith("bone/"):
            # They follow from the hands and the body.
            return
        validate = _weight if field in self._own else _FIELDS.get(field)
        if validate is None or slot not in self._slots:
            raise ValueError("no such address")
        self._slots[slot][field] = validate(values)

    def _set_unowned(self, place: str, field: str, values: Sequence[Atom]) -> None:
        if field not in _HAND or place not in self._unowned:
            raise ValueError("no such address")
        self._unowned[place][field] = _HAND[field](values)

    def _set_voice(self, field: str, values: Sequence[Atom]) -> None:
        if field not in _VOICE:
            raise ValueError("no such address")
        self._voice[field] = _VOICE[field](values)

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
        side = _single(Side)(values[-1:]) if kind in (EventKind.GESTURE, EventKind.WAVE) else None
        face, label = _single(as_int, -1 if side else 0)(values[:1]), None
        find = self._expression if kind == EventKind.EMOTION else _LABELS.get(kind)
        if find and (label := find(_code(values[1:2]))) is None:
            raise ValueError("no such code")
        self._reconciler.received.append(Event.of(kind, None if face < 0 else face, label, side))

    def _reading(self, now: float) -> Reading:
        seen = self._size != NO_PICTURE
        slots = sorted(self._slots if seen else (), key=lambda slot: slot != str(self._main))
        present = {f["id"]: f for slot in slots if (f := self._slots[slot]).get("id", -1) >= 0}
        faces = tuple(self._face(fields) for fields in present.values() if fields.get("visible", 1))
        own, voice = tuple(self._own.values()), _voice(self._voice)
        reading = Reading(now, faces, (), self._size, own, voice=voice)
        reading = replace(reading, events=self._reconciler.events(reading, present.keys()))
        if self._follows_hands and seen:
            bodies = tuple(filter(None, map(_body, present.values())))
            hands = tuple(filter(None, self._hands(present)))
            reading = replace(reading, hands=hands, bodies=bodies, follows_hands=True)
        self._gestures, events = self._gestures.advance(reading)
        return replace(reading, events=events)

    def _hands(self, present: dict[int, dict[str, Any]]) -> Iterator[Hand | None]:
        for id, fields in present.items():
            yield from (self._hand(fields, f"hand/{side}/", side, id) for side in Side)
        for fields in self._unowned.values():
            if fields.get("side") in Side:
                yield self._hand(fields, "", Side(fields["side"]), None)

    def _hand(self, fields: dict[str, Any], root: str, side: Side, id: int | None) -> Hand | None:
        if not all(fields.get(root + name) for name in ("present", *HAND_FIELDS)):
            return None
        curls, position, rotation, angles, points = (fields[root + name] for name in HAND_FIELDS)
        return Hand(
            side=side,
            face=id,
            landmarks=self._pixels(points),
            curls=curls,
            gesture=_GESTURES.get(fields.get(f"{root}gesture", 0), HandGesture.NONE),
            angles=np.array(angles, np.float32).reshape(5, 4),
            position=position,
            rotation=rotation,
        )

    def _pixels(self, points: Sequence[Any]) -> Floats:
        return (np.reshape(points, (-1, 3)) * (*self._size, self._size[0])).astype(np.float32)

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
            landmarks=self._pixels(points),
            head=Head(yaw, pitch, roll, get("position", (0, 0, -0.5))),
            gaze=Gaze(*get("gaze", (0, 0))),
            blendshapes={name: get(field, 0.0) for name, field in _SHAPES.items()},
            emotion=self._expression(get("code", 0)) or Emotion.NEUTRAL,
            emotion_scores=dict((*scores.items(), *own.items())),
            valence=get("valence", Valence.NEUTRAL),
            mouth=_MOUTHS.get(get("mouth", 0), Mouth.NEUTRAL),
            intensity=get("intensity", 0.0),
            speaking=get("speaking", 0.0),
        )


def _voice(fields: dict[str, Any]) -> Voice | None:
    if not fields.get("present"):
        return None
    visemes = {name: fields.get(field, 0.0) for name, field in _VISEMES.items()}
    return Voice(fields.get("level", 0.0), visemes)


def _body(fields: dict[str, Any]) -> Body | None:
    if not all(fields.get(f"body/{name}") for name in ("present", *BODY_FIELDS)):
        return None
    shoulders, elbows = (
        {side: fields[f"body/{joint}/{side}"] for side in Side} for joint in ("shoulder", "elbow")
    )
    return Body(fields["id"], shoulders, elbows, fields["body/lean"])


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
        kind, face, _, label, side = event
        if face is None or side:
            return True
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
