"""The test pattern: a face that moves one channel at a time, for finding swapped sides."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np

from avatar.no_face import NO_FACE
from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion, EventKind
from perception.reading import Box, Event, Eyes, Face, Gaze, Head, Reading, set_eye_looks

_RATE: Final = 30
_FRAMES_PER_CHANNEL: Final = 45
_SIZE: Final = (1280, 720)
_HEAD_DEGREES, _GAZE_DEGREES, _SHIFT_METRES = 25.0, 20.0, 0.1
_PIXELS_PER_METRE: Final = 1775

_REST: Final = replace(
    NO_FACE,
    id=1,
    box=Box(515.0, 230.0, 250.0, 300.0),
    head=NO_FACE.head._replace(position=(0.0, 0.0, -0.6)),
    emotion_scores=NO_FACE.emotion_scores | {Emotion.NEUTRAL: 1.0},
)


def _with_rotation(angle: str, level: float) -> Face:
    angles = {"yaw": 0.0, "pitch": 0.0, "roll": 0.0, angle: _HEAD_DEGREES * level}
    return replace(_REST, head=Head(position=_REST.head.position, **angles))


def _with_translation(axis: int, level: float) -> Face:
    x, y, z = (np.eye(3)[axis] * _SHIFT_METRES * level).tolist()
    box = _REST.box
    box = box._replace(x=box.x + x * _PIXELS_PER_METRE, y=box.y - y * _PIXELS_PER_METRE)
    head = _REST.head._replace(position=(x, y, _REST.head.position[2] + z))
    return replace(_REST, box=box, head=head)


def _with_gaze(yaw: float, pitch: float, level: float) -> Face:
    gaze, weights = Gaze(yaw * level, pitch * level), np.zeros(len(BLENDSHAPES), np.float32)
    set_eye_looks(weights, gaze)
    shapes = dict(zip(BLENDSHAPES, weights.tolist(), strict=True))
    return replace(_REST, gaze=gaze, blendshapes=shapes)


def _with_blendshape(name: str, level: float) -> Face:
    shapes = _REST.blendshapes | {name: level}
    return replace(_REST, gaze=Eyes.shown_by(shapes).gaze, blendshapes=shapes)


def _with_emotion(emotion: Emotion, level: float) -> Face:
    scores = _REST.emotion_scores | {Emotion.NEUTRAL: 1 - level, emotion: level}
    if level < 0.5:
        return replace(_REST, emotion_scores=scores)
    return replace(_REST, emotion=emotion, emotion_scores=scores, intensity=level)


_CHANNELS: Final[dict[str, Callable[[float], Face]]] = {
    "yaw: turns to their own left": partial(_with_rotation, "yaw"),
    "pitch: looks down": partial(_with_rotation, "pitch"),
    "roll: the crown tips to their own right": partial(_with_rotation, "roll"),
    "x: moves to their own left": partial(_with_translation, 0),
    "y: moves up": partial(_with_translation, 1),
    "z: comes nearer": partial(_with_translation, 2),
    "gaze yaw: the eyes go to their own left": partial(_with_gaze, _GAZE_DEGREES, 0),
    "gaze pitch: the eyes go down": partial(_with_gaze, 0, _GAZE_DEGREES),
    **{name: partial(_with_blendshape, name) for name in BLENDSHAPES},
    **{f"emotion {each.code}: {each}": partial(_with_emotion, each) for each in EXPRESSIVE},
}


def read_pattern() -> Generator[Reading]:
    """Each channel in turn goes from rest to full, stays a moment, and comes back."""
    previous, events = _REST, [Event.of(EventKind.ENTER, _REST.id)]
    for index, face_at in enumerate(_CHANNELS.values()):
        for frame in range(_FRAMES_PER_CHANNEL):
            face = face_at(min(1.0, 1.5 * math.sin(math.pi * frame / _FRAMES_PER_CHANNEL) ** 2))
            if face.emotion != previous.emotion:
                events.append(Event.of(EventKind.EMOTION, face.id, face.emotion))
            seconds = (index * _FRAMES_PER_CHANNEL + frame) / _RATE
            yield Reading(seconds, (face,), tuple(events), _SIZE)
            previous, events = face, []


def channel_at(seconds: float) -> str:
    """The name of what moves at this time, however often the pattern has looped."""
    return list(_CHANNELS)[round(seconds * _RATE) // _FRAMES_PER_CHANNEL % len(_CHANNELS)]
