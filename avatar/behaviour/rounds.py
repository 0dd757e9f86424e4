"""The kinds of round in the game: how each is judged, and how the host shows it.

To add one, write a `Round` and give it a row in `avatar.behaviour.script.ROUNDS`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from pkgutil import resolve_name
from typing import Final

import numpy as np

from avatar.behaviour.arms import shown_gestures
from avatar.behaviour.procedural import HeadAngles, emotion_pose
from avatar.behaviour.script import ROUNDS, Gesture
from avatar.easing import smoothstep
from avatar.rig.pose import Pose, both_sides
from perception.events import HeadGestureDetector
from perception.names import BLENDSHAPES, Emotion, EventKind
from perception.reading import Reading
from perception.talking import TalkingDetector

_EMOTION_SCORE: Final = 0.4
_TALKING: Final = 0.8
"""A face that is held with an effort trembles, so the doubt goes to the player."""
_WINK: Final = 0.45
"""How much further shut one eye is than the other."""
_TONGUE, _TONGUE_JAW = 0.3, 0.15
_NODS_A_SECOND: Final = 1.7


class Round(ABC):
    """Judges one player in one round of the kind `name`, which must be shown for `hold` seconds.

    The host makes the `gesture` for as long as the round lasts.
    """

    hold = 0.5
    gesture = Gesture.NONE

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def strength(self, reading: Reading, elapsed: float) -> float:
        """How fully a reading of this player alone shows it. From 1 up, it counts."""

    @abstractmethod
    def demonstration(self, seconds: float) -> Pose:
        """The host's pose, `seconds` into the round."""


def create_round(name: str) -> Round:
    """A new judge for a row of `ROUNDS`."""
    judge: Round = resolve_name(ROUNDS[name].factory)(name)
    return judge


class EmotionRound(Round):
    """One of the emotions, by the label or by its score.

    Speech passes through most of them, so all but joy count only while the mouth is not talking.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._talking = TalkingDetector()

    def strength(self, reading: Reading, elapsed: float) -> float:
        face = reading.faces[0]
        weights = np.array([face.blendshapes[name] for name in BLENDSHAPES], np.float32)
        if self.name != Emotion.JOY and (
            max(self._talking(weights, elapsed), face.speaking) > _TALKING
        ):
            return 0.0
        score = face.emotion_scores.get(self.name, 0.0) / _EMOTION_SCORE
        return max(score, float(face.emotion == self.name))

    def demonstration(self, seconds: float) -> Pose:
        return emotion_pose({Emotion(self.name): 1.0}, seconds)


class WinkRound(Round):
    """Either eye. In a blink, one lid leads the other by a tenth of a second at most."""

    hold = 0.25

    def strength(self, reading: Reading, elapsed: float) -> float:
        shapes = reading.faces[0].blendshapes
        return abs(shapes["eyeBlinkLeft"] - shapes["eyeBlinkRight"]) / _WINK

    def demonstration(self, seconds: float) -> Pose:
        phase = seconds % 1.8
        shut = smoothstep(phase / 0.15) - smoothstep((phase - 1.2) / 0.2)
        pose = emotion_pose({}, seconds, HeadAngles(roll=-5 * shut))
        wink = {"eyeBlinkLeft": shut, "cheekSquintLeft": shut, "mouthSmileLeft": 0.4 + 0.4 * shut}
        return replace(pose, shapes={"mouthSmileRight": 0.4, "browOuterUpRight": 0.6, **wink})


class TongueRound(Round):
    """The tongue, less any pucker, between parted jaws: the lips of an "oo" can pass for one."""

    hold = 0.3

    def strength(self, reading: Reading, elapsed: float) -> float:
        shapes = reading.faces[0].blendshapes
        tongue = shapes["tongueOut"] - shapes["mouthPucker"]
        return min(tongue / _TONGUE, shapes["jawOpen"] / _TONGUE_JAW)

    def demonstration(self, seconds: float) -> Pose:
        pose = emotion_pose({}, seconds, HeadAngles(pitch=4, roll=4))
        shapes = both_sides(tongueOut=1.0, jawOpen=0.6, mouthSmile=0.2, browInnerUp=0.5)
        return replace(pose, shapes={**pose.shapes, **shapes})


class NodRound(Round):
    """It watches the head itself, since a display that is slower than the camera misses events."""

    hold = 0.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._gestures = HeadGestureDetector(emphatic=True)

    def strength(self, reading: Reading, elapsed: float) -> float:
        head = reading.faces[0].head
        return float(self._gestures(head.yaw, head.pitch, elapsed) is EventKind.NOD)

    def demonstration(self, seconds: float) -> Pose:
        pitch = 3 + 11 * math.sin(math.tau * _NODS_A_SECOND * seconds)
        return emotion_pose({Emotion.JOY: 0.25}, seconds, HeadAngles(pitch=pitch))


class HandRound(Round):
    """A wave, or a shape, with either raised hand. Perception has settled the shape already."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.gesture = Gesture(name)
        self.hold = 0.0 if self.gesture is Gesture.WAVE else 0.3

    def strength(self, reading: Reading, elapsed: float) -> float:
        return float(self.gesture in shown_gestures(reading, reading.faces[0]).values())

    def demonstration(self, seconds: float) -> Pose:
        return emotion_pose({Emotion.JOY: 0.5}, seconds, HeadAngles(yaw=-4, roll=3))
