"""The behaviour that knows only the emotion codes.

After Hupont, Cerezo and Baldassarri (2008), where the recogniser tells the character's engine
nothing but a code, and only when it changes.
"""

from typing import Final

from avatar.behaviour.acting import acted
from avatar.behaviour.base import Act, Behaviour
from avatar.behaviour.mood import Mood
from perception.names import Emotion
from perception.reading import Reading

_TIME_CONSTANT: Final = 0.16


class Mimic(Behaviour):
    """Plays the main face's settled emotion in full, and takes nothing else from it."""

    def __init__(self) -> None:
        super().__init__()
        self._mood = Mood(_TIME_CONSTANT)

    def _act(self, reading: Reading | None, elapsed: float) -> Act | None:
        emotion = reading.faces[0].emotion if reading and reading.faces else None
        levels = self._mood.follow(emotion or Emotion.NEUTRAL, 1.0, elapsed)
        return Act(0, acted(levels, self._clock)) if emotion else None
