"""Procedural animation: idling, emotional postures and head gestures.

The functions depend on the time alone, so a recording can be made again.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.expressions import EmotionSmoother, force_emotions
from avatar.behaviour.script import Gesture
from avatar.idling import blink_shapes, breath, glance
from avatar.rig.pose import AHEAD, Pose
from perception.names import Emotion
from perception.reading import Gaze
from perception.smoothing import smoothing_factor

_OVERRIDE_TIME_CONSTANT: Final = 0.16
_MIN_OVERRIDE_WEIGHT: Final = 1e-3


def idle_pose(seconds: float) -> Pose:
    """The pose of a character with nobody there: it breathes, blinks and glances about."""
    (yaw, pitch), eyes = glance(seconds)
    return Pose(
        shapes=blink_shapes(seconds),
        yaw=yaw,
        pitch=pitch,
        roll=1.5 * math.sin(seconds * 0.45) - 0.12 * yaw,
        gaze=Gaze(eyes.yaw - yaw, eyes.pitch - pitch),
        breath=breath(seconds),
    )


class HeadAngles(NamedTuple):
    """A rotation of the head in degrees, as in `Pose`."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0


_ZERO_ANGLES: Final = HeadAngles()

_POSTURES: Final = {
    Emotion.JOY: HeadAngles(0, -3, 4),
    Emotion.SURPRISE: HeadAngles(0, -6, 0),
    Emotion.DISGUST: HeadAngles(-9, -3, -3),
    Emotion.ANGER: HeadAngles(0, 6, 0),
    Emotion.SADNESS: HeadAngles(0, 7, -5),
    Emotion.FEAR: HeadAngles(7, -3, 0),
}


def emotion_pose(
    levels: Mapping[Emotion, float],
    seconds: float,
    head: HeadAngles = _ZERO_ANGLES,
    look: Gaze = AHEAD,
) -> Pose:
    """The emotions with their postures, on a face that blinks and sways a little.

    `head` is added to the head's angles. However it moves, the eyes stay on `look`, which is
    measured from straight ahead.
    """
    sway = HeadAngles(
        1.4 * math.sin(seconds * 0.6), 0.8 * math.sin(seconds * 0.9), math.sin(seconds / 2)
    )
    postures = (
        [angle * level for angle in _POSTURES.get(emotion, _ZERO_ANGLES)]
        for emotion, level in levels.items()
    )
    yaw, pitch, roll = map(sum, zip(head, sway, *postures, strict=True))
    gaze = Gaze(look.yaw - yaw, look.pitch - pitch)
    return force_emotions(Pose(blink_shapes(seconds), yaw, pitch, roll, gaze=gaze), levels)


# The amplitude, the duration in seconds, and the cycles of oscillation, under a Hann window.
_GESTURES: Final = {
    Gesture.NONE: (_ZERO_ANGLES, 0.0, 0),
    Gesture.NOD: (HeadAngles(pitch=9), 1.3, 2),
    Gesture.SHAKE: (HeadAngles(yaw=11), 1.6, 2),
    Gesture.TILT: (HeadAngles(pitch=2, roll=-12), 3.2, 0),
    Gesture.BOW: (HeadAngles(pitch=15), 1.8, 0),
    Gesture.WAVE: (HeadAngles(yaw=2, roll=6), 2.6, 2),
}
# With a hand's other gestures goes a nod, which is the whole answer of a character with no arms.
_WITH_HAND: Final = (HeadAngles(pitch=8), 1.2, 1)


def gesture_angles(gesture: Gesture, age: float) -> HeadAngles | None:
    """The head's rotation `age` seconds into the gesture, or None once it is over."""
    amplitude, length, cycles = _GESTURES.get(gesture, _WITH_HAND)
    if age >= length:
        return None
    share = math.sin(math.pi * age / length) ** 2
    if cycles:
        share *= math.sin(math.tau * cycles * age / length)
    return HeadAngles(*(angle * share for angle in amplitude))


class EmotionOverride:
    """An animation layer that shows a commanded emotion, whatever the behaviour does.

    It fades in when given an emotion, and back out to the behaviour's pose when given none.
    A pose that copies a person keeps their head and their speech. Any other takes the emotion's
    posture too.
    """

    def __init__(self) -> None:
        self._emotions = EmotionSmoother(_OVERRIDE_TIME_CONSTANT)
        self._weight = self._clock = 0.0
        self._levels: Mapping[Emotion, float] = {}

    def update(self, emotion: Emotion | None, elapsed: float) -> None:
        """Advance by `elapsed` seconds."""
        self._clock += elapsed
        step = smoothing_factor(elapsed, _OVERRIDE_TIME_CONSTANT)
        self._weight += ((emotion is not None) - self._weight) * step
        self._levels = self._emotions.update(emotion or Emotion.NEUTRAL, 1.0, elapsed)

    def apply(self, pose: Pose) -> Pose:
        """The pose with the layer blended over it, at the layer's current weight."""
        if self._weight <= _MIN_OVERRIDE_WEIGHT:
            return pose
        rest = max(0.0, self._weight - sum(self._levels.values()))
        forced = force_emotions(pose, {**self._levels, Emotion.NEUTRAL: rest})
        acted = emotion_pose(self._levels, self._clock)
        posed = replace(forced, yaw=acted.yaw, pitch=acted.pitch, roll=acted.roll, gaze=acted.gaze)
        return forced.towards(posed, self._weight * (1 - pose.tracked))
