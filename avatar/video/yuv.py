"""Pictures as encoders take them: 8-bit YUV, with the colour at half size."""

from collections.abc import Sequence
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from avatar.sources.colour import PQ
from avatar.sources.decoding import apply_display_matrix, display_matrix
from avatar.sources.frame import Frame
from avatar.video.roi import FaceRoi
from perception.reading import Box, Picture


def size_of(picture: Picture) -> tuple[int, int]:
    """The width and the height."""
    return picture.shape[1], picture.shape[0]


def even(size: tuple[int, int]) -> tuple[int, int]:
    """The smallest size that holds `size` and that every player takes."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def extended(picture: Picture, size: tuple[int, int]) -> Picture:
    """The picture grown to `size` by repeating its last row and column."""
    below, beside = size[1] - picture.shape[0], size[0] - picture.shape[1]
    if not (below or beside):
        return picture
    return cast(Picture, cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE))


def letterbox(
    picture: Picture, size: tuple[int, int], focus: Sequence[FaceRoi] = ()
) -> tuple[Picture, Sequence[FaceRoi]]:
    """The picture at the even `size`, between empty bars if need be, and its faces there."""
    (width, height), (down, across) = size, picture.shape[:2]
    if (across, down) == size:
        return picture, focus
    if even((across, down)) == size:
        return extended(picture, size), focus
    scale = min(width / across, height / down)
    across, down = max(1, round(across * scale)), max(1, round(down * scale))
    left, top = (width - across) // 2, (height - down) // 2
    barred = np.zeros((height, width, picture.shape[2]), np.uint8)
    barred[top : top + down, left : left + across] = cv2.resize(picture, (across, down))
    whole = Box(-left / scale, -top / scale, width / scale, height / scale)
    return barred, [each.cropped(whole, size) for each in focus]


def to_yuv(picture: Picture) -> av.VideoFrame:
    """A frame from a BGR or an RGBA picture of even size."""
    order = cv2.COLOR_RGBA2YUV_I420 if picture.shape[2] == 4 else cv2.COLOR_BGR2YUV_I420
    planes = cast(NDArray[np.uint8], cv2.cvtColor(picture, order))
    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    # OpenCV converts with BT.601, where players would assume BT.709 for a large picture.
    frame.colorspace, frame.color_range = Colorspace.ITU601, ColorRange.MPEG
    return frame


def upright(decoded: av.VideoFrame | None, picture: Picture) -> av.VideoFrame:
    """A decoder's frame, turned and stretched like the `picture` made of it, in its own colours.

    PQ shows bands in eight bits, as HLG does not, so there the tone-mapped picture is taken.
    """
    if (
        not decoded
        or decoded.format.is_rgb
        or decoded.format.has_palette
        or decoded.color_trc == PQ
    ):
        return to_yuv(extended(picture, even(size_of(picture))))
    matrix = display_matrix(decoded)
    width, height = size_of(picture)[:: -1 if abs(matrix[1]) > abs(matrix[0]) else 1]
    source = decoded.reformat(width, height, "yuv420p", interpolation="BICUBIC", threads=1)
    # A new frame, since an encoder obeys the type that the old one had in its own stream.
    frame = av.VideoFrame(*even(size_of(picture)), "yuv420p")
    for plane, copy in zip(planes_of(source), planes_of(frame), strict=True):
        copy[:] = extended(apply_display_matrix(plane, *matrix), size_of(copy))
    copy_colours(source, frame)
    return frame


def planes_of(frame: av.VideoFrame) -> list[Picture]:
    """Views of a frame's Y, U and V."""
    return [
        np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def copy_colours(source: av.VideoFrame, target: av.VideoFrame | av.VideoCodecContext) -> None:
    """Pass on the tags that say what colours the numbers stand for."""
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(target, tag, getattr(source, tag))


def luma_plane(frame: Frame) -> Picture:
    """The Y plane that an encoder is given for a video's frame."""
    return planes_of(upright(frame.decoded, frame.image))[0]
