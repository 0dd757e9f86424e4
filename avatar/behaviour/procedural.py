"""An emotion that the character is told to show, whatever its behaviour makes of the faces."""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.expressions import EmotionSmoother, blend_emotions
from avatar.behaviour.script import Gesture
from avatar.easing import smoothing_factor, smoothstep
from avatar.rig.pose import AHEAD, Pose
from perception.names import Emotion
from perception.reading import Gaze

_BREATH_PERIOD: Final = 4.4
_BLINK_PERIOD: Final = 3.6
_BLINK_SHUTS, _BLINK_STAYS, _BLINK_OPENS = 0.08, 0.04, 0.16
_GLANCE_PERIOD: Final = 2.9
_EYES_ARRIVE, _HEAD_ARRIVES = 0.14, 1.1
_HEAD_SHARE: Final = 0.6


def breath(seconds: float) -> float:
    """How full the lungs are, from 0 to 1."""
    return 0.5 - 0.5 * math.cos(math.tau * seconds / _BREATH_PERIOD)


def blink_shapes(seconds: float) -> dict[str, float]:
    """The shapes of lids that blink now and then."""
    _, since = _latest(seconds, _BLINK_PERIOD, "blink")
    shut = smoothstep(since / _BLINK_SHUTS) - smoothstep(
        (since - _BLINK_SHUTS - _BLINK_STAYS) / _BLINK_OPENS
    )
    return {"eyeBlinkLeft": shut, "eyeBlinkRight": shut}


def idle_pose(seconds: float) -> Pose:
    """The pose at any time. It depends on nothing else, so a recording can be made again."""
    turn, since = _latest(seconds, _GLANCE_PERIOD, "glance")
    before, after = _point_of_interest(turn - 1), _point_of_interest(turn)
    # The eyes jump first, then roll back as the head catches up.
    eyes = _between(before, after, smoothstep(since / _EYES_ARRIVE))
    head = _between(before, after, smoothstep(since / _HEAD_ARRIVES))
    yaw, pitch = head.yaw * _HEAD_SHARE, head.pitch * _HEAD_SHARE
    return Pose(
        shapes=blink_shapes(seconds),
        yaw=yaw,
        pitch=pitch,
        roll=1.5 * math.sin(seconds * 0.45) - 0.12 * yaw,
        gaze=Gaze(eyes.yaw - yaw, eyes.pitch - pitch),
        breath=breath(seconds),
    )


def _latest(seconds: float, period: float, kind: str) -> tuple[int, float]:
    """The number and age of the latest of some events that come once a period, unevenly."""

    def start(turn: int) -> float:
        return (turn + 0.55 * random.Random(f"{kind} {turn}").random()) * period

    turn = math.floor(seconds / period)
    if start(turn) > seconds:
        turn -= 1
    return turn, seconds - start(turn)


def _point_of_interest(turn: int) -> Gaze:
    if turn % 3 == 0:
        return Gaze(0.0, 0.0)
    chance = random.Random(turn)
    return Gaze(chance.uniform(-22, 22), chance.uniform(-8, 7))


def _between(start: Gaze, end: Gaze, share: float) -> Gaze:
    return Gaze(*(a + (b - a) * share for a, b in zip(start, end, strict=True)))


class HeadAngles(NamedTuple):
    """A turn of the head in degrees, as in `Pose`."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0


ZERO_ANGLES: Final = HeadAngles()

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
    turn: HeadAngles = ZERO_ANGLES,
    look: Gaze = AHEAD,
) -> Pose:
    """The emotions with their postures, on a face that blinks and is never quite still.

    `turn` is added to the head. However that moves, the eyes stay on `look`, from straight ahead.
    """
    sway = HeadAngles(
        1.4 * math.sin(seconds * 0.6), 0.8 * math.sin(seconds * 0.9), math.sin(seconds / 2)
    )
    postures = (
        [angle * level for angle in _POSTURES.get(emotion, ZERO_ANGLES)]
        for emotion, level in levels.items()
    )
    yaw, pitch, roll = map(sum, zip(turn, sway, *postures, strict=True))
    gaze = Gaze(look.yaw - yaw, look.pitch - pitch)
    return Pose(
        blend_emotions(blink_shapes(seconds), levels), yaw, pitch, roll, gaze=gaze, emotions=levels
    )


# The greatest turn, the seconds that it all takes, and the swings to and fro in that time.
_MOVES: Final = {
    Gesture.NONE: (ZERO_ANGLES, 0.0, 0),
    Gesture.NOD: (HeadAngles(pitch=9), 1.3, 2),
    Gesture.SHAKE: (HeadAngles(yaw=11), 1.6, 2),
    Gesture.TILT: (HeadAngles(pitch=2, roll=-12), 3.2, 0),
    Gesture.BOW: (HeadAngles(pitch=15), 1.8, 0),
}


def gesture_angles(gesture: Gesture, age: float) -> HeadAngles | None:
    """The head's turn `age` seconds into the gesture, or None once it is over."""
    most, length, swings = _MOVES[gesture]
    if age >= length:
        return None
    share = math.sin(math.pi * age / length) ** 2
    if swings:
        share *= math.sin(math.tau * swings * age / length)
    return HeadAngles(*(angle * share for angle in most))


_TIME_CONSTANT: Final = 0.16
_UNSEEN: Final = 1e-3


class EmotionOverride:
    """Eases into the emotion, and back to the behaviour's pose when there is none."""

    def __init__(self) -> None:
        self._mood = EmotionSmoother(_TIME_CONSTANT)
        self._share = self._clock = 0.0
        self._pose = Pose()

    def update(self, emotion: Emotion | None, elapsed: float) -> None:
        """Go on by `elapsed` seconds."""
        self._clock += elapsed
        self._share += ((emotion is not None) - self._share) * smoothing_factor(
            elapsed, _TIME_CONSTANT
        )
        if self._share > _UNSEEN:
            levels = self._mood.follow(emotion or Emotion.NEUTRAL, 1.0, elapsed)
            self._pose = emotion_pose(levels, self._clock)

    def apply(self, pose: Pose) -> Pose:
        """The pose, with as much of the emotion as is due."""
        if self._share <= _UNSEEN:
            return pose
        return replace(pose.towards(self._pose, self._share), breath=pose.breath)
