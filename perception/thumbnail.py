"""Knowing the dark frames of a camera whose lamp lights only every second or third."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Final

import cv2
import numpy as np

from perception.crop import MARGIN, SquareCrop
from perception.reading import Floats, Picture

# MERGED from perception.overview:
# Small copies of a frame, kept to ask later what has changed in the room.

_SAMPLES: Final = (96, 54)
NOISE: Final = 24
"""The most levels by which a camera or a codec changes a sample of a still room."""
_RESEMBLING = 0.6
"""A correlation."""

_COLUMNS, _ROWS, _CELL = 16, 9, 20
_CORNER = 4e-4
"""The least eigenvalue of a corner that noise cannot make."""
_FEWEST_CORNERS, _MOST_CORNERS = 6, 24
_BODY = 1.1
"""Crop widths beside and above a face within which everything may move with it."""
_STAYED, _PARTED = 0.3, 0.015
"""The errors of flow: a share of the face's shift, and of its crop's width."""


class Thumbnail:
    """Some thousands of a picture's pixels, cheap enough to take from every frame."""

    def __init__(self, picture: Picture) -> None:
        self._pixels = cv2.resize(picture, _SAMPLES, interpolation=cv2.INTER_NEAREST)
        self.size = picture.shape[1], picture.shape[0]

    def difference(self, other: Thumbnail) -> float:
        """The greatest between two samples, in levels."""
        return cv2.norm(self._pixels, other._pixels, cv2.NORM_INF)

    def brightened(self, earlier: Thumbnail) -> float:
        """The share of the picture that is brighter than it was, by more than noise."""
        return float(np.mean(cv2.subtract(self._pixels, earlier._pixels) > NOISE))

    def level(self, crop: SquareCrop | None) -> float:
        """The mean brightness of the face in a crop, or of the whole, from 0 to 255."""
        return sum(cv2.mean(self._face(crop) if crop else self._pixels)) / 3

    def resembles(self, other: Thumbnail, crop: SquareCrop) -> bool:
        """Whether the face in this crop was there in the other picture too."""
        if self.size != other.size:
            return False
        parts = (each._face(crop).astype(np.float32) for each in (self, other))
        one, two = ((part - part.mean(axis=(0, 1))).ravel() for part in parts)
        return bool(one @ two > _RESEMBLING * np.linalg.norm(one) * np.linalg.norm(two))

    def _face(self, crop: SquareCrop) -> np.ndarray:
        half, spans = abs(crop.edge) / MARGIN / 2, []
        for at, side, count in zip(
            (crop.centre.real, crop.centre.imag), self.size, _SAMPLES, strict=True
        ):
            first = min(max(math.floor((at - half) / side * count), 0), count - 1)
            spans.append(slice(first, max(math.ceil((at + half) / side * count), first + 1)))
        return self._pixels[spans[1], spans[0]]


class BackgroundFlow:
    """A picture in enough detail to tell a face's movement from the camera's."""

    def __init__(self, picture: Picture) -> None:
        size = _COLUMNS * _CELL, _ROWS * _CELL
        double = cv2.cvtColor(cv2.resize(picture, (2 * size[0], 2 * size[1])), cv2.COLOR_BGR2GRAY)
        self._grey = cv2.resize(double, size, interpolation=cv2.INTER_AREA)
        self._scale = np.array(picture.shape[1::-1], np.float32) / np.array(size, np.float32)

    def stayed(self, later: BackgroundFlow, before: SquareCrop, after: SquareCrop) -> bool | None:
        """Whether most of the room stood still while a face moved. None before a blank wall."""
        if len(room := self._room(before)) < _FEWEST_CORNERS:
            return None
        misses = self._misses(later, room, room)
        return bool(np.mean(misses < _STAYED * abs(after.centre - before.centre)) > 0.5)

    def strayed(self, later: BackgroundFlow, before: SquareCrop, after: SquareCrop) -> bool:
        """Whether most of what is about went another way than a face, as a companion may."""
        room, shift = self._room(before), after.centre - before.centre
        return bool(np.mean(self._misses(later, room, room + shift) > _STAYED * abs(shift)) > 0.5)

    def parted(self, later: BackgroundFlow, before: SquareCrop, after: SquareCrop) -> bool:
        """Whether a face has moved against what is about it, as a head does on its shoulders."""
        offsets = (self._corners - before.centre) / before.edge
        near = (np.abs(offsets) > 0.5) & (np.abs(offsets) < 2 * _BODY)
        if np.count_nonzero(near) < _FEWEST_CORNERS:
            return False
        misses = self._misses(later, self._corners[near], after.centre + offsets[near] * after.edge)
        least = _PARTED * abs(after.edge) + _STAYED * abs(after.centre - before.centre)
        return bool(np.mean(misses > least) > 2 / 3)

    def _room(self, face: SquareCrop) -> np.ndarray:
        """The corners that are clear of a face and its body."""
        offsets = (self._corners - face.centre) / abs(face.edge)
        return np.asarray(self._corners[(np.abs(offsets.real) > _BODY) | (offsets.imag < -_BODY)])

    def _misses(
        self, later: BackgroundFlow, corners: np.ndarray, guesses: np.ndarray
    ) -> np.ndarray:
        """How many pixels from a guess each went, by pyramidal Lucas-Kanade flow. NaN if lost."""
        step = math.ceil(len(corners) / _MOST_CORNERS)
        starts, expected = (self._on_grey(z[::step]) for z in (corners, guesses))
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
        misses = np.linalg.norm((ends - expected) * self._scale, axis=1)
        return np.asarray(np.where(found.ravel(), misses, np.nan))

    def _on_grey(self, places: np.ndarray) -> Floats:
        return np.asarray(
            np.column_stack([places.real, places.imag]) / self._scale - 0.5, np.float32
        )

    @cached_property
    def _corners(self) -> np.ndarray:
        """The best of each cell by Shi and Tomasi's measure, as x + iy in the picture."""
        strengths = cv2.cornerMinEigenVal(self._grey, 5).reshape(_ROWS, _CELL, _COLUMNS, _CELL)
        cells = strengths.swapaxes(1, 2).reshape(_ROWS, _COLUMNS, -1)
        rows, columns = np.nonzero(cells.max(axis=2) > _CORNER)
        down, across = np.divmod(cells[rows, columns].argmax(axis=1), _CELL)
        x, y = columns * _CELL + across + 0.5, rows * _CELL + down + 0.5
        return np.asarray(x * self._scale[0] + 1j * y * self._scale[1])


class FrameCache:
    """One frame, with its small copies. Only those may be kept: the picture is the caller's."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self.thumbnail = picture, Thumbnail(picture)

    @cached_property
    def background(self) -> BackgroundFlow:
        return BackgroundFlow(self.picture)


_LONGEST = 0.25
"""Seconds. Darkness that lasts longer is the room's own."""
_DIMMER, _DARK = 0.4, 50.0
"""An unlit frame has less than this share of the last lit one's level, and less than this level."""
_CUT = 0.05
"""If this share of it is brighter than before, it shows something else."""


class StrobeDetector:
    """`unlit` says that the last frame was far darker than one a moment before, and `dawned` that
    it ended the first such darkness. From then on the lamp is known to be `flashing`.
    """

    def __init__(self) -> None:
        self.unlit = self.dawned = False
        self._lit: Thumbnail | None = None
        self._since_lit, self._since_flash = 0.0, math.inf

    @property
    def flashing(self) -> bool:
        return self._since_flash <= 2 * _LONGEST

    def see(self, thumbnail: Thumbnail, faces: Sequence[SquareCrop], elapsed: float) -> None:
        """A lamp may reach no further than the faces, so they decide if there are any."""
        self._since_lit += elapsed
        self._since_flash += elapsed
        was_unlit, self.unlit, self.dawned = self.unlit, False, False
        if (lit := self._lit) and lit.size == thumbnail.size and self._since_lit <= _LONGEST:
            parts: Sequence[SquareCrop | None] = faces or (None,)
            levels = [(thumbnail.level(part), lit.level(part)) for part in parts]
            if all(_is_darker(*each) for each in levels) and thumbnail.brightened(lit) < _CUT:
                self.unlit = True
                return
            if was_unlit or all(_is_darker(then, now) for now, then in levels):
                self.dawned, self._since_flash = not self.flashing, 0.0
        self._lit, self._since_lit = thumbnail, 0.0


def _is_darker(level: float, other: float) -> bool:
    return level < min(_DIMMER * other, _DARK)
