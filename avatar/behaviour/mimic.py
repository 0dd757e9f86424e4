"""The behaviour that knows only the codes of emotions and gestures.

After Hupont, Cerezo and Baldassarri (2008), where the recogniser tells the character's engine
nothing but a code, and only when it changes.
"""

from typing import Final

from avatar.behaviour.arms import shown_gestures
from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother
from avatar.behaviour.procedural import emotion_pose
from avatar.behaviour.script import Gesture
from perception.names import Emotion
from perception.reading import Reading

_TIME_CONSTANT: Final = 0.16


class MimicBehaviour(Behaviour):
    """Acts the main person's debounced emotion and gestures in full, and copies only speech."""

    def __init__(self) -> None:
        super().__init__()
        self._emotions = EmotionSmoother(_TIME_CONSTANT)

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        emotion = reading.faces[0].emotion if reading and reading.faces else None
        if reading and reading.faces:
            for side, gesture in shown_gestures(reading, reading.faces[0]).items():
                (self._hands.play if gesture is Gesture.WAVE else self._hands.hold)(gesture, side)
        levels = self._emotions.update(emotion or Emotion.NEUTRAL, 1.0, elapsed)
        return PoseTarget(0, emotion_pose(levels, self._clock)) if emotion else None
