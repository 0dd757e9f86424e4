"""Section 4: Viola and Jones's detector, with OpenCV's Haar cascades, and when to run it.

A whole search costs as much as ten tracked frames. So it is cut into passes, which share a budget
and wait while the image stays the same.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, SquareCrop, affine
from perception.reading import Picture
from perception.tracking.wireframe.state import ROLL, YAW, State, crop_of, state_in
from perception.tracking.wireframe.texture import Grey

_MAX_SIDE = 540
"""The most pixels along an image's longer side that a view of the whole may need."""

_COARSEST = 40


class GreyPyramid:
    """A Gaussian pyramid of one image in grey, built only when it is first used."""

    def __init__(self, image: Picture) -> None:
        self._image = image
        self.size = image.shape[1], image.shape[0]

    def thumbnail(self) -> Grey:
        """A cheaply made small copy, which shows whether anything has moved."""
        samples = cv2.resize(self._image, (96, 72), interpolation=cv2.INTER_NEAREST)
        return np.asarray(cv2.resize(samples, (32, 24), interpolation=cv2.INTER_AREA))

    def view(self, centre: complex, step: complex, extent: complex) -> Grey:
        """A rotated rectangle of the image. One pixel to its right is `step` in the image."""
        width, size = self.size[0], _scaled(extent, 1 / abs(step))
        fine = (each for each in self._levels[::-1] if each.shape[1] * abs(step) >= 0.9 * width)
        level = next(fine, self._levels[0])
        zoom = level.shape[1] / width
        first = (centre + step * (1 + 1j - complex(*size)) / 2) * zoom - (0.5 + 0.5j)
        matrix = affine(step * zoom, 1j * step * zoom, first)
        return np.asarray(cv2.warpAffine(level, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE))

    @cached_property
    def _levels(self) -> list[Grey]:
        image, zoom = self._image, _MAX_SIDE / max(self.size)
        if zoom < 0.4:
            image = np.asarray(cv2.resize(image, _scaled(complex(*self.size), 2 * zoom)))
        levels = [np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)]
        while min(levels[-1].shape) > _COARSEST:
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.uint8))
        return levels


def _scaled(extent: complex, zoom: float) -> tuple[int, int]:
    return max(round(extent.real * zoom), 1), max(round(extent.imag * zoom), 1)


_SCALE_FACTOR = 1.19
_PROFILE_YAW = 0.7
_SAME_WINDOW = 0.3
_TILE = 40
"""The side of CLAHE's tiles in pixels. OpenCV skips a window that has little contrast."""


class CascadeSpec(NamedTuple):
    """A cascade, and the side in pixels of its smallest `window`. In a window's sides, `crop` is
    the side of the face's crop, and `below` is how much lower its middle is."""

    name: str
    window: int
    crop: float
    below: float


FRONTAL: Final = CascadeSpec("frontalface_default", 24, 1.44, 0.07)
LIENHART: Final = CascadeSpec("frontalface_alt2", 20, 1.46, 0.07)
"""Another frontal cascade, which misses different faces."""
PROFILE: Final = CascadeSpec("profileface", 20, 1.36, 0.1)


class SearchPose(NamedTuple):
    """What to look for. A profile's `facing` is 1 to its own left and -1 to its right, and `roll`
    is in radians."""

    spec: CascadeSpec = FRONTAL
    facing: int = 0
    roll: float = 0.0


class HaarDetection(NamedTuple):
    """The mean wireframe, placed on a face that this many windows found."""

    votes: int
    state: State


class HaarDetector:
    """Finds faces in one pose at a time. Not thread-safe.

    The paper has one frontal cascade. Visitors arrive turned and tilted, so there are two, the
    first also run at two tilts, and one for profiles.
    """

    def __init__(self) -> None:
        self._cascades = {spec: _load_cascade(spec.name) for spec in (FRONTAL, LIENHART, PROFILE)}

    def __call__(
        self,
        pyramid: GreyPyramid,
        centre: complex,
        extent: complex,
        side: float,
        pose: SearchPose,
        sizes: int,
    ) -> list[HaarDetection]:
        """The faces in a rectangle, of a few `sizes` from `side` pixels up, the surest first."""
        spec = pose.spec
        step = cmath.rect(side / spec.window, -pose.roll)
        view = pyramid.view(centre, step, extent)
        height, width = view.shape
        tiles = width // _TILE or 1, height // _TILE or 1
        view = np.asarray(cv2.createCLAHE(3, tiles).apply(view))
        # The profile cascade knows only faces that are turned to their right.
        flip = -1 if pose.facing > 0 else 1
        largest = math.ceil(spec.window * _SCALE_FACTOR ** (sizes - 1))
        windows = self._cascades[spec].detectMultiScale(
            view[:, ::flip], _SCALE_FACTOR, 0, maxSize=(largest, largest)
        )
        # Threads report in any order. OpenCV drops a lone window, so each is given twice.
        doubled = 2 * sorted(np.asarray(windows).tolist())
        boxes, counts = cv2.groupRectangles(doubled, 1, _SAME_WINDOW)
        found = []
        for (x, y, size, _), count in zip(boxes, counts, strict=True):
            offset = complex(flip * (x + (size - width) / 2), y + (size - height) / 2)
            middle = centre + step * (offset + 1j * size * spec.below)
            crop = SquareCrop(middle, step * size * spec.crop)
            found.append(HaarDetection(int(count) // 2, state_in(crop, _PROFILE_YAW * pose.facing)))
        return sorted(found, key=lambda each: -each.votes)


def _load_cascade(name: str) -> cv2.CascadeClassifier:
    # Read here, because on Windows OpenCV cannot open a path with letters beyond ASCII.
    text = (Path(cv2.__file__).parent / f"data/haarcascade_{name}.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


_MIN_FACE = 40
"""The side of the smallest face, in pixels, that has enough detail to be tracked."""
_OTHER_POSES = (
    SearchPose(LIENHART),
    SearchPose(PROFILE, 1),
    SearchPose(PROFILE, -1),
    SearchPose(roll=0.45),
    SearchPose(roll=-0.45),
)
_OTHER_POSE_PATIENCE = 5.0
"""How much longer a pass for one of the other poses waits. Nor do these seek the smallest faces."""
_BUDGET_RATE, _MAX_BUDGET = 320e3, 150e3
"""Pixels searched a second, and the most that can be saved up for when someone appears."""
_MAX_DEBT = 100e3
_RATE_WHILE_TRACKING = 0.4
_ALIGNMENT_COST = 14e3
"""What it costs to align the wireframe to a detection, in those pixels."""
_CHANGED = 12
"""Grey levels by which a pixel of the thumbnail must differ to count as motion."""
_MIN_WAIT, _MAX_WAIT = 0.25, 5.0
"""A pass is repeated though nothing has moved, after seconds that double from one to the other."""
_GOLDEN_RATIO = 0.618


@dataclass
class _Pass:
    side: float
    pose: SearchPose
    cost: float
    patience: float
    last: float = -math.inf
    thumbnail: Grey | None = None
    wait: float = _MIN_WAIT
    phase: float = 0.5


class HaarScheduler:
    """Schedules the passes over images of one size."""

    def __init__(self, haar: HaarDetector, size: tuple[int, int]) -> None:
        self._haar, self._extent = haar, complex(*size)
        smallest = max(_MIN_FACE, FRONTAL.window * max(size) / _MAX_SIDE, min(size) / 14)
        self._passes: list[_Pass] = []
        for pose in (SearchPose(), *_OTHER_POSES):
            side, other_pose = min(size) / 1.35, pose in _OTHER_POSES
            while side >= smallest * (1.4 if other_pose else 1):
                cost = size[0] * size[1] * (pose.spec.window / side) ** 2
                patience = cost**0.5 * (_OTHER_POSE_PATIENCE if other_pose else 1)
                self._passes.append(_Pass(side, pose, cost, patience))
                side /= 2**0.5
        self._now, self._budget = 0.0, math.inf

    def search(
        self, pyramid: GreyPyramid, elapsed: float, tracking: bool
    ) -> Iterator[HaarDetection]:
        """What the passes that are due find. In the first frame, all are."""
        first = self._now == 0
        self._now += elapsed
        earned = elapsed * _BUDGET_RATE * (_RATE_WHILE_TRACKING if tracking else 1)
        self._budget = min(max(self._budget, -_MAX_DEBT) + earned, _MAX_BUDGET)
        if self._budget <= 0:
            return
        thumbnail = pyramid.thumbnail()
        queue = sorted(self._passes, key=lambda each: (each.last - self._now) / each.patience)
        for current in queue:
            if self._budget <= 0 and not first:
                break
            before = current.thumbnail
            still = before is not None and cv2.norm(thumbnail, before, cv2.NORM_INF) < _CHANGED
            if still and self._now - current.last < current.wait:
                continue
            current.last, current.thumbnail = self._now, thumbnail
            current.wait = min(2 * current.wait, _MAX_WAIT) if still else _MIN_WAIT
            self._budget -= current.cost
            # The windows' size varies a little, so that no face always falls between two.
            side = current.side * 2 ** ((current.phase - 0.5) / 4)
            current.phase = (current.phase + _GOLDEN_RATIO) % 1
            yield from self._haar(pyramid, self._extent / 2, self._extent, side, current.pose, 2)

    def charge_alignment(self) -> None:
        """Take the cost of aligning the wireframe to a detection from the budget."""
        self._budget -= _ALIGNMENT_COST

    def search_near(self, pyramid: GreyPyramid, lost: State) -> Iterator[HaarDetection]:
        """The faces near where one was lost, upright or tilted as it was."""
        crop = crop_of(lost)
        side, facing = 0.5 * abs(crop.edge), 1 if lost[YAW] > 0 else -1
        poses = SearchPose(roll=lost[ROLL]), SearchPose(LIENHART), SearchPose(PROFILE, facing)
        for pose in poses:
            yield from self._haar(pyramid, crop.centre, 3 * side * (1 + 1j), side, pose, 4)
