"""Telling the people in one room apart for a few seconds, by their hair, face and clothes.

It is a few dozen patches of colour, and could recognise nobody on another day.
"""

from typing import Final

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.tracking.crop import SAMPLING, Crop, affine

_COLUMNS, _ROWS, _SAMPLES = 4, 11, 4
# The strip, in crop widths from the face's centre. It is narrow, to leave the background out.
_WIDTH, _TOP = 0.46, -0.5
_LOGS: Final = np.log(np.arange(256, dtype=np.float32) + 12)


def likeness_of(picture: Picture, crop: Crop) -> Floats:
    """The log of each patch's colour, so that a change of light adds the same to all."""
    step = crop.edge * _WIDTH / (_COLUMNS * _SAMPLES)
    matrix = affine(step, 1j * step, crop.centre + crop.edge * complex(-_WIDTH / 2, _TOP))
    size = _COLUMNS * _SAMPLES, _ROWS * _SAMPLES
    strip = cv2.warpAffine(picture, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE)
    patches = cv2.resize(strip, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.LUT(patches, _LOGS), np.float32)


def unlikeness(one: Floats, other: Floats) -> float:
    """The mean difference between patches, beyond what a change of light explains."""
    change = cv2.subtract(one, other)
    return float(cv2.norm(cv2.subtract(change, cv2.mean(change)), cv2.NORM_L1)) / one.size
