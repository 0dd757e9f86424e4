"""Preferential coding of photos.

JPEG and WebP have one quantiser for a whole picture. So the detail that a coarser one would have
lost is taken out of each block beforehand, and the encoder finds less to keep.
"""

import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Final

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps
from scipy.fft import dct

from avatar.errors import MienError, cause
from avatar.sources.photo import load_photo
from avatar.video.coding import CRFS
from avatar.video.importance import FEATURES, coverage, offsets
from avatar.video.planes import extended
from avatar.video.regions import Focus
from perception.reading import Floats, Picture

FORMATS: Final = {".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
BEST: Final = 100

_LONGEST_SIDE = {"JPEG": 65_500, "WEBP": 16_383}
_OPTIONS = {"JPEG": {"optimize": True, "progressive": True}, "WEBP": {"method": 4}}
_BLOCK = 8
_DCT = dct(np.eye(_BLOCK, dtype=np.float32), axis=0, norm="ortho")
# The part of a quantiser's step below which a coefficient is dropped.
_DEAD_ZONE = 0.45


def quality_of(crf: float) -> int:
    """The JPEG or WebP quality that a CRF stands for."""
    return round(float(np.interp(crf, (CRFS[0], 23, CRFS[1]), (BEST, 85, 5))))


class Photo:
    """A photo to be coded in the format of `suffix`: upright, and with its colour profile."""

    def __init__(self, path: Path, suffix: str) -> None:
        self.picture = load_photo(path)
        self._path, self._format = path, FORMATS[suffix.lower()]
        if max(self.picture.shape) > (limit := _LONGEST_SIDE[self._format]):
            raise MienError(f"{path}: too large for {suffix}, whose sides end at {limit} pixels")
        self._alpha: Image.Image | None = None
        with Image.open(path) as image:
            self._profile: bytes | None = image.info.get("icc_profile")
            if self._profile and self._profile[16:20] != b"RGB ":
                self._leave_profile(ImageOps.exif_transpose(image))
            elif image.has_transparency_data and self._format == "WEBP":
                rgba = ImageOps.exif_transpose(image).convert("RGBA")
                self.picture, self._alpha = _bgr(rgba), rgba.getchannel("A")

    def coded(self, quality: int, focus: Sequence[Focus] = ()) -> bytes:
        """The file, with the eyes and mouths at `quality`. With no faces, all of it is."""
        picture = _calmed(self.picture, quality, focus) if focus else self.picture
        return self.saved(picture, quality, self._alpha)

    def saved(self, picture: Picture, quality: int, alpha: Image.Image | None = None) -> bytes:
        """Any BGR picture as a file in this photo's format and colours."""
        image, file = Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)), io.BytesIO()
        if alpha:
            image.putalpha(alpha)
        options = _OPTIONS[self._format]
        try:
            image.save(file, self._format, quality=quality, icc_profile=self._profile, **options)
        except (OSError, ValueError) as error:
            raise MienError(f"{self._path}: cannot be coded: {cause(error)}") from error
        return file.getvalue()

    def _leave_profile(self, image: Image.Image) -> None:
        """A profile for grey or for inks cannot describe RGB, so the pixels go through it."""
        profile, self._profile = io.BytesIO(self._profile or b""), None
        if image.mode in ("L", "CMYK"):
            try:
                srgb = ImageCms.createProfile("sRGB")
                converted = ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB")
            except ImageCms.PyCMSError as error:
                raise MienError(f"{self._path}: its colour profile is damaged") from error
            assert converted
            self.picture = _bgr(converted)


def opened(content: bytes) -> Picture:
    """What a file from `Photo` shows."""
    return _bgr(Image.open(io.BytesIO(content)))


def _bgr(image: Image.Image) -> Picture:
    return np.ascontiguousarray(np.asarray(image)[..., 2::-1])


def _calmed(picture: Picture, quality: int, focus: Sequence[Focus]) -> Picture:
    height, width = picture.shape[:2]
    shape = rows, columns = math.ceil(height / _BLOCK), math.ceil(width / _BLOCK)
    coarseness = 2 ** ((offsets(*coverage(focus, shape, _BLOCK)) - FEATURES) / 6)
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


@cache
def _steps(quality: int) -> Floats:
    """JPEG's quantiser for brightness, but for the block's mean, which is never dropped."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "JPEG", quality=quality)
    table = Image.open(file).quantization[0]  # type: ignore[attr-defined]
    return np.array([0, *table[1:]], np.float32).reshape(_BLOCK, _BLOCK)
