"""ROI encoding of photos, by prefiltering the background so that the encoder finds less to keep.

JPEG and WebP encoders take no ROI map, so each format has a prefilter that suits its coding.
"""

import io
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple, cast

import cv2
import numpy as np
from PIL import Image

from avatar.errors import MienError, cause
from avatar.sources.photo import flatten_to_bgr, in_srgb, load_image
from avatar.video.roi import BACKGROUND_OFFSET, FEATURE_OFFSET, FaceRoi, coverage, qp_offsets
from avatar.video.settings import CRF_RANGE
from avatar.video.yuv import pad_edges
from perception.reading import Floats, Picture

_BLOCK = 8

# The fraction of a quantiser step below which a coefficient is dropped.
_DEAD_ZONE = 0.45
# The bilateral filter's spatial sigma, in pixels.
_BLUR_SIGMA = 2
BEST_QUALITY: Final = 100


class _PhotoFormat(NamedTuple):
    name: str
    options: dict[str, Any]
    max_side: int
    prefilter: Callable[[Picture, int, Sequence[FaceRoi]], Picture]


class PhotoEncoder:
    """Encodes one photo in the format of `suffix`, upright and with its ICC profile."""

    def __init__(self, path: Path, suffix: str) -> None:
        image = load_image(path)
        self._path, self._format = path, FORMATS[suffix.lower()]
        self.max_side = limit = self._format.max_side
        if max(image.size) > limit:
            raise MienError(f"{path}: too large for {suffix}, whose sides end at {limit} pixels")
        self._profile: bytes | None = image.info.get("icc_profile")
        # A profile for grey or for CMYK cannot describe RGB, so the pixels go through it.
        if self._profile and self._profile[16:20] != b"RGB ":
            image, self._profile = in_srgb(image), None
        self._alpha: Image.Image | None = None
        if image.has_transparency_data and self._format is _WEBP:
            rgba = image.convert("RGBA")
            self.image, self._alpha = _to_bgr(rgba), rgba.getchannel("A")
        else:
            self.image = flatten_to_bgr(image)

    def encode(self, quality: int, rois: Sequence[FaceRoi] = ()) -> bytes:
        """The file, with the eyes and mouths at `quality`. With no faces, nothing is filtered."""
        bgr = self._format.prefilter(self.image, quality, rois) if rois else self.image
        return self.compress(bgr, quality, self._alpha)

    def compress(self, bgr: Picture, quality: int, alpha: Image.Image | None = None) -> bytes:
        """Any BGR image as a file in this photo's format and ICC profile."""
        image, file = Image.fromarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)), io.BytesIO()
        if alpha:
            image.putalpha(alpha)
        name, options = self._format[:2]
        try:
            image.save(file, name, quality=quality, icc_profile=self._profile, **options)
        except (OSError, ValueError) as error:
            raise MienError(f"{self._path}: cannot be coded: {cause(error)}") from error
        return file.getvalue()


def decode_photo(content: bytes) -> Picture:
    """The BGR image in a file from `PhotoEncoder`."""
    return _to_bgr(Image.open(io.BytesIO(content)))


def crf_to_quality(crf: float) -> int:
    """The JPEG or WebP quality that corresponds to a CRF."""
    return round(float(np.interp(crf, (CRF_RANGE[0], 23, CRF_RANGE[1]), (BEST_QUALITY, 85, 5))))


def prefilter_jpeg(bgr: Picture, quality: int, rois: Sequence[FaceRoi]) -> Picture:
    """DCT thresholding: zero the luma coefficients that a coarser quantiser would have lost."""
    from scipy.fft import dct

    height, width = bgr.shape[:2]
    step_ratios = 2 ** ((_block_offsets(bgr, rois) - FEATURE_OFFSET) / 6)
    rows, columns = step_ratios.shape
    filtered = np.array(pad_edges(bgr, (columns * _BLOCK, rows * _BLOCK)))
    basis = dct(np.eye(_BLOCK, dtype=np.float32), axis=0, norm="ortho")
    steps = _luma_steps(quality)
    # A row of blocks at a time, so that a large photo needs little memory.
    for strip, ratios in zip(filtered.reshape(rows, _BLOCK, -1, 3), step_ratios, strict=True):
        grey = cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY).reshape(_BLOCK, columns, _BLOCK)
        coefficients = basis @ grey.transpose(1, 0, 2).astype(np.float32) @ basis.T
        thresholds = np.where(ratios > 1.01, _DEAD_ZONE * ratios, 0)[:, None, None] * steps
        dropped = basis.T @ (coefficients * (np.abs(coefficients) < thresholds)) @ basis
        change = dropped.transpose(1, 0, 2).reshape(_BLOCK, -1, 1)
        strip[:] = np.clip(np.rint(strip - change), 0, 255)
    return np.ascontiguousarray(filtered[:height, :width])


def prefilter_webp(bgr: Picture, quality: int, rois: Sequence[FaceRoi]) -> Picture:
    """An edge-preserving low-pass (bilateral) filter, which suits WebP's intra prediction."""
    height, width = bgr.shape[:2]
    # Less contrast than this is texture, and more is an edge.
    range_sigma = 2.5 * float(_luma_steps(quality).mean())
    smooth = cv2.bilateralFilter(bgr, 3 * _BLUR_SIGMA + 1, range_sigma, _BLUR_SIGMA)
    background = np.maximum(_block_offsets(bgr, rois), 0) / BACKGROUND_OFFSET
    interior = cv2.erode(background, np.ones((3, 3)))
    weights = cv2.resize(interior, None, fx=_BLOCK, fy=_BLOCK)[:height, :width]
    return cast(Picture, cv2.blendLinear(smooth, bgr, weights, 1 - weights))


def _block_offsets(bgr: Picture, rois: Sequence[FaceRoi]) -> Floats:
    shape = math.ceil(bgr.shape[0] / _BLOCK), math.ceil(bgr.shape[1] / _BLOCK)
    return qp_offsets(*coverage(rois, shape, _BLOCK))


@cache
def _luma_steps(quality: int) -> Floats:
    """JPEG's luma quantisation table, with 0 for the DC coefficient, which is never dropped."""
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "JPEG", quality=quality)
    table = Image.open(file).quantization[0]  # type: ignore[attr-defined]
    return np.array([0, *table[1:]], np.float32).reshape(_BLOCK, _BLOCK)


def _to_bgr(image: Image.Image) -> Picture:
    return np.ascontiguousarray(np.asarray(image)[..., 2::-1])


_JPEG = _PhotoFormat("JPEG", {"optimize": True, "progressive": True}, 65_500, prefilter_jpeg)
_WEBP = _PhotoFormat("WEBP", {}, 16_383, prefilter_webp)
FORMATS: Final = {".jpg": _JPEG, ".jpeg": _JPEG, ".webp": _WEBP}
