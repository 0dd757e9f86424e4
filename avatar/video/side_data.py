"""Telling an encoder how finely to code each block, through FFmpeg's regions of interest."""

import ctypes
import math
from collections.abc import Sequence
from typing import cast

import av
import av.filter
import cv2
import numpy as np
from av.sidedata.sidedata import Type
from numpy.typing import NDArray

from avatar.video.formats import RoiResponse
from avatar.video.roi import FaceRoi, RoiMap
from avatar.video.yuv import extended, planes_of
from perception.reading import Floats, Picture

_BLOCK = 16
# Making room for regions takes time as the square of their number, so above HD each is larger.
_MOST_REGIONS = 9000
# An AVRegionOfInterest is seven integers: its size, top, bottom, left, right and a fraction.
_FIELDS, _NUMERATOR, _DENOMINATOR = 7, 5, 6
# An offset of 1 is all of the quantiser's steps.
_STEPS, _HUNDREDTHS = 51, 100
# x264 codes busy blocks coarsely, and so the eyes and the mouth. This much of that is undone;
# the rest keeps bands out of flat walls.
_UNDONE = 0.8


class RoiSideData:
    """Marks the frames of one video of `size`, for an encoder that has this `response`."""

    def __init__(self, size: tuple[int, int], response: RoiResponse) -> None:
        self._response = response
        self._blocks = math.ceil(math.sqrt(size[0] * size[1] / _BLOCK**2 / _MOST_REGIONS))
        side = self._blocks * _BLOCK
        self._shape = rows, columns = math.ceil(size[1] / side), math.ceil(size[0] / side)
        self._importance = RoiMap(self._shape, side)
        self._frame = _with_regions(size, rows, columns)
        self._regions = _regions_of(self._frame).reshape(rows, columns, _FIELDS)
        top, left = np.indices(self._shape) * side
        self._regions[..., 1:_NUMERATOR] = np.dstack([top, top + side, left, left + side])
        self._regions[..., _DENOMINATOR] = _STEPS * _HUNDREDTHS

    def mark(self, frame: av.VideoFrame, seconds: float, focus: Sequence[FaceRoi]) -> av.VideoFrame:
        """A copy of the frame with its regions, which is good until the next call.

        With nobody in view every offset is zero. The regions stay, or x265 and libvpx would go on
        with the last that they were given.
        """
        graded, strength = self._importance.follow(focus, seconds)
        planes, (gain, step, masks) = planes_of(frame), self._response
        offsets = np.rint(graded * strength / step) * step * gain
        if strength and masks:
            offsets -= strength * _UNDONE * self._masking(planes)
        self._regions[..., _NUMERATOR] = np.rint(offsets * _HUNDREDTHS)
        for plane, copy in zip(planes, planes_of(self._frame), strict=True):
            copy[:] = plane
        return self._frame

    def _masking(self, planes: Sequence[Picture]) -> Floats:
        """The offsets that x264 itself will add: the log of each block's variance."""
        rows, columns = (count * self._blocks for count in self._shape)
        energy = np.zeros((rows, columns), np.float32)
        for plane, side in zip(planes, (_BLOCK, _BLOCK // 2, _BLOCK // 2), strict=True):
            blocks = extended(plane, (columns * side, rows * side)).reshape(rows, side, -1)
            sums = _across(blocks.sum(axis=1, dtype=np.uint16), side)
            squares = np.square(blocks, dtype=np.uint16).sum(axis=1, dtype=np.uint32)
            energy += _across(squares, side) - sums**2 / side**2
        masking = 1.0397 * (np.log2(np.maximum(energy, 1)) - 14.427)
        return cast(Floats, cv2.resize(masking, self._shape[::-1], interpolation=cv2.INTER_AREA))


def _across(values: NDArray[np.unsignedinteger], side: int) -> NDArray[np.float64]:
    return np.add.reduceat(values, range(0, values.shape[1], side), axis=1, dtype=np.float64)


def _with_regions(size: tuple[int, int], rows: int, columns: int) -> av.VideoFrame:
    """PyAV cannot create side data, but each pass through FFmpeg's `addroi` adds one region."""
    frame, graph = av.VideoFrame(*size, "yuv420p"), av.filter.Graph()
    source = graph.add("buffer", f"video_size={size[0]}x{size[1]}:pix_fmt=yuv420p:time_base=1/1")
    row = [graph.add("addroi") for _ in range(columns)]
    graph.link_nodes(source, *row, graph.add("buffersink")).configure()
    for _ in range(rows):
        graph.vpush(frame)
        frame = graph.vpull()
    return frame


def _regions_of(frame: av.VideoFrame) -> NDArray[np.int32]:
    """A view that can be written, as PyAV's own cannot. It lasts as long as the frame."""
    data = frame.side_data[Type.REGIONS_OF_INTEREST]
    memory = (ctypes.c_char * data.buffer_size).from_address(data.buffer_ptr)
    return np.frombuffer(memoryview(memory), np.int32)
