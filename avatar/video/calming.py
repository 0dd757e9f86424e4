"""Taking detail out of a photo's background, so that an encoder finds less to keep.

JPEG and WebP take no regions, and each has its own idea of what is cheap.
"""

import io
import math
from collections.abc import Sequence
from functools import cache
from typing import cast

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dct

from avatar.video.importance import BACKGROUND, FEATURES, coverage, offsets
from avatar.video.planes import extended
from avatar.video.regions import Focus
from perception.reading import Floats, Picture

_BLOCK = 8
_DCT = dct(np.eye(_BLOCK, dtype=np.float32), axis=0, norm="ortho")
# The part of a quantiser's step below which a coefficient is dropped.
_DEAD_ZONE = 0.45
# How far smoothing reaches, in pixels.
_REACH = 2


def for_jpeg(picture: Picture, quality: int, focus: Sequence[Focus]) -> Picture:
    """Drop from each block the waves that a coarser quantiser would have lost."""
    height, width = picture.shape[:2]
    coarseness = 2 ** ((_offsets(picture, focus) - FEATURES) / 6)
    rows, columns = coarseness.shape
    calmed = np.array(extended(picture, (columns * _BLOCK, rows * _BLOCK)))
    # A row of blocks at a time, so that a large photo needs little memory.
    for strip, coarse in zip(calmed.reshape(rows, _BLOCK, -1, 3), coarseness, strict=True):
        grey = cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY).reshape(_BLOCK, columns, _BLOCK)
        waves = _DCT @ grey.transpose(1, 0, 2).astype(np.float32) @ _DCT.T
        least = np.where(coarse > 1.01, _DEAD_ZONE * coarse, 0)[:, None, None] * _steps(quality)
        dropped = _DCT.T @ (waves * (np.abs(waves) < least)) @ _DCT
        change = dropped.transpose(1, 0, 2).reshape(_BLOCK, -1, 1)
        strip[:] = np.clip(np.rint(strip - change), 0, 255)
    return np.ascontiguousarray(calmed[:height, :width])


def for_webp(picture: Picture, quality: int, focus: Sequence[Focus]) -> Picture:
    """Smooth all but the edges, since WebP predicts each block from those beside it."""
    height, width = picture.shape[:2]
    # Less contrast than this is texture, and more is an edge.
    contrast = 2.5 * float(_steps(quality).mean())
    smooth = cv2.bilateralFilter(picture, 3 * _REACH + 1, contrast, _REACH)
    away = cv2.erode(np.maximum(_offsets(picture, focus), 0) / BACKGROUND, np.ones((3, 3)))
    weights = cv2.resize(away, None, fx=_BLOCK, fy=_BLOCK)[:height, :width]
    return cast(Picture, cv2.blendLinear(smooth, picture, weights, 1 - weights))


def _offsets(picture: Picture, focus: Sequence[Focus]) -> Floats:
    shape = math.ceil(picture.shape[0] / _BLOCK), math.ceil(picture.shape[1] / _BLOCK)
    return offsets(*coverage(focus, shape, _BLOCK))


@cache
def _steps(quality: int) -> Floats:
    """JPEG's quantiser for brightness, but for the block's mean, which is never dropped."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "JPEG", quality=quality)
    table = Image.open(file).quantization[0]  # type: ignore[attr-defined]
    return np.array([0, *table[1:]], np.float32).reshape(_BLOCK, _BLOCK)
