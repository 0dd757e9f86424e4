"""Between sRGB, as pictures hold colour, and linear light."""

from collections.abc import Iterable


def linear(colour: Iterable[float]) -> tuple[float, ...]:
    """Linear values from sRGB ones."""
    return tuple(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour)


def srgb(colour: Iterable[float]) -> tuple[float, ...]:
    """sRGB values from linear ones."""
    return tuple(c * 12.92 if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in colour)
