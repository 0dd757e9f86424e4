"""Regions of interest (ROI): where the faces are, and how coarsely each block may be quantised.

The idea of favouring the facial features is from LAFTER, section 7.3. The graded offsets and the
temporal smoothing are Mien's.
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple, Self

import numpy as np

from perception import landmarks
from perception.reading import Box, Face, Floats

_OUTLINES = (
    (*landmarks.RIGHT_EYE, *landmarks.RIGHT_BROW),
    (*landmarks.LEFT_EYE, *landmarks.LEFT_BROW),
    landmarks.OUTER_LIPS,
)
# The same three in an upright face, as fractions of its box.
_TYPICAL_BOXES = (
    Box(0.1, 0.13, 0.33, 0.2),
    Box(0.57, 0.13, 0.33, 0.2),
    Box(0.3, 0.65, 0.4, 0.2),
)

FEATURE_OFFSET: Final = -2.0
BACKGROUND_OFFSET: Final = 8.0
"""QP offsets from the face's, on H.264's scale: six more double the quantiser step."""

# How long a lost face keeps its region, how fast a block's weight decays once a face has left it,
# and how long the whole map takes to fade in or out.
_HOLD_SECONDS, _HALF_LIFE_SECONDS, _FADE_SECONDS = 0.4, 0.1, 0.4


class FaceRoi(NamedTuple):
    """One face's box and, if they are known, the boxes of its eyes and mouth, in pixels."""

    box: Box
    features: tuple[Box, ...] = ()

    @classmethod
    def from_face(cls, face: Face) -> Self:
        """The region of `face` in the image that it was read from."""
        if len(face.landmarks) < landmarks.MESH_POINTS:
            return cls(face.box)
        return cls(face.box, tuple(_bounds(face.landmarks[each, :2]) for each in _OUTLINES))

    def eyes_and_mouth(self) -> tuple[Box, ...]:
        """The features, or where an upright face would have them."""
        x, y, width, height = self.box
        return self.features or tuple(_scaled(box, width, height, x, y) for box in _TYPICAL_BOXES)

    def cropped(self, crop: Box, size: tuple[int, int]) -> Self:
        """The same region after `crop` of the image is scaled to `size`. It may lie outside."""
        sx, sy = size[0] / crop.width, size[1] / crop.height
        box, *features = (
            _scaled(each, sx, sy, -crop.x * sx, -crop.y * sy) for each in (self.box, *self.features)
        )
        return type(self)(box, tuple(features))


class RoiMap:
    """One video's QP offsets, smoothed over time so that a tracking dropout does not show.

    The map has `shape` (rows, columns), and its blocks are `block` pixels square.
    """

    def __init__(self, shape: tuple[int, int], block: int) -> None:
        self._shape, self._block = shape, block
        self._maps = np.zeros((2, *shape), np.float32)
        self._held: list[tuple[FaceRoi, float]] = []
        self._seconds = -math.inf
        self._strength = 0.0

    def update(self, rois: Sequence[FaceRoi], seconds: float) -> tuple[Floats, float]:
        """The next frame's offsets, and their strength, which fades to 0 with nobody in view."""
        elapsed, self._seconds = max(0.0, seconds - self._seconds), seconds
        lost = [
            (old, seen)
            for old, seen in self._held
            if seconds - seen < _HOLD_SECONDS
            and not any(_contains_centre(new.box, old.box) for new in rois)
        ]
        self._held = [*lost, *((each, seconds) for each in rois)]
        current = coverage([each for each, _ in self._held], self._shape, self._block)
        if current.any():
            self._maps = np.maximum(current, self._maps * 0.5 ** (elapsed / _HALF_LIFE_SECONDS))
            self._strength = min(1.0, self._strength + elapsed / _FADE_SECONDS)
        else:
            self._strength = max(0.0, self._strength - elapsed / _FADE_SECONDS)
        return qp_offsets(*self._maps), self._strength


def coverage(rois: Sequence[FaceRoi], shape: tuple[int, int], block: int) -> Floats:
    """Two maps of `shape`: the fraction of each block in a face, and in an eye or a mouth."""
    maps = np.zeros((2, *shape), np.float32)
    for each in rois:
        maps[0] += _box_coverage(each.box, shape, block)
        for box in each.eyes_and_mouth():
            maps[1] += _box_coverage(box, shape, block)
    return np.minimum(maps, 1)


def qp_offsets(face: Floats, features: Floats) -> Floats:
    """Each block's quantiser (QP) offset, from its `coverage` by faces and by eyes or mouths.

    Video is not prefiltered: blurring the background, or smoothing it over time, saves no more bits
    than a coarser quantiser does.
    """
    # Distortion grows as the square of the step, so the pixels' weights are averaged, not QPs.
    background_weight = 2 ** (-BACKGROUND_OFFSET / 3)
    weight = background_weight + (1 - background_weight) * face
    offsets = -3 * np.log2(weight) + FEATURE_OFFSET * np.minimum(1, 2 * features)
    return np.asarray(offsets, np.float32)


def _bounds(outline: np.ndarray) -> Box:
    return Box(*outline.min(axis=0).tolist(), *np.ptp(outline, axis=0).tolist())


def _scaled(box: Box, sx: float, sy: float, left: float, top: float) -> Box:
    return Box(left + box.x * sx, top + box.y * sy, box.width * sx, box.height * sy)


def _box_coverage(box: Box, shape: tuple[int, int], block: int) -> Floats:
    rows, columns = (
        np.diff(np.clip(np.arange(count + 1), start / block, (start + length) / block))
        for count, start, length in ((shape[0], box.y, box.height), (shape[1], box.x, box.width))
    )
    return np.outer(rows, columns).astype(np.float32)


def _contains_centre(box: Box, other: Box) -> bool:
    x, y = other.x + other.width / 2, other.y + other.height / 2
    return box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height
