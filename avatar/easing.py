"""Curves for changes that must not snap."""

import math
from typing import Final

DROPOUT_HOLD: Final = 0.4
"""Seconds for which the last pose is kept after a face is lost, in case it comes straight back."""


def smoothstep(progress: float) -> float:
    """From 0 to 1 as `progress` goes from 0 to 1, starting and ending at a standstill."""
    held = min(1.0, max(0.0, progress))
    return held * held * (3 - 2 * held)


def smoothing_factor(elapsed: float, time_constant: float) -> float:
    """The share of a gap that closes in `elapsed` seconds, the same at any frame rate."""
    return -math.expm1(-elapsed / time_constant)
