"""Procedural 2D dogs, cats and monkeys: negatives for the classifier that tells people from
animals.

Positions are complex numbers, in units of half the distance between the eyes, from the point
between them. Most shapes are drawn on the right, and mirrored.
"""

from typing import Final

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.reading import Floats, Picture
from workshop.faces.backdrops import random_backdrop, value_noise

SIZE: Final = 224
_UNIT, _ORIGIN = 28.0, complex(112, 92)
ANIMAL_CROP: Final = SquareCrop(_ORIGIN + 0.8j * _UNIT, 6.4 * _UNIT)
"""Roughly the crop that the tracker would take."""

_COATS = np.array(
    [(235, 238, 240), (190, 215, 230), (110, 165, 215), (60, 115, 190), (50, 75, 120),
     (140, 145, 150), (105, 130, 155), (35, 35, 40)],
    np.float32,
)  # fmt: skip
_IRISES = np.array([(15, 20, 35), (15, 35, 70), (40, 130, 180), (80, 150, 140), (190, 150, 110)])
_DARK, _PINK = np.array([24.0, 24, 30]), np.array([150.0, 150, 215])


class _AnimalCanvas:
    """An image, and each pixel's position on the animal, warped as if by a little yaw."""

    def __init__(self, rng: np.random.Generator) -> None:
        x, y = np.meshgrid(*[np.arange(SIZE, dtype=np.float32)] * 2)
        self.plane = (x + 1j * y - _ORIGIN) / _UNIT
        self.plane += 0.05 * (_noise(rng, 7) + 1j * _noise(rng, 7))
        self.plane += rng.normal(0, 0.22) * np.exp(-np.square(np.abs(self.plane - 1.2j) / 1.4))
        self.folded = np.abs(self.plane.real) + 1j * self.plane.imag
        self.colours = random_backdrop(rng, (SIZE, SIZE)).astype(np.float32)

    def oval(self, at: complex, radii: complex, soft: float = 0.1, tilt: float = 0) -> Floats:
        offset = (self.folded - at) * complex(np.exp(1j * tilt))
        reach = np.hypot(offset.real / radii.real, offset.imag / radii.imag)
        return np.asarray(np.clip(0.5 + (1 - reach) / (2 * soft), 0, 1), np.float32)

    def paint(self, cover: Floats, colour: np.ndarray | float) -> None:
        self.colours += cover[..., None] * (np.asarray(colour, np.float32) - self.colours)


def _noise(rng: np.random.Generator, cells: int) -> Floats:
    return value_noise(rng, (SIZE, SIZE), (cells, cells))


def _fur(rng: np.random.Generator, plane: np.ndarray, hairs: int) -> Floats:
    """Noise in streaks that run away from the nose."""
    noise = rng.standard_normal((hairs, max(hairs // int(rng.integers(5, 14)), 4)), np.float32)
    away = np.abs(plane) / 7 * noise.shape[1]
    around = (np.angle(plane) / (2 * np.pi) + 0.5) * hairs + _noise(rng, 16)
    maps = away.astype(np.float32), around.astype(np.float32)
    return np.asarray(cv2.remap(noise, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP), np.float32)


def random_animal(rng: np.random.Generator) -> Picture:
    """A head and chest, SIZE pixels square."""
    canvas, kind = _AnimalCanvas(rng), rng.choice(["dog", "cat", "monkey"], p=[0.55, 0.3, 0.15])
    nose = 1j * (rng.uniform(0.9, 1.9) if kind == "dog" else rng.uniform(0.7, 1.2))
    mouth = nose + 1j * rng.uniform(*{"dog": (0.6, 1), "cat": (0.35, 0.6)}.get(kind, (0.6, 1.1)))
    _coat(rng, canvas, nose, mouth, bare=kind == "monkey")
    _eyes(rng, canvas, large=kind == "cat")
    _mouth(rng, canvas, nose, mouth, split=kind != "monkey")
    _nose(rng, canvas, nose, kind)
    light = np.exp(0.12 * _noise(rng, 3) + rng.normal(0, 0.04) * canvas.plane.real)
    return np.asarray((canvas.colours * light[..., None]).clip(0, 255), np.uint8)


def _coat(
    rng: np.random.Generator, canvas: _AnimalCanvas, nose: complex, mouth: complex, *, bare: bool
) -> None:
    uniform, oval = rng.uniform, canvas.oval
    coat, second = _COATS[rng.integers(len(_COATS), size=2)] * rng.normal(1, 0.04, (2, 3))
    second = _COATS[0] if rng.random() < 0.4 else second
    backdrop, width = canvas.colours.copy(), uniform(2, 3.2)
    head = oval(0.4j, complex(width, mouth.imag + uniform(0.3, 1)))
    ears = oval(complex(0.75 * width, uniform(-2.4, 0)), 0.7 + 1.3j, tilt=rng.normal(0, 0.4))
    canvas.colours[:] = coat
    for at, radii in ((mouth, 1.1 + 1j), (1.3 + 1.4j, 1.2 + 0.9j), (0.7 - 0.6j, 0.35 + 0.25j),
                      (0j, 0.3 + 1.6j), (1 + 0j, 0.7 + 0.6j)):  # fmt: skip
        if rng.random() < 0.5:
            patch = oval(at, radii * uniform(0.7, 1.3), uniform(0.2, 0.7))
            canvas.paint(patch * uniform(0.4, 1), second)
    streaks = [_fur(rng, canvas.plane - nose, hairs) for hairs in (30, 110, 300)]
    fur = np.tensordot(uniform(0.01, (0.12, 0.1, 0.14)), streaks, 1)
    if bare:
        skin = np.maximum(oval(0.8 + 0j, 1 + 0.9j, 0.2), oval(nose, 1.3 + 1.6j, 0.2))
        canvas.paint(skin, _PINK * uniform(0.25, 1.15) * rng.normal(1, 0.06, 3))
        fur = fur * (1 - 0.8 * skin)
    snout = oval(mouth - 0.3j, complex(uniform(0.8, 1.3), uniform(0.8, 1.2)), 0.5)
    relief = 2 * oval(0.4j, complex(width, 2.6), 0.5) + snout + 0.5 * oval(nose / 2, 0.5 + 1j, 0.7)
    down, across = np.gradient(cv2.GaussianBlur(relief, (0, 0), 3) * _UNIT)
    shade = uniform(0, 0.22) * down + rng.normal(0, 0.1) * across + uniform(0, 0.4) * (head - 1)
    shade -= uniform(0, 0.7) * oval(0.85 + 0.1j, 0.55 + 0.35j, 0.7, uniform(0, 0.9))
    shade -= uniform(0, 0.8) * oval(mouth - 0.2j, 0.6 + 0.5j, 0.7)
    canvas.colours *= np.exp(shade + fur)[..., None]
    body = np.maximum.reduce([head, ears, oval(5j, complex(width * uniform(0.8, 1.4), 4))])
    canvas.paint(np.clip(2 - 4 * body + 4 * fur * (body > 0), 0, 1), backdrop)


def _eyes(rng: np.random.Generator, canvas: _AnimalCanvas, *, large: bool) -> None:
    radius = rng.uniform(0.3, 0.5) if large else rng.uniform(0.2, 0.38)
    radii, tilt = radius * complex(1, rng.uniform(0.5, 1)), rng.normal(0.2, 0.2)
    canvas.paint(canvas.oval(0.96 + 0j, 1.2 * radii, rng.uniform(0.1, 0.4), tilt), _DARK)
    eye = canvas.oval(1 + 0j, 0.9 * radii, tilt=tilt)
    canvas.paint(eye, _IRISES[rng.integers(len(_IRISES) if large else 2)] * rng.uniform(0.6, 1.2))
    pupil = radius * complex(rng.uniform(0.2, 0.7), 0.65)
    canvas.paint(eye * canvas.oval(1 + 0j, pupil), _DARK / 2)
    glint = radius * complex(rng.normal(0, 0.25), -0.3)
    for side in (-1, 1):
        spot = np.exp(-np.square(np.abs(canvas.plane - side - glint) / rng.uniform(0.03, 0.08)))
        canvas.paint(eye * spot * rng.uniform(0.2, 1), 255)


def _mouth(
    rng: np.random.Generator, canvas: _AnimalCanvas, nose: complex, mouth: complex, *, split: bool
) -> None:
    width, dark = rng.uniform(0.5, 1.3), rng.uniform(0.3, 1)
    x, y = canvas.folded.real, canvas.folded.imag
    droop = rng.uniform(0, 0.25) * split * np.sin(np.minimum(x / width, 1) * np.pi * 0.9)
    below = y - mouth.imag - droop - rng.normal(0, 0.15) * np.square(x / width)
    if rng.random() < 0.3:
        gape = complex(0.9 * width, rng.uniform(0.4, 1.2))
        inside = canvas.oval(mouth, gape) * np.clip(20 * below, 0, 1)
        canvas.paint(inside, _DARK)
        tongue = canvas.oval(mouth + 0.8j * gape.imag, 0.55 * gape, 0.3)
        canvas.paint(inside * tongue, _PINK * rng.uniform(0.5, 1))
    line = np.exp(-np.square(below / rng.uniform(0.03, 0.13))) * np.clip(4 * (width - x), 0, 1)
    canvas.paint(line * dark, _DARK)
    if split:
        half = (mouth - nose).imag / 2
        canvas.paint(dark * canvas.oval(nose + 1j * half, complex(0.04, half), 0.6), _DARK)


def _nose(rng: np.random.Generator, canvas: _AnimalCanvas, nose: complex, kind: str) -> None:
    width = rng.uniform(0.35, 0.7) if kind == "dog" else rng.uniform(0.2, 0.38)
    if kind != "monkey":
        pink = rng.uniform(0, 1) if kind == "cat" else rng.uniform(0, 0.7) ** 3
        pad = canvas.oval(nose + 0.3 * width, width * (0.8 + 0.6j), 0.15, 0.7)
        canvas.paint(pad, _DARK + pink * (_PINK - _DARK))
        shine = canvas.oval(nose - 0.35j * width, width * (0.6 + 0.2j), 0.8)
        canvas.paint(shine * rng.uniform(0, 0.4), 200)
    nostril = canvas.oval(nose + width * (0.48 + 0.08j), width * (0.26 + 0.2j), 0.3)
    canvas.paint(nostril * rng.uniform(0.6, 1), _DARK / 3)
