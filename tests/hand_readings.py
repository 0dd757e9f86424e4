"""Readings with hands, for the outputs."""

from dataclasses import replace

import numpy as np

from avatar.behaviour.acting import HAND_SHAPES
from avatar.rig.geometry import euler_matrix
from perception.names import EventKind, HandGesture, Side
from perception.quaternions import quaternion
from perception.reading import Body, Event, Hand, Head
from readings import a_face, a_reading

LEFT, RIGHT = Side
VICTORY = Event.of(EventKind.GESTURE, 3, HandGesture.VICTORY, LEFT)
WAVE = Event.of(EventKind.WAVE, 3, side=LEFT)
UPRIGHT = replace(a_face(), head=Head(0, 0, 0, (0, 0, -0.5)))


def a_hand(side=LEFT, face=3, gesture=HandGesture.VICTORY, turn=(0, 0, 0)):
    """Raised beside the head. With no `turn`, its fingers point up and its palm is to the front."""
    return Hand(
        side=side,
        face=face,
        landmarks=np.arange(63, dtype=np.float32).reshape(21, 3) * 2.5,
        curls=(0.5, 0.0, 0.125, 1.0, 0.75),
        gesture=gesture,
        angles=HAND_SHAPES[gesture],
        position=(0.1875 * side.sign, -0.125, 0.125),
        rotation=quaternion(euler_matrix(*turn)),
    )


def a_body(face=3, lean=(10.0, 0.0, -5.0)):
    shoulders = {side: (0.1875 * side.sign, -0.25, -0.0625) for side in Side}
    return Body(face, shoulders, {side: (0.25 * side.sign, -0.4375, 0.0) for side in Side}, lean)


def with_hands(*hands, faces=(UPRIGHT,), bodies=(), **rest):
    return replace(a_reading(*faces, **rest), hands=hands, bodies=bodies, follows_hands=True)


def held(reading, start=0.0, frames=8):
    """The reading at 8 frames a second, by the end of which an arm has risen or sunk."""
    return [replace(reading, time=start + n / 8) for n in range(frames)]
