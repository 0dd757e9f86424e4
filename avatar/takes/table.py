"""Readings as CSV: a row for each face, and one row for a frame with no face."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain

from avatar.takes.jsonl import face_record
from perception.landmarks import POINTS
from perception.names import BLENDSHAPES, NOBODY, Emotion, OwnExpression
from perception.reading import Face, Reading

_COLUMNS = (
    "source", "time", "events", "code", "face", "emotion", "valence", "mouth",
    "box_x", "box_y", "box_width", "box_height",
    "head_yaw", "head_pitch", "head_roll", "head_x", "head_y", "head_z", "gaze_yaw", "gaze_pitch",
    *(f"score_{each}" for each in Emotion), *BLENDSHAPES,
)  # fmt: skip
_WITH_POINTS = (*_COLUMNS, *(f"{axis}_{n}" for n in range(POINTS) for axis in "xyz"))


def encode_header(landmarks: bool = False, own: Sequence[OwnExpression] = ()) -> bytes:
    """The row of column names. Own expressions' scores come last, so that no other column moves."""
    columns = _WITH_POINTS if landmarks else _COLUMNS
    return _to_csv([[*columns, *(f"score_{each}" for each in own)]])


def encode_rows(
    reading: Reading,
    source: str | None = None,
    landmarks: bool = False,
    own: Sequence[OwnExpression] = (),
) -> bytes:
    """The reading's rows. An event goes in its face's row, or in the first if that has gone."""
    ids = [face.id for face in reading.faces]
    events_by_row: list[list[str]] = [[] for _ in ids] or [[]]
    for kind, face, code, name in reading.events:
        events_by_row[ids.index(face) if face in ids else 0].append(
            f"{kind}:{name}" if code else f"{kind}:{face}"
        )
    start = [_escape_formula(source or ""), round(float(reading.time), 6)]
    cells = [_cells(face, landmarks) for face in reading.faces] or [[NOBODY]]
    rows = [
        [*start, " ".join(events), *rest] for events, rest in zip(events_by_row, cells, strict=True)
    ]
    width = len(_WITH_POINTS if landmarks else _COLUMNS)
    scores: list[list[object]] = [
        [round(face.emotion_scores.get(each, 0.0), 4) for each in own] for face in reading.faces
    ] or [[""] * len(own)]
    padded = ((row + [""] * (width - len(row)))[:width] for row in rows)
    return _to_csv(row + last for row, last in zip(padded, scores, strict=True))


def _cells(face: Face, landmarks: bool) -> list[object]:
    record = face_record(face, landmarks)
    head, gaze = record.head, record.gaze
    return [
        face.emotion.code, face.id, face.emotion, face.valence, face.mouth, *record.box,
        head.yaw, head.pitch, head.roll, *head.position, gaze.yaw, gaze.pitch,
        *record.emotion_scores.values(), *record.blendshapes.values(),
        *chain.from_iterable(record.landmarks or ()),
    ]  # fmt: skip


def _escape_formula(path: str) -> str:
    """Keep a spreadsheet from running a file's name as a formula, and leave it a true path."""
    return f"./{path}" if path.lstrip().startswith(("=", "+", "-", "@")) else path


def _to_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
