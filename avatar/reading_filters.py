"""Pure functions from a reading to an adjusted one: mirroring, and blendshape gains."""

from collections.abc import Mapping
from dataclasses import replace

from perception.names import BLENDSHAPES, other_side
from perception.reading import Face, Gaze, Head, Reading


def mirrored(reading: Reading) -> Reading:
    """The reading flipped left to right. Doing this twice gives back the original.

    Landmarks keep their indices, so each lies on the same point of skin in the flipped image.
    """
    return replace(reading, faces=tuple(_flip(face, reading.size[0]) for face in reading.faces))


def _flip(face: Face, width: int) -> Face:
    landmarks = face.landmarks.copy()
    landmarks[:, 0] = width - landmarks[:, 0]
    swapped = {other_side(name): weight for name, weight in face.blendshapes.items()}
    x, y, z = face.head.position
    return replace(
        face,
        box=face.box._replace(x=width - face.box.x - face.box.width),
        landmarks=landmarks,
        head=Head(-face.head.yaw, face.head.pitch, -face.head.roll, (-x, y, z)),
        gaze=Gaze(-face.gaze.yaw, face.gaze.pitch),
        blendshapes={name: swapped[name] for name in BLENDSHAPES if name in swapped},
    )


def apply_gains(reading: Reading, gains: Mapping[str, float]) -> Reading:
    """The reading with each named blendshape multiplied by its gain, and clamped to 1."""
    if not gains:
        return reading

    def scaled(face: Face) -> Face:
        shapes = face.blendshapes
        weights = {name: min(1.0, shapes[name] * gain) for name, gain in gains.items()}
        return replace(face, blendshapes=shapes | weights)

    return replace(reading, faces=tuple(map(scaled, reading.faces)))
