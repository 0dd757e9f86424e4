"""How coarsely each block of a picture may be coded (LAFTER, section 7.3).

The paper names the idea: the features first. The grading and the steadying are Mien's.
"""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from avatar.video.regions import Focus
from perception.reading import Box, Floats

FEATURES: Final = -2.0
BACKGROUND: Final = 8.0
"""Quantiser steps from the face's, as H.264 counts them: six more double the coarseness."""

# All in seconds. A lost face keeps its place, a block that a face has left loses half its worth,
# and the whole preference comes or goes.
_HOLD, _HALF_LIFE, _FADE = 0.4, 0.1, 0.4


def offsets(face: Floats, features: Floats) -> Floats:
    """Each block's quantiser offset, from how much of it is face and how much eye or mouth."""
    # Error grows as the square of the step, so it is the worth of the pixels that is averaged.
    least = 2 ** (-BACKGROUND / 3)
    graded = -3 * np.log2(least + (1 - least) * face) + FEATURES * np.minimum(1, 2 * features)
    return np.asarray(graded, np.float32)


def coverage(focus: Sequence[Focus], shape: tuple[int, int], block: int) -> Floats:
    """Two maps of rows by columns: the part of each block in a face, and in an eye or a mouth."""
    maps = np.zeros((2, *shape), np.float32)
    for each in focus:
        maps[0] += _covered(each.box, shape, block)
        for box in each.eyes_and_mouth():
            maps[1] += _covered(box, shape, block)
    return np.minimum(maps, 1)


class Importance:
    """Follows the faces of one video, so that no block's quality jumps when a tracker blinks."""

    def __init__(self, shape: tuple[int, int], block: int) -> None:
        self._shape, self._block = shape, block
        self._maps = np.zeros((2, *shape), np.float32)
        self._known: list[tuple[Focus, float]] = []
        self._seconds = -math.inf
        self._strength = 0.0

    def follow(self, focus: Sequence[Focus], seconds: float) -> tuple[Floats, float]:
        """The next frame's offsets, and how fully they apply: 0 when nobody has been in view."""
        elapsed, self._seconds = max(0.0, seconds - self._seconds), seconds
        lost = [
            (old, seen)
            for old, seen in self._known
            if seconds - seen < _HOLD and not any(_holds_centre(new.box, old.box) for new in focus)
        ]
        self._known = [*lost, *((each, seconds) for each in focus)]
        now = coverage([each for each, _ in self._known], self._shape, self._block)
        if now.any():
            self._maps = np.maximum(now, self._maps * 0.5 ** (elapsed / _HALF_LIFE))
            self._strength = min(1.0, self._strength + elapsed / _FADE)
        else:
            self._strength = max(0.0, self._strength - elapsed / _FADE)
        return offsets(*self._maps), self._strength


def _covered(box: Box, shape: tuple[int, int], block: int) -> Floats:
    rows, columns = (
        np.diff(np.clip(np.arange(count + 1), start / block, (start + length) / block))
        for count, start, length in ((shape[0], box.y, box.height), (shape[1], box.x, box.width))
    )
    return np.outer(rows, columns).astype(np.float32)


def _holds_centre(box: Box, other: Box) -> bool:
    x, y = other.x + other.width / 2, other.y + other.height / 2
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height
