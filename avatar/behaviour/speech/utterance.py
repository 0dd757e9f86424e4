"""A line that is ready to be said: its prosody, its audio and visemes, and its cache file."""

import os
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.names import Emotion
from perception.reading import Floats

SAMPLE_RATE: Final = 48_000

Waveform = NDArray[np.int16]
"""One channel at `SAMPLE_RATE`."""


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


class Utterance(NamedTuple):
    """A viseme track for the `lips`, and the audio that goes with it if there is a voice."""

    lips: Floats
    sound: Waveform | None = None


def save_utterance(lips: Floats, sound: Waveform, path: Path) -> None:
    """The file appears whole or not at all, since a mirror may look for it at any moment."""
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, lips=lips, sound=sound)
    partial.replace(path)


def load_utterance(path: Path) -> Utterance:
    """Read what `save_utterance` wrote."""
    with path.open("rb") as file, np.load(file) as arrays:
        return Utterance(arrays["lips"], arrays["sound"])
