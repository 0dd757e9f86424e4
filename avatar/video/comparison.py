"""Comparing a plain and an ROI encode of the same size: PSNR and SSIM, and a side-by-side view."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple, cast

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from avatar.files import OutputFile, temp_dir_beside
from avatar.sources.frame import Frame
from avatar.sources.video import read_video
from avatar.text import draw_text
from avatar.video.encoder import VideoEncoder
from avatar.video.photo import BEST_QUALITY, PhotoEncoder, decode_photo
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings
from avatar.video.transcoder import BitrateTarget, Transcoder
from avatar.video.yuv import copy_colour_tags, luma_plane, planes_of, upright_yuv
from perception.reading import Box, Floats, Picture

_STRIDE = 4
# The constants of SSIM (Wang, Bovik, Sheikh and Simoncelli 2004).
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2

_LABELS = ("plain", "preferential")
# Fine enough that the artefacts on show are the two encodes', and not the comparison's own.
_NEAR_LOSSLESS_CRF = 8


class RegionQuality:
    """One region's PSNR in decibels, and its SSIM. Both are NaN until it has had a pixel."""

    def __init__(self) -> None:
        self.psnr = self.ssim = math.nan
        # A total and a count for the squared error, and the same for SSIM.
        self._sums = np.zeros((2, 2))

    def add(self, errors: NDArray[np.uint16], similarity: Floats, mask: Picture) -> None:
        """Add one frame's squared error per pixel and SSIM per window, where `mask` is set."""
        rows, columns = similarity.shape
        centres = mask[_STRIDE::_STRIDE, _STRIDE::_STRIDE][:rows, :columns]
        error_sums, ssim_sums = self._sums
        for sums, values, where in ((error_sums, errors, mask), (ssim_sums, similarity, centres)):
            if count := int(np.count_nonzero(where)):
                sums += cv2.mean(values, where)[0] * count, count
        error, self.ssim = (total / n if n else math.nan for total, n in self._sums.tolist())
        self.psnr = 10 * math.log10(255**2 / error) if error else math.inf


class QualityMeter:
    """Accumulates luma PSNR and SSIM by region, weighting every pixel of every frame equally.

    `face` is inside the boxes, `background` outside them, and `features` the eyes, brows and lips.
    SSIM is taken in box windows of 8 pixels, with a stride of 4.
    """

    def __init__(self) -> None:
        self.face, self.background, self.features = (RegionQuality() for _ in range(3))

    def add(self, source: Picture, coded: Picture, rois: Sequence[FaceRoi]) -> None:
        """Add one frame: its source and coded luma planes, and the faces in it."""
        faces = _mask(source, (each.box for each in rois))
        features = _mask(source, (box for each in rois for box in each.eyes_and_mouth()))
        errors = np.square(cv2.absdiff(source, coded), dtype=np.uint16)
        similarity = _ssim(source, coded)
        self.face.add(errors, similarity, faces)
        self.background.add(errors, similarity, 1 - faces)
        self.features.add(errors, similarity, features)


class EncodeResult(NamedTuple):
    """One encode: its name, its size with the unit, and its quality."""

    name: str
    size: str
    quality: QualityMeter


def compare_clip(
    transcoder: Transcoder, output: OutputFile, settings: EncoderSettings
) -> list[EncodeResult]:
    """Write the two encodes as one video twice as wide, with the plain one on the left."""
    with temp_dir_beside(output.path) as folder:
        plain, preferential = (folder / (name + output.path.suffix) for name in _LABELS)
        with OutputFile(preferential) as roi_file, OutputFile(plain) as plain_file:
            rate = transcoder.encode(roi_file, settings, audio=False)
            uniform, target = settings._replace(uniform=True), BitrateTarget(rate)
            rates = transcoder.encode_to_bitrate(plain_file, uniform, target, audio=False), rate
        pairs = zip(_LABELS, rates, strict=True)
        results = [EncodeResult(name, f"{kbps:.0f} kbps", QualityMeter()) for name, kbps in pairs]
        near_lossless = EncoderSettings(settings.codec, crf=_NEAR_LOSSLESS_CRF, uniform=True)
        encoder = VideoEncoder(output, near_lossless, audio=transcoder.path, rate=transcoder.rate)
        left, right = read_video(plain), read_video(preferential)
        with closing(left), closing(right), encoder:
            for (frame, rois), *coded in zip(transcoder.frames(), left, right, strict=True):
                source = luma_plane(frame)
                for result, each in zip(results, coded, strict=True):
                    # A frame of another size than the first is letterboxed, so cannot be compared.
                    if (plane := luma_plane(each)).shape == source.shape:
                        result.quality.add(source, plane, rois)
                both = np.hstack([each.image for each in coded])
                encoder.write(both, frame.seconds, decoded=_side_by_side(coded))
    return results


def compare_photo(
    photo: PhotoEncoder, quality: int, rois: Sequence[FaceRoi]
) -> tuple[bytes, list[EncodeResult]]:
    """A file twice as wide with the plain encode on the left, or above for a long panorama."""
    preferential = photo.encode(quality, rois)
    plain = _nearest_in_size(photo, len(preferential), quality)
    results, images = [], []
    for name, content in zip(_LABELS, (plain, preferential), strict=True):
        images.append(image := decode_photo(content))
        size = f"{len(content) / 1000:.1f} kB"
        results.append(EncodeResult(name, size, photo_quality(photo, image, rois)))
        _label(image, name)
    horizontal = 2 * photo.image.shape[1] <= photo.max_side
    return photo.compress(np.concatenate(images, axis=int(horizontal)), BEST_QUALITY), results


def photo_quality(photo: PhotoEncoder, coded: Picture, rois: Sequence[FaceRoi]) -> QualityMeter:
    """The quality of `coded`, measured against the photo."""
    quality = QualityMeter()
    quality.add(_grey(photo.image), _grey(coded), rois)
    return quality


def _mask(plane: Picture, boxes: Iterable[Box]) -> Picture:
    mask = np.zeros(plane.shape, np.uint8)
    for x, y, width, height in boxes:
        left, right, top, bottom = (max(0, round(n)) for n in (x, x + width, y, y + height))
        mask[top:bottom, left:right] = 1
    return mask


def _ssim(first: Picture, second: Picture) -> Floats:
    height, width = (length - length % _STRIDE for length in first.shape)
    if min(height, width) < 2 * _STRIDE:
        return np.zeros((0, 0), np.float32)
    a, b = (each[:height, :width].astype(np.float32) for each in (first, second))
    mean_a, mean_b, squares, products = map(_window_means, (a, b, a * a + b * b, a * b))
    cross_term, squared_means = 2 * mean_a * mean_b, mean_a**2 + mean_b**2
    luminance = (cross_term + _C1) / (squared_means + _C1)
    return luminance * (2 * products - cross_term + _C2) / (squares - squared_means + _C2)


def _window_means(values: Floats) -> Floats:
    cells = cv2.resize(values, None, fx=1 / _STRIDE, fy=1 / _STRIDE, interpolation=cv2.INTER_AREA)
    return cast(Floats, cv2.blur(cells, (2, 2))[1:, 1:])


def _nearest_in_size(photo: PhotoEncoder, size: int, highest: int) -> bytes:
    """The plain encode nearest to `size` bytes, by bisection over the quality."""
    low, high, nearest = 0, highest, photo.encode(highest)
    while high - low > 1:
        middle = (low + high) // 2
        content = photo.encode(middle)
        low, high = (low, middle) if len(content) > size else (middle, high)
        nearest = min(nearest, content, key=lambda each: abs(len(each) - size))
    return nearest


def _side_by_side(coded: Sequence[Frame]) -> av.VideoFrame:
    halves = [upright_yuv(each) for each in coded]
    for half, name in zip(halves, _LABELS, strict=True):
        _label(planes_of(half)[0], name)
    both = av.VideoFrame(2 * halves[0].width, halves[0].height, "yuv420p")
    for plane, *parts in zip(planes_of(both), *map(planes_of, halves), strict=True):
        plane[:] = np.hstack(parts)
    copy_colour_tags(halves[0], both)
    return both


def _label(image: Picture, name: str) -> None:
    size = min(image.shape[:2]) / 18
    # White and black in limited range, since this may be a luma plane.
    draw_text(image, name, (0.45 * size, image.shape[0] - size), size, 235, outline=16)


def _grey(image: Picture) -> Picture:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)
