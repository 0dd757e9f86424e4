"""Making a real wink from two photos, one with the eyes open and one with them shut."""

import cv2
import numpy as np

from perception.landmarks import LEFT_EYE, RIGHT_EYE
from perception.reading import Floats, Picture

_EYES = {"Left": LEFT_EYE, "Right": RIGHT_EYE}


def with_eye(
    picture: Picture, points: Floats, other: Picture, its_points: Floats, side: str
) -> Picture:
    """A picture with one eye taken from another, of anyone, and matched to the skin around it."""
    here, there = (each[list(_EYES[side]), :2] for each in (points, its_points))
    # Both corners and the middle of the lower lid, which stay put in a blink.
    matrix, _ = cv2.estimateAffinePartial2D(there[[0, 8, 12]], here[[0, 8, 12]], method=cv2.LMEDS)
    moved = cv2.warpAffine(other, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    across = complex(*(here[8] - here[0]))
    width, mask = abs(across), np.zeros(picture.shape[:2], np.float32)
    outline = here.mean(axis=0).tolist(), (1.5 * width, width), np.angle(across, deg=True)
    cv2.ellipse(mask, outline, (1,), -1)
    mask = cv2.GaussianBlur(mask, (0, 0), width / 10)
    rim = (mask > 0.1) & (mask < 0.6)
    gains = np.median(picture[rim], axis=0) / (np.median(moved[rim], axis=0) + 1)
    moved = cv2.transform(moved, np.diag(gains))
    return np.asarray(cv2.blendLinear(moved, picture, mask, 1 - mask))
