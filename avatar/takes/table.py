"""Readings as CSV: a row for each face and its hands, and one for a frame with no face."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from avatar.takes.jsonl import body_record, face_record, hand_record, voice_record
from perception.landmarks import POINTS
from perception.names import BLENDSHAPES, DIGITS, NO_FACE_CODE, VISEMES, Emotion, Side
from perception.reading import Body, Event, Face, Hand, Reading, Voice

_COLUMNS = (
    "source", "time", "events", "code", "face", "emotion", "valence", "mouth",
    "box_x", "box_y", "box_width", "box_height",
    "head_yaw", "head_pitch", "head_roll", "head_x", "head_y", "head_z", "gaze_yaw", "gaze_pitch",
    *(f"score_{each}" for each in Emotion), *BLENDSHAPES,
)  # fmt: skip
_WITH_POINTS = (*_COLUMNS, *(f"{axis}_{n}" for n in range(POINTS) for axis in "xyz"))
_HAND_COLUMNS = (
    "gesture", *(f"curl_{digit}" for digit in DIGITS),
    *(f"wrist_{axis}" for axis in "xyz"), *(f"rotation_{axis}" for axis in "xyzw"),
    *(f"{digit}_{angle}" for digit in DIGITS for angle in ("spread", "bend1", "bend2", "bend3")),
)  # fmt: skip
_BODY_COLUMNS = (
    *(f"{side}_{joint}_{x}" for joint in ("shoulder", "elbow") for side in Side for x in "xyz"),
    "lean_yaw", "lean_pitch", "lean_roll",
)  # fmt: skip
_VOICE_COLUMNS = ("voice_level", *(f"viseme_{each}" for each in VISEMES), "speaking")


@dataclass
class _Row:
    face: Face | None = None
    body: Body | None = None
    hands: dict[Side, Hand] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)


def encode_header(first: Reading, landmarks: bool) -> bytes:
    """The column names of a table that begins with this reading.

    It decides what follows the face's columns, so that none of those moves: the scores of its own
    expressions, the hands and the body if it `follows_hands`, and then the voice if it has one.
    """
    names = [*_face_columns(landmarks), *(f"score_{each}" for each in first.expressions)]
    if first.follows_hands:
        names += [f"{side}_{each}" for side in Side for each in _hand_columns(landmarks)]
        names += _BODY_COLUMNS
    return _encode([[*names, *(_VOICE_COLUMNS if first.voice else ())]])


def encode_rows(reading: Reading, source: str | None, landmarks: bool, first: Reading) -> bytes:
    """The reading's rows, in the columns of a table that began with `first`."""
    columns, own, table = _face_columns(landmarks), first.expressions, []
    hand_columns = _hand_columns(landmarks) if first.follows_hands else ()
    start = [_escape_formula(source or ""), round(float(reading.time), 6)]
    for row in _rows(reading, with_hands=bool(hand_columns)):
        face = row.face
        shown = _face_cells(face, landmarks) if face else [NO_FACE_CODE]
        cells = _padded([*start, " ".join(row.events), *shown], len(columns))
        cells += [round(face.emotion_scores.get(each, 0.0), 4) if face else "" for each in own]
        if hand_columns:
            for hand in map(row.hands.get, Side):
                cells += _padded(_hand_cells(hand) if hand else [], len(hand_columns))
            cells += _padded(_body_cells(row.body) if row.body else [], len(_BODY_COLUMNS))
        if first.voice:
            heard = _voice_cells(reading.voice, face) if reading.voice else []
            cells += _padded(heard, len(_VOICE_COLUMNS))
        table.append(cells)
    return _encode(table)


def _encode(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _face_columns(landmarks: bool) -> tuple[str, ...]:
    return _WITH_POINTS if landmarks else _COLUMNS


@cache
def _hand_columns(landmarks: bool) -> tuple[str, ...]:
    points = (f"{axis}_{n}" for n in range(21 if landmarks else 0) for axis in "xyz")
    return (*_HAND_COLUMNS, *points)


def _rows(reading: Reading, *, with_hands: bool) -> list[_Row]:
    """Hands whose face is not read go in rows with no face, which come last.

    An event goes in the row of its face or its hand, or in the top one if that has gone.
    """
    bodies = {body.face: body for body in reading.bodies}
    rows = [_Row(face, bodies.get(face.id)) for face in reading.faces]

    def rows_of(id: int | None) -> list[_Row]:
        return [row for row in rows if (row.face.id if row.face else None) == id]

    for hand in reading.hands if with_hands else ():
        free = (row for row in rows_of(hand.face) + rows_of(None) if hand.side not in row.hands)
        if (row := next(free, None)) is None:
            rows.append(row := _Row())
        row.hands[hand.side] = hand
    rows = rows or [_Row()]
    for event in reading.events:
        (rows_of(event.face) or rows)[0].events.append(_event_text(event))
    return rows


def _event_text(event: Event) -> str:
    kind, id, code, name, side = event
    if side:
        return f"{kind}:{side}:{name}" if code else f"{kind}:{side}"
    return f"{kind}:{name if code else id}"


def _padded(cells: list[object], width: int) -> list[object]:
    return (cells + [""] * (width - len(cells)))[:width]


def _hand_cells(hand: Hand) -> list[object]:
    record = hand_record(hand)
    numbers = (record.curls, record.position, record.rotation, *record.angles, *record.landmarks)
    return [hand.gesture, *chain.from_iterable(numbers)]


def _body_cells(body: Body) -> list[object]:
    record = body_record(body)
    return list(chain(*record.shoulders.values(), *record.elbows.values(), record.lean))


def _voice_cells(voice: Voice, face: Face | None) -> list[object]:
    record = voice_record(voice)
    return [record.level, *record.visemes.values(), round(face.speaking, 4) if face else ""]


def _face_cells(face: Face, landmarks: bool) -> list[object]:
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
