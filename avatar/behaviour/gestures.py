"""Movements of the head that go with an answer."""

import math
from enum import StrEnum
from typing import Final

from avatar.behaviour.acting import NO_TURN, Turn


class Gesture(StrEnum):
    """Each begins and ends at a standstill, with the head where it was."""

    NONE = "none"
    NOD = "nod"
    SHAKE = "shake"
    TILT = "tilt"
    BOW = "bow"


# The greatest turn, the seconds that it all takes, and the swings to and fro in that time.
_MOVES: Final = {
    Gesture.NONE: (NO_TURN, 0.0, 0),
    Gesture.NOD: (Turn(pitch=9), 1.3, 2),
    Gesture.SHAKE: (Turn(yaw=11), 1.6, 2),
    Gesture.TILT: (Turn(pitch=2, roll=-12), 3.2, 0),
    Gesture.BOW: (Turn(pitch=15), 1.8, 0),
}


def gesture_turn(gesture: Gesture, age: float) -> Turn | None:
    """The head's turn `age` seconds into the gesture, or None once it is over."""
    most, length, swings = _MOVES[gesture]
    if age >= length:
        return None
    share = math.sin(math.pi * age / length) ** 2
    if swings:
        share *= math.sin(math.tau * swings * age / length)
    return Turn(*(angle * share for angle in most))
