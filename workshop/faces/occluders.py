"""Dark lenses, glare, fringes, masks and microphones, drawn flat over a rendered or a real face."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from perception.geometry import AlignedFace
from perception.reading import Floats, Picture
from workshop.faces import chart, skins
from workshop.faces.chart import X, Y, noise, ramp

Locate = Callable[[tuple[float, float, float]], complex]
"""The pixel, as x + iy, at which a point of the head's frame is seen."""

_EYE_X, _EYE_Y, _MOUTH_Y = 3.15, 3.45, -3.4
_BETWEEN_THE_EYES = np.array([0, 3.4, 9.2])


class Occluder(NamedTuple):
    """A layer of the chart's size, of colour and opacity, that stands at a depth in the head."""

    layer: Floats
    depth: float

    @classmethod
    def of(cls, colour: ArrayLike, cover: Floats, depth: float) -> Occluder:
        opacity = np.clip(cover, 0, 1)[..., None]
        return cls(np.dstack([255 * np.clip(colour, 0, 1) * opacity, opacity]).astype("f"), depth)

    def draw(self, picture: Picture, locate: Locate) -> None:
        places = np.array([(-4, 3), (4, 3), (0, -4)])
        pixels = np.array([locate((x, y, self.depth)) for x, y in places], np.complex64)
        matrix = cv2.getAffineTransform(chart.to_pixels(places), pixels.view("f").reshape(3, 2))
        layer = cv2.warpAffine(self.layer, matrix, picture.shape[1::-1])
        picture[:] = (picture * (1 - layer[..., 3:]) + layer[..., :3]).clip(0, 255)


def project_on_face(face: AlignedFace, point: tuple[float, float, float]) -> complex:
    """`Locate`, for a tracked face."""
    x, y, _ = face.rotation @ (point - _BETWEEN_THE_EYES)
    return face.origin + face.scale * complex(x, -y)


def _rounded_box(rng: np.random.Generator, x: Floats, y: Floats, size: ArrayLike) -> Floats:
    """1 on the edge of something between an ellipse and a rectangle, and less inside it."""
    (width, height), power = np.asarray(size), rng.choice([2, 2.5, 4, 12])
    return np.asarray((np.abs(x / width) ** power + np.abs(y / height) ** power) ** (1 / power))


def dark_lenses(rng: np.random.Generator) -> Occluder:
    """Black, tinted or mirrored, and too dense to show the eyes."""
    size = rng.uniform((2.2, 1.4), (3.1, 2.6))
    edge = _rounded_box(rng, np.abs(X) - _EYE_X - 0.2, Y - _EYE_Y + rng.uniform(0, 0.7), size)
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
    edge = _rounded_box(rng, np.abs(X - aside) - _EYE_X, Y - _EYE_Y - up, size)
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
    return Occluder.of(skins.hair_colour(rng, rng.random()) * strands[..., None], cover, 10.3)


def mask(rng: np.random.Generator) -> Occluder:
    """A surgical or a cloth one, from the nose to below the chin."""
    top = rng.uniform(0.3, 2.2) - 0.035 * X**2
    cover = ramp(Y - top, 0.1, -0.1) * ramp(np.hypot(X / 7, np.minimum(Y + 1, 0) / 8), 1.03, 1)
    colour = np.array([(0.9, 0.8, 0.62), (0.9, 0.9, 0.9), (0.08,) * 3, rng.random(3)])
    folds = 1 + rng.uniform(0.02, 0.1) * noise(rng, 6, 0.6) - 0.006 * X**2
    return Occluder.of(rng.choice(colour) * rng.uniform(0.6, 1) * folds[..., None], cover, 10.5)


def microphone(rng: np.random.Generator) -> Occluder:
    """Its ball before the mouth, on a handle that comes from below or from a side."""
    place = (X + 1j * (Y - _MOUTH_Y) - complex(*rng.normal(0, 0.6, 2))) * np.exp(
        1j * rng.uniform(0, np.pi)
    )
    radius = rng.uniform(2.2, 3.6)
    handle = ramp(np.abs(place.imag), 0.6 * radius, 0.55 * radius) * (place.real > 0)
    shine = np.exp(-(np.abs(place - 0.8j) ** 2) / 3) + rng.uniform(0, 0.3) * noise(rng, 0.12)
    colour = rng.choice([0.06, 0.12, 0.5]) * rng.uniform(0.8, 1.2, 3) * (0.8 + shine[..., None])
    return Occluder.of(colour, np.maximum(ramp(np.abs(place), radius + 0.1, radius), handle), 12.5)


OVER_THE_EYES = (dark_lenses, glare)
OVER_THE_MOUTH = (mask, microphone)
