import numpy as np
import pytest

from perception.names import BLENDSHAPES, Emotion, Mouth, Valence
from perception.reading import Box, Face, Gaze, Head, Reading


@pytest.fixture
def seen():
    """Makes a reading of one face."""

    def reading(
        emotion="neutral",
        angles=(0, 0, 0),
        position=(0, 0, -0.6),
        gaze=(0, 0),
        id=1,
        score=1.0,
        **shapes,
    ):
        face = Face(
            id=id,
            box=Box(100, 50, 200, 240),
            landmarks=np.float32([[120, 80, 3], [250, 90, -4]]),
            head=Head(*angles, position),
            gaze=Gaze(*gaze),
            blendshapes=dict.fromkeys(BLENDSHAPES, 0.0) | shapes,
            emotion=Emotion(emotion) if emotion in set(Emotion) else emotion,
            emotion_scores={emotion: score},
            valence=Valence.NEUTRAL,
            mouth=Mouth.NEUTRAL,
        )
        return Reading(0.0, (face,), (), (640, 480))

    return reading
