"""Clips of speech with timed phones, and the visemes that each phone may show."""

import math
import pickle
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import resample_poly

RATE: Final = 16_000
UNKNOWN: Final = "?"
"""Speech or a noise that could not be told."""


class Phone(NamedTuple):
    """`name` is ARPAbet's, in capitals, or else the one viseme that it shows. Times are seconds."""

    name: str
    start: float
    end: float


class SpeechClip(NamedTuple):
    """One channel at `RATE`. All that lies outside the `phones` is silence."""

    speaker: str
    samples: NDArray[np.int16]
    phones: list[Phone]

    def trimmed(self, margin: float = 0.3) -> SpeechClip:
        """With only so many seconds of silence at each end."""
        first = max(0, round((self.phones[0].start - margin) * RATE))
        samples, shift = (
            self.samples[first : round((self.phones[-1].end + margin) * RATE)],
            first / RATE,
        )
        phones = [Phone(name, start - shift, end - shift) for name, start, end in self.phones]
        return SpeechClip(self.speaker, samples, phones)


def resampled(samples: np.ndarray, rate: int) -> NDArray[np.int16]:
    """At `RATE`, with the peak at half of full scale."""
    common = math.gcd(rate, RATE)
    wave = resample_poly(samples.astype(np.float32), RATE // common, rate // common)
    return (wave * 2**14 / max(1e-9, np.abs(wave).max())).astype(np.int16)


def read_sound(path: Path) -> NDArray[np.int16]:
    """Any sound file, as one channel at `RATE`."""
    import av

    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(path) as container:
        frames = [*container.decode(audio=0), None]
        return np.concatenate([b.to_ndarray()[0] for a in frames for b in resampler.resample(a)])


def kept[T](folder: Path | None, name: str, make: Callable[[], Iterable[T]]) -> list[T]:
    """What `make` gives, or gave when it was last run with this `folder`."""
    if folder is None:
        return list(make())
    path = folder / f"{name}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(make())))
    return pickle.loads(path.read_bytes())
