"""The face cut out of its picture, level and at one size, for measuring wrinkles."""

import math
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.features.pose import Aligned
from perception.reading import Floats, Picture
from perception.tracking.crop import Crop

SIZE: Final = 144
_CENTIMETRES = 18.0
_BELOW_THE_EYES = 5.0
_MOST_SAMPLES = 4


class Skin(NamedTuple):
    """A grey square of SIZE pixels, and the landmarks' x and y in it."""

    grey: Picture
    points: Floats


def skin_of(picture: Picture, points: Floats, aligned: Aligned) -> Skin:
    level = complex(aligned.turn[0, 0], -aligned.turn[1, 0]) or 1
    centimetre = aligned.scale * level / abs(level)
    crop = Crop(aligned.origin + 1j * _BELOW_THE_EYES * centimetre, _CENTIMETRES * centimetre)
    # Averaging several samples a pixel keeps a large face's pores from aliasing into wrinkles.
    side = SIZE * min(math.ceil(abs(crop.edge) / SIZE), _MOST_SAMPLES)
    colour = np.empty((side, side, 3), np.uint8)
    crop.cut(picture, colour)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    places = ((points[:, 0] + 1j * points[:, 1] - crop.centre) / crop.edge + 0.5 + 0.5j) * SIZE
    return Skin(np.asarray(grey), np.column_stack([places.real, places.imag]).astype(np.float32))
