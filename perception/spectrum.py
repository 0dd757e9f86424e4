"""The log-mel spectrogram of a stream of sound, which is the same at any sample rate."""

from functools import cache
from typing import Final

import numpy as np

from perception.reading import Floats

STEP_RATE: Final = 60
FRAMES_A_STEP: Final = 2
FRAME_RATE: Final = STEP_RATE * FRAMES_A_STEP
BANDS: Final = 56
WINDOW: Final = 0.025
"""Seconds. So the transform's bins are 40 Hz apart at any rate, and nothing is resampled."""
BINS: Final = 191
"""Those up to 7.6 kHz, which sound sampled at 16 kHz still has."""
FLOOR: Final = 1e-12
"""The power that is added to each band: about that of 16-bit rounding."""


@cache
def mel_filters() -> Floats:
    """Triangular filters, with a row for each bin and a column for each band."""
    hertz = np.arange(BINS) / WINDOW
    edges = np.geomspace(1060, 1000 + hertz[-1], BANDS + 2) - 1000
    columns = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return np.array(columns, np.float32).T


def hann_window(rate: int) -> Floats:
    """Scaled so that a tone has the same power at any rate."""
    window = np.hanning(round(WINDOW * rate) + 1)[:-1]
    return np.asarray(window / window.sum(), np.float32)


class MelSpectrogram:
    """Cuts one channel into frames, a step at a time. The n-th ends at n / `FRAME_RATE` seconds."""

    def __init__(self, rate: int) -> None:
        if not 1000 <= rate <= 1_000_000:
            raise ValueError(f"rate must be from 1,000 to 1,000,000 samples a second, not {rate}.")
        self.rate = int(rate)
        self._window = hann_window(rate)
        self._tail: Floats = np.zeros(len(self._window) + self.rate // FRAME_RATE + 1, np.float32)
        self._offsets = np.arange(len(self._tail))[-len(self._window) :]
        self._samples = 0

    def __call__(self, samples: Floats) -> tuple[Floats, float]:
        """A row for each frame of the steps that `samples` end, and the last one's mean square."""
        before, self._samples = self._samples, self._samples + len(samples)
        joined = np.concatenate([self._tail, samples])
        self._tail = joined[len(samples) :]
        first, last = (
            ((count + 1) * STEP_RATE - 1) // self.rate * FRAMES_A_STEP
            for count in (before, self._samples)
        )
        starts = np.arange(first + 1, last + 1) * self.rate // FRAME_RATE - before
        frames = joined[starts[:, None] + self._offsets] * self._window
        spectra = np.fft.rfft(frames)[:, :BINS]
        power = spectra.real**2 + spectra.imag**2
        bands = np.vecmat(power, mel_filters()[: power.shape[1]])
        # The filters add up to 1. Negative frequencies double the power, and the window adds half.
        return np.log(bands + FLOOR), float(bands[-1:].sum()) * 2 / 1.5
