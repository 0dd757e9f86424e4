"""Exponential smoothing that behaves alike at any frame rate, and a soft threshold."""

import math


def smoothing_factor(elapsed: float, time_constant: float) -> float:
    """The share of a gap that is closed in `elapsed` seconds: all of it with no time constant."""
    return -math.expm1(-elapsed / time_constant) if time_constant else 1.0


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, 1 from `high`, and linear between: a threshold that does not flicker."""
    return min(1.0, max(0.0, (value - low) / (high - low)))
