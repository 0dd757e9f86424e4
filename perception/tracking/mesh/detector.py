"""Google's BlazeFace detectors (Bazarevsky et al. 2019), and the schedule on which they run.

A search is cut into passes, so that no single frame pays for all of it.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from perception.crop import MARGIN, SquareCrop, same_face
from perception.detection import SingleShotDetector
from perception.litert import LiteRtNetwork
from perception.reading import Picture
from perception.resources import model_bytes


class BlazeFace:
    """One detector, with `layers` as a `SingleShotDetector` takes them."""

    def __init__(self, model: str, layers: tuple[tuple[int, int], ...]) -> None:
        self._boxes = SingleShotDetector(LiteRtNetwork(model_bytes(model)), layers, black=-1)

    def __call__(self, image: Picture, view: SquareCrop, min_score: float) -> list[SquareCrop]:
        """The faces in one square view, after non-maximum suppression, the most likely first."""
        found: list[SquareCrop] = []
        for centre, size, (right_eye, left_eye, *_) in self._boxes(image, view, min_score):
            if x_axis := left_eye - right_eye:
                crop = SquareCrop(centre, MARGIN * size * x_axis / abs(x_axis))
                if not any(same_face(crop, other) for other in found):
                    found.append(crop)
        return found


# Seconds between passes over one view: the near view while nobody is tracked, any other, and one in
# which nothing has changed.
_NEAR_PERIOD, _PERIOD, _STATIC_PERIOD = 0.1, 0.36, 3.0
_PASSES_PER_SECOND = 20
_TILE = 700
"""Images wider than this are also searched in tiles, for faces too small to show in the whole."""
_PANORAMA = 2.5
"""An image this many times as long as it is broad is searched in a row of tiles."""
_MAX_BREADTHS = 256
_CELLS, _SAMPLES = 40, 3
_MOTION_THRESHOLD = 12
"""The change of level in one cell that is more than a camera's noise."""


DetectorPass = tuple[BlazeFace, SquareCrop]
"""One run of one detector on one view."""


class _ScheduledPass:
    """A pass, the seconds since it last ran, and the image's cells as they were then."""

    def __init__(self, detector_pass: DetectorPass, width: int, height: int) -> None:
        self.detector_pass, self.age = detector_pass, 0.0
        self.cells: Picture | None = None
        _, (centre, edge) = detector_pass
        half = abs(edge) / 2
        self.part = tuple(
            slice(max(0, int((at - half) / side * _CELLS)), math.ceil((at + half) / side * _CELLS))
            for at, side in ((centre.imag, height), (centre.real, width))
        )


class SearchScheduler:
    """Hands out detector passes: all at once for a first frame, then rationed by a token bucket."""

    def __init__(self) -> None:
        # The near detector finds faces from about a sixth of a view's width to two thirds of it,
        # and the far one down to about a twentieth.
        self.near = BlazeFace("face_detection_short_range", ((8, 2), (16, 6)))
        self._far = BlazeFace("face_detection_full_range_sparse", ((4, 1),))
        self._schedule: list[_ScheduledPass] = []
        self._size = (0, 0)
        self._budget = 0.0

    def all_passes(self, width: int, height: int) -> list[DetectorPass]:
        """Every pass: the whole image near and far, a face that fills it, then its tiles."""
        centre, long, short = complex(width, height) / 2, max(width, height), min(width, height)
        passes = [
            (self.near, SquareCrop(centre, long)),
            (self._far, SquareCrop(centre, long)),
            (self.near, SquareCrop(centre, max(2.0 * short, 1.2 * long))),
        ]
        if long > _PANORAMA * short:
            breadth, along = max(short, long / _MAX_BREADTHS), 1 if width > height else 1j
            for detector, side in ((self.near, 2 * breadth), (self._far, breadth)):
                # Neighbours share a third, so that each face is whole in one of them.
                last, count = (long - side) / 2, math.ceil(1.5 * (long - side) / side) + 1
                offsets = np.linspace(-last, last, count).tolist()
                passes += [(detector, SquareCrop(centre + along * at, side)) for at in offsets]
        elif long > _TILE:
            side = 0.58 * long
            reach = [(length - side) / 2 for length in (width, height)]
            xs, ys = ((-r, r) if r > 0.05 * side else (0.0,) for r in reach)
            tiles = [SquareCrop(centre + complex(x, y), side) for y in ys for x in xs]
            passes += [(self._far, tile) for tile in tiles]
        return passes

    def after_loss(self, width: int, height: int, lost: list[SquareCrop]) -> list[DetectorPass]:
        """Where faces were a moment ago, then the whole image in case of a cut."""
        around = [(self.near, SquareCrop(crop.centre, 2 * abs(crop.edge))) for crop in lost]
        for scheduled in self._schedule:
            scheduled.cells = None
        return [*around, self.all_passes(width, height)[0]]

    def due_passes(self, image: Picture, elapsed: float, tracking: bool) -> Iterator[DetectorPass]:
        """The passes that fall due in `elapsed` seconds. A view with no motion in it can wait."""
        if (size := image.shape[1::-1]) != self._size:
            self._size = size
            self._schedule = [_ScheduledPass(each, *size) for each in self.all_passes(*size)]
        due = []
        for index, scheduled in enumerate(self._schedule):
            scheduled.age += elapsed
            if (late := scheduled.age - (_PERIOD if index or tracking else _NEAR_PERIOD)) > -1e-3:
                due.append((late, index))
        tokens = elapsed * _PASSES_PER_SECOND
        self._budget = min(self._budget + tokens, 1 + tokens / 2)
        if not due or self._budget < 1:
            return
        cells = _cells(image)
        for _, index in sorted(due, reverse=True):
            scheduled = self._schedule[index]
            before, now = scheduled.cells, cells[scheduled.part]
            moved = before is None or cv2.norm(before, now, cv2.NORM_INF) > _MOTION_THRESHOLD
            if self._budget >= 1 and (moved or scheduled.age > _STATIC_PERIOD):
                # Someone who has just stopped moving gets a second pass.
                scheduled.cells = None if moved and before is not None else now
                scheduled.age, self._budget = 0.0, self._budget - 1
                yield scheduled.detector_pass


def _cells(image: Picture) -> Picture:
    side = _CELLS * _SAMPLES
    samples = cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(samples, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA), np.uint8)
