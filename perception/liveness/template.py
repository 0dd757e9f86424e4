"""Template matching that tells whether a face has changed as no picture of one can.

A picture is planar. So each later view of it is the first one again, under a homography and in
other lighting and focus. These are fitted by inverse compositional alignment (Baker and Matthews
2004) of band-passed log intensities, and the residual is thresholded.
"""

from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, SquareCrop
from perception.geometry import Matrix
from perception.reading import Floats, Picture

_SIDE, _CELL = 64, 4
_Y, _X = (np.mgrid[:_SIDE, :_SIDE].astype(np.float32) + 0.5) / _SIDE - 0.5
_FACE = np.flatnonzero(np.hypot(_X / 0.29, _Y / 0.34) < 1)
_CELLS = np.s_[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
_RADII = np.maximum(np.abs(_X - 0.008) / 0.25, np.abs(_Y - 0.018) / 0.3)[_CELLS]
_FEATURES, _RIM = _RADII < 1, (_RADII > 1.05) & (_RADII < 1.6)
"""The cells with the eyes and mouth, and those that anything in front must cross to get there."""
_FROM_PIXELS = np.array([[1, 0, 0.5 - _SIDE], [0, 1, 0.5 - _SIDE], [0, 0, 2 * _SIDE]])

_ITERATIONS, _CONVERGED, _DIVERGED = 6, 0.003, 1.0
_MIN_CORRELATION = 0.7
"""Under this correlation, the alignment has failed."""
_NOISE, _FLOOR = 3.0, 0.003
"""A cell may differ by this many times the cells' lower quartile, and this much more."""
_CODEC_ERROR, _CODEC_ERROR_PIXELS = 0.05, 7.0
"""A codec alters this share of a cell's contrast, plus so many pixels over the crop's width."""
_FEATURE_TO_RIM = 0.5
"""How much the features must change, relative to the rim's colour, to rule out an occluder."""


class FaceChange(Enum):
    """What two views of a face differ by. `UNCLEAR` is a shadow, an occluder, or a large jump."""

    NONE = auto()
    FEATURES = auto()
    UNCLEAR = auto()


class TemplateMatch(NamedTuple):
    """`crop` is where the face is now, if it could be aligned.

    `error` is the greatest residual, in log intensity, and `excess` the greatest multiple of what
    noise and a codec could leave.
    """

    change: FaceChange
    crop: SquareCrop | None
    error: float = 0.0
    excess: float = 0.0


class FaceTemplate:
    """A face as it looked in one frame."""

    def __init__(self, image: Picture, crop: SquareCrop) -> None:
        self._placement = _placement(crop)
        self._sample = _sample(image, self._placement)
        self._patch = _band_passed(self._sample)
        self._codec_error = _CODEC_ERROR + _CODEC_ERROR_PIXELS / abs(crop.edge)
        self._tilt: Matrix = np.eye(3)

    def compare(self, image: Picture, crop: SquareCrop) -> TemplateMatch:
        """How the face in or very near a crop differs from this one."""
        basis, solver = self._model
        warp = _placement(crop) @ self._tilt
        for _ in range(_ITERATIONS):
            patch = _band_passed(sample := _sample(image, warp))
            fit = solver @ (current := patch.take(_FACE))
            step = np.concatenate([fit[1:9] / max(fit[0], 0.3), [0.0]]).reshape(3, 3)
            if np.abs(step).sum(axis=1).max() > _DIVERGED:
                return TemplateMatch(FaceChange.UNCLEAR, None)
            warp = warp @ np.linalg.pinv(np.eye(3) + step)
            if np.abs(step[:2]).max() < _CONVERGED:
                break
        first = self._patch.take(_FACE)
        if current @ first <= _MIN_CORRELATION * np.linalg.norm(current) * np.linalg.norm(first):
            return TemplateMatch(FaceChange.UNCLEAR, None)
        crop = _crop_of(warp)
        errors = _cell_rms(patch - (fit @ basis).reshape(_SIDE, _SIDE))
        noise = np.sort(errors)[len(errors) // 4]
        error = float(errors.max())
        if (excess := float((errors / (_NOISE * noise + self._tolerance)).max())) < 1:
            self._tilt = np.linalg.inv(_placement(crop)) @ warp
            return TemplateMatch(FaceChange.NONE, crop, error, excess)
        rim_change = self._rim_change(sample, _sample(image, self._placement))
        change = FaceChange.FEATURES if error > _FEATURE_TO_RIM * rim_change else FaceChange.UNCLEAR
        return TemplateMatch(change, crop, error, excess)

    def _rim_change(self, aligned: Picture, unaligned: Picture) -> float:
        """The rim's greatest change of colour. Each cell may move with the head, or stay put."""
        tints = np.array([_log_colours(aligned), _log_colours(unaligned)])
        tints -= _log_colours(self._sample)
        tints -= np.median(tints[0][_FEATURES], axis=0)
        return float(np.abs(tints[:, _RIM]).max(axis=2).min(axis=0).max())

    @cached_property
    def _tolerance(self) -> Floats:
        return self._codec_error * _cell_rms(self._patch) + _FLOOR

    @cached_property
    def _model(self) -> tuple[Floats, Floats]:
        """The patch's Jacobian for gain, homography and blur, and its damped pseudo-inverse."""
        down, across = np.gradient(self._patch)
        (xy, xx), yy = np.gradient(across), np.gradient(down, axis=0)
        dx, dy = _SIDE * across, _SIDE * down
        outward = -dx * _X - dy * _Y
        flows = dx * _X, dx * _Y, dx, dy * _X, dy * _Y, dy, outward * _X, outward * _Y
        basis = np.array([self._patch, *flows, xx, xy, yy]).reshape(-1, _SIDE**2)
        face = basis[:, _FACE]
        normal = face @ face.T + 1e-4 * np.eye(len(face))
        return basis, np.linalg.inv(normal).astype(np.float32) @ face


def _placement(crop: SquareCrop) -> Matrix:
    """The map from the unit square about zero to OpenCV's pixels."""
    (x, y), edge = (crop.centre.real - 0.5, crop.centre.imag - 0.5), crop.edge
    return np.array([[edge.real, -edge.imag, x], [edge.imag, edge.real, y], [0, 0, 1]])


def _crop_of(warp: Matrix) -> SquareCrop:
    (a, b, x), (c, d, y), (e, f, _) = (warp / warp[2, 2]).tolist()
    edge = complex(a - e * x + d - f * y, c - e * y - b + f * x) / 2
    return SquareCrop(complex(x + 0.5, y + 0.5), edge)


def _sample(image: Picture, warp: Matrix) -> Picture:
    """A warp with 2x2 supersampling, from a part of the image that is small enough for OpenCV."""
    around = _crop_of(warp)
    part, corner, stride = around.surroundings(image)
    to_part = np.array([[1, 0, -corner.real], [0, 1, -corner.imag], [0, 0, stride]])
    matrix, size = to_part @ warp @ _FROM_PIXELS, (2 * _SIDE, 2 * _SIDE)
    sample = cv2.warpPerspective(part, matrix, size, None, SAMPLING, cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(sample, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _logs(levels: np.ndarray) -> Floats:
    """The offset keeps noise in the shadows from counting for much."""
    return np.asarray(np.log(levels + (0.3 * levels.mean() + 2)), np.float32)


def _band_passed(sample: Picture) -> Floats:
    grey = cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY).astype(np.float32)
    logs = _logs(cv2.GaussianBlur(grey, (5, 5), 0.8))
    return np.asarray(logs - cv2.GaussianBlur(logs, (13, 13), 3), np.float32)


def _log_colours(sample: Picture) -> Floats:
    return _logs(cv2.GaussianBlur(sample.astype(np.float32), (13, 13), 3)[_CELLS])


def _cell_rms(patch: Floats) -> Floats:
    """The root mean square about each cell of the features."""
    power = cv2.blur(patch * patch, (_CELL + 2, _CELL + 2))
    cells: Floats = np.asarray(power, np.float32)[_CELLS][_FEATURES]
    return np.sqrt(abs(cells))
