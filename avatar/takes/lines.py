"""A reading as a line of a take."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from avatar.takes.schema import (
    VERSION,
    EventRecord,
    FaceRecord,
    GazeRecord,
    HeadRecord,
    ReadingRecord,
)
from perception.names import BLENDSHAPES, Emotion, OwnExpression
from perception.reading import Face, Reading


def encode_line(reading: Reading, source: str | None = None, landmarks: bool = False) -> bytes:
    """One line of JSON, with its newline."""
    record = ReadingRecord(
        v=VERSION,
        time=round(float(reading.time), 6),
        size=reading.size,
        faces=[face_record(face, landmarks, reading.expressions) for face in reading.faces],
        events=[EventRecord(kind, id, code, str(name)) for kind, id, code, name in reading.events],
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


def _rounded(values: Iterable[float], places: int) -> Any:
    return np.fromiter(values, np.float64).round(places).tolist()
