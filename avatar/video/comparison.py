"""A plain and a preferential encode of one size in bytes, measured and shown side by side."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import av
import cv2
import numpy as np

from avatar.files import OutputFile, scratch_beside
from avatar.sources.frame import Frame
from avatar.sources.video import read_video
from avatar.video.clip import Clip
from avatar.video.coder import Coder
from avatar.video.coding import Coding
from avatar.video.planes import brightness_of, copy_colours, planes_of, upright
from avatar.video.quality import Quality
from avatar.video.rate import Aim
from avatar.video.regions import Focus
from avatar.video.still import BEST, Photo, opened
from perception.reading import Picture

_NAMES = ("plain", "preferential")
# Fine enough that what shows is the two encodes' faults, and not the comparison's own.
_FAITHFUL_CRF = 8


class Side(NamedTuple):
    """One encode: its name, its size with the unit, and its quality."""

    name: str
    size: str
    quality: Quality


def compare_clip(clip: Clip, output: OutputFile, coding: Coding) -> list[Side]:
    """Write the two encodes as one video twice as wide, with the plain one on the left."""
    with scratch_beside(output.path) as folder:
        plain, favoured = (folder / (name + output.path.suffix) for name in _NAMES)
        with OutputFile(favoured) as one, OutputFile(plain) as other:
            rate = clip.code(one, coding, sound=False)
            rates = clip.match(other, coding._replace(uniform=True), Aim(rate), sound=False), rate
        sides = [Side(n, f"{r:.0f} kbps", Quality()) for n, r in zip(_NAMES, rates, strict=True)]
        faithful = Coding(coding.codec, crf=_FAITHFUL_CRF, uniform=True)
        with (
            closing(read_video(plain)) as left,
            closing(read_video(favoured)) as right,
            Coder(output, faithful, sound=clip.path, rate=clip.rate) as coder,
        ):
            for (frame, focus), *coded in zip(clip.frames(), left, right, strict=True):
                source = brightness_of(frame)
                for side, each in zip(sides, coded, strict=True):
                    # A picture of another size than the first is coded between bars.
                    if (plane := brightness_of(each)).shape == source.shape:
                        side.quality.add(source, plane, focus)
                both = np.hstack([each.picture for each in coded])
                coder.write(both, frame.seconds, decoded=_joined(coded))
    return sides


def compare_photo(photo: Photo, quality: int, focus: Sequence[Focus]) -> tuple[bytes, list[Side]]:
    """A file twice as wide, with the plain encode on the left; of a long panorama, above."""
    favoured = photo.coded(quality, focus)
    plain = _nearest_in_size(photo, len(favoured), quality)
    sides, pictures = [], []
    for name, content in zip(_NAMES, (plain, favoured), strict=True):
        pictures.append(picture := opened(content))
        size = f"{len(content) / 1000:.1f} kB"
        sides.append(Side(name, size, photo_quality(photo, picture, focus)))
        _label(picture, name)
    beside = 2 * photo.picture.shape[1] <= photo.longest_side
    return photo.saved(np.concatenate(pictures, axis=int(beside)), BEST), sides


def photo_quality(photo: Photo, coded: Picture, focus: Sequence[Focus]) -> Quality:
    """How like the photo a coded picture of it is."""
    quality = Quality()
    quality.add(_grey(photo.picture), _grey(coded), focus)
    return quality


def _nearest_in_size(photo: Photo, size: int, highest: int) -> bytes:
    low, high, nearest = 0, highest, photo.coded(highest)
    while high - low > 1:
        middle = (low + high) // 2
        content = photo.coded(middle)
        low, high = (low, middle) if len(content) > size else (middle, high)
        nearest = min(nearest, content, key=lambda each: abs(len(each) - size))
    return nearest


def _joined(coded: Sequence[Frame]) -> av.VideoFrame:
    halves = [upright(each.decoded, each.picture) for each in coded if each.decoded]
    for half, name in zip(halves, _NAMES, strict=True):
        _label(planes_of(half)[0], name)
    both = av.VideoFrame(2 * halves[0].width, halves[0].height, "yuv420p")
    for plane, *parts in zip(planes_of(both), *map(planes_of, halves), strict=True):
        plane[:] = np.hstack(parts)
    copy_colours(halves[0], both)
    return both


def _label(picture: Picture, name: str) -> None:
    scale = min(picture.shape[:2]) / 600
    place, line = (round(15 * scale), picture.shape[0] - round(20 * scale)), round(2 * scale) or 1
    for shade, width in ((16, 3 * line), (235, line)):
        cv2.putText(
            picture, name, place, cv2.FONT_HERSHEY_SIMPLEX, scale, (shade,) * 3, width, cv2.LINE_AA
        )


def _grey(picture: Picture) -> Picture:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
