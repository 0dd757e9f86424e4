"""Converting images to what encoders take: 8-bit YUV 4:2:0 of even size."""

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


def size_of(image: Picture) -> tuple[int, int]:
    """The width and the height."""
    return image.shape[1], image.shape[0]


def even_size(size: tuple[int, int]) -> tuple[int, int]:
    """`size` rounded up to even numbers, which 4:2:0 chroma subsampling needs."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def pad_edges(image: Picture, size: tuple[int, int]) -> Picture:
    """The image padded to `size` by replicating its last row and column."""
    bottom, right = size[1] - image.shape[0], size[0] - image.shape[1]
    if not (bottom or right):
        return image
    return cast(Picture, cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_REPLICATE))


def letterbox(
    image: Picture, size: tuple[int, int], rois: Sequence[FaceRoi] = ()
) -> tuple[Picture, Sequence[FaceRoi]]:
    """The image fitted into the even `size`, between empty bars if need be, and its regions."""
    (width, height), (rows, columns) = size, image.shape[:2]
    if size in ((columns, rows), even_size((columns, rows))):
        return pad_edges(image, size), rois
    scale = min(width / columns, height / rows)
    columns, rows = max(1, round(columns * scale)), max(1, round(rows * scale))
    left, top = (width - columns) // 2, (height - rows) // 2
    boxed = np.zeros((height, width, image.shape[2]), np.uint8)
    boxed[top : top + rows, left : left + columns] = cv2.resize(image, (columns, rows))
    bounds = Box(-left / scale, -top / scale, width / scale, height / scale)
    return boxed, [each.cropped(bounds, size) for each in rois]


def to_yuv(image: Picture) -> av.VideoFrame:
    """A frame from a BGR or an RGBA image of even size."""
    order = cv2.COLOR_RGBA2YUV_I420 if image.shape[2] == 4 else cv2.COLOR_BGR2YUV_I420
    planes = cast(NDArray[np.uint8], cv2.cvtColor(image, order))
    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    # OpenCV converts with BT.601, where players would assume BT.709 for a large image.
    frame.colorspace, frame.color_range = Colorspace.ITU601, ColorRange.MPEG
    return frame


def upright_yuv(original: Frame) -> av.VideoFrame:
    """The frame as it was decoded, in its own colour space, but rotated and scaled like its image.

    Unlike HLG, PQ shows banding in eight bits, so for PQ the tone-mapped image is used.
    """
    decoded, size = original.decoded, size_of(original.image)
    is_rgb = decoded and (decoded.format.is_rgb or decoded.format.has_palette)
    if not decoded or is_rgb or decoded.color_trc == PQ:
        return to_yuv(pad_edges(original.image, even_size(size)))
    matrix = display_matrix(decoded)
    width, height = size[::-1] if abs(matrix[1]) > abs(matrix[0]) else size
    source = decoded.reformat(width, height, "yuv420p", interpolation="BICUBIC", threads=1)
    # A new frame, since an encoder obeys the frame type that the old one had in its own stream.
    frame = av.VideoFrame(*even_size(size), "yuv420p")
    for plane, copy in zip(planes_of(source), planes_of(frame), strict=True):
        copy[:] = pad_edges(apply_display_matrix(plane, *matrix), size_of(copy))
    copy_colour_tags(source, frame)
    return frame


def planes_of(frame: av.VideoFrame) -> list[Picture]:
    """Views of a frame's Y, U and V."""
    return [
        np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def copy_colour_tags(source: av.VideoFrame, target: av.VideoFrame | av.VideoCodecContext) -> None:
    """Copy the matrix, range, primaries and transfer function."""
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(target, tag, getattr(source, tag))


def luma_plane(frame: Frame) -> Picture:
    """The Y plane that an encoder is given for a video's frame."""
    return planes_of(upright_yuv(frame))[0]
