"""Occlusion augmentation: lenses, glare, fringes, masks, microphones and hands, drawn in 2D over a
rendered or a real face.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from perception.geometry import AlignedFace
from perception.reading import Floats, Picture
from workshop.faces import atlas, textures
from workshop.faces.atlas import X, Y, noise, ramp

Projection = Callable[[tuple[float, float, float]], complex]
"""From a point in the head's frame to its pixel, as x + iy."""

_EYE_X, _EYE_Y, MOUTH_Y = 3.15, 3.45, -3.4
_BETWEEN_THE_EYES = np.array([0, 3.4, 9.2])


class Occluder(NamedTuple):
    """A billboard at a depth in the head's frame: premultiplied BGRA, of the atlas's size."""

    layer: Floats
    depth: float

    @classmethod
    def of(cls, colour: ArrayLike, cover: Floats, depth: float) -> Occluder:
        opacity = np.clip(cover, 0, 1)[..., None]
        return cls(np.dstack([255 * np.clip(colour, 0, 1) * opacity, opacity]).astype("f"), depth)

    def draw(self, image: Picture, project: Projection) -> None:
        places = np.array([(-4, 3), (4, 3), (0, -4)])
        pixels = np.array([project((x, y, self.depth)) for x, y in places], np.complex64)
        matrix = cv2.getAffineTransform(atlas.to_pixels(places), pixels.view("f").reshape(3, 2))
        layer = cv2.warpAffine(self.layer, matrix, image.shape[1::-1])
        image[:] = (image * (1 - layer[..., 3:]) + layer[..., :3]).clip(0, 255)


def project_on_face(face: AlignedFace, point: tuple[float, float, float]) -> complex:
    """The `Projection` of a tracked face, by weak perspective."""
    x, y, _ = face.rotation @ (point - _BETWEEN_THE_EYES)
    return face.origin + face.scale * complex(x, -y)


def rounded_box(rng: np.random.Generator, x: Floats, y: Floats, size: ArrayLike) -> Floats:
    """A superellipse's implicit function: 1 on its edge, and less inside."""
    (width, height), power = np.asarray(size), rng.choice([2, 2.5, 4, 12])
    return np.asarray((np.abs(x / width) ** power + np.abs(y / height) ** power) ** (1 / power))


def dark_lenses(rng: np.random.Generator) -> Occluder:
    """Black, tinted or mirrored, and too dense to show the eyes."""
    size = rng.uniform((2.2, 1.4), (3.1, 2.6))
    edge = rounded_box(rng, np.abs(X) - _EYE_X - 0.2, Y - _EYE_Y + rng.uniform(0, 0.7), size)
    rim = 1 + rng.uniform(0, 0.2)
    bridge = ramp(np.abs(Y - _EYE_Y - 0.6), 0.3, 0.15) * ramp(np.abs(X), 7.2, 7) * (edge > 1)
    lens = rng.uniform(0.02, 0.16) * rng.uniform(0.7, 1.3, 3)
    if rng.random() < 0.25:
        lens = rng.uniform(0.15, 0.9, 3)
    lens = lens + max(rng.normal(0.03, 0.08), 0) * np.maximum(noise(rng, 1.2), 0)[..., None]
    frame = rng.choice([0.04, 0.04, 0.1, 0.7]) * rng.uniform(0.7, 1.3, 3)
    cover = np.maximum(ramp(edge, rim + 0.04, rim) * rng.uniform(0.94, 1.1), bridge)
    return Occluder.of(np.where(edge[..., None] > 1, frame, lens), cover, 11)


def glare(rng: np.random.Generator) -> Occluder:
    """A screen or a window, reflected in each lens over most of the eye."""
    aside, up = rng.normal(0, (0.3, 0.15))
    size = rng.uniform((0.95, 0.6), (2.3, 1.5))
    edge = rounded_box(rng, np.abs(X - aside) - _EYE_X, Y - _EYE_Y - up, size)
    softness = rng.uniform(0.05, 0.4)
    colour = rng.uniform(0.7, 1.1) * rng.uniform((0.85, 0.85, 0.65), 1)
    colour = colour * (1 + rng.uniform(0, 0.1) * noise(rng, 0.5))[..., None]
    return Occluder.of(colour, ramp(edge, 1 + softness, 1) * rng.uniform(0.8, 1.1), 10)


def fringe(rng: np.random.Generator) -> Occluder:
    """Hair that falls on to the brows, straight or swept to a side."""
    ends = (
        rng.uniform(4.9, 6.6) + rng.normal(0, 0.15) * X + rng.uniform(0.1, 0.6) * noise(rng, 0.2, 9)
    )
    cover = ramp(Y - np.maximum(ends, 4.3), -0.2, 0.4) * ramp(np.hypot(X / 7.5, Y / 12.5), 1.2, 1)
    strands = 1 + 0.25 * noise(rng, 0.1, 2)
    return Occluder.of(textures.hair_colour(rng, rng.random()) * strands[..., None], cover, 10.3)


def mask(rng: np.random.Generator) -> Occluder:
    """A surgical or a cloth one, from the nose to below the chin."""
    top = rng.uniform(0.3, 2.2) - 0.035 * X**2
    cover = ramp(Y - top, 0.1, -0.1) * ramp(np.hypot(X / 7, np.minimum(Y + 1, 0) / 8), 1.03, 1)
    colour = np.array([(0.9, 0.8, 0.62), (0.9, 0.9, 0.9), (0.08,) * 3, rng.random(3)])
    folds = 1 + rng.uniform(0.02, 0.1) * noise(rng, 6, 0.6) - 0.006 * X**2
    return Occluder.of(rng.choice(colour) * rng.uniform(0.6, 1) * folds[..., None], cover, 10.5)


def microphone(rng: np.random.Generator) -> Occluder:
    """Its ball before the mouth, on a handle that comes from below or from a side."""
    place = (X + 1j * (Y - MOUTH_Y) - complex(*rng.normal(0, 0.6, 2))) * np.exp(
        1j * rng.uniform(0, np.pi)
    )
    radius = rng.uniform(2.2, 3.6)
    handle = ramp(np.abs(place.imag), 0.6 * radius, 0.55 * radius) * (place.real > 0)
    shine = np.exp(-(np.abs(place - 0.8j) ** 2) / 3) + rng.uniform(0, 0.3) * noise(rng, 0.12)
    colour = rng.choice([0.06, 0.12, 0.5]) * rng.uniform(0.8, 1.2, 3) * (0.8 + shine[..., None])
    return Occluder.of(colour, np.maximum(ramp(np.abs(place), radius + 0.1, radius), handle), 12.5)


OVER_THE_EYES = (dark_lenses, glare)
OVER_THE_MOUTH = (mask, microphone)


_Capsule = tuple[complex, complex, float]
"""Two ends and a width, in centimetres. The fingers point along -x, and the mouth is at 0."""


def _hand_capsules(rng: np.random.Generator) -> list[_Capsule]:
    """Flat, spread or curled, with the fingers or the back of the hand on the mouth."""
    knuckles = rng.uniform(-1, 6)
    spread = max(rng.normal(0.02, 0.05), 0)
    length = rng.uniform(2.5, 4) + max(knuckles, rng.uniform(0, 4))
    width = rng.uniform(1.7, 2.3)
    tubes: list[_Capsule] = [
        (knuckles + 3 + 0j, knuckles + 20 + rng.normal(0, 4) * 1j, 3.6 * width)
    ]
    for finger in rng.permutation([-1.5, -0.5, 0.5, 1.5]):
        root = complex(knuckles + 1, 0.9 * width * finger)
        heading = -np.exp(-1j * (spread * finger + rng.normal(0, 0.03)))
        joint = root + 0.55 * (length + 1) * heading
        tip = joint + (0.5 * length - 0.6 * abs(finger)) * heading * np.exp(1j * rng.normal(0, 0.1))
        tubes += [(root, joint, width), (joint, tip, 0.88 * width)]
    side = rng.choice([-1j, 1j])
    return [*tubes, (knuckles + 6 + 3 * side, knuckles + rng.uniform(3.5, 7) * side, 1.1 * width)]


def draw_hand(
    rng: np.random.Generator, image: Picture, at: complex, centimetre: float, skin: Floats
) -> None:
    """Hide the mouth at the pixel `at` behind a hand of a `skin` colour, or a cup or a mask."""
    heading = np.exp(1j * rng.uniform(-0.3, np.pi + 0.3))
    at += centimetre * complex(rng.normal(0, 0.7), rng.normal(0.6, 0.6))
    tubes, colour = _hand_capsules(rng), skin * rng.uniform(0.75, 1.25) * rng.normal(1, 0.03, 3)
    if rng.random() < 0.2:
        tubes = [(0j, rng.uniform(1, 8) + 0j, rng.uniform(7, 10))]
        colour = rng.uniform(20, 240) + rng.normal(0, 25, 3)

    height = np.zeros(image.shape[:2], np.uint8)
    for inset in np.linspace(0, 0.92, 9):
        for start, end, width in tubes:
            ends = [at + centimetre * heading * z for z in (start, end)]
            thickness = max(round(width * (1 - inset) * centimetre), 1)
            level = 60 + 190 * np.sqrt(1 - (1 - inset) ** 2)
            cv2.line(height, *[(round(z.real), round(z.imag)) for z in ends], (level,), thickness)
    cover = cv2.GaussianBlur(
        (height > 0).astype(np.float32), (0, 0), rng.uniform(0.05, 0.2) * centimetre
    )
    relief = cv2.GaussianBlur(
        height.astype(np.float32) / 250, (0, 0), rng.uniform(0.08, 0.25) * centimetre
    )

    lamp = rng.normal((0, 0.15), 0.2) * centimetre
    slope_down, slope_across = np.gradient(relief)
    shade = 1 - rng.uniform(0.1, 0.9) * (1 - relief) + lamp[0] * slope_across + lamp[1] * slope_down
    for cells, depth in ((6, 0.1), (40, 0.04), (120, 0.02)):
        mottle = rng.normal(0, depth, (cells, cells)).astype(np.float32)
        shade += cv2.resize(mottle, shade.shape[::-1], interpolation=cv2.INTER_CUBIC)
    shadow = np.roll(
        cv2.blur(cover, (round(1.5 * centimetre),) * 2), (2 * lamp[::-1]).astype(int), (0, 1)
    )
    behind = image * ((1 - rng.uniform(0.1, 0.7) * shadow) * (1 - cover))[..., None]
    image[:] = (behind + colour * (shade * cover)[..., None]).clip(0, 255)
