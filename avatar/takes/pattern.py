"""The test pattern: a person who moves one channel at a time, for finding swapped sides."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Final

import numpy as np

from avatar.no_face import NO_FACE
from avatar.takes.hand_pattern import CHANNEL_SECONDS, HAND_CHANNELS, HandMoment
from perception.names import BLENDSHAPES, EXPRESSIVE, VISEMES, Emotion, EventKind
from perception.reading import Box, Event, Eyes, Face, Gaze, Head, Reading, Voice, set_eye_looks
from perception.visemes import visemes_to_shapes

_RATE: Final = 30
_FRAMES_PER_CHANNEL: Final = 45
_FRAMES_PER_HAND_CHANNEL: Final = round(CHANNEL_SECONDS * _RATE)
_SIZE: Final = (1280, 720)
_HEAD_DEGREES, _GAZE_DEGREES, _SHIFT_METRES = 25.0, 20.0, 0.1
_PIXELS_PER_METRE: Final = 1775
_VOICE_LEVEL: Final = 0.8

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


def read_pattern(hands: bool = False) -> Generator[Reading]:
    """Each channel in turn goes from rest to full and comes back. Those for `hands` are first."""
    readings = chain(_hand_readings() if hands else (), _face_readings())
    for frame, reading in enumerate(readings):
        events = reading.events if frame else (Event.of(EventKind.ENTER, _REST.id), *reading.events)
        yield replace(reading, time=frame / _RATE, events=events, follows_hands=hands)


def channel_at(seconds: float, hands: bool = False) -> str:
    """The name of what moves at this time, however often the pattern has looped."""
    start = len(HAND_CHANNELS) * _FRAMES_PER_HAND_CHANNEL if hands else 0
    frame = round(seconds * _RATE) % (start + len(_CHANNELS) * _FRAMES_PER_CHANNEL)
    if frame < start:
        return list(HAND_CHANNELS)[frame // _FRAMES_PER_HAND_CHANNEL]
    return list(_CHANNELS)[(frame - start) // _FRAMES_PER_CHANNEL]


def read_voice_pattern() -> Generator[Reading]:
    """The person says each viseme in turn, from silence to its full weight and back."""
    for frame, (name, step) in enumerate(product(VISEMES, range(_FRAMES_PER_CHANNEL))):
        visemes = dict.fromkeys(VISEMES, 0.0) | {name: _swell(step)}
        shapes = _REST.blendshapes | visemes_to_shapes(visemes)
        face = replace(_REST, blendshapes=shapes, speaking=1.0)
        events = () if frame else (Event.of(EventKind.ENTER, face.id),)
        voice = Voice(_VOICE_LEVEL * visemes[name], visemes)
        yield Reading(frame / _RATE, (face,), events, _SIZE, voice=voice)


def viseme_at(seconds: float) -> str:
    """The name of what the voice's pattern says at this time, however often it has looped."""
    return f"viseme {VISEMES[round(seconds * _RATE) // _FRAMES_PER_CHANNEL % len(VISEMES)]}"


def _swell(frame: int) -> float:
    return min(1.0, 1.5 * math.sin(math.pi * frame / _FRAMES_PER_CHANNEL) ** 2)


def _face_readings() -> Iterator[Reading]:
    previous = _REST
    for face_at, frame in product(_CHANNELS.values(), range(_FRAMES_PER_CHANNEL)):
        face = face_at(_swell(frame))
        change = Event.of(EventKind.EMOTION, face.id, face.emotion)
        yield Reading(0.0, (face,), (change,) if face.emotion != previous.emotion else (), _SIZE)
        previous = face


def _hand_readings() -> Iterator[Reading]:
    previous = HandMoment()
    for moment_at, frame in product(HAND_CHANNELS.values(), range(_FRAMES_PER_HAND_CHANNEL)):
        now, events = moment_at(frame / _RATE), []
        if now.gesture != previous.gesture:
            events.append(Event.of(EventKind.GESTURE, _REST.id, now.gesture, now.side))
        if now.has_waved and not previous.has_waved:
            events.append(Event.of(EventKind.WAVE, _REST.id, side=now.side))
        hands, bodies = now.hands(_REST, _PIXELS_PER_METRE), (now.body(_REST),)
        yield Reading(0.0, (_REST,), tuple(events), _SIZE, hands=hands, bodies=bodies)
        previous = now
