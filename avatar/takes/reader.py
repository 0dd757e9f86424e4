"""Playing a take back."""

import io
import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from avatar.errors import MienError, blaming
from avatar.files import check_input
from avatar.takes.schema import VERSION, EventRecord, FaceRecord, ReadingRecord, Versioned
from perception.names import BLENDSHAPES, Emotion, EventKind, Expression, Mouth, OwnExpression
from perception.reading import Box, Event, Face, Gaze, Head, Reading

_AT_REST = dict.fromkeys(BLENDSHAPES, 0.0)
_MOUTHS = {each.value: each for each in Mouth}
# Eight faces with their landmarks take about 100,000 characters.
_LONGEST_LINE = 1_000_000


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
    with blaming(path, "cannot be read"), path.open("rb") as raw:
        # Windows PowerShell saves UTF-16.
        file = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]))
        try:
            while line := file.readline(_LONGEST_LINE):
                number += 1
                if not line.isspace():
                    yield (last := _decode(line))
        except UnicodeError as error:
            raise MienError(f"{path}: not a take: takes are UTF-8 text") from error
        except ValueError as error:
            raise MienError(f"{path}: line {number}: {error}") from error
    if last is None:
        raise MienError(f"{path}: the take holds no readings")


def decode_line(line: str) -> Reading:
    """The reading in one line of a take, or `ValueError`. Shapes that are left out are at rest."""
    return _decode(line).reading


def _decode(line: str) -> TakeLine:
    try:
        if (version := msgspec.json.decode(line, type=Versioned).v) != VERSION:
            raise ValueError(f"a take of version {version}; this Mien reads version {VERSION}")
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
    if unknown := face.blendshapes.keys() - _AT_REST:
        raise ValueError(f"{min(unknown)!r} is not one of the 52 blendshapes")
    return Face(
        id=face.id,
        box=Box(*face.box),
        landmarks=np.array(face.landmarks or [], np.float32).reshape(-1, 3),
        head=Head(face.head.yaw, face.head.pitch, face.head.roll, face.head.position),
        gaze=Gaze(face.gaze.yaw, face.gaze.pitch),
        blendshapes=_AT_REST | face.blendshapes,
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
