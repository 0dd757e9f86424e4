"""What stands for a face that is not there."""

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


def leave_event(face: int) -> Event:
    """The event for the face with this id."""
    return Event(EventKind.LEAVE, face, 0, EventKind.LEAVE)
