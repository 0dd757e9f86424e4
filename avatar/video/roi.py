"""How coarsely each block of a picture may be coded (LAFTER, section 7.3).

The paper names the idea: the features first. The grading and the steadying are Mien's.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple, Self

import numpy as np

from perception import landmarks
from perception.reading import Box, Face, Floats

# MERGED from avatar.video.regions:
# Where a face is in a picture, for the coder to favour.

_FEATURES = (
    (*landmarks.RIGHT_EYE, *landmarks.RIGHT_BROW),
    (*landmarks.LEFT_EYE, *landmarks.LEFT_BROW),
    landmarks.OUTER_LIPS,
)
# The same three in an upright face, as parts of its box.
_USUAL_FEATURES = (Box(0.1, 0.13, 0.33, 0.2), Box(0.57, 0.13, 0.33, 0.2), Box(0.3, 0.65, 0.4, 0.2))


class FaceRoi(NamedTuple):
    """One face's box and, where they are known, its eyes' and its mouth's, all in pixels."""

    box: Box
    features: tuple[Box, ...] = ()

    @classmethod
    def from_face(cls, face: Face) -> Self:
        """Where `face` is in the picture that it was read from."""
        if len(face.landmarks) < landmarks.MESH_POINTS:
            return cls(face.box)
        return cls(face.box, tuple(_bounds(face.landmarks[each, :2]) for each in _FEATURES))

    def eyes_and_mouth(self) -> tuple[Box, ...]:
        """The features, or where an upright face would have them."""
        x, y, width, height = self.box
        return self.features or tuple(_mapped(box, width, height, x, y) for box in _USUAL_FEATURES)

    def cropped(self, crop: Box, size: tuple[int, int]) -> Self:
        """The same face after `crop` of the picture is scaled to `size`. It may lie outside."""
        across, down = size[0] / crop.width, size[1] / crop.height
        box, *features = (
            _mapped(each, across, down, -crop.x * across, -crop.y * down)
            for each in (self.box, *self.features)
        )
        return type(self)(box, tuple(features))


def _bounds(outline: np.ndarray) -> Box:
    return Box(*outline.min(axis=0).tolist(), *np.ptp(outline, axis=0).tolist())


def _mapped(box: Box, across: float, down: float, left: float, top: float) -> Box:
    return Box(left + box.x * across, top + box.y * down, box.width * across, box.height * down)


FEATURE_OFFSET: Final = -2.0
BACKGROUND_OFFSET: Final = 8.0
"""Quantiser steps from the face's, as H.264 counts them: six more double the coarseness."""

# All in seconds. A lost face keeps its place, a block that a face has left loses half its worth,
# and the whole preference comes or goes.
_HOLD, _HALF_LIFE, _FADE = 0.4, 0.1, 0.4


def qp_offsets(face: Floats, features: Floats) -> Floats:
    """Each block's quantiser offset, from how much of it is face and how much eye or mouth."""
    # Error grows as the square of the step, so it is the worth of the pixels that is averaged.
    least = 2 ** (-BACKGROUND_OFFSET / 3)
    graded = -3 * np.log2(least + (1 - least) * face) + FEATURE_OFFSET * np.minimum(1, 2 * features)
    return np.asarray(graded, np.float32)


def coverage(focus: Sequence[FaceRoi], shape: tuple[int, int], block: int) -> Floats:
    """Two maps of rows by columns: the part of each block in a face, and in an eye or a mouth."""
    maps = np.zeros((2, *shape), np.float32)
    for each in focus:
        maps[0] += _covered(each.box, shape, block)
        for box in each.eyes_and_mouth():
            maps[1] += _covered(box, shape, block)
    return np.minimum(maps, 1)


class RoiMap:
    """Follows the faces of one video, so that no block's quality jumps when a tracker blinks."""

    def __init__(self, shape: tuple[int, int], block: int) -> None:
        self._shape, self._block = shape, block
        self._maps = np.zeros((2, *shape), np.float32)
        self._known: list[tuple[FaceRoi, float]] = []
        self._seconds = -math.inf
        self._strength = 0.0

    def follow(self, focus: Sequence[FaceRoi], seconds: float) -> tuple[Floats, float]:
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
        return qp_offsets(*self._maps), self._strength


def _covered(box: Box, shape: tuple[int, int], block: int) -> Floats:
    rows, columns = (
        np.diff(np.clip(np.arange(count + 1), start / block, (start + length) / block))
        for count, start, length in ((shape[0], box.y, box.height), (shape[1], box.x, box.width))
    )
    return np.outer(rows, columns).astype(np.float32)


def _holds_centre(box: Box, other: Box) -> bool:
    x, y = other.x + other.width / 2, other.y + other.height / 2
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height
