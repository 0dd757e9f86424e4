"""A line that is ready to be said, and its file in the cache."""

import os
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats

SAMPLE_RATE: Final = 48_000

Sound = NDArray[np.int16]
"""One channel at `SAMPLE_RATE`."""


class Utterance(NamedTuple):
    """A lip track, and the sound that goes with it if there is a voice."""

    lips: Floats
    sound: Sound | None = None


def save_utterance(lips: Floats, sound: Sound, path: Path) -> None:
    """The file appears whole or not at all, since a mirror may look for it at any moment."""
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, lips=lips, sound=sound)
    partial.replace(path)


def load_utterance(path: Path) -> Utterance:
    """Read what `save_utterance` wrote."""
    with path.open("rb") as file, np.load(file) as arrays:
        return Utterance(arrays["lips"], arrays["sound"])
