"""Whole-frame change detection on downsampled copies: differences, camera motion and strobing."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Final, Self

import cv2
import numpy as np

from perception.crop import MARGIN, SquareCrop
from perception.reading import Floats, Picture

_SAMPLES: Final = (96, 54)
NOISE: Final = 24
"""The most grey levels by which sensor noise or a codec changes a sample of a still scene."""
_MIN_CORRELATION = 0.6

_COLUMNS, _ROWS, _CELL = 16, 9, 20
_MIN_CORNER = 4e-4
"""The least Shi-Tomasi eigenvalue of a corner that noise cannot make."""
_MIN_CORNERS, _MAX_CORNERS = 6, 24
_BODY_EXTENT = 1.1
"""Crop widths beside and above a face within which everything may move with it."""
_SHIFT_TOLERANCE, _WIDTH_TOLERANCE = 0.3, 0.015
"""The optical flow's error, as a share of the face's shift and of its crop's width."""


class Thumbnail:
    """A 96 by 54 nearest-neighbour sample of a frame, cheap enough to take from every one."""

    def __init__(self, image: Picture) -> None:
        self.pixels: Picture = np.asarray(
            cv2.resize(image, _SAMPLES, interpolation=cv2.INTER_NEAREST)
        )
        self.size = image.shape[1], image.shape[0]

    def difference(self, other: Thumbnail) -> float:
        """The greatest absolute difference of any sample, in grey levels."""
        return cv2.norm(self.pixels, other.pixels, cv2.NORM_INF)

    def brightened(self, earlier: Thumbnail) -> float:
        """The share of the frame that is brighter than it was, by more than noise."""
        return float(np.mean(cv2.subtract(self.pixels, earlier.pixels) > NOISE))

    def brightness(self, crop: SquareCrop | None) -> float:
        """The mean brightness of the face in a crop, or of the whole, from 0 to 255."""
        return sum(cv2.mean(self._face(crop) if crop else self.pixels)) / 3

    def resembles(self, other: Thumbnail, crop: SquareCrop) -> bool:
        """Whether the face in this crop correlates with the same part of another frame."""
        if self.size != other.size:
            return False
        parts = (each._face(crop).astype(np.float32) for each in (self, other))
        one, two = ((part - part.mean(axis=(0, 1))).ravel() for part in parts)
        return bool(one @ two > _MIN_CORRELATION * np.linalg.norm(one) * np.linalg.norm(two))

    def _face(self, crop: SquareCrop) -> np.ndarray:
        half = abs(crop.edge) / MARGIN / 2 * (1 + 1j)
        return self.pixels[samples_within(self.size, crop.centre - half, crop.centre + half)]


def samples_within(size: tuple[int, int], low: complex, high: complex) -> tuple[slice, slice]:
    """A thumbnail's rows and columns between two corners in the frame: at least one of each."""
    spans = []
    ends = (low.real, high.real), (low.imag, high.imag)
    for (start, end), side, count in zip(ends, size, _SAMPLES, strict=True):
        first = min(max(math.floor(start / side * count), 0), count - 1)
        spans.append(slice(first, max(math.ceil(end / side * count), first + 1)))
    return spans[1], spans[0]


class BackgroundFlow:
    """Sparse optical flow from one frame to a later, to tell a face's motion from the camera's."""

    def __init__(self, image: Picture) -> None:
        size = _COLUMNS * _CELL, _ROWS * _CELL
        double = cv2.cvtColor(cv2.resize(image, (2 * size[0], 2 * size[1])), cv2.COLOR_BGR2GRAY)
        self._grey = cv2.resize(double, size, interpolation=cv2.INTER_AREA)
        self._scale = np.array(image.shape[1::-1], np.float32) / np.array(size, np.float32)

    def is_static(self, later: Self, before: SquareCrop, after: SquareCrop) -> bool | None:
        """Whether most of the background stood still while a face moved. None if it is blank."""
        if len(corners := self._background_corners(before)) < _MIN_CORNERS:
            return None
        errors = self._flow_errors(later, corners, corners)
        return bool(np.mean(errors < _SHIFT_TOLERANCE * abs(after.centre - before.centre)) > 0.5)

    def moved_differently(self, later: Self, before: SquareCrop, after: SquareCrop) -> bool:
        """Whether most of the background, which may be another person, moved unlike a face."""
        corners, shift = self._background_corners(before), after.centre - before.centre
        errors = self._flow_errors(later, corners, corners + shift)
        return bool(np.mean(errors > _SHIFT_TOLERANCE * abs(shift)) > 0.5)

    def moved_against_body(self, later: Self, before: SquareCrop, after: SquareCrop) -> bool:
        """Whether a face has moved relative to what is near it, as a head does on its shoulders."""
        offsets = (self._corners - before.centre) / before.edge
        near = (np.abs(offsets) > 0.5) & (np.abs(offsets) < 2 * _BODY_EXTENT)
        if np.count_nonzero(near) < _MIN_CORNERS:
            return False
        carried = after.centre + offsets[near] * after.edge
        errors = self._flow_errors(later, self._corners[near], carried)
        shift = abs(after.centre - before.centre)
        threshold = _WIDTH_TOLERANCE * abs(after.edge) + _SHIFT_TOLERANCE * shift
        return bool(np.mean(errors > threshold) > 2 / 3)

    def _background_corners(self, face: SquareCrop) -> np.ndarray:
        """The corners that are clear of a face and its body."""
        offsets = (self._corners - face.centre) / abs(face.edge)
        clear = (np.abs(offsets.real) > _BODY_EXTENT) | (offsets.imag < -_BODY_EXTENT)
        return np.asarray(self._corners[clear])

    def _flow_errors(self, later: Self, corners: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """Each corner's distance in pixels from a guess, by pyramidal Lucas-Kanade. NaN if lost."""
        step = math.ceil(len(corners) / _MAX_CORNERS)
        starts, expected = (self._to_small(z[::step]) for z in (corners, guesses))
        gain = cv2.mean(self._grey)[0] / (cv2.mean(later._grey)[0] + 1e-3)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            cv2.convertScaleAbs(later._grey, alpha=gain),
            starts,
            expected.copy(),
            winSize=(11, 11),
            maxLevel=1,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        errors = np.linalg.norm((ends - expected) * self._scale, axis=1)
        return np.asarray(np.where(found.ravel(), errors, np.nan))

    def _to_small(self, points: np.ndarray) -> Floats:
        xy = np.column_stack([points.real, points.imag])
        return np.asarray(xy / self._scale - 0.5, np.float32)

    @cached_property
    def _corners(self) -> np.ndarray:
        """The strongest Shi-Tomasi corner of each grid cell, as x + iy in the image."""
        strengths = cv2.cornerMinEigenVal(self._grey, 5).reshape(_ROWS, _CELL, _COLUMNS, _CELL)
        cells = strengths.swapaxes(1, 2).reshape(_ROWS, _COLUMNS, -1)
        rows, columns = np.nonzero(cells.max(axis=2) > _MIN_CORNER)
        down, across = np.divmod(cells[rows, columns].argmax(axis=1), _CELL)
        x, y = columns * _CELL + across + 0.5, rows * _CELL + down + 0.5
        return np.asarray(x * self._scale[0] + 1j * y * self._scale[1])


class FrameCache:
    """One frame, with its small copies. Only the copies may be kept: the image is the caller's."""

    def __init__(self, image: Picture) -> None:
        self.image, self.thumbnail = image, Thumbnail(image)

    @cached_property
    def background(self) -> BackgroundFlow:
        return BackgroundFlow(self.image)


_MAX_DARK_SECONDS = 0.25
"""Darkness that lasts longer is the room's own."""
_DARK_RATIO, _DARK_LEVEL = 0.4, 50.0
"""An unlit frame is darker than this share of the last lit one, and than this grey level."""
_SCENE_CUT = 0.05
"""If this share of a dark frame is brighter than before, it shows another scene."""


class StrobeDetector:
    """Finds the dark frames of a camera whose lamp lights only every second or third frame.

    `unlit` says that the last frame was far darker than one a moment before, and `just_detected`
    that it ended the first such darkness. From then on the lamp is known to be `flashing`.
    """

    def __init__(self) -> None:
        self.unlit = self.just_detected = False
        self._lit: Thumbnail | None = None
        self._since_lit, self._since_flash = 0.0, math.inf

    @property
    def flashing(self) -> bool:
        return self._since_flash <= 2 * _MAX_DARK_SECONDS

    def update(self, thumbnail: Thumbnail, faces: Sequence[SquareCrop], elapsed: float) -> None:
        """A lamp may reach no further than the faces, so they decide if there are any."""
        self._since_lit += elapsed
        self._since_flash += elapsed
        was_unlit, self.unlit, self.just_detected = self.unlit, False, False
        lit = self._lit
        if lit and lit.size == thumbnail.size and self._since_lit <= _MAX_DARK_SECONDS:
            parts: Sequence[SquareCrop | None] = faces or (None,)
            levels = [(thumbnail.brightness(part), lit.brightness(part)) for part in parts]
            if all(_is_darker(*each) for each in levels) and thumbnail.brightened(lit) < _SCENE_CUT:
                self.unlit = True
                return
            if was_unlit or all(_is_darker(then, now) for now, then in levels):
                self.just_detected, self._since_flash = not self.flashing, 0.0
        self._lit, self._since_lit = thumbnail, 0.0


def _is_darker(brightness: float, other: float) -> bool:
    return brightness < min(_DARK_RATIO * other, _DARK_LEVEL)
