"""The placeholder for an absent face, and the event that ends a face's track."""

from typing import Final

import numpy as np

from perception.names import BLENDSHAPES, Emotion, EventKind, Mouth, Valence
from perception.reading import Box, Event, Face, Gaze, Head

NO_FACE: Final = Face(
    id=-1,
    box=Box(0, 0, 0, 0),
    landmarks=np.empty((0, 3), np.float32),
    head=Head(0.0, 0.0, 0.0, (0.0, 0.0, 0.0)),
    gaze=Gaze(0.0, 0.0),
    blendshapes=dict.fromkeys(BLENDSHAPES, 0.0),
    emotion=Emotion.NEUTRAL,
    emotion_scores=dict.fromkeys(Emotion, 0.0),
    valence=Valence.NEUTRAL,
    mouth=Mouth.NEUTRAL,
)
"""A null object with every value at rest. Test for it by identity."""


def leave_event(face: int) -> Event:
    """The `leave` event of the face with this id."""
    return Event.of(EventKind.LEAVE, face)
