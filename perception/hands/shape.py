"""From one frame's landmarks to a hand's rotation, joint angles, curls and gesture.

The landmarks' depth is noisy and biased, and hidden fingers are guesses. So inverse kinematics is
learned: two perceptrons, fitted on what the landmark network makes of rendered hands, give the
likeliest pose that a hand can take and its gesture. Left hands are read as mirrored right ones.
"""

from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.geometry import Matrix
from perception.hand_model import BASES, CHAINS, LIMITS, MIDDLE, WRIST, curls_of
from perception.litert import DenseLayer, DenseNetwork
from perception.names import HandGesture, Side
from perception.reading import Floats
from perception.resources import parameters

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


def read_shape(landmarks: Floats, side: Side) -> HandShape:
    """The shape in one picture, with no smoothing or debouncing."""
    mirror = -side.sign
    features, rolls = hand_features(landmarks[None] * np.float32([mirror, -1, -1]))
    pose = _network("pose")(features)[0]
    angles = np.minimum(np.maximum(pose[9:].reshape(5, 4), LIMITS[0]), LIMITS[1])
    # The nearest rotation to nine free numbers, by SVD.
    _, left, right = cv2.SVDecomp(pose[:9].reshape(3, 3).astype(float))
    left[:, 2] *= cv2.determinant(left) * cv2.determinant(right)
    cos, sin = rolls.item().real, rolls.item().imag
    rotation = np.array([[mirror * cos, -mirror * sin, 0], [sin, cos, 0], [0, 0, 1]]) @ left @ right
    rotation[:, 0] *= mirror
    gesture = _GESTURES[_network("gesture")(features).argmax()]
    return HandShape(rotation, angles, curls_of(angles), gesture)
