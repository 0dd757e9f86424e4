"""Recording pictures to a video file that stays playable however Mien ends."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Final, NamedTuple, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from avatar.errors import MienError, cause


class Format(NamedTuple):
    """A container and its codec, each with FFmpeg's options."""

    container: str
    container_options: dict[str, str]
    codec: str
    codec_options: dict[str, str]


# The fastest preset, with no frames held back: the mirror needs the cores, and a kill loses less.
_H264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "coder": "cabac"}
_VP8 = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "crf": "10", "b": "6M"}
# Fragments of half a second, which play without an index. A clean end makes a plain MP4 of them.
_FRAGMENTS = {"movflags": "hybrid_fragmented", "frag_duration": "500000", "flush_packets": "1"}
_CLUSTERS = {"cluster_time_limit": "500", "flush_packets": "1"}

FORMATS: Final = {
    ".mp4": Format("mp4", _FRAGMENTS, "libx264", _H264),
    ".mov": Format("mov", _FRAGMENTS, "libx264", _H264),
    ".mkv": Format("matroska", _CLUSTERS, "libx264", _H264),
    ".webm": Format("webm", _CLUSTERS, "libvpx", _VP8),
}
_TICK = Fraction(1, 90_000)
# Matroska counts in milliseconds, and no two frames may share one.
_LEAST_STEP = 90


class Recorder:
    """Encodes RGBA pictures on a thread of its own, each at the time that it is given.

    The video is `size`, made even. A picture of another shape is fitted between black bars.
    """

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        self.path = path
        self._size = (size[0] + size[0] % 2, size[1] + size[1] % 2)
        self._start: float | None = None
        self._ticks = -_LEAST_STEP
        self._pending: Future[None] | None = None
        form = FORMATS[path.suffix.lower()]
        with self._blaming():
            self._file = av.open(f"file:{path}", "w", form.container, dict(form.container_options))
            stream = self._file.add_stream(form.codec, rate=30, options=dict(form.codec_options))
            self._stream = cast(av.VideoStream, stream)
            codec = self._stream.codec_context
            codec.width, codec.height = self._size
            codec.pix_fmt, codec.gop_size, codec.thread_count = "yuv420p", 60, 1
            # OpenCV converts with BT.601, where players would assume BT.709 at this size.
            codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG
            codec.time_base = self._stream.time_base = _TICK
            self._file.start_encoding()
        self._worker = ThreadPoolExecutor(1, "recorder")

    def write(self, rgba: NDArray[np.uint8], seconds: float) -> None:
        """Add a picture, which the caller leaves unchanged. Waits for the one before it."""
        self._finish_pending()
        self._start = seconds if self._start is None else self._start
        self._ticks = max(self._ticks + _LEAST_STEP, round((seconds - self._start) / _TICK))
        self._pending = self._worker.submit(self._encode, rgba, self._ticks)

    def close(self) -> None:
        """Finish the file."""
        with self._worker, self._blaming(), self._file:
            self._finish_pending()
            self._mux(None)

    def _finish_pending(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            with self._blaming():
                pending.result()

    def _encode(self, rgba: NDArray[np.uint8], ticks: int) -> None:
        planes = cv2.cvtColor(_fitted(rgba, *self._size), cv2.COLOR_RGBA2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(cast(NDArray[np.uint8], planes), "yuv420p")
        frame.pts, frame.time_base = ticks, _TICK
        self._mux(frame)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's matters: with none, players cut that frame off.
            packet.duration = round(Fraction(1, 30) / _TICK)
            self._file.mux(packet)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise MienError(f"{self.path}: cannot be written: {cause(error)}") from error


def _fitted(rgba: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    if rgba.shape[:2] == (height, width):
        return rgba
    scale = min(width / rgba.shape[1], height / rgba.shape[0])
    across, down = max(1, round(rgba.shape[1] * scale)), max(1, round(rgba.shape[0] * scale))
    left, top = (width - across) // 2, (height - down) // 2
    fitted = np.zeros((height, width, 4), np.uint8)
    fitted[top : top + down, left : left + across] = cv2.resize(rgba, (across, down))
    return fitted
