"""The test pattern's channels for hands: a wave, each gesture, each digit, and the body's lean."""

import math
from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from avatar.behaviour.acting import HAND_SHAPES, acted_arm
from avatar.behaviour.script import Gesture
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import ArmPose
from perception.hand_model import curls_of, hand_points
from perception.names import HandGesture, Side
from perception.quaternions import quaternion_matrix
from perception.reading import Body, Face, Hand, Triple

CHANNEL_SECONDS: Final = 3.0
# Seconds into a channel.
_SHAPED, _WAVED, _LOWERED = 0.55, 1.2, 2.2
_LEAN_DEGREES: Final = 15.0
# On the left, in metres from between the eyes.
_SHOULDER, _HANGING_ELBOW, _RAISED_ELBOW = (
    (0.17, -0.24, -0.09),
    (0.21, -0.52, -0.09),
    (0.24, -0.44, 0.04),
)


class HandMoment(NamedTuple):
    """One instant of a channel: the arm of `side` if that is up, and whether it `has_waved`."""

    side: Side = Side.LEFT
    arm: ArmPose | None = None
    gesture: HandGesture = HandGesture.NONE
    has_waved: bool = False
    lean: Triple = (0.0, 0.0, 0.0)

    def hands(self, face: Face, pixels_per_metre: float) -> tuple[Hand, ...]:
        """As they would be read of this face, which looks at the camera."""
        if not (arm := self.arm):
            return ()
        turned = hand_points(arm.angles, self.side) @ quaternion_matrix(arm.rotation).T
        eyes = face.box.x + face.box.width / 2, face.box.y + face.box.height / 4, 0
        points = np.add(turned, (*arm.wrist[:2], 0)) * (1, -1, -1) * pixels_per_metre + eyes
        landmarks, curls = points.astype(np.float32), curls_of(arm.angles)
        shape = landmarks, curls, self.gesture, arm.angles
        return (Hand(self.side, face.id, *shape, arm.wrist, arm.rotation),)

    def body(self, face: Face) -> Body:
        """It leans about the point between the shoulders."""
        turn, pivot = euler_matrix(*self.lean), np.multiply(_SHOULDER, (0, 1, 1))

        def placed(left: Triple, side: Side) -> Triple:
            x, y, z = (turn @ (np.multiply(left, (side.sign, 1, 1)) - pivot) + pivot).tolist()
            return x, y, z

        raised = self.side if self.arm else None
        elbows = {s: placed(_RAISED_ELBOW if s is raised else _HANGING_ELBOW, s) for s in Side}
        return Body(face.id, {side: placed(_SHOULDER, side) for side in Side}, elbows, self.lean)


def _acting(act: Gesture, shape: HandGesture, side: Side, seconds: float) -> HandMoment:
    if seconds >= _LOWERED:
        return HandMoment(side)
    gesture = shape if seconds >= _SHAPED else HandGesture.NONE
    has_waved = act is Gesture.WAVE and seconds >= _WAVED
    return HandMoment(side, acted_arm(act, side, seconds), gesture, has_waved)


def _curling(side: Side, seconds: float) -> HandMoment:
    straight, curled = HAND_SHAPES[HandGesture.OPEN], HAND_SHAPES[HandGesture.FIST]
    levels = np.sin(np.pi * np.clip(seconds / CHANNEL_SECONDS * 6 - np.arange(1, 6), 0, 1)) ** 2
    angles = (straight + (curled - straight) * levels[:, None]).astype(np.float32)
    arm = acted_arm(Gesture.OPEN, side, _WAVED)
    return HandMoment(side, arm and arm._replace(angles=angles))


def _leaning(axis: int, seconds: float) -> HandMoment:
    degrees = _LEAN_DEGREES * math.sin(math.pi * seconds / CHANNEL_SECONDS) ** 2
    yaw, pitch, roll = (np.eye(3)[axis] * degrees).tolist()
    return HandMoment(lean=(yaw, pitch, roll))


HAND_CHANNELS: Final[dict[str, Callable[[float], HandMoment]]] = {
    **{f"{s} hand waves": partial(_acting, Gesture.WAVE, HandGesture.OPEN, s) for s in Side},
    **{
        f"{side} hand shows {shape}": partial(_acting, Gesture(shape), shape, side)
        for shape, side in zip(HAND_SHAPES, [*Side] * 3, strict=True)
    },
    **{f"{side} hand curls each digit, thumb first": partial(_curling, side) for side in Side},
    "lean yaw: the chest turns to their own left": partial(_leaning, 0),
    "lean pitch: the chest bows": partial(_leaning, 1),
    "lean roll: the chest tips to their own right": partial(_leaning, 2),
}
"""Each is a function of the seconds since it began."""
