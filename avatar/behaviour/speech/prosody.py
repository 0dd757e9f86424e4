"""How an emotion colours speech."""

from typing import Final, NamedTuple

from perception.names import Emotion


class Prosody(NamedTuple):
    """The speed and the pitch, each as a multiple of the voice's own."""

    rate: float
    pitch: float


PROSODY: Final = {
    Emotion.JOY: Prosody(1.06, 1.10),
    Emotion.SURPRISE: Prosody(1.10, 1.15),
    Emotion.DISGUST: Prosody(0.86, 0.94),
    Emotion.ANGER: Prosody(1.14, 0.96),
    Emotion.SADNESS: Prosody(0.80, 0.91),
    Emotion.FEAR: Prosody(1.22, 1.13),
    Emotion.NEUTRAL: Prosody(1.0, 1.0),
}
"""The pitch is moved by resampling, which moves the formants too, so it is kept near 1."""
