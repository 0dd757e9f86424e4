"""From one frame's landmarks to a hand's rotation, joint angles, curls and gesture.

The landmarks' depth is noisy and biased, and hidden fingers are guesses. So inverse kinematics is
learned: two perceptrons, fitted on what the landmark network makes of rendered hands, give the
likeliest pose that a hand can take and its gesture. Left hands are read as mirrored right ones.
"""

import math
from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.geometry import Matrix
from perception.hand_model import (
    BASES,
    CHAINS,
    INDEX,
    LIMITS,
    MIDDLE,
    THUMB,
    TIPS,
    WRIST,
    curls_of,
    hand_points,
)
from perception.litert import DenseLayer, DenseNetwork
from perception.names import HandGesture, Side
from perception.reading import Floats
from perception.resources import parameters

ROTATION, ANGLES, CONTACT = slice(9), slice(9, 29), 29
"""The pose network's outputs. The last is the probability that thumb and index finger touch."""
_CONTACT_FROM, _CONTACT_BY = 0.2, 0.6
_PAD_GAP: Final = 0.003
"""Metres between the tips of two digits that touch."""
_NUDGES: Final = np.eye(5, 4, -1, np.float32)[:, None]
"""No change, and then a degree more at each joint of every digit."""

_GESTURES: Final = tuple(HandGesture)
_JOINTS: Final = np.eye(21, dtype=np.float32)
_BONES: Final = np.diff(_JOINTS[np.insert(CHAINS, 0, WRIST, axis=1)], axis=1).reshape(-1, 21)
_VECTORS: Final = np.vstack([_BONES, _JOINTS - 1 / 21])
_PALM_BONE: Final = BASES[MIDDLE] - 1


class HandShape(NamedTuple):
    """`rotation` takes the hand's space to that of a camera that looks straight at the hand.

    The rest is as a `Hand` has it.
    """

    rotation: Matrix
    angles: Floats
    curls: tuple[float, ...]
    gesture: HandGesture


def hand_features(points: Floats) -> tuple[Floats, np.ndarray]:
    """The networks' inputs for a stack of right hands in the camera's axes, and each one's roll.

    They are the bones' directions and the points, at unit size and turned upright, and then the
    roll that this took out, as a unit complex number.
    """
    vectors = _VECTORS @ points
    plane = vectors[..., :2].view(np.complex64)[..., 0]
    roll = np.sign(-1j * plane[:, _PALM_BONE, None] + 1e-9)
    plane /= roll
    squares = np.vecdot(vectors, vectors) + 1e-12
    squares[:, len(_BONES) :] = squares[:, len(_BONES) :].sum(axis=1, keepdims=True) / 42
    vectors /= np.sqrt(squares)[..., None]
    return np.hstack([vectors.reshape(len(points), -1), roll.view(np.float32)]), roll[:, 0]


@cache
def _network(name: str) -> DenseNetwork:
    fitted = parameters("hands")
    layers = (f"{name}_{layer}" for layer in ("first", "second", "last"))
    return DenseNetwork([DenseLayer(fitted[each], fitted[f"{each}_bias"]) for each in layers])


def _pinch(angles: Floats) -> Floats:
    """The least change that joins the tips of thumb and index finger: one Gauss-Newton step.

    A regression's small errors add up along two digits, and a gap in a pinch is plain to see.
    """
    thumb, index = hand_points(angles + _NUDGES, Side.RIGHT)[:, TIPS[[THUMB, INDEX]]].swapaxes(0, 1)
    jacobian, gap = np.vstack([thumb[1:] - thumb[0], index[0] - index[1:]]).T, index[0] - thumb[0]
    gap *= 1 - _PAD_GAP / max(math.hypot(*gap), _PAD_GAP)
    step = np.zeros_like(angles)
    step[: INDEX + 1] = (cv2.invert(jacobian, flags=cv2.DECOMP_SVD)[1] @ gap).reshape(2, 4)
    return step


def read_shape(landmarks: Floats, side: Side) -> HandShape:
    """The shape in one picture, with no smoothing or debouncing."""
    mirror = -side.sign
    features, rolls = hand_features(landmarks[None] * np.float32([mirror, -1, -1]))
    pose = _network("pose")(features)[0]
    angles = pose[ANGLES].reshape(5, 4)
    if (closing := (pose.item(CONTACT) - _CONTACT_FROM) / (_CONTACT_BY - _CONTACT_FROM)) > 0:
        angles += min(closing, 1.0) * _pinch(angles)
    angles = np.minimum(np.maximum(angles, LIMITS[0]), LIMITS[1])
    # The nearest rotation to nine free numbers, by SVD.
    _, left, right = cv2.SVDecomp(pose[ROTATION].reshape(3, 3).astype(float))
    left[:, 2] *= cv2.determinant(left) * cv2.determinant(right)
    cos, sin = rolls.item().real, rolls.item().imag
    rotation = np.array([[mirror * cos, -mirror * sin, 0], [sin, cos, 0], [0, 0, 1]]) @ left @ right
    rotation[:, 0] *= mirror
    gesture = _GESTURES[_network("gesture")(features).argmax()]
    return HandShape(rotation, angles, curls_of(angles), gesture)
