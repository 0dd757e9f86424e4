"""Pictures as encoders take them: 8-bit YUV, with the colour at half size."""

from collections.abc import Sequence
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from avatar.video.regions import Focus
from perception.reading import Box, Picture


def even(size: tuple[int, int]) -> tuple[int, int]:
    """The smallest size that holds `size` and that every player takes."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def fitted(
    picture: Picture, size: tuple[int, int], focus: Sequence[Focus] = ()
) -> tuple[Picture, Sequence[Focus]]:
    """The picture at the even `size`, between empty bars if need be, and its faces there."""
    (width, height), (down, across) = size, picture.shape[:2]
    if (across, down) == size:
        return picture, focus
    if even((across, down)) == size:
        edged = cv2.copyMakeBorder(picture, 0, down % 2, 0, across % 2, cv2.BORDER_REPLICATE)
        return cast(Picture, edged), focus
    scale = min(width / across, height / down)
    across, down = max(1, round(across * scale)), max(1, round(down * scale))
    left, top = (width - across) // 2, (height - down) // 2
    barred = np.zeros((height, width, picture.shape[2]), np.uint8)
    barred[top : top + down, left : left + across] = cv2.resize(picture, (across, down))
    whole = Box(-left / scale, -top / scale, width / scale, height / scale)
    return barred, [each.within(whole, size) for each in focus]


def to_yuv(picture: Picture) -> av.VideoFrame:
    """A frame from a BGR or an RGBA picture of even size."""
    order = cv2.COLOR_RGBA2YUV_I420 if picture.shape[2] == 4 else cv2.COLOR_BGR2YUV_I420
    planes = cast(NDArray[np.uint8], cv2.cvtColor(picture, order))
    frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
    # OpenCV converts with BT.601, where players would assume BT.709 for a large picture.
    frame.colorspace, frame.color_range = Colorspace.ITU601, ColorRange.MPEG
    return frame
