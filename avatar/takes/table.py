"""Readings as CSV: a row for each face, and one row for a frame with no face."""

import csv
import io
from itertools import chain, zip_longest

from avatar.takes.jsonl import face_record
from perception.landmarks import POINTS
from perception.names import BLENDSHAPES, NO_FACE_CODE, Emotion
from perception.reading import Face, Reading

_COLUMNS = (
    "source", "time", "events", "code", "face", "emotion", "valence", "mouth",
    "box_x", "box_y", "box_width", "box_height",
    "head_yaw", "head_pitch", "head_roll", "head_x", "head_y", "head_z", "gaze_yaw", "gaze_pitch",
    *(f"score_{each}" for each in Emotion), *BLENDSHAPES,
)  # fmt: skip
_WITH_POINTS = (*_COLUMNS, *(f"{axis}_{n}" for n in range(POINTS) for axis in "xyz"))


def encode_rows(
    reading: Reading, source: str | None, landmarks: bool, first: Reading | None
) -> bytes:
    """The reading's rows, after the column names if it is the first.

    An event goes in its face's row, or in the top one if that face has gone. The scores of the
    first reading's own expressions come last, so that no other column moves.
    """
    columns, own = _WITH_POINTS if landmarks else _COLUMNS, (first or reading).expressions
    ids = [face.id for face in reading.faces]
    events_by_row: list[list[str]] = [[] for _ in ids] or [[]]
    for kind, id, code, name, _ in reading.events:
        events_by_row[ids.index(id) if id in ids else 0].append(f"{kind}:{name if code else id}")
    text = io.StringIO()
    table = csv.writer(text)
    if first is None:
        table.writerow([*columns, *(f"score_{each}" for each in own)])
    start = [_escape_formula(source or ""), round(float(reading.time), 6)]
    for face, events in zip_longest(reading.faces, events_by_row):
        cells = [*start, " ".join(events), *(_cells(face, landmarks) if face else [NO_FACE_CODE])]
        padded = (cells + [""] * (len(columns) - len(cells)))[: len(columns)]
        scores = [round(face.emotion_scores.get(each, 0.0), 4) if face else "" for each in own]
        table.writerow([*padded, *scores])
    return text.getvalue().encode()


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
