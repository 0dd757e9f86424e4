"""Interpolation and easing, for motion that must not jump."""

from collections.abc import Iterable, Iterator
from typing import Final

DROPOUT_HOLD: Final = 0.4
"""Seconds to hold still after a face is lost, before easing away, in case it comes back."""


def smoothstep(progress: float) -> float:
    """Cubic Hermite ease-in-out from 0 to 1. `progress` is clamped to that range."""
    t = min(1.0, max(0.0, progress))
    return t * t * (3 - 2 * t)


def lerp(start: Iterable[float], end: Iterable[float], share: float) -> Iterator[float]:
    """Linear interpolation of each component: `start` at a `share` of 0, and `end` at 1."""
    return (a + (b - a) * share for a, b in zip(start, end, strict=True))
