"""A character's own way of showing an emotion, when it is not copying a face."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

from avatar.behaviour.expressions import express
from avatar.behaviour.idle import blinking
from avatar.rig.pose import AHEAD, Pose
from perception.names import Emotion
from perception.reading import Gaze


class Turn(NamedTuple):
    """A turn of the head in degrees, as in `Pose`."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0


NO_TURN: Final = Turn()

_POSTURES: Final = {
    Emotion.JOY: Turn(0, -3, 4),
    Emotion.SURPRISE: Turn(0, -6, 0),
    Emotion.DISGUST: Turn(-9, -3, -3),
    Emotion.ANGER: Turn(0, 6, 0),
    Emotion.SADNESS: Turn(0, 7, -5),
    Emotion.FEAR: Turn(7, -3, 0),
}


def acted(
    levels: Mapping[Emotion, float], seconds: float, turn: Turn = NO_TURN, look: Gaze = AHEAD
) -> Pose:
    """The emotions with their postures, on a face that blinks and is never quite still.

    `turn` is added to the head. However that moves, the eyes stay on `look`, from straight ahead.
    """
    sway = Turn(1.4 * math.sin(seconds * 0.6), 0.8 * math.sin(seconds * 0.9), math.sin(seconds / 2))
    postures = (
        [angle * level for angle in _POSTURES.get(emotion, NO_TURN)]
        for emotion, level in levels.items()
    )
    yaw, pitch, roll = map(sum, zip(turn, sway, *postures, strict=True))
    gaze = Gaze(look.yaw - yaw, look.pitch - pitch)
    return Pose(express(blinking(seconds), levels), yaw, pitch, roll, gaze=gaze, emotions=levels)
