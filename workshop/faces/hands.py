"""Hands, and other things that get between a mouth and the camera, drawn flat."""

import cv2
import numpy as np

from perception.reading import Floats, Picture

Tube = tuple[complex, complex, float]
"""Two ends and a width, in centimetres. The fingers point along -x, and the mouth is at 0."""


def _hand(rng: np.random.Generator) -> list[Tube]:
    """Flat, spread or curled, with the fingers or the back of the hand on the mouth."""
    knuckles = rng.uniform(-1, 6)
    spread = max(rng.normal(0.02, 0.05), 0)
    length = rng.uniform(2.5, 4) + max(knuckles, rng.uniform(0, 4))
    width = rng.uniform(1.7, 2.3)
    tubes: list[Tube] = [(knuckles + 3 + 0j, knuckles + 20 + rng.normal(0, 4) * 1j, 3.6 * width)]
    for finger in rng.permutation([-1.5, -0.5, 0.5, 1.5]):
        root = complex(knuckles + 1, 0.9 * width * finger)
        heading = -np.exp(-1j * (spread * finger + rng.normal(0, 0.03)))
        joint = root + 0.55 * (length + 1) * heading
        tip = joint + (0.5 * length - 0.6 * abs(finger)) * heading * np.exp(1j * rng.normal(0, 0.1))
        tubes += [(root, joint, width), (joint, tip, 0.88 * width)]
    side = rng.choice([-1j, 1j])
    return [*tubes, (knuckles + 6 + 3 * side, knuckles + rng.uniform(3.5, 7) * side, 1.1 * width)]


def draw_cover(
    rng: np.random.Generator, picture: Picture, at: complex, centimetre: float, skin: Floats
) -> None:
    """Hide the mouth at the pixel `at` behind a hand of a `skin` colour, or a cup or a mask."""
    heading = np.exp(1j * rng.uniform(-0.3, np.pi + 0.3))
    at += centimetre * complex(rng.normal(0, 0.7), rng.normal(0.6, 0.6))
    tubes, colour = _hand(rng), skin * rng.uniform(0.75, 1.25) * rng.normal(1, 0.03, 3)
    if rng.random() < 0.2:
        tubes = [(0j, rng.uniform(1, 8) + 0j, rng.uniform(7, 10))]
        colour = rng.uniform(20, 240) + rng.normal(0, 25, 3)

    height = np.zeros(picture.shape[:2], np.uint8)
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
    behind = picture * ((1 - rng.uniform(0.1, 0.7) * shadow) * (1 - cover))[..., None]
    picture[:] = (behind + colour * (shade * cover)[..., None]).clip(0, 255)
