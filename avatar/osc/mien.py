"""The `mien` profile: each event once, then the whole state, which heals a lost packet."""

from collections.abc import Iterator
from urllib.parse import quote

import numpy as np

from avatar.osc.slots import Slots
from avatar.osc.wire import message
from perception.names import BLENDSHAPES, NOBODY, Emotion, EventKind, Mouth, Valence
from perception.reading import Box, Event, Face, Gaze, Head, Reading

_REST = Face(
    id=-1,
    box=Box(0, 0, 0, 0),
    landmarks=np.empty((0, 3), np.float32),
    head=Head(0, 0, 0, (0, 0, 0)),
    gaze=Gaze(0, 0),
    blendshapes=dict.fromkeys(BLENDSHAPES, 0.0),
    emotion=Emotion.NEUTRAL,
    emotion_scores=dict.fromkeys(Emotion, 0.0),
    valence=Valence.NEUTRAL,
    mouth=Mouth.NEUTRAL,
)


def encode(reading: Reading, slots: Slots) -> Iterator[bytes]:
    """One frame's messages."""
    for event in reading.events:
        yield _event(event, reading)
    yield message("/mien/time", "f", reading.time)
    yield message("/mien/faces", "i", len(reading.faces))
    yield message("/mien/code", "i", reading.faces[0].emotion.code if reading.faces else NOBODY)
    for slot, face in enumerate(slots):
        yield from _state(f"/mien/face/{slot}", face or _REST, reading)


def _event(event: Event, reading: Reading) -> bytes:
    if event.kind == EventKind.EMOTION:
        scores = (face.emotion_scores for face in reading.faces if face.id == event.face)
        confidence = next(scores, _REST.emotion_scores).get(event.name, 0.0)
        return message("/mien/emotion", "iisf", event.face, event.code, event.name, confidence)
    if event.kind == EventKind.MOUTH:
        return message("/mien/mouth", "iis", event.face, event.code, event.name)
    return message(f"/mien/{event.kind}", "i", event.face)


def _state(root: str, face: Face, reading: Reading) -> Iterator[bytes]:
    (x, y, width, height), (across, down), head = face.box, reading.size, face.head
    yield message(f"{root}/id", "i", face.id)
    yield message(f"{root}/code", "i", NOBODY if face is _REST else face.emotion.code)
    yield message(f"{root}/mouth", "i", NOBODY if face is _REST else face.mouth.code)
    yield message(f"{root}/valence", "s", face.valence)
    yield message(f"{root}/box", "ffff", x / across, y / down, width / across, height / down)
    yield message(f"{root}/head", "fff", head.yaw, head.pitch, head.roll)
    yield message(f"{root}/position", "fff", *head.position)
    yield message(f"{root}/gaze", "ff", *face.gaze)
    for emotion in Emotion:
        yield message(f"{root}/score/{emotion}", "f", face.emotion_scores[emotion])
    for own in reading.expressions:
        # An address must be ASCII.
        yield message(f"{root}/score/{quote(own)}", "f", face.emotion_scores.get(own, 0.0))
    for shape in BLENDSHAPES:
        yield message(f"{root}/shape/{shape}", "f", face.blendshapes[shape])
