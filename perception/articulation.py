"""From the visemes that are heard to those that a mouth shows, when no camera sees it."""

from collections.abc import Mapping
from typing import Final

from perception.names import VOWELS
from perception.reading import LEVEL_DECIBELS, Voice
from perception.smoothing import ramp, smoothing_factor

SILENCE: Final = Voice(0.0, {})
_DECIBEL: Final = 1 / LEVEL_DECIBELS
"""As a share of a voice's `level`."""
_NORMAL_LEVEL: Final = 1 - 26 * _DECIBEL
"""That of the vowels of conversation, at a well set microphone."""
_LEVEL_TIME_CONSTANT: Final = 1.0
"""In seconds of vowels."""
# The share of a full vowel that the normal level makes, and what is added to it for each decibel
# above that level and above the speaker's own.
_NORMAL_EFFORT, _EFFORT_BY_LEVEL, _EFFORT_BY_STRESS = 0.8, 0.011, 0.018
_LEAST_EFFORT: Final = 0.45
CONTACT: Final = (0.2, 0.5)
"""The weights of a consonant over which the lips close. It is too brief for one to near 1."""


def lip_closure(visemes: Mapping[str, float]) -> float:
    """How far the lips are shut, from 0 to 1."""
    return ramp(visemes.get("pp", 0.0), *CONTACT)


def vowel_weight(voice: Voice) -> float:
    """How surely this is a vowel, from 0 to 1."""
    return min(1.0, sum(voice.visemes.get(vowel, 0.0) for vowel in VOWELS))


def articulate(visemes: Mapping[str, float], effort: float = 1.0) -> dict[str, float]:
    """A voice's visemes as a mouth shows them: lips that shut fully, and vowels times `effort`.

    The others are sharpened by squaring, since a mean of likely mouths looks like a mumble.
    """
    shut = lip_closure(visemes)
    squares = {name: weight**2 for name, weight in visemes.items() if name != "pp"}
    free = (1 - shut) * min(1.0, sum(visemes.values())) / (sum(squares.values()) or 1.0)
    shown = {name: w * free * (effort if name in VOWELS else 1.0) for name, w in squares.items()}
    return shown | {"pp": shut}


class VisemeArticulator:
    """From what is heard to the visemes that a mouth shows. It adapts to the speaker's level.

    `stress` is the decibels by which the last voice was above their usual vowel.
    """

    def __init__(self) -> None:
        self.stress = 0.0
        self._usual = self._heard = 0.0

    def update(self, voice: Voice, elapsed: float) -> dict[str, float]:
        """The weights, which add up to 1 at most. Vowels open with loudness, and `pp` shuts."""
        # A running mean, divided by its total weight so that the first vowel sets it.
        step = smoothing_factor(elapsed * vowel_weight(voice), _LEVEL_TIME_CONSTANT)
        self._heard += (1 - self._heard) * step
        self._usual += (voice.level - self._usual) * (step / self._heard if step else 0.0)
        self.stress = (voice.level - self._usual) / _DECIBEL if self._heard else 0.0
        loudness = (voice.level - _NORMAL_LEVEL) / _DECIBEL
        effort = _NORMAL_EFFORT + _EFFORT_BY_LEVEL * loudness + _EFFORT_BY_STRESS * self.stress
        return articulate(voice.visemes, min(1.0, max(_LEAST_EFFORT, effort)))
