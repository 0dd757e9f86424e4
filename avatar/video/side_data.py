"""Passing an ROI map to an encoder, as FFmpeg's `AVRegionOfInterest` side data."""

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
from avatar.video.yuv import pad_edges, planes_of
from perception.reading import Floats, Picture

_MACROBLOCK = 16
# Allocating regions takes time quadratic in their number, so above HD each is larger.
_MAX_REGIONS = 9000
# An AVRegionOfInterest is seven integers: its size, top, bottom, left, right and a fraction.
_FIELDS, _NUMERATOR, _DENOMINATOR = 7, 5, 6
# The fraction is of the whole QP range. Offsets are kept to hundredths of a QP.
_QP_RANGE, _HUNDREDTHS = 51, 100
# x264 quantises high-variance blocks coarsely, including the eyes and mouth. This share of that is
# cancelled; the rest prevents banding in flat areas.
_AQ_CANCELLED = 0.8


class RoiSideData:
    """Attaches an ROI map to each frame of one video of `size` (width, height)."""

    def __init__(self, size: tuple[int, int], roi_response: RoiResponse) -> None:
        self._roi_response = roi_response
        self._blocks = math.ceil(math.sqrt(size[0] * size[1] / _MACROBLOCK**2 / _MAX_REGIONS))
        side = self._blocks * _MACROBLOCK
        self._shape = rows, columns = math.ceil(size[1] / side), math.ceil(size[0] / side)
        self._roi_map = RoiMap(self._shape, side)
        self._frame = _frame_with_regions(size, rows, columns)
        self._regions = _regions_view(self._frame).reshape(rows, columns, _FIELDS)
        top, left = np.indices(self._shape) * side
        self._regions[..., 1:_NUMERATOR] = np.dstack([top, top + side, left, left + side])
        self._regions[..., _DENOMINATOR] = _QP_RANGE * _HUNDREDTHS

    def attach(
        self, frame: av.VideoFrame, seconds: float, rois: Sequence[FaceRoi]
    ) -> av.VideoFrame:
        """A copy of the frame with its regions, which is valid until the next call.

        With nobody in view every offset is zero. The regions are still sent, or x265 and libvpx
        would keep the last that they were given.
        """
        roi_offsets, strength = self._roi_map.update(rois, seconds)
        planes, (gain, step, variance_aq) = planes_of(frame), self._roi_response
        offsets = np.rint(roi_offsets * strength / step) * step * gain
        if strength and variance_aq:
            offsets -= strength * _AQ_CANCELLED * self._aq_offsets(planes)
        self._regions[..., _NUMERATOR] = np.rint(offsets * _HUNDREDTHS)
        for plane, copy in zip(planes, planes_of(self._frame), strict=True):
            copy[:] = plane
        return self._frame

    def _aq_offsets(self, planes: Sequence[Picture]) -> Floats:
        """The offsets that x264's adaptive quantisation will add, from each block's variance."""
        rows, columns = (count * self._blocks for count in self._shape)
        energy = np.zeros((rows, columns), np.float32)
        sides = _MACROBLOCK, _MACROBLOCK // 2, _MACROBLOCK // 2
        for plane, side in zip(planes, sides, strict=True):
            blocks = pad_edges(plane, (columns * side, rows * side)).reshape(rows, side, -1)
            sums = _sum_runs(blocks.sum(axis=1, dtype=np.uint16), side)
            squares = np.square(blocks, dtype=np.uint16).sum(axis=1, dtype=np.uint32)
            energy += _sum_runs(squares, side) - sums**2 / side**2
        offsets = 1.0397 * (np.log2(np.maximum(energy, 1)) - 14.427)
        return cast(Floats, cv2.resize(offsets, self._shape[::-1], interpolation=cv2.INTER_AREA))


def _sum_runs(values: NDArray[np.unsignedinteger], side: int) -> NDArray[np.float64]:
    return np.add.reduceat(values, range(0, values.shape[1], side), axis=1, dtype=np.float64)


def _frame_with_regions(size: tuple[int, int], rows: int, columns: int) -> av.VideoFrame:
    """PyAV cannot create side data, but each pass through FFmpeg's `addroi` adds one region."""
    frame, graph = av.VideoFrame(*size, "yuv420p"), av.filter.Graph()
    source = graph.add("buffer", f"video_size={size[0]}x{size[1]}:pix_fmt=yuv420p:time_base=1/1")
    row = [graph.add("addroi") for _ in range(columns)]
    graph.link_nodes(source, *row, graph.add("buffersink")).configure()
    for _ in range(rows):
        graph.vpush(frame)
        frame = graph.vpull()
    return frame


def _regions_view(frame: av.VideoFrame) -> NDArray[np.int32]:
    """A writable view of the side data, which PyAV's is not. It is valid while the frame lives."""
    data = frame.side_data[Type.REGIONS_OF_INTEREST]
    memory = (ctypes.c_char * data.buffer_size).from_address(data.buffer_ptr)
    return np.frombuffer(memoryview(memory), np.int32)
