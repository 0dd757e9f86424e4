"""Readings made by hand, for the parts that come after perception."""

import numpy as np

from perception.names import BLENDSHAPES, Emotion, EventKind, Mouth, Valence
from perception.reading import Box, Event, Face, Gaze, Head, Reading

ENTER = Event(EventKind.ENTER, 3, 0, "enter")
JOY = Event(EventKind.EMOTION, 3, 1, "joy")
LEAVE = Event(EventKind.LEAVE, 3, 0, "leave")


def a_face(id=3, emotion=Emotion.JOY, **shapes):
    return Face(
        id=id,
        box=Box(160.0, 90.0, 80.0, 180.0),
        landmarks=np.random.default_rng(0)
        .uniform((160, 90, 0), (240, 270, 9), (478, 3))
        .astype("f"),
        head=Head(10.0, -5.0, 2.5, (0.125, 0.0, -0.5)),
        gaze=Gaze(4.0, -2.0),
        blendshapes=dict.fromkeys(BLENDSHAPES, 0.0) | (shapes or {"mouthSmileLeft": 0.75}),
        emotion=emotion,
        emotion_scores={each: 0.625 if each == emotion else 0.0625 for each in Emotion},
        valence=Valence.POSITIVE,
        mouth=Mouth.SMILE,
    )


def a_reading(*faces, time=0.5, events=()):
    return Reading(time, faces, tuple(events), (640, 360))
