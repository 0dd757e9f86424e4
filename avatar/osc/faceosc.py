"""The `faceosc` profile: the addresses, units and sides of Kyle McDonald's FaceOSC.

It sends the main face as 66 landmarks: iBUG's 68, less the inner corners of the mouth. The axes are
the image's: X to the right, Y down and Z away. Each feature starts at the image's left.
"""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Final

import numpy as np

from avatar.no_face import NO_FACE
from avatar.osc.frame import OscFrame
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.profiles import OptionValues, OscProfile, one_of
from perception.geometry import rotation_matrix
from perception.landmarks import MESH_POINTS, POINTS
from perception.names import BLENDSHAPES, other_side
from perception.reading import Face, Floats
from perception.resources import parameters

_EYE_SPAN: Final = 23.6
"""FaceOSC's units between the outer corners of the eyes."""
_EYE_CORNERS: Final = (36, 45)

_MESH_INDICES = np.array([
    127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,  # outer lips
    82, 13, 312, 317, 14, 87,  # inner lips
])  # fmt: skip
_MIRROR_INDICES = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 62:59:-1, 65:62:-1,
]  # fmt: skip
_CHIN = 8
_TO_IMAGE_AXES = np.array([1, -1, -1], np.float32)

_LOWER_LIP = (55, 56, 57, 58, 59, 63, 64, 65)
_UPPER_LIP = (49, 50, 51, 52, 53, 60, 61, 62)
# Each blendshape at weight 1: points, and their offset in X and Y, in FaceOSC's units. One with
# sides is given for the person's right, and mirrored for their left.
_SHAPE_DELTAS: Final[dict[str, list[tuple[tuple[int, ...], float, float]]]] = {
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


def _face_points(face: Face) -> Floats:
    """The 66 landmarks in pixels: from the face mesh, or else synthesised from the blendshapes."""
    if len(face.landmarks) not in (MESH_POINTS, POINTS):
        return _synthesised_points(face)
    points: Floats = face.landmarks[_MESH_INDICES]
    (x0, y0, _), (x1, y1, _), (x2, y2, _) = points[[*_EYE_CORNERS, _CHIN]].tolist()
    # A mirrored reading keeps its landmarks' order, so their winding is reversed.
    return points if (x1 - x0) * (y2 - y0) >= (y1 - y0) * (x2 - x0) else points[_MIRROR_INDICES]


def _image_rotation(face: Face) -> Floats:
    """The head's rotation matrix in the image's axes."""
    rotation = _TO_IMAGE_AXES[:, None] * rotation_matrix(face.head[:3]) * _TO_IMAGE_AXES
    return rotation.astype(np.float32)


def _synthesised_points(face: Face) -> Floats:
    """The mean face, deformed by the blendshapes, rotated, and fitted to the face's box."""
    rest, deltas, area = _linear_model()
    weights = np.array([face.blendshapes[name] for name in BLENDSHAPES], np.float32)
    x, y, width, height = face.box
    rotated = (rest + deltas @ weights) @ _image_rotation(face).T
    rotated[:, 0] -= (rotated[:, 0].min() + rotated[:, 0].max()) / 2
    scale = math.sqrt(abs(width * height) / area)
    return np.asarray(rotated * scale + (x + width / 2, y + height / 2, 0), np.float32)


@cache
def _linear_model() -> tuple[Floats, Floats, float]:
    """The mean landmarks about the centre of their box, each blendshape's deltas, and its area."""
    mesh = parameters("mean_face")["shape"] * _TO_IMAGE_AXES
    mesh = mesh * _EYE_SPAN / math.dist(*mesh[_MESH_INDICES[list(_EYE_CORNERS)]])
    low, high = mesh.min(axis=0), mesh.max(axis=0)
    deltas = np.zeros((len(_MESH_INDICES), 3, len(BLENDSHAPES)), np.float32)
    for name, parts in _SHAPE_DELTAS.items():
        delta = deltas[..., BLENDSHAPES.index(name)]
        for points, dx, dy in parts:
            delta[list(points), :2] = dx, dy
        if name.endswith("Right"):
            deltas[..., BLENDSHAPES.index(other_side(name))] = delta[_MIRROR_INDICES] * (-1, 1, 1)
    return mesh[_MESH_INDICES] - (low + high) / 2, deltas, float(np.prod((high - low)[:2]))


# FaceOSC's image size, which patches assume.
_WIDTH, _HEIGHT = 640, 480

# Each is the distance between two points. Left is the image's left.
_GESTURES = {
    "mouth/width": (48, 54),
    "mouth/height": (61, 64),
    "eyebrow/left": (38, 20),
    "eyebrow/right": (43, 23),
    "eye/left": (38, 41),
    "eye/right": (43, 46),
    "jaw": (33, 8),
    "nostrils": (31, 35),
}
_STARTS, _ENDS = np.array([_EYE_CORNERS, *_GESTURES.values()]).T
_MIN_SPAN = 1e-3

_NOT_FOUND = message("/found", "i", 0)
_POSE = [("/pose/position", "ff"), ("/pose/scale", "f"), ("/pose/orientation", "fff")]
_FACE = MessageTemplate([("/found", "i"), *_POSE, *((f"/gesture/{n}", "f") for n in _GESTURES)])
_RAW = MessageTemplate([("/raw", "f" * 132)])


def encode(options: OptionValues, frame: OscFrame) -> list[bytes]:
    """One frame's messages. Unless `size` is `source`, the image is letterboxed into FaceOSC's."""
    face, found, raw = frame.face, frame.face is not NO_FACE, options["raw"]
    if not found:
        if frame.lost_face is NO_FACE:
            return [_NOT_FOUND]
        # FaceOSC sends only `/found 0`, and a patch that ignores it would freeze in mid-smile.
        face = replace(NO_FACE, box=frame.lost_face.box)
    points = _face_points(face)
    span, *distances = np.linalg.norm(points[_STARTS] - points[_ENDS], axis=1).tolist()
    unit = max(span, _MIN_SPAN) / _EYE_SPAN
    flat, zoom = points[:, :2], 1.0
    if options["size"] != "source":
        width, height = frame.picture_size
        zoom = min(_WIDTH / width, _HEIGHT / height)
        flat = flat * zoom + ((_WIDTH - zoom * width) / 2, (_HEIGHT - zoom * height) / 2)
    centre, scale = flat.mean(axis=0), unit * zoom
    gestures = [distance / unit for distance in distances]
    chunks = _FACE.fill([found, *centre.tolist(), scale, *_orientation(face), *gestures])
    if raw != "off":
        chunks += _RAW.fill((flat if raw == "pixels" else (flat - centre) / scale).ravel().tolist())
    return chunks


def _orientation(face: Face) -> tuple[float, float, float]:
    """Euler angles in radians about X, then Y, then Z, as FaceOSC's tracker composes them."""
    (xx, xy, xz), (_, _, yz), (_, _, zz) = _image_rotation(face).tolist()
    return math.atan2(-yz, zz), math.atan2(xz, math.hypot(xx, xy)), math.atan2(-xy, xx)


PROFILE: Final = OscProfile(
    port=8338,
    options={"raw": one_of("pixels", "normalised", "off"), "size": one_of("640x480", "source")},
    encoder=lambda options, _avatar: partial(encode, options),
)
