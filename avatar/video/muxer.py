"""Encoding one video, and multiplexing it with its audio into a file or a stream."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, Protocol, cast

import av
from av.container import OutputContainer

from avatar.errors import MienError, cause
from avatar.files import OutputFile
from avatar.video.formats import OutputFormat
from avatar.video.roi import FaceRoi
from avatar.video.side_data import RoiSideData
from avatar.video.yuv import copy_colour_tags

_TIME_BASE = Fraction(1, 90_000)
# Matroska counts in milliseconds, and no two frames may share one.
_MIN_PTS_STEP = 90
_X265_DELAY_FRAMES = 2


class AudioTracks(Protocol):
    """The tracks beside the video, whose packets are pulled `until` each frame's time."""

    def packets(self, until: float) -> Iterator[av.Packet[Any]]: ...
    def flush(self) -> Iterator[av.Packet[Any]]: ...


def output_name(output: OutputFile | str) -> str:
    """A file's name or a URL, for a message."""
    return output if isinstance(output, str) else str(output.path)


class _FileAdapter:
    """An `OutputFile` as a file object for PyAV. After an error it discards writes; `check` raises.

    Unlike FFmpeg's own file I/O, it lets other threads run while the disk hangs at a video's end.
    """

    def __init__(self, output: OutputFile, streaming: bool) -> None:
        file = output.open(streaming=streaming)
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        # FFmpeg opens the name to move an MP4's index, and would read `10:30.mp4` as a protocol.
        self.name = f"file:{output.current_path}"
        self._output, self._streaming = output, streaming
        self._error: MienError | None = None

    def write(self, data: bytes) -> int:
        try:
            if not self._error:
                self._output.write(data)
        except MienError as error:
            self._error = error
        return len(data)

    def check(self, *, ended: bool) -> None:
        if self._error:
            raise self._error
        if ended or self._streaming:
            self._output.checkpoint()


class Muxer:
    """Encodes and muxes frames of the size and colours of `template`, on the caller's thread.

    `rate` is the nominal frame rate; each frame has its own timestamp. `audio` adds its tracks to
    the container. A `streaming` file is playable without its trailer. `bits` is the size of the
    video so far.
    """

    def __init__(
        self,
        output: OutputFile | str,
        fmt: OutputFormat,
        template: av.VideoFrame,
        rate: Fraction,
        audio: Callable[[OutputContainer], AudioTracks] | None = None,
        *,
        streaming: bool,
    ) -> None:
        self.bits = self._frame_count = 0
        self._output, self._name = output, output_name(output)
        self._pts, self._frame_interval = -_MIN_PTS_STEP, 1 / rate
        size = template.width, template.height
        self._side_data = fmt.roi_response and RoiSideData(size, fmt.roi_response)
        self._adapter = None if isinstance(output, str) else _FileAdapter(output, streaming)
        with self._wrap_errors():
            options = dict(fmt.container_options)
            target = self._adapter or str(output)
            self._container = av.open(target, "w", fmt.container, container_options=options)
            self._stream = _add_video_stream(self._container, fmt, template, rate)
            self._audio = audio(self._container) if audio else None
            self._container.start_encoding()

    @property
    def seconds(self) -> float:
        """When the last frame so far ends."""
        return float(self._pts * _TIME_BASE + self._frame_interval)

    def write(self, frame: av.VideoFrame, seconds: float, rois: Sequence[FaceRoi] = ()) -> None:
        """Add a frame, `seconds` from the start."""
        self._frame_count += 1
        self._pts = max(self._pts + _MIN_PTS_STEP, round(seconds / _TIME_BASE))
        with self._wrap_errors():
            if self._side_data:
                frame = self._side_data.attach(frame, seconds, rois)
            frame.pts, frame.time_base = self._pts, _TIME_BASE
            if self._audio:
                self._mux(self._audio.packets(seconds))
            self._mux(self._encode(frame))

    def finish(self) -> None:
        """Flush the encoders, and write the trailer."""
        with self._wrap_errors():
            with self._container:
                self._mux(self._encode(None))
                if self._audio:
                    self._mux(self._audio.packets(self.seconds))
                    self._mux(self._audio.flush())
            self._check(ended=True)

    def _encode(self, frame: av.VideoFrame | None) -> Iterator[av.Packet[Any]]:
        for packet in self._stream.encode(frame):
            if frame is None and self._frame_count <= _X265_DELAY_FRAMES:
                # x265 leaves the DTS unset in a video that ends before its delay does.
                packet.dts = packet.pts
            # Players cut off a last frame that has no duration.
            packet.duration = round(self._frame_interval / _TIME_BASE)
            self.bits += 8 * packet.size
            yield packet

    def _mux(self, packets: Iterable[av.Packet[Any]]) -> None:
        for packet in packets:
            self._container.mux(packet)
            self._check()

    def _check(self, *, ended: bool = False) -> None:
        # A file with no frame is not worth keeping.
        if self._adapter and self.bits:
            self._adapter.check(ended=ended)

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            if isinstance(self._output, OutputFile):
                self._output.failed = True
            raise MienError(f"{self._name}: cannot be written: {cause(error)}") from error


def _add_video_stream(
    file: OutputContainer, fmt: OutputFormat, template: av.VideoFrame, rate: Fraction
) -> av.VideoStream:
    stream = cast(av.VideoStream, file.add_stream(fmt.codec, rate, dict(fmt.codec_options)))
    codec = stream.cctx
    codec.width, codec.height, codec.pix_fmt = template.width, template.height, fmt.pixel_format
    if fmt.pixel_format.startswith("yuv"):
        copy_colour_tags(template, codec)
    if fmt.codec == "libx265" and fmt.container in ("mp4", "mov"):
        # Apple's players open HEVC only with this tag.
        codec.codec_tag = "hvc1"
    codec.time_base = stream.time_base = _TIME_BASE
    try:
        codec.open()
    except av.FFmpegError as error:
        size = f"{template.width}x{template.height}"
        raise MienError(f"{fmt.codec} cannot code pictures of {size}: {cause(error)}") from error
    return stream
