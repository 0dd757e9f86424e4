"""Oliver, Pentland and Bérard (1997), section 4.1: the mouth's area, eigenvalues and box.

The paper takes them from a blob of pixels, levelled for the head's roll. Here the blob is the
outline of the lips, with yaw and pitch taken out too. Two numbers are added, since second moments
are the same for a mouth that bends up and one that bends down, and for thick lips and parted ones.
"""

import math
from typing import Final

import cv2
import numpy as np

from perception.reading import Floats
from perception.tracking.points import INNER_LIPS, OUTER_LIPS

MOUTH_FEATURES: Final = (
    "area", "long_axis", "short_axis", "width", "top", "bottom", "bend", "opening",
)  # fmt: skip
"""All are lengths. An area is given by its square root, an eigenvalue as a standard deviation.
`bend` is how far the ends lie above the middle, and `opening` is the mean gap between the lips."""


def mouth_features(shape: Floats) -> Floats:
    """MOUTH_FEATURES of a frontal shape, in centimetres."""
    return blob_features(shape[OUTER_LIPS, :2], shape[INNER_LIPS, :2])


def blob_features(lips: Floats, opening: Floats) -> Floats:
    """MOUTH_FEATURES of two level outlines, with Y up, in the outlines' own unit."""
    moments = cv2.moments(lips)
    area = moments["m00"] or 1e-6
    xx, xy, yy = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
    mean, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    axes = (math.sqrt(max(mean + sign * half_gap, 0)) for sign in (1, -1))
    (left, bottom), (right, top) = lips.min(axis=0), lips.max(axis=0)
    bend = moments["mu21"] / (moments["mu20"] or 1)
    gap = cv2.contourArea(opening) / (right - left or 1)
    return np.array([math.sqrt(area), *axes, right - left, top, bottom, bend, gap], np.float32)
