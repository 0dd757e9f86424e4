"""The five vowels as ARKit shapes, and the other way about."""

from collections.abc import Mapping
from typing import Final

OPENNESS: Final = {"aa": 1.0, "ih": 0.3, "ou": 0.25, "ee": 0.5, "oh": 0.7}
"""How far each vowel parts the lips, for a character with only one way to open its mouth."""


def _both(stem: str, weight: float) -> dict[str, float]:
    return {f"{stem}Left": weight, f"{stem}Right": weight}


_SHAPES: Final = {
    "aa": {"jawOpen": 0.65} | _both("mouthLowerDown", 0.2),
    "ih": {"jawOpen": 0.14} | _both("mouthStretch", 0.35) | _both("mouthUpperUp", 0.3),
    "ou": {"jawOpen": 0.14, "mouthPucker": 0.8, "mouthFunnel": 0.35},
    "ee": {"jawOpen": 0.3} | _both("mouthStretch", 0.5) | _both("mouthLowerDown", 0.35),
    "oh": {"jawOpen": 0.45, "mouthFunnel": 0.75, "mouthPucker": 0.25},
}
_SPEECH_TAKES: Final = ("mouthClose", *{name for shapes in _SHAPES.values() for name in shapes})


def as_shapes(
    vowels: Mapping[str, float], shapes: Mapping[str, float], quiet: float
) -> dict[str, float]:
    """The shapes that speech takes over: `quiet` of what they were, and the vowels on top."""
    mouth = {name: shapes.get(name, 0.0) * quiet for name in _SPEECH_TAKES}
    for vowel, level in vowels.items():
        for name, weight in _SHAPES[vowel].items():
            mouth[name] += weight * level
    return mouth


def as_vowels(shapes: Mapping[str, float]) -> dict[str, float]:
    """The vowels that come nearest to a mouth. They add up to 1 at most."""

    def pair(stem: str) -> float:
        return (shapes.get(f"{stem}Left", 0.0) + shapes.get(f"{stem}Right", 0.0)) / 2

    # A vowel in full is a speaking mouth, which is less than a jaw can open.
    parted = min(1.0, 1.25 * max(0.0, shapes.get("jawOpen", 0.0) - shapes.get("mouthClose", 0.0)))
    rounded = max(shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0))
    wide = 0.6 * max(pair("mouthSmile"), pair("mouthStretch"))
    teeth = max(wide, pair("mouthUpperUp"), pair("mouthLowerDown"))
    return {
        "aa": parted * (1 - rounded) * (1 - wide),
        "ee": parted * (1 - rounded) * wide,
        "oh": parted * rounded,
        "ou": (1 - parted) * rounded,
        "ih": (1 - parted) * (1 - rounded) * teeth,
    }
