"""Procedural animation: breathing, blinks, glances, emotional postures and head gestures.

The functions depend on the time alone, with seeded randomness, so a recording can be made again.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.expressions import EmotionSmoother, force_emotions
from avatar.behaviour.script import Gesture
from avatar.easing import lerp, smoothstep
from avatar.rig.pose import AHEAD, Pose
from perception.names import Emotion
from perception.reading import Gaze
from perception.smoothing import smoothing_factor

# Periods and durations are in seconds.
_BREATH_PERIOD: Final = 4.4
_BLINK_PERIOD: Final = 3.6
_BLINK_CLOSING, _BLINK_CLOSED, _BLINK_OPENING = 0.08, 0.04, 0.16
_GLANCE_PERIOD: Final = 2.9
_SACCADE_SECONDS, _HEAD_SECONDS = 0.14, 1.1
_HEAD_SHARE: Final = 0.6

_OVERRIDE_TIME_CONSTANT: Final = 0.16
_MIN_OVERRIDE_WEIGHT: Final = 1e-3


def breath(seconds: float) -> float:
    """How full the lungs are, from 0 to 1."""
    return 0.5 - 0.5 * math.cos(math.tau * seconds / _BREATH_PERIOD)


def blink_shapes(seconds: float) -> dict[str, float]:
    """The shapes of lids that blink now and then."""
    _, age = _latest_event(seconds, _BLINK_PERIOD, "blink")
    opening = (age - _BLINK_CLOSING - _BLINK_CLOSED) / _BLINK_OPENING
    shut = smoothstep(age / _BLINK_CLOSING) - smoothstep(opening)
    return {"eyeBlinkLeft": shut, "eyeBlinkRight": shut}


def idle_pose(seconds: float) -> Pose:
    """The pose of a character with nobody there: it breathes, blinks and glances about."""
    number, age = _latest_event(seconds, _GLANCE_PERIOD, "glance")
    before, after = _glance_target(number - 1), _glance_target(number)
    # The eyes make a saccade first, then counter-rotate as the head catches up.
    eyes = Gaze(*lerp(before, after, smoothstep(age / _SACCADE_SECONDS)))
    head = Gaze(*lerp(before, after, smoothstep(age / _HEAD_SECONDS)))
    yaw, pitch = head.yaw * _HEAD_SHARE, head.pitch * _HEAD_SHARE
    return Pose(
        shapes=blink_shapes(seconds),
        yaw=yaw,
        pitch=pitch,
        roll=1.5 * math.sin(seconds * 0.45) - 0.12 * yaw,
        gaze=Gaze(eyes.yaw - yaw, eyes.pitch - pitch),
        breath=breath(seconds),
    )


def _latest_event(seconds: float, period: float, kind: str) -> tuple[int, float]:
    """The number and age of the latest of some events that come once a period, with jitter."""

    def start(number: int) -> float:
        return (number + 0.55 * random.Random(f"{kind} {number}").random()) * period

    number = math.floor(seconds / period)
    if start(number) > seconds:
        number -= 1
    return number, seconds - start(number)


def _glance_target(number: int) -> Gaze:
    if number % 3 == 0:
        return AHEAD
    rng = random.Random(number)
    return Gaze(rng.uniform(-22, 22), rng.uniform(-8, 7))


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
