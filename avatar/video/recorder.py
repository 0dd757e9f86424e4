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
from avatar.video.soundtrack import Soundtrack


class Format(NamedTuple):
    """A container and its codec, each with FFmpeg's options, and the codec for sound."""

    container: str
    container_options: dict[str, str]
    codec: str
    codec_options: dict[str, str]
    pixels: str = "yuv420p"
    sound: str = "aac"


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
    ".webm": Format("webm", _CLUSTERS, "libvpx", _VP8, sound="libopus"),
}
# H.264 has no alpha. FFV1 has, but cannot keep up with a camera on one core.
_VP8_ALPHA = _VP8 | {"auto-alt-ref": "0"}
TRANSPARENT_FORMATS: Final = {
    ".mov": Format("mov", _FRAGMENTS, "qtrle", {}, "argb"),
    ".mkv": Format("matroska", _CLUSTERS, "libvpx", _VP8_ALPHA, "yuva420p"),
    ".webm": Format("webm", _CLUSTERS, "libvpx", _VP8_ALPHA, "yuva420p", "libopus"),
}
RATE: Final = 30
"""The pictures a second that a recording states, and that a window gives it."""

_TICK = Fraction(1, 90_000)
_LAST_FRAME = Fraction(1, RATE)
# Matroska counts in milliseconds, and no two frames may share one.
_LEAST_STEP = 90


class Recorder:
    """Encodes RGBA pictures on a thread of its own, each at the time that it is given.

    The video is `size`, made even. A picture of another shape is fitted between empty bars.
    Given a `sample_rate`, the file has a sound track.
    """

    def __init__(
        self,
        path: Path,
        size: tuple[int, int],
        *,
        transparent: bool = False,
        sample_rate: int | None = None,
    ) -> None:
        self.path = path
        self._size = (size[0] + size[0] % 2, size[1] + size[1] % 2)
        self._start: float | None = None
        self._ticks = -_LEAST_STEP
        self._pending: Future[None] | None = None
        self._transparent = transparent
        form = (TRANSPARENT_FORMATS if transparent else FORMATS)[path.suffix.lower()]
        with self._blaming():
            self._file = av.open(f"file:{path}", "w", form.container, dict(form.container_options))
            stream = self._file.add_stream(form.codec, rate=RATE, options=dict(form.codec_options))
            self._stream = cast(av.VideoStream, stream)
            codec = self._stream.codec_context
            codec.width, codec.height = self._size
            codec.pix_fmt, codec.gop_size, codec.thread_count = form.pixels, 60, 1
            if form.pixels.startswith("yuv"):
                # OpenCV converts with BT.601, where players would assume BT.709 at this size.
                codec.colorspace, codec.color_range = Colorspace.ITU601, ColorRange.MPEG
            codec.time_base = self._stream.time_base = _TICK
            self._sound = Soundtrack(self._file, form.sound, sample_rate) if sample_rate else None
            self._file.start_encoding()
        self._worker = ThreadPoolExecutor(1, "recorder")

    def write(self, rgba: NDArray[np.uint8], seconds: float) -> None:
        """Add a picture, which the caller leaves unchanged. Waits for the one before it."""
        self._finish_pending()
        self._start = seconds if self._start is None else self._start
        self._ticks = max(self._ticks + _LEAST_STEP, round((seconds - self._start) / _TICK))
        self._pending = self._worker.submit(self._encode, rgba, self._ticks)

    def add_sound(self, clip: NDArray[np.int16], seconds: float) -> bool:
        """Start a clip at `seconds`, on the pictures' clock. False if there is no sound track."""
        if self._sound:
            self._start = seconds if self._start is None else self._start
            self._sound.add(clip, seconds - self._start)
        return self._sound is not None

    def close(self) -> None:
        """Finish the file."""
        with self._worker, self._blaming(), self._file:
            self._finish_pending()
            self._mux(None)
            if self._sound:
                self._file.mux([*self._sound.packets(float(self._ticks * _TICK + _LAST_FRAME))])
                self._file.mux([*self._sound.last_packets()])

    def _finish_pending(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            with self._blaming():
                pending.result()

    def _encode(self, rgba: NDArray[np.uint8], ticks: int) -> None:
        rgba = _fitted(rgba, *self._size)
        if self._transparent:
            frame = av.VideoFrame.from_numpy_buffer(rgba, "rgba")
        else:
            planes = cv2.cvtColor(rgba, cv2.COLOR_RGBA2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(cast(NDArray[np.uint8], planes), "yuv420p")
        frame.pts, frame.time_base = ticks, _TICK
        if self._sound:
            self._file.mux([*self._sound.packets(float(ticks * _TICK))])
        self._mux(frame)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's matters: with none, players cut that frame off.
            packet.duration = round(_LAST_FRAME / _TICK)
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
