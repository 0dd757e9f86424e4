"""Exponential smoothing that behaves alike at any frame rate."""

import math


def smoothing_factor(elapsed: float, time_constant: float) -> float:
    """The share of a gap that is closed in `elapsed` seconds: all of it with no time constant."""
    return -math.expm1(-elapsed / time_constant) if time_constant else 1.0
