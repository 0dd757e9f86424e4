"""The behaviour that knows only the emotion codes.

After Hupont, Cerezo and Baldassarri (2008), where the recogniser tells the character's engine
nothing but a code, and only when it changes.
"""

from typing import Final

from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother
from avatar.behaviour.procedural import emotion_pose
from perception.names import Emotion
from perception.reading import Reading

_TIME_CONSTANT: Final = 0.16


class MimicBehaviour(Behaviour):
    """Plays the main face's debounced emotion at full strength, and copies nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self._emotions = EmotionSmoother(_TIME_CONSTANT)

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        emotion = reading.faces[0].emotion if reading and reading.faces else None
        levels = self._emotions.update(emotion or Emotion.NEUTRAL, 1.0, elapsed)
        return PoseTarget(0, emotion_pose(levels, self._clock)) if emotion else None
