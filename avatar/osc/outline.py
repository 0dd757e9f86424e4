"""A face as FaceOSC's 66 points: iBUG's 68, less the inner corners of the mouth.

The axes are the picture's: X to the right, Y down and Z away. Each feature starts at the left.
"""

import math
from functools import cache
from typing import Final

import numpy as np

from perception.features.pose import turn_of
from perception.names import BLENDSHAPES
from perception.reading import Face, Floats
from perception.resources import parameters
from perception.tracking.points import MESH_POINTS, POINTS

EYE_SPAN: Final = 23.6
"""FaceOSC's units between the outer corners of the eyes."""
EYE_CORNERS: Final = (36, 45)

_MESH = np.array([
    127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,  # outer lips
    82, 13, 312, 317, 14, 87,  # inner lips
])  # fmt: skip
_TWINS = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 62:59:-1, 65:62:-1,
]  # fmt: skip
_CHIN = 8
_TO_PICTURE = np.array([1, -1, -1], np.float32)

_LOWER_LIP = (55, 56, 57, 58, 59, 63, 64, 65)
_UPPER_LIP = (49, 50, 51, 52, 53, 60, 61, 62)
# What a shape in full does: points, and their move in X and Y. One with sides is given for the
# person's right, and mirrored for their left.
_MOVES: Final[dict[str, list[tuple[tuple[int, ...], float, float]]]] = {
    "jawOpen": [((*range(5, 12), *_LOWER_LIP), 0, 7), ((4, 12, 48, 54), 0, 3)],
    "mouthClose": [(_LOWER_LIP, 0, -4), (_UPPER_LIP, 0, 3)],
    "mouthPucker": [((48, 49, 59), 1.8, 0), ((54, 53, 55), -1.8, 0)],
    "mouthFunnel": [((48,), 1, 0), ((54,), -1, 0), (_LOWER_LIP, 0, 0.8), (_UPPER_LIP, 0, -0.8)],
    "mouthRight": [(tuple(range(48, 66)), -2.5, 0)],
    "jawRight": [((*range(5, 12), *_LOWER_LIP), -2, 0)],
    "mouthSmileRight": [((48,), -2, -1.8), ((49, 59), -1, -0.8), ((31,), -0.4, -0.3)],
    "mouthStretchRight": [((48,), -1.5, 0.8), ((59,), -0.7, 0.5)],
    "mouthFrownRight": [((48,), 0, 1.3)],
    "mouthUpperUpRight": [((49, 50, 60), 0, -1.4), ((51, 61), 0, -0.7)],
    "mouthLowerDownRight": [((58, 59, 65), 0, 1.6), ((57, 64), 0, 0.8)],
    "noseSneerRight": [((31, 32), -0.4, -0.8)],
    "eyeBlinkRight": [((37, 38), 0, 1.8)],
    "eyeWideRight": [((37, 38), 0, -0.8)],
    "eyeSquintRight": [((40, 41), 0, -0.5)],
    "browDownRight": [((19, 20, 21), 0.4, 1.4), ((17, 18), 0, 0.6)],
    "browOuterUpRight": [((17, 18, 19), 0, -1.8), ((20,), 0, -1)],
    "browInnerUp": [((21, 22), 0, -1.8), ((20, 23), 0, -1.2)],
}


def outline(face: Face) -> Floats:
    """The points in pixels: the face mesh's own, or else a mean face that plays the shapes."""
    if len(face.landmarks) not in (MESH_POINTS, POINTS):
        return _played(face)
    points: Floats = face.landmarks[_MESH]
    (x0, y0, _), (x1, y1, _), (x2, y2, _) = points[[*EYE_CORNERS, _CHIN]].tolist()
    # A mirrored reading keeps its rows, which then run round the face the other way.
    return points if (x1 - x0) * (y2 - y0) >= (y1 - y0) * (x2 - x0) else points[_TWINS]


def picture_turn(face: Face) -> Floats:
    """The head's rotation in the picture's axes."""
    return (_TO_PICTURE[:, None] * turn_of(face.head[:3]) * _TO_PICTURE).astype(np.float32)


def _played(face: Face) -> Floats:
    rest, moves, area = _model()
    weights = np.array([face.blendshapes[name] for name in BLENDSHAPES], np.float32)
    x, y, width, height = face.box
    turned = (rest + moves @ weights) @ picture_turn(face).T
    turned[:, 0] -= (turned[:, 0].min() + turned[:, 0].max()) / 2
    scale = math.sqrt(abs(width * height) / area)
    return np.asarray(turned * scale + (x + width / 2, y + height / 2, 0), np.float32)


@cache
def _model() -> tuple[Floats, Floats, float]:
    """The points about the middle of the face's box, each shape's moves, and that box's area."""
    mesh = parameters("mean_face")["shape"] * _TO_PICTURE
    mesh = mesh * EYE_SPAN / math.dist(*mesh[_MESH[list(EYE_CORNERS)]])
    low, high = mesh.min(axis=0), mesh.max(axis=0)
    moves = np.zeros((len(_MESH), 3, len(BLENDSHAPES)), np.float32)
    for name, parts in _MOVES.items():
        move = moves[..., BLENDSHAPES.index(name)]
        for points, across, down in parts:
            move[list(points), :2] = across, down
        if name.endswith("Right"):
            moves[..., BLENDSHAPES.index(name.replace("Right", "Left"))] = move[_TWINS] * (-1, 1, 1)
    return mesh[_MESH] - (low + high) / 2, moves, float(np.prod((high - low)[:2]))
