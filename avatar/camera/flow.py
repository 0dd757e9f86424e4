"""How far the whole picture moves from one frame to the next."""

import math
from typing import Final

import cv2
import numpy as np

from avatar.camera.base import Aim
from perception.reading import Picture

_HEIGHT: Final = 240
_LEAST_POINTS: Final = 12


class Flow:
    """Follows corners, and goes by the majority, so that people moving about do not count."""

    def __init__(self) -> None:
        self._before: cv2.typing.MatLike | None = None

    def step(self, picture: Picture) -> Aim:
        """The camera's move since the last picture, in picture heights; NaN if it is not clear."""
        size = max(1, round(_HEIGHT * picture.shape[1] / picture.shape[0])), _HEIGHT
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        after = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        before, self._before = self._before, after
        move = None if before is None or before.shape != after.shape else _move(before, after)
        return np.full(3, np.nan) if move is None else move


def _move(before: cv2.typing.MatLike, after: cv2.typing.MatLike) -> Aim | None:
    corners = cv2.goodFeaturesToTrack(before, 80, 0.01, 12)
    if corners is None:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
    middle, kept = (np.array(before.shape[::-1]) - 1) / 2, found.ravel() == 1
    if kept.sum() < _LEAST_POINTS:
        return None
    warp, agreed = cv2.findHomography(corners[kept] - middle, moved[kept] - middle, cv2.RANSAC, 1.0)
    if warp is None or agreed.sum() < _LEAST_POINTS or (area := np.linalg.det(warp)) <= 0:
        return None
    return np.array([-warp[0, 2] / _HEIGHT, warp[1, 2] / _HEIGHT, math.log(area) / 2])
