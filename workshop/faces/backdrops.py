"""Random backdrops, among them skin-coloured ones that a colour tracker finds hard, and cut-outs of
the London subjects to paste over them.
"""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from perception.reading import Floats, Picture
from workshop.faces.occluders import draw_hand


def value_noise(rng: np.random.Generator, size: tuple[int, int], cells: tuple[int, int]) -> Floats:
    """Smooth noise of about unit deviation, on a grid of `cells` rows and columns."""
    return np.asarray(
        cv2.resize(rng.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)
    )


def skin_colour(rng: np.random.Generator) -> Floats:
    """Blue, green and red of plaster, wood or a hand."""
    warmth = rng.uniform(0.1, 0.6)
    return np.float32(rng.uniform(90, 240)) * np.float32([1 - warmth, 1 - 0.6 * warmth, 1])


def random_backdrop(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """A blurred room: patches of colour, with some straight edges."""
    colours = rng.uniform(30, 230) + rng.normal(0, 30, (4, 4, 1)) + rng.normal(0, 12, (4, 4, 3))
    room = cv2.resize(colours.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(0, 7)):
        one, other = (rng.uniform(-0.2, 1.2, (2, 2)) * size).astype(int).tolist()
        cv2.rectangle(room, one, other, (rng.uniform(20, 235) + rng.normal(0, 20, 3)).tolist(), -1)
    return np.asarray(cv2.blur(room, (3, 3)))


def wall(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """Unevenly lit plaster, as near to skin in colour as can be."""
    shade = 1 + 0.08 * value_noise(rng, size, (3, 3))
    return cv2.convertScaleAbs(shade[..., None] * skin_colour(rng))


def wood(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """Boards that run either way, with grain."""
    step = rng.choice([1, -1])
    grain = 0.1 * value_noise(rng, size, (4, 90)[::step]) + 0.1 * value_noise(
        rng, size, (1, 12)[::step]
    )
    return cv2.convertScaleAbs((1 + grain)[..., None] * skin_colour(rng))


def random_room(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    return (wall, wood, random_backdrop)[rng.integers(3)](rng, size)


def add_hand(rng: np.random.Generator, room: Picture, at: complex, centimetre: float) -> None:
    draw_hand(rng, room, at, centimetre, skin_colour(rng))


def clutter(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """A room with nobody in it, but with shapes of every size on one another, words and hands."""
    room, contrast = random_room(rng, size), rng.uniform(10, 70)
    base = skin_colour(rng)
    for _ in range(int(np.exp(rng.uniform(1.5, 6.5)))):
        sides = 3 / rng.uniform(0.03, 1) * np.exp(rng.normal(0, 0.7, 2))
        shape = (
            (rng.random(2) * size).tolist(),
            sides.tolist(),
            rng.choice([0, rng.uniform(0, 180)]),
        )
        paint = (base + rng.normal(-15, contrast) + rng.normal(0, 6, 3)).tolist()
        if rng.random() < 0.5:
            cv2.ellipse(room, shape, paint, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(room, cv2.boxPoints(shape).astype(np.int32), paint, cv2.LINE_AA)
    for _ in range(max(rng.integers(-3, 6), 0)):
        word = "".join(map(chr, rng.integers(48, 123, 9)))
        at, paint = (rng.uniform(-0.1, 0.9, 2) * size).astype(int), base + rng.normal(0, 90)
        style = int(rng.integers(8)), rng.uniform(0.3, 2), paint.tolist(), int(rng.integers(1, 5))
        cv2.putText(room, word, at.tolist(), *style, cv2.LINE_AA)
    for _ in range(rng.integers(3)):
        add_hand(rng, room, complex(*rng.random(2) * size), rng.uniform(2, 6))
    shade = sum(rng.uniform(0, 0.12) * value_noise(rng, size, (n, n)) for n in (5, 14, 40))
    return cv2.convertScaleAbs(room * (1 + shade)[..., None])


def cut_out(photo: Picture) -> Picture:
    """A London photo with an alpha matte of the head and neck, keyed against its backdrop."""
    blue, green, red = cv2.split(cv2.blur(photo, (3, 3)).astype(np.float32))
    differs = (red - blue > np.median((red - blue)[:40]) + 14) | (green < 150)
    person = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    return np.dstack([photo, cv2.blur(255 * binary_fill_holes(person).astype(np.uint8), (3, 3))])


def paste(room: Picture, cutout: Picture, matrix: np.ndarray) -> Picture:
    """The backdrop, with a cut-out warped on to it by an affine matrix."""
    layer = cv2.warpAffine(cutout, matrix, room.shape[1::-1])
    opacity = layer[..., 3].astype(np.float32) / 255
    person = cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
    return np.asarray(cv2.blendLinear(person, room, opacity, 1 - opacity))
