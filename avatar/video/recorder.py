"""Recording rendered frames and sound to a video file that stays playable however Mien ends."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import partial
from typing import Final

import av
import numpy as np
from numpy.typing import NDArray

from avatar.concurrency import Worker, log_drops
from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.video.audio import AudioClip, MixedTrack, position_of
from avatar.video.formats import (
    FRAGMENTED_MP4,
    LIVE_MATROSKA,
    ROI_ONLY_AQ,
    SHORT_INTERLEAVE,
    OutputFormat,
    RoiResponse,
)
from avatar.video.muxer import Muxer
from avatar.video.roi import FaceRoi
from avatar.video.settings import FRAME_RATE
from avatar.video.yuv import even_size, letterbox, to_yuv

_COMMON = {"g": "60", "threads": "1"}
# The fastest preset, with no look-ahead: the mirror needs the cores, and a kill loses less.
_H264 = _COMMON | {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "coder": "cabac"}
_VP8 = _COMMON | {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
_VP8 |= {"crf": "10", "b": "6M"}

FORMATS: Final = {
    ".mp4": OutputFormat("mp4", FRAGMENTED_MP4, "libx264", _H264),
    ".mov": OutputFormat("mov", FRAGMENTED_MP4, "libx264", _H264),
    ".mkv": OutputFormat("matroska", LIVE_MATROSKA, "libx264", _H264),
    ".webm": OutputFormat("webm", LIVE_MATROSKA, "libvpx", _VP8, audio="libopus"),
}
# H.264 has no alpha. FFV1 has, but cannot keep up with a camera on one core.
_VP8_ALPHA = _VP8 | {"auto-alt-ref": "0"}
TRANSPARENT_FORMATS: Final = {
    ".mov": OutputFormat("mov", FRAGMENTED_MP4, "qtrle", _COMMON, "argb"),
    ".mkv": OutputFormat("matroska", LIVE_MATROSKA, "libvpx", _VP8_ALPHA, "yuva420p"),
    ".webm": OutputFormat("webm", LIVE_MATROSKA, "libvpx", _VP8_ALPHA, "yuva420p", "libopus"),
}
_ROI_OPTIONS = {
    "libx264": (ROI_ONLY_AQ, RoiResponse()),
    # VP8 has four segments, so four distinct offsets.
    "libvpx": ({}, RoiResponse(step=3.5)),
}


class Recorder:
    """Encodes RGBA images on its own thread, each at the time that it is given.

    The video has `size`, rounded up to even; an image of another shape is letterboxed. With one
    or two `channels`, the file has an audio track. A `preferential` recording uses ROI encoding,
    unless it is transparent.

    If `live`, frames are dropped when the encoder or the disk falls behind, or with `backpressure`
    only when they hang, and `close` gives up on a hung output. An error is raised once, and ends
    the recording.
    """

    def __init__(
        self,
        output: OutputFile,
        size: tuple[int, int],
        *,
        transparent: bool = False,
        channels: int = 0,
        preferential: bool = False,
        live: bool = False,
        backpressure: bool = False,
    ) -> None:
        self.channels, self._output, self._size = channels, output, even_size(size)
        self._first_number: int | None = None
        self._expected = self._drawn = 0
        self._start: float | None = None
        self._transparent = transparent
        self._audio = MixedTrack(channels) if channels else None
        fmt = (TRANSPARENT_FORMATS if transparent else FORMATS)[output.path.suffix.lower()]
        if preferential and not transparent:
            options, response = _ROI_OPTIONS[fmt.codec]
            fmt = fmt._replace(codec_options=fmt.codec_options | options, roi_response=response)
        fmt = fmt._replace(container_options=fmt.container_options | SHORT_INTERLEAVE)
        template = to_yuv(np.zeros((self._size[1], self._size[0], 4), np.uint8))
        audio = partial(self._audio.open, codec=fmt.audio) if self._audio else None
        self._muxer = Muxer(output, fmt, template, Fraction(FRAME_RATE), audio, streaming=True)
        self._worker = Worker(
            output.path,
            self._muxer.finish,
            live=live,
            backpressure=backpressure,
            capacity=8 if live else 2,
            unit="frames",
        )

    def write(self, rgba: NDArray[np.uint8], seconds: float, rois: Sequence[FaceRoi] = ()) -> None:
        """Add an image, which the caller must leave unchanged, and the faces in it."""
        self._start = seconds if self._start is None else self._start
        self._worker.submit(partial(self._encode, rgba, seconds - self._start, rois))

    def set_frame_number(self, number: int) -> None:
        """Give the next frame's sequence number. `close` reports the gaps as dropped frames."""
        self._first_number = number if self._first_number is None else self._first_number
        self._expected = number - self._first_number + 1
        self._drawn += 1

    def add_audio(self, clips: Iterable[AudioClip], ready: int) -> None:
        """Mix in clips, but for what lies before the first frame. No dropped frame loses any.

        Positions are on the frames' clock. All clips before `ready` have now been given.
        """
        if self._audio and self._start is not None:
            origin = position_of(self._start)
            self._audio.add((AudioClip(each, at - origin) for each, at in clips), ready - origin)

    def close(self) -> None:
        """Finish the file, and report dropped frames."""
        expected, self._expected = self._expected, 0
        # Numbers taken from the clock are off by one when a frame falls between two ticks.
        if (missed := expected - self._drawn) > 1:
            log_drops(self._output.path, missed, expected, "they were not drawn in time")
        try:
            self._worker.close()
        except MienError:
            self._output.failed = True
            raise

    def _encode(self, rgba: NDArray[np.uint8], seconds: float, rois: Sequence[FaceRoi]) -> None:
        rgba, rois = letterbox(rgba, self._size, rois)
        frame = av.VideoFrame.from_numpy_buffer(rgba, "rgba") if self._transparent else to_yuv(rgba)
        self._muxer.write(frame, seconds, rois)
