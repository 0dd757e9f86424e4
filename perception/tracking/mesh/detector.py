"""Where and when to look for new faces, so that no single frame pays for a whole search."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import MARGIN, SquareCrop, brighten, same_face
from perception.litert import LiteRtNetwork
from perception.reading import Picture
from perception.resources import model_bytes

# MERGED from perception.tracking.detector:
# Google's BlazeFace detectors (Bazarevsky et al. 2019), for near faces and for far ones.


class FaceProposal(NamedTuple):
    """A place that may hold a face, and the detector's logit for it."""

    crop: SquareCrop
    score: float


class BlazeFace:
    """One detector. `grids` lists its output layers as (cells a side, anchors a cell)."""

    def __init__(self, model: str, size: int, grids: tuple[tuple[int, int], ...]) -> None:
        self._network, self._size = LiteRtNetwork(model_bytes(model)), size
        self._double = np.empty((2 * size, 2 * size, 3), np.uint8)
        anchors = []
        for cells, repeats in grids:
            steps = (np.arange(cells) + 0.5) / cells - 0.5
            anchors.append(np.repeat((steps + 1j * steps[:, None]).ravel(), repeats))
        self._anchors = np.concatenate(anchors)

    @classmethod
    def near(cls) -> BlazeFace:
        """For faces from about a sixth of the view's width to two thirds of it."""
        return cls("face_detection_short_range", 128, ((16, 2), (8, 6)))

    @classmethod
    def far(cls) -> BlazeFace:
        """For faces down to about a twentieth of the view's width."""
        return cls("face_detection_full_range_sparse", 192, ((48, 1),))

    def __call__(
        self, picture: Picture, view: SquareCrop, least_score: float
    ) -> list[FaceProposal]:
        """The faces in one square view of the picture, the likeliest first."""
        # Four samples a pixel keep small faces from breaking up, at any picture size.
        view.cut(picture, self._double, cv2.BORDER_CONSTANT)
        small = cv2.resize(self._double, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        brighten(np.asarray(small, np.uint8))
        rgb = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
        network = self._network
        cv2.addWeighted(rgb, 2 / 255, rgb, 0, -1, network.inputs[0][0], cv2.CV_32F)
        network.run()

        scores = network.outputs[1].ravel()
        likely = np.flatnonzero(scores > least_score)
        likely = likely[np.argsort(-scores[likely])]
        # A row holds the box's centre and size, then the right eye and the left.
        rows = network.outputs[0][0, likely].view(np.complex64) / self._size
        found: list[FaceProposal] = []
        for index, (offset, size, right_eye, left_eye) in zip(
            likely.tolist(), rows[:, :4].tolist(), strict=True
        ):
            level = left_eye - right_eye
            if not level or size.real <= 0:
                continue
            centre = view.centre + view.edge * (complex(self._anchors[index]) + offset)
            crop = SquareCrop(
                centre, view.edge * MARGIN * max(size.real, size.imag) * level / abs(level)
            )
            if not any(same_face(crop, other.crop) for other in found):
                found.append(FaceProposal(crop, float(scores[index])))
        return found


# Seconds between looks at one view: where most people stand while nobody does, elsewhere, and
# where nothing has changed.
_EAGER, _USUAL, _IDLE = 0.1, 0.36, 3.0
_LOOKS_A_SECOND = 20
_TILE = 700
"""Pictures wider than this are also searched in parts, for faces too small to show in the whole."""
_PANORAMA = 2.5
"""A picture this many times as long as it is broad is searched in a row of parts."""
_MOST_BREADTHS = 256
_CELLS, _SAMPLES = 40, 3
_STIR = 12
"""The change of level in one cell that is more than a camera's noise."""


class DetectorPass(NamedTuple):
    """One run of one detector on one view."""

    detector: BlazeFace
    view: SquareCrop


class _Turn:
    """A look, the seconds since it was taken, and the picture's cells as they were then."""

    def __init__(self, look: DetectorPass, width: int, height: int) -> None:
        self.look, self.age = look, 0.0
        self.cells: Picture | None = None
        centre, half = look.view.centre, abs(look.view.edge) / 2
        self.part = tuple(
            slice(max(0, int((at - half) / side * _CELLS)), math.ceil((at + half) / side * _CELLS))
            for at, side in ((centre.imag, height), (centre.real, width))
        )


class SearchScheduler:
    """Hands out looks: all at once for a first picture, and in turn after that."""

    def __init__(self) -> None:
        self.near, self._far = BlazeFace.near(), BlazeFace.far()
        self._turns: list[_Turn] = []
        self._size = (0, 0)
        self._owed = 0.0

    def everywhere(self, width: int, height: int) -> list[DetectorPass]:
        """Every look: the whole picture, a face that fills it, then its parts."""
        centre, long, short = complex(width, height) / 2, max(width, height), min(width, height)
        looks = [
            DetectorPass(self.near, SquareCrop(centre, long)),
            DetectorPass(self._far, SquareCrop(centre, long)),
            DetectorPass(self.near, SquareCrop(centre, max(2.0 * short, 1.2 * long))),
        ]
        if long > _PANORAMA * short:
            breadth, along = max(short, long / _MOST_BREADTHS), 1 if width > height else 1j
            for detector, side in ((self.near, 2 * breadth), (self._far, breadth)):
                # Neighbours share a third, so that each face is whole in one of them.
                last, count = (long - side) / 2, math.ceil(1.5 * (long - side) / side) + 1
                places = np.linspace(-last, last, count).tolist()
                looks += [
                    DetectorPass(detector, SquareCrop(centre + along * at, side)) for at in places
                ]
        elif long > _TILE:
            side = 0.58 * long
            reach = [(length - side) / 2 for length in (width, height)]
            xs, ys = ((-r, r) if r > 0.05 * side else (0.0,) for r in reach)
            looks += [
                DetectorPass(self._far, SquareCrop(centre + complex(x, y), side))
                for y in ys
                for x in xs
            ]
        return looks

    def after_loss(self, width: int, height: int, lost: list[SquareCrop]) -> list[DetectorPass]:
        """Where faces were a moment ago, then the whole picture in case of a cut."""
        around = [
            DetectorPass(self.near, SquareCrop(crop.centre, 2 * abs(crop.edge))) for crop in lost
        ]
        for turn in self._turns:
            turn.cells = None
        return [*around, self.everywhere(width, height)[0]]

    def in_turn(self, picture: Picture, elapsed: float, company: bool) -> Iterator[DetectorPass]:
        """The looks that fall due in `elapsed` seconds. A view in which nothing stirs can wait."""
        if (size := picture.shape[1::-1]) != self._size:
            self._size, self._turns = size, [_Turn(each, *size) for each in self.everywhere(*size)]
        due = []
        for place, turn in enumerate(self._turns):
            turn.age += elapsed
            if (late := turn.age - (_USUAL if place or company else _EAGER)) > -1e-3:
                due.append((late, place))
        self._owed = min(self._owed + elapsed * _LOOKS_A_SECOND, 1 + elapsed * _LOOKS_A_SECOND / 2)
        if not due or self._owed < 1:
            return
        cells = _cells(picture)
        for _, place in sorted(due, reverse=True):
            turn = self._turns[place]
            before, now = turn.cells, cells[turn.part]
            stirred = before is None or cv2.norm(before, now, cv2.NORM_INF) > _STIR
            if self._owed >= 1 and (stirred or turn.age > _IDLE):
                # Someone who has just come to rest gets a second look.
                turn.cells = None if stirred and before is not None else now
                turn.age, self._owed = 0.0, self._owed - 1
                yield turn.look


def _cells(picture: Picture) -> Picture:
    side = _CELLS * _SAMPLES
    samples = cv2.resize(picture, (side, side), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(samples, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA), np.uint8)
