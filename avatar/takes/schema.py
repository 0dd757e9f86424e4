"""One line of a take, as types that check it while it is decoded.

The bounds are far wider than any true reading. They keep an edited take from overflowing OSC's
32-bit numbers.
"""

from typing import Annotated, Final

from msgspec import Meta, Struct

from perception.names import MOST_FACES, MOST_OWN, EventKind, Mouth, Valence

VERSION: Final = 1

Number = Annotated[float, Meta(ge=-1e6, le=1e6)]
Weight = Annotated[float, Meta(ge=0, le=1)]
Whole = Annotated[int, Meta(ge=0, lt=2**31)]
Side = Annotated[int, Meta(ge=1, le=10**6)]


class Versioned(Struct):
    v: int


class GazeRecord(Struct):
    yaw: Number
    pitch: Number


class HeadRecord(Struct):
    yaw: Number
    pitch: Number
    roll: Number
    position: tuple[Number, Number, Number]


class FaceRecord(Struct, omit_defaults=True):
    id: Whole
    box: tuple[Number, Number, Number, Number]
    head: HeadRecord
    gaze: GazeRecord
    emotion: str
    emotion_scores: dict[str, Weight]
    valence: Valence
    mouth: Mouth
    blendshapes: dict[str, Weight]
    intensity: Weight = 0.0
    landmarks: list[tuple[Number, Number, Number]] | None = None


class EventRecord(Struct):
    kind: EventKind
    face: Whole
    code: Whole
    name: str


class ReadingRecord(Struct, omit_defaults=True):
    v: int
    time: Annotated[float, Meta(ge=0, le=4e9)]
    size: tuple[Side, Side]
    faces: Annotated[list[FaceRecord], Meta(max_length=MOST_FACES)]
    events: list[EventRecord]
    source: str | None = None
    expressions: Annotated[dict[str, Whole], Meta(max_length=MOST_OWN)] = {}
