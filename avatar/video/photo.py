"""Preferential coding of photos."""

import io
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple, cast

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dct

from avatar.errors import MienError, cause
from avatar.sources.photo import flattened, in_srgb, load_image
from avatar.video.roi import BACKGROUND_OFFSET, FEATURE_OFFSET, FaceRoi, coverage, qp_offsets
from avatar.video.settings import CRF_RANGE
from avatar.video.yuv import extended
from perception.reading import Floats, Picture

# MERGED from avatar.video.calming:
# Taking detail out of a photo's background, so that an encoder finds less to keep.
#
# JPEG and WebP take no regions, and each has its own idea of what is cheap.

_BLOCK = 8
_DCT = dct(np.eye(_BLOCK, dtype=np.float32), axis=0, norm="ortho")
# The part of a quantiser's step below which a coefficient is dropped.
_DEAD_ZONE = 0.45
# How far smoothing reaches, in pixels.
_REACH = 2


def prefilter_jpeg(picture: Picture, quality: int, focus: Sequence[FaceRoi]) -> Picture:
    """Drop from each block the waves that a coarser quantiser would have lost."""
    height, width = picture.shape[:2]
    coarseness = 2 ** ((_offsets(picture, focus) - FEATURE_OFFSET) / 6)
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


def prefilter_webp(picture: Picture, quality: int, focus: Sequence[FaceRoi]) -> Picture:
    """Smooth all but the edges, since WebP predicts each block from those beside it."""
    height, width = picture.shape[:2]
    # Less contrast than this is texture, and more is an edge.
    contrast = 2.5 * float(_steps(quality).mean())
    smooth = cv2.bilateralFilter(picture, 3 * _REACH + 1, contrast, _REACH)
    away = cv2.erode(np.maximum(_offsets(picture, focus), 0) / BACKGROUND_OFFSET, np.ones((3, 3)))
    weights = cv2.resize(away, None, fx=_BLOCK, fy=_BLOCK)[:height, :width]
    return cast(Picture, cv2.blendLinear(smooth, picture, weights, 1 - weights))


def _offsets(picture: Picture, focus: Sequence[FaceRoi]) -> Floats:
    shape = math.ceil(picture.shape[0] / _BLOCK), math.ceil(picture.shape[1] / _BLOCK)
    return qp_offsets(*coverage(focus, shape, _BLOCK))


@cache
def _steps(quality: int) -> Floats:
    """JPEG's quantiser for brightness, but for the block's mean, which is never dropped."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "JPEG", quality=quality)
    table = Image.open(file).quantization[0]  # type: ignore[attr-defined]
    return np.array([0, *table[1:]], np.float32).reshape(_BLOCK, _BLOCK)


class _Format(NamedTuple):
    name: str
    options: dict[str, Any]
    longest_side: int
    calmed: Callable[[Picture, int, Sequence[FaceRoi]], Picture]


_JPEG = _Format("JPEG", {"optimize": True, "progressive": True}, 65_500, prefilter_jpeg)
_WEBP = _Format("WEBP", {}, 16_383, prefilter_webp)
FORMATS: Final = {".jpg": _JPEG, ".jpeg": _JPEG, ".webp": _WEBP}
BEST: Final = 100


def crf_to_quality(crf: float) -> int:
    """The JPEG or WebP quality that a CRF stands for."""
    return round(float(np.interp(crf, (CRF_RANGE[0], 23, CRF_RANGE[1]), (BEST, 85, 5))))


class PhotoEncoder:
    """A photo to be coded in the format of `suffix`: upright, and with its colour profile."""

    def __init__(self, path: Path, suffix: str) -> None:
        image = load_image(path)
        self._path, self._format = path, FORMATS[suffix.lower()]
        self.longest_side = limit = self._format.longest_side
        if max(image.size) > limit:
            raise MienError(f"{path}: too large for {suffix}, whose sides end at {limit} pixels")
        self._profile: bytes | None = image.info.get("icc_profile")
        # A profile for grey or for inks cannot describe RGB, so the pixels go through it.
        if self._profile and self._profile[16:20] != b"RGB ":
            image, self._profile = in_srgb(image), None
        self._alpha: Image.Image | None = None
        if image.has_transparency_data and self._format is _WEBP:
            rgba = image.convert("RGBA")
            self.image, self._alpha = _bgr(rgba), rgba.getchannel("A")
        else:
            self.image = flattened(image)

    def encode(self, quality: int, focus: Sequence[FaceRoi] = ()) -> bytes:
        """The file, with the eyes and mouths at `quality`. With no faces, all of it is."""
        picture = self._format.calmed(self.image, quality, focus) if focus else self.image
        return self.saved(picture, quality, self._alpha)

    def saved(self, picture: Picture, quality: int, alpha: Image.Image | None = None) -> bytes:
        """Any BGR picture as a file in this photo's format and colours."""
        image, file = Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)), io.BytesIO()
        if alpha:
            image.putalpha(alpha)
        name, options = self._format[:2]
        try:
            image.save(file, name, quality=quality, icc_profile=self._profile, **options)
        except (OSError, ValueError) as error:
            raise MienError(f"{self._path}: cannot be coded: {cause(error)}") from error
        return file.getvalue()


def decode_photo(content: bytes) -> Picture:
    """What a file from `PhotoEncoder` shows."""
    return _bgr(Image.open(io.BytesIO(content)))


def _bgr(image: Image.Image) -> Picture:
    return np.ascontiguousarray(np.asarray(image)[..., 2::-1])
