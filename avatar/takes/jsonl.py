"""The take format: JSON Lines with one reading a line. Its schema, encoder and reader.

The records are msgspec structs, which validate a line as it is decoded. Their field names are the
stored keys.
"""

import io
import json
from collections.abc import Generator, Iterable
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
    MOST_OWN,
    Emotion,
    EventKind,
    Expression,
    Mouth,
    OwnExpression,
    Valence,
)
from perception.reading import Box, Event, Face, Gaze, Head, Reading

_VERSION: Final = 1

_MOUTHS = {each.value: each for each in Mouth}
# Eight faces with their landmarks take about 100,000 characters.
_MAX_LINE_LENGTH = 1_000_000

# The bounds are far wider than any real reading. They keep an edited take from overflowing OSC's
# 32-bit numbers.
_Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
_Weight = Annotated[float, Meta(ge=0, le=1)]
_Index = Annotated[int, Meta(ge=0, lt=2**31)]
_Pixels = Annotated[int, Meta(ge=1, le=10**6)]


class _Version(Struct):
    v: int


class GazeRecord(Struct):
    yaw: _Number
    pitch: _Number


class HeadRecord(Struct):
    yaw: _Number
    pitch: _Number
    roll: _Number
    position: tuple[_Number, _Number, _Number]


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
    landmarks: list[tuple[_Number, _Number, _Number]] | None = None


class EventRecord(Struct):
    kind: EventKind
    face: _Index
    code: _Index
    name: str


class ReadingRecord(Struct, omit_defaults=True):
    v: int
    time: Annotated[float, Meta(ge=0, le=4e9)]
    size: tuple[_Pixels, _Pixels]
    faces: Annotated[list[FaceRecord], Meta(max_length=MOST_FACES)]
    events: list[EventRecord]
    source: str | None = None
    expressions: Annotated[dict[str, _Index], Meta(max_length=MOST_OWN)] = {}


def encode_line(reading: Reading, source: str | None = None, landmarks: bool = False) -> bytes:
    """One line of JSON, with its newline."""
    record = ReadingRecord(
        v=_VERSION,
        time=round(float(reading.time), 6),
        size=reading.size,
        faces=[face_record(face, landmarks, reading.expressions) for face in reading.faces],
        events=[
            EventRecord(kind, id, code, str(name)) for kind, id, code, name, _ in reading.events
        ],
        source=source,
        expressions={own.value: own.code for own in reading.expressions},
    )
    return msgspec.json.encode(record) + b"\n"


def face_record(face: Face, landmarks: bool, own: Iterable[OwnExpression] = ()) -> FaceRecord:
    """The face, rounded far below its noise, which makes a take a third of the size."""
    head = face.head
    yaw, pitch, roll, *gaze = _rounded((head.yaw, head.pitch, head.roll, *face.gaze), 2)
    names = [each.value for each in (*Emotion, *own)]
    scores = _rounded((face.emotion_scores.get(each, 0.0) for each in names), 4)
    shapes = _rounded((face.blendshapes[each] for each in BLENDSHAPES), 4)
    points = face.landmarks.astype(np.float64).round(2).tolist() if landmarks else None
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
    """One line of a take, or `ValueError`. Blendshapes that it leaves out are 0."""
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
    return TakeLine(Reading(record.time, faces, events, record.size, own), record.source)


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
    )


def _event(event: EventRecord, known: dict[str, Expression]) -> Event:
    if event.kind in (EventKind.EMOTION, EventKind.MOUTH):
        label = (known if event.kind == EventKind.EMOTION else _MOUTHS).get(event.name)
        exists = label is not None and label.code == event.code
    else:
        exists = (event.name, event.code) == (event.kind, 0)
    if not exists:
        raise ValueError(f"there is no {event.kind} event {event.code} called {event.name!r}")
    return Event(event.kind, event.face, event.code, event.name)
