"""Section 4: Viola and Jones's detector, with the cascades that come with OpenCV."""

import cmath
import math
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from perception.reading import Picture
from perception.tracking.crop import SAMPLING, Crop, affine
from perception.tracking.wireframe.state import State, state_in
from perception.tracking.wireframe.texture import Grey

WINDOW = 20
"""The side, in pixels, of the smallest face that the cascades know."""

_GROWTH = 1.19
_CROP, _BELOW = (1.46, 1.36), (0.07, 0.1)
"""A crop's side, and how far below a detection its middle is, in the detection's sides: for a
frontal face, then for a profile."""
_PROFILE_YAW = 0.7
_TIGHT = 0.3


class Pose(NamedTuple):
    """What a look looks for. `side` is 0 for a frontal face, 1 for one turned to its left and -1
    for one turned to its right. `roll` is in radians."""

    side: int = 0
    roll: float = 0.0


class Scene:
    """A picture in grey, at any size."""

    def __init__(self, picture: Picture, longest: int) -> None:
        self._picture, self._longest = picture, longest
        self.size = picture.shape[1], picture.shape[0]

    @cached_property
    def _pyramid(self) -> list[Grey]:
        picture, zoom = self._picture, 2 * self._longest / max(self.size)
        if zoom < 1:
            picture = np.asarray(cv2.resize(picture, _scaled(self.size, zoom)))
        levels = [np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)]
        while min(levels[-1].shape) > 2 * WINDOW:
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.uint8))
        return levels

    def outline(self) -> Grey:
        """A thumbnail, cheaply made, that shows whether anything has moved."""
        samples = cv2.resize(self._picture, (96, 72), interpolation=cv2.INTER_NEAREST)
        return np.asarray(cv2.resize(samples, (32, 24), interpolation=cv2.INTER_AREA))

    def view(self, centre: complex, step: complex, size: tuple[int, int]) -> Grey:
        """A part of the scene, in which one pixel to the right is `step` in the picture."""
        width = self.size[0]
        fine = (each for each in self._pyramid[::-1] if each.shape[1] * abs(step) >= 0.9 * width)
        level = next(fine, self._pyramid[0])
        zoom = level.shape[1] / width
        first = (centre + step * (1 + 1j - complex(*size)) / 2) * zoom - (0.5 + 0.5j)
        matrix = affine(step * zoom, 1j * step * zoom, first)
        return np.asarray(cv2.warpAffine(level, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE))


class Haar:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self._cascades = [_cascade("frontalface_alt2"), _cascade("profileface")]

    def __call__(
        self,
        scene: Scene,
        centre: complex,
        extent: complex,
        side: float,
        pose: Pose,
        sizes: int = 2,
    ) -> list[tuple[int, State]]:
        """Wireframes on the faces in a rectangle, of a few `sizes` from `side` pixels up.

        Each comes with the number of windows that found it, and the most found come first.
        """
        step = cmath.rect(side / WINDOW, -pose.roll)
        size = _scaled((extent.real, extent.imag), 1 / abs(step))
        view = scene.view(centre, step, size)
        # The profile cascade knows only faces that are turned to their right.
        flip = -1 if pose.side > 0 else 1
        largest = math.ceil(WINDOW * _GROWTH ** (sizes - 1))
        windows = self._cascades[abs(pose.side)].detectMultiScale(
            view[:, ::flip], _GROWTH, 0, maxSize=(largest, largest)
        )
        # Threads report in any order. OpenCV drops a lone window, so each is given twice.
        boxes, votes = cv2.groupRectangles(2 * sorted(np.asarray(windows).tolist()), 1, _TIGHT)
        found = []
        for (x, y, width, _), twice in zip(boxes, votes, strict=True):
            aside = complex(flip * (x + (width - size[0]) / 2), y + (width - size[1]) / 2)
            aside += 1j * width * _BELOW[abs(pose.side)]
            crop = Crop(centre + step * aside, step * width * _CROP[abs(pose.side)])
            found.append((int(twice) // 2, state_in(crop, _PROFILE_YAW * pose.side)))
        return sorted(found, key=lambda each: -each[0])


def _scaled(size: tuple[float, float], zoom: float) -> tuple[int, int]:
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def _cascade(name: str) -> cv2.CascadeClassifier:
    # Read here, because on Windows OpenCV cannot open a path with letters beyond ASCII.
    text = (Path(cv2.__file__).parent / f"data/haarcascade_{name}.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade
