"""Rooms that a colour tracker finds hard, and the London sitters cut out to stand in them."""

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from perception.reading import Floats, Picture
from workshop.faces.hands import draw_cover
from workshop.faces.photography import random_backdrop


def skin_colour(rng: np.random.Generator) -> Floats:
    """Blue, green and red of plaster, wood or a hand."""
    warmth = rng.uniform(0.1, 0.6)
    return np.float32(rng.uniform(90, 240)) * np.float32([1 - warmth, 1 - 0.6 * warmth, 1])


def mottle(rng: np.random.Generator, size: tuple[int, int], cells: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(rng.standard_normal(cells, np.float32), size, None, 0, 0, 2))


def wall(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """Unevenly lit plaster, as near to skin in colour as can be."""
    shade = 1 + 0.08 * mottle(rng, size, (3, 3))
    return cv2.convertScaleAbs(shade[..., None] * skin_colour(rng))


def wood(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    """Boards that run either way, with grain."""
    step = rng.choice([1, -1])
    grain = 0.1 * mottle(rng, size, (4, 90)[::step]) + 0.1 * mottle(rng, size, (1, 12)[::step])
    return cv2.convertScaleAbs((1 + grain)[..., None] * skin_colour(rng))


def random_room(rng: np.random.Generator, size: tuple[int, int]) -> Picture:
    return (wall, wood, random_backdrop)[rng.integers(3)](rng, size)


def add_hand(rng: np.random.Generator, room: Picture, at: complex, centimetre: float) -> None:
    draw_cover(rng, room, at, centimetre, skin_colour(rng))


def cut_out(photo: Picture) -> Picture:
    """A London photo with a fourth channel, which is clear where the studio's wall shows."""
    studio = np.median(photo[:40], axis=(0, 1))
    differs = cv2.absdiff(cv2.blur(photo, (3, 3)), (*studio, 0)).max(axis=2) > 28
    person = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    return np.dstack([photo, cv2.blur(255 * binary_fill_holes(person).astype(np.uint8), (3, 3))])


def pasted(room: Picture, cutting: Picture, matrix: np.ndarray) -> Picture:
    """The room, with a cut-out moved into it by an affine matrix."""
    layer = cv2.warpAffine(cutting, matrix, room.shape[1::-1])
    opacity = layer[..., 3].astype(np.float32) / 255
    person = cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
    return np.asarray(cv2.blendLinear(person, room, opacity, 1 - opacity))
