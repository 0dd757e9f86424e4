"""How much of each emotion a character shows."""

from typing import Final

from avatar.behaviour.easing import approach
from perception.names import EXPRESSIVE, Emotion

_FAINTEST: Final = 1e-3


class Mood:
    """Levels from 0 to 1 that chase one emotion. A longer `time_constant` is a slower change."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._levels: dict[Emotion, float] = {}

    def follow(self, name: str, level: float, elapsed: float) -> dict[Emotion, float]:
        """The levels `elapsed` seconds later. A taught expression has no pose, so all fade."""
        step = approach(elapsed, self._time_constant)
        moved = {}
        for emotion in EXPRESSIVE:
            now, wanted = self._levels.get(emotion, 0.0), level if emotion == name else 0.0
            moved[emotion] = now + (wanted - now) * step
        self._levels = {emotion: now for emotion, now in moved.items() if now > _FAINTEST}
        return self._levels
