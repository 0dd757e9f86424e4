"""A kinematic model of the hand: its landmarks' names, its joints, and forward kinematics.

In the hand's space the wrist is the origin, Y runs to the middle finger's knuckle, and Z points out
of the palm. So a right thumb is at +X, and a left one at -X. Lengths are metres.

A hand's shape is its `angles`, in degrees and the same for either side. There is a row for each
digit, thumb first: its abduction towards the thumb's side, then the flexion of its three joints.
At zero the fingers are straight and along Y, and the thumb is straight and at ease beside them.
"""

from typing import Final

import numpy as np

from perception.geometry import rotation_matrix
from perception.names import Side
from perception.reading import Floats

WRIST: Final = 0
CHAINS: Final = np.arange(1, 21).reshape(5, 4)
"""Each digit's landmarks, from its base to its tip."""
BASES, TIPS = CHAINS[:, 0], CHAINS[:, -1]
THUMB, INDEX, MIDDLE, RING, LITTLE = range(5)

RELAXED: Final = np.array(
    [[0, 5, 10, 10], [4, 14, 20, 10], [0, 18, 26, 12], [-3, 22, 30, 14], [-8, 26, 32, 16]],
    np.float32,
)
"""The angles of a hand at rest."""
LIMITS: Final = np.array(
    [
        [[-45, -35, -12, -25], *[[least, -15, 0, 0] for least in (-10, -15, -20, -32)]],
        [[35, 50, 65, 80], *[[most, 92, 110, 80] for most in (25, 15, 10, 12)]],
    ],
    np.float32,
)
"""The least angles that the joints allow, and the greatest."""

# An adult's right hand.
_ORIGINS: Final = np.array(
    [[22, 26, 10], [22, 88, 2], [0, 90, 0], [-18, 84, 1], [-34, 74, 4]], np.float32
) / np.float32(1000)
_LENGTHS: Final = np.array(
    [[38, 32, 27], [39, 23, 21], [43, 27, 22], [40, 25, 22], [32, 19, 19]], np.float32
) / np.float32(1000)
_THUMB_AXES: Final = rotation_matrix((0, 15, -35)) @ rotation_matrix((-55, 0, 0))
BASE_AXES: Final = np.array([_THUMB_AXES, *[np.eye(3)] * 4], np.float32)
"""Each digit's axes at zero angles, as columns, on a right hand: Y along it, Z out of its pad."""
_MIRROR: Final = np.array([-1, 1, 1], np.float32)
_MIRROR_AXES: Final = np.outer(_MIRROR, _MIRROR)
# For Rodrigues' formula: the abduction is about -Z, and the flexions add up about X.
_IDENTITY: Final = np.eye(3, dtype=np.float32)
_HINGES: Final = np.cross(_IDENTITY, np.array([[[0, 0, -1]], *[[[1, 0, 0]]] * 3], np.float32))
_HINGES_SQUARED: Final = _HINGES @ _HINGES
_SUMS: Final = np.radians([[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1]], dtype="f")
_CURL_WEIGHTS: Final = np.array([[0, 0.3, 1, 1], *[[0, 1, 1, 1]] * 4], np.float32)
_STRAIGHT: Final = 15.0
_CLOSED: Final = np.array([85, 225, 225, 225, 225], np.float32)
"""The weighted sum of a digit's angles at a curl of 0, and each digit's at 1."""


def curls_of(angles: Floats) -> tuple[float, ...]:
    """How far each digit is from straight to closed in a fist, from 0 to 1."""
    shares = (np.vecdot(angles, _CURL_WEIGHTS) - _STRAIGHT) / (_CLOSED - _STRAIGHT)
    return tuple(min(max(share, 0.0), 1.0) for share in shares.tolist())


def segment_axes(angles: Floats, side: Side) -> Floats:
    """The axes of the 5x3 segments in the hand's space, each as the columns of a rotation."""
    radians = (angles @ _SUMS)[..., None, None]
    turns = _IDENTITY + np.sin(radians) * _HINGES + (1 - np.cos(radians)) * _HINGES_SQUARED
    axes: Floats = BASE_AXES[:, None] @ turns[..., :1, :, :] @ turns[..., 1:, :, :]
    return axes if side is Side.RIGHT else axes * _MIRROR_AXES


def hand_points(angles: Floats, side: Side) -> Floats:
    """The 21 landmarks in the hand's space. A stack of `angles` gives a stack of hands."""
    steps = segment_axes(angles, side)[..., 1] * _LENGTHS[..., None]
    points = np.zeros((*steps.shape[:-3], 21, 3), np.float32)
    points[..., CHAINS[:, 1:], :] = steps.cumsum(axis=-2)
    points[..., CHAINS, :] += (_ORIGINS if side is Side.RIGHT else _ORIGINS * _MIRROR)[:, None]
    return points
