"""When to run the detector, and on what. A whole search costs as much as ten tracked frames, so it
is cut into looks, which share an allowance and wait while the picture stays the same."""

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

# MERGED from perception.tracking.wireframe.scene:
# A picture as the detector is shown it. Nothing is worked out until it is asked for.

LONGEST = 540
"""The most pixels along a picture's longer side that a view of the whole may need."""

_COARSEST = 40


class GreyPyramid:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self.size = picture.shape[1], picture.shape[0]

    def outline(self) -> Grey:
        """A thumbnail, cheaply made, that shows whether anything has moved."""
        samples = cv2.resize(self._picture, (96, 72), interpolation=cv2.INTER_NEAREST)
        return np.asarray(cv2.resize(samples, (32, 24), interpolation=cv2.INTER_AREA))

    def view(self, centre: complex, step: complex, extent: complex) -> Grey:
        """A rectangle of the scene in grey. One pixel to its right is `step` in the picture."""
        width, size = self.size[0], _scaled(extent, 1 / abs(step))
        fine = (each for each in self._pyramid[::-1] if each.shape[1] * abs(step) >= 0.9 * width)
        level = next(fine, self._pyramid[0])
        zoom = level.shape[1] / width
        first = (centre + step * (1 + 1j - complex(*size)) / 2) * zoom - (0.5 + 0.5j)
        matrix = affine(step * zoom, 1j * step * zoom, first)
        return np.asarray(cv2.warpAffine(level, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE))

    @cached_property
    def _pyramid(self) -> list[Grey]:
        picture, zoom = self._picture, LONGEST / max(self.size)
        if zoom < 0.4:
            picture = np.asarray(cv2.resize(picture, _scaled(complex(*self.size), 2 * zoom)))
        levels = [np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)]
        while min(levels[-1].shape) > _COARSEST:
            levels.append(np.asarray(cv2.pyrDown(levels[-1]), np.uint8))
        return levels


def _scaled(extent: complex, zoom: float) -> tuple[int, int]:
    return max(round(extent.real * zoom), 1), max(round(extent.imag * zoom), 1)


# MERGED from perception.tracking.wireframe.haar:
# Section 4: Viola and Jones's detector, with the cascades that come with OpenCV.

_GROWTH = 1.19
_PROFILE_YAW = 0.7
_SAME_WINDOW = 0.3
_TILE = 40
"""Contrast is raised in tiles of about this many pixels: OpenCV skips a window that has little."""


class CascadeSpec(NamedTuple):
    """A cascade, and the side in pixels of its smallest `window`. In a window's sides, `crop` is
    the side of the face's crop, and `below` is how much lower its middle is."""

    name: str
    window: int
    crop: float
    below: float


FRONTAL: Final = CascadeSpec("frontalface_default", 24, 1.44, 0.07)
LIENHARTS: Final = CascadeSpec("frontalface_alt2", 20, 1.46, 0.07)
"""Another frontal cascade, which misses different faces."""
PROFILE: Final = CascadeSpec("profileface", 20, 1.36, 0.1)


class SearchPose(NamedTuple):
    """What to look for. A profile's `turn` is 1 to its own left and -1 to its right, and `roll`
    is in radians."""

    kind: CascadeSpec = FRONTAL
    turn: int = 0
    roll: float = 0.0


class HaarDetection(NamedTuple):
    """The mean wireframe, placed on a face that this many windows found."""

    votes: int
    state: State


class HaarDetector:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self._cascades = {kind: _cascade(kind.name) for kind in (FRONTAL, LIENHARTS, PROFILE)}

    def __call__(
        self,
        scene: GreyPyramid,
        centre: complex,
        extent: complex,
        side: float,
        pose: SearchPose,
        sizes: int,
    ) -> list[HaarDetection]:
        """The faces in a rectangle, of a few `sizes` from `side` pixels up, the surest first."""
        kind = pose.kind
        step = cmath.rect(side / kind.window, -pose.roll)
        view = scene.view(centre, step, extent)
        height, width = view.shape
        view = np.asarray(
            cv2.createCLAHE(3, (width // _TILE or 1, height // _TILE or 1)).apply(view)
        )
        # The profile cascade knows only faces that are turned to their right.
        flip = -1 if pose.turn > 0 else 1
        largest = math.ceil(kind.window * _GROWTH ** (sizes - 1))
        windows = self._cascades[kind].detectMultiScale(
            view[:, ::flip], _GROWTH, 0, maxSize=(largest, largest)
        )
        # Threads report in any order. OpenCV drops a lone window, so each is given twice.
        boxes, counts = cv2.groupRectangles(
            2 * sorted(np.asarray(windows).tolist()), 1, _SAME_WINDOW
        )
        found = []
        for (x, y, size, _), count in zip(boxes, counts, strict=True):
            aside = complex(flip * (x + (size - width) / 2), y + (size - height) / 2)
            crop = SquareCrop(
                centre + step * (aside + 1j * size * kind.below), step * size * kind.crop
            )
            found.append(HaarDetection(int(count) // 2, state_in(crop, _PROFILE_YAW * pose.turn)))
        return sorted(found, key=lambda each: -each.votes)


def _cascade(name: str) -> cv2.CascadeClassifier:
    # Read here, because on Windows OpenCV cannot open a path with letters beyond ASCII.
    text = (Path(cv2.__file__).parent / f"data/haarcascade_{name}.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


_SMALLEST = 40
"""The side of the smallest face, in pixels, that has enough detail to be tracked."""
_OTHER_POSES = (
    SearchPose(LIENHARTS),
    SearchPose(PROFILE, 1),
    SearchPose(PROFILE, -1),
    SearchPose(roll=0.45),
    SearchPose(roll=-0.45),
)
_SELDOM = 5.0
"""How much longer a look at one of the other poses waits. Nor do these seek the smallest faces."""
_ALLOWANCE, _SAVINGS = 320e3, 150e3
"""Pixels of looks a second, and the most that can be put by for when someone appears."""
_MOST_DEBT = 100e3
_WITH_COMPANY = 0.4
_CHECK = 14e3
"""What it costs to try the wireframe on a detection, in those pixels."""
_CHANGED = 12
_SOON, _LATE = 0.25, 5.0
"""A look is repeated though nothing has moved, after seconds that double from one to the other."""
_GOLDEN = 0.618


@dataclass
class _Look:
    side: float
    pose: SearchPose
    cost: float
    patience: float
    last: float = -math.inf
    saw: Grey | None = None
    wait: float = _SOON
    phase: float = 0.5


class HaarScheduler:
    """Finds faces in pictures of one size."""

    def __init__(self, haar: HaarDetector, size: tuple[int, int]) -> None:
        self._haar, self._extent = haar, complex(*size)
        smallest = max(_SMALLEST, FRONTAL.window * max(size) / LONGEST, min(size) / 14)
        self._looks: list[_Look] = []
        for pose in (SearchPose(), *_OTHER_POSES):
            side, seldom = min(size) / 1.35, pose in _OTHER_POSES
            while side >= smallest * (1.4 if seldom else 1):
                cost = size[0] * size[1] * (pose.kind.window / side) ** 2
                self._looks.append(_Look(side, pose, cost, cost**0.5 * (_SELDOM if seldom else 1)))
                side /= 2**0.5
        self._now, self._savings = 0.0, math.inf

    def anywhere(
        self, scene: GreyPyramid, elapsed: float, company: bool
    ) -> Iterator[HaarDetection]:
        """What the looks that are due find. In the first picture, all are."""
        first = self._now == 0
        self._now += elapsed
        earned = elapsed * _ALLOWANCE * (_WITH_COMPANY if company else 1)
        self._savings = min(max(self._savings, -_MOST_DEBT) + earned, _SAVINGS)
        if self._savings <= 0:
            return
        outline = scene.outline()
        for look in sorted(self._looks, key=lambda each: (each.last - self._now) / each.patience):
            if self._savings <= 0 and not first:
                break
            still = look.saw is not None and cv2.norm(outline, look.saw, cv2.NORM_INF) < _CHANGED
            if still and self._now - look.last < look.wait:
                continue
            look.last, look.saw = self._now, outline
            look.wait = min(2 * look.wait, _LATE) if still else _SOON
            self._savings -= look.cost
            # The windows' size varies a little, so that no face always falls between two.
            side = look.side * 2 ** ((look.phase - 0.5) / 4)
            look.phase = (look.phase + _GOLDEN) % 1
            yield from self._haar(scene, self._extent / 2, self._extent, side, look.pose, 2)

    def tried(self) -> None:
        """Pay for trying the wireframe on a detection."""
        self._savings -= _CHECK

    def around(self, scene: GreyPyramid, lost: State) -> Iterator[HaarDetection]:
        """The faces near where one was lost, upright or tilted as it was."""
        crop = crop_of(lost)
        side, sideways = 0.5 * abs(crop.edge), 1 if lost[YAW] > 0 else -1
        for pose in (
            SearchPose(roll=lost[ROLL]),
            SearchPose(LIENHARTS),
            SearchPose(PROFILE, sideways),
        ):
            yield from self._haar(scene, crop.centre, 3 * side * (1 + 1j), side, pose, 4)
