"""The take format: JSON Lines with one reading a line. Its schema, encoder and reader.

The records are msgspec structs, which validate a line as it is decoded. Their field names are the
stored keys.
"""

import io
import json
import math
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Final, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta, Struct

from avatar.errors import MienError, wrap_os_errors
from avatar.files import check_input
from avatar.no_face import NO_FACE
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

_VERSION: Final = 1

_LABELS: Final[dict[EventKind, Mapping[str, Mouth | HandGesture]]] = {
    EventKind.MOUTH: {each.value: each for each in Mouth},
    EventKind.GESTURE: {each.value: each for each in HandGesture},
}
_HAND_EVENTS: Final = (EventKind.GESTURE, EventKind.WAVE)
# Eight faces with their landmarks take about 100,000 characters.
_MAX_LINE_LENGTH = 1_000_000

# The bounds are far wider than any real reading. They keep an edited take from overflowing OSC's
# 32-bit numbers.
_Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
_Weight = Annotated[float, Meta(ge=0, le=1)]
_Index = Annotated[int, Meta(ge=0, lt=2**31)]
_Pixels = Annotated[int, Meta(ge=0, le=10**6)]
_Point = tuple[_Number, _Number, _Number]
_Metres = Annotated[float, Meta(ge=-1000, le=1000)]
_Place = tuple[_Metres, _Metres, _Metres]
_Degrees = Annotated[float, Meta(ge=-720, le=720)]
_Unit = Annotated[float, Meta(ge=-1, le=1)]
_Digit = tuple[_Degrees, _Degrees, _Degrees, _Degrees]


class _Version(Struct):
    v: int


class GazeRecord(Struct):
    yaw: _Number
    pitch: _Number


class HeadRecord(Struct):
    yaw: _Number
    pitch: _Number
    roll: _Number
    position: _Point


class FaceRecord(Struct, omit_defaults=True):
    id: _Index
    box: tuple[_Number, _Number, _Number, _Number]
    head: HeadRecord
    gaze: GazeRecord
    emotion: str
    emotion_scores: dict[str, _Weight]
    valence: Valence
    mouth: Mouth
    blendshapes: dict[str, _Weight]
    intensity: _Weight = 0.0
    speaking: _Weight | None = None
    landmarks: list[_Point] | None = None


class HandRecord(Struct):
    side: Side
    face: _Index | None
    gesture: HandGesture
    curls: tuple[_Weight, _Weight, _Weight, _Weight, _Weight]
    position: _Place
    rotation: tuple[_Unit, _Unit, _Unit, _Unit]
    angles: tuple[_Digit, _Digit, _Digit, _Digit, _Digit]
    landmarks: Annotated[list[_Point], Meta(min_length=21, max_length=21)]

    def __post_init__(self) -> None:
        if abs(math.hypot(*self.rotation) - 1) > 0.1:
            raise ValueError("the rotation is not a quaternion of length 1")


class BodyRecord(Struct):
    face: _Index
    shoulders: Annotated[dict[Side, _Place], Meta(min_length=2)]
    elbows: Annotated[dict[Side, _Place], Meta(min_length=2)]
    lean: tuple[_Degrees, _Degrees, _Degrees]


class VoiceRecord(Struct):
    level: _Weight
    visemes: dict[str, _Weight]

    def __post_init__(self) -> None:
        if unknown := self.visemes.keys() - VISEMES:
            raise ValueError(f"{min(unknown)!r} is not one of the visemes {', '.join(VISEMES)}")


class EventRecord(Struct, omit_defaults=True):
    kind: EventKind
    face: _Index | None
    code: _Index
    name: str
    side: Side | None = None


class ReadingRecord(Struct, omit_defaults=True):
    v: int
    time: Annotated[float, Meta(ge=0, le=4e9)]
    size: tuple[_Pixels, _Pixels]
    faces: Annotated[list[FaceRecord], Meta(max_length=MOST_FACES)]
    events: list[EventRecord]
    source: str | None = None
    expressions: Annotated[dict[str, _Index], Meta(max_length=MOST_OWN)] = {}
    hands: Annotated[list[HandRecord], Meta(max_length=MOST_HANDS)] | None = None
    bodies: Annotated[list[BodyRecord], Meta(max_length=MOST_FACES)] | None = None
    voice: VoiceRecord | None = None

    def __post_init__(self) -> None:
        if 0 in self.size and (self.size != NO_PICTURE or self.faces or self.hands):
            raise ValueError("a `size` with a 0 is for sound alone: [0, 0], with no face or hand")


def encode_line(reading: Reading, source: str | None = None, landmarks: bool = False) -> bytes:
    """One line of JSON, with its newline."""
    record = ReadingRecord(
        v=_VERSION,
        time=round(float(reading.time), 6),
        size=reading.size,
        faces=[face_record(face, landmarks, reading.expressions) for face in reading.faces],
        events=[EventRecord(e.kind, e.face, e.code, str(e.name), e.side) for e in reading.events],
        source=source,
        expressions={own.value: own.code for own in reading.expressions},
    )
    if reading.follows_hands or reading.hands:
        record.hands = list(map(hand_record, reading.hands))
        record.bodies = list(map(body_record, reading.bodies))
    if reading.voice:
        record.voice = voice_record(reading.voice)
        for face, written in zip(reading.faces, record.faces, strict=True):
            written.speaking = round(float(face.speaking), 4)
    return msgspec.json.encode(record) + b"\n"


def face_record(face: Face, landmarks: bool, own: Iterable[OwnExpression] = ()) -> FaceRecord:
    """The face, rounded far below its noise, which makes a take a third of the size."""
    head = face.head
    yaw, pitch, roll, *gaze = _rounded((head.yaw, head.pitch, head.roll, *face.gaze), 2)
    names = [each.value for each in (*Emotion, *own)]
    scores = _rounded((face.emotion_scores.get(each, 0.0) for each in names), 4)
    shapes = _rounded((face.blendshapes[each] for each in BLENDSHAPES), 4)
    points = _rounded_rows(face.landmarks) if landmarks else None
    return FaceRecord(
        id=face.id,
        box=tuple(_rounded(face.box, 2)),
        head=HeadRecord(yaw, pitch, roll, tuple(_rounded(head.position, 4))),
        gaze=GazeRecord(*gaze),
        emotion=face.emotion.value,
        emotion_scores=dict(zip(names, scores, strict=True)),
        valence=face.valence,
        mouth=face.mouth,
        blendshapes=dict(zip(BLENDSHAPES, shapes, strict=True)),
        intensity=round(face.intensity, 4),
        landmarks=points or None,
    )


def hand_record(hand: Hand) -> HandRecord:
    """The hand, rounded as a face is. Its landmarks are few, and a lost hand is sought by them."""
    return HandRecord(
        side=hand.side,
        face=hand.face,
        gesture=hand.gesture,
        curls=_rounded(hand.curls, 4),
        position=_rounded(hand.position, 4),
        rotation=_rounded(hand.rotation, 5),
        angles=_rounded_rows(hand.angles),
        landmarks=_rounded_rows(hand.landmarks),
    )


def body_record(body: Body) -> BodyRecord:
    """The body, rounded as a face is."""
    shoulders, elbows = (
        {side: _rounded(joints[side], 4) for side in Side}
        for joints in (body.shoulders, body.elbows)
    )
    return BodyRecord(body.face, shoulders, elbows, _rounded(body.lean, 2))


def voice_record(voice: Voice) -> VoiceRecord:
    """The voice, rounded as a face is, with every viseme named."""
    level, *weights = _rounded((voice.level, *(voice.visemes.get(n, 0.0) for n in VISEMES)), 4)
    return VoiceRecord(level, dict(zip(VISEMES, weights, strict=True)))


def _rounded_rows(rows: Floats) -> Any:
    return rows.astype(np.float64).round(2).tolist()


def _rounded(values: Iterable[float], decimals: int) -> Any:
    return np.fromiter(values, np.float64).round(decimals).tolist()


class TakeLine(NamedTuple):
    """A reading, and the name of the input that it came from if the take has that."""

    reading: Reading
    source: str | None


def read_take(path: Path) -> Generator[Reading]:
    """Every reading in a take. A bad line raises `MienError` after the good ones before it."""
    with closing(read_lines(path)) as lines:
        yield from (line.reading for line in lines)


def read_lines(path: Path) -> Generator[TakeLine]:
    """As `read_take`, with each reading's source."""
    check_input(path)
    last, number = None, 0
    with wrap_os_errors(path, "cannot be read"), path.open("rb") as raw:
        # Windows PowerShell saves UTF-16.
        file = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]))
        try:
            while line := file.readline(_MAX_LINE_LENGTH):
                number += 1
                if not line.isspace():
                    yield (last := decode_line(line))
        except UnicodeError as error:
            raise MienError(f"{path}: not a take: takes are UTF-8 text") from error
        except ValueError as error:
            raise MienError(f"{path}: line {number}: {error}") from error
    if last is None:
        raise MienError(f"{path}: the take holds no readings")


def decode_line(line: str) -> TakeLine:
    """One line of a take, or `ValueError`. Blendshapes and visemes that it leaves out are 0."""
    try:
        if (version := msgspec.json.decode(line, type=_Version).v) != _VERSION:
            raise ValueError(f"a take of version {version}; this Mien reads version {_VERSION}")
        record = msgspec.json.decode(line, type=ReadingRecord)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not a reading: {error}") from error
    own = tuple(OwnExpression(*each) for each in record.expressions.items())
    known: dict[str, Expression] = {each.value: each for each in (*Emotion, *own)}
    faces = tuple(_face(face, known) for face in record.faces)
    events = tuple(_event(event, known) for event in record.events)
    hands = tuple(map(_hand, record.hands or ()))
    bodies = tuple(Body(b.face, b.shoulders, b.elbows, b.lean) for b in record.bodies or ())
    followed = record.hands is not None
    voice = _voice(record.voice) if record.voice else None
    reading = Reading(record.time, faces, events, record.size, own, hands, bodies, followed, voice)
    return TakeLine(reading, record.source)


def _face(face: FaceRecord, known: dict[str, Expression]) -> Face:
    if unknown := {face.emotion, *face.emotion_scores} - known.keys():
        raise ValueError(f"{min(unknown)!r} is not an emotion, nor one of the line's expressions")
    if unknown := face.blendshapes.keys() - NO_FACE.blendshapes.keys():
        raise ValueError(f"{min(unknown)!r} is not one of the 52 blendshapes")
    return Face(
        id=face.id,
        box=Box(*face.box),
        landmarks=np.array(face.landmarks or [], np.float32).reshape(-1, 3),
        head=Head(face.head.yaw, face.head.pitch, face.head.roll, face.head.position),
        gaze=Gaze(face.gaze.yaw, face.gaze.pitch),
        blendshapes={**NO_FACE.blendshapes, **face.blendshapes},
        emotion=known[face.emotion],
        emotion_scores={each: face.emotion_scores.get(each, 0.0) for each in known.values()},
        valence=face.valence,
        mouth=face.mouth,
        intensity=face.intensity,
        speaking=face.speaking or 0.0,
    )


def _voice(voice: VoiceRecord) -> Voice:
    return Voice(voice.level, dict.fromkeys(VISEMES, 0.0) | voice.visemes)


def _hand(hand: HandRecord) -> Hand:
    return Hand(
        side=hand.side,
        face=hand.face,
        landmarks=np.array(hand.landmarks, np.float32),
        curls=hand.curls,
        gesture=hand.gesture,
        angles=np.array(hand.angles, np.float32),
        position=hand.position,
        rotation=hand.rotation,
    )


def _event(event: EventRecord, known: dict[str, Expression]) -> Event:
    if labels := known if event.kind == EventKind.EMOTION else _LABELS.get(event.kind):
        label = labels.get(event.name)
        exists = label is not None and label.code == event.code
    else:
        exists = (event.name, event.code) == (event.kind, 0)
    if not exists:
        raise ValueError(f"there is no {event.kind} event {event.code} called {event.name!r}")
    if event.kind in _HAND_EVENTS and event.side is None:
        raise ValueError(f"a {event.kind} event needs a side")
    if event.kind not in _HAND_EVENTS and (event.face is None or event.side):
        raise ValueError(f"the event {event.kind} needs a face, and has no side")
    return Event(event.kind, event.face, event.code, event.name, event.side)
