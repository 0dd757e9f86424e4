"""One video being written: its container, its pictures and its sound."""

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
from avatar.video.yuv import copy_colours

_TICK = Fraction(1, 90_000)
# Matroska counts in milliseconds, and no two frames may share one.
_LEAST_STEP = 90
_X265_DELAY = 2


class AudioTracks(Protocol):
    """Sound tracks, which give their packets as the pictures go by."""

    def packets(self, until: float) -> Iterator[av.Packet[Any]]: ...
    def last_packets(self) -> Iterator[av.Packet[Any]]: ...


def output_name(output: OutputFile | str) -> str:
    """A file's name or a URL, for a message."""
    return output if isinstance(output, str) else str(output.path)


class _Disk:
    """An output as FFmpeg writes it. It takes nothing after its first fault, which `check` raises.

    Unlike FFmpeg's own files, it lets other threads run while the disk hangs at a video's end.
    """

    def __init__(self, output: OutputFile, streaming: bool) -> None:
        file = output.open(streaming=streaming)
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        # FFmpeg opens the name to move an MP4's index, and would read `10:30.mp4` as a protocol.
        self.name = f"file:{output.place}"
        self._output, self._streaming = output, streaming
        self._fault: MienError | None = None

    def write(self, data: bytes) -> int:
        try:
            if not self._fault:
                self._output.write(data)
        except MienError as error:
            self._fault = error
        return len(data)

    def check(self, *, ended: bool) -> None:
        if self._fault:
            raise self._fault
        if ended or self._streaming:
            self._output.checkpoint()


class Muxer:
    """Encodes frames like `model` into a file or to a URL, on the thread that calls it.

    `rate` is the usual frames a second; each frame has its own time. `sound` adds the sound tracks
    to the container. A `streaming` form plays without its end. `bits` counts the coded pictures.
    """

    def __init__(
        self,
        output: OutputFile | str,
        form: OutputFormat,
        model: av.VideoFrame,
        rate: Fraction,
        sound: Callable[[OutputContainer], AudioTracks] | None = None,
        *,
        streaming: bool,
    ) -> None:
        self.bits = self._frames = 0
        self._name = output_name(output)
        self._ticks, self._step = -_LEAST_STEP, 1 / rate
        self._preference = form.response and RoiSideData((model.width, model.height), form.response)
        self._output = output
        self._disk = None if isinstance(output, str) else _Disk(output, streaming)
        with self._blaming():
            options = dict(form.container_options)
            self._file = av.open(
                self._disk or str(output), "w", form.container, container_options=options
            )
            self._stream = _add_video(self._file, form, model, rate)
            self._sound = sound(self._file) if sound else None
            self._file.start_encoding()

    @property
    def seconds(self) -> float:
        """When the last picture so far ends."""
        return float(self._ticks * _TICK + self._step)

    def put(self, frame: av.VideoFrame, seconds: float, focus: Sequence[FaceRoi] = ()) -> None:
        """Add a frame, `seconds` from the start."""
        self._frames += 1
        self._ticks = max(self._ticks + _LEAST_STEP, round(seconds / _TICK))
        with self._blaming():
            if self._preference:
                frame = self._preference.mark(frame, seconds, focus)
            frame.pts, frame.time_base = self._ticks, _TICK
            if self._sound:
                self._mux(self._sound.packets(seconds))
            self._mux(self._encoded(frame))

    def finish(self) -> None:
        """Write what is held back, and end the video."""
        with self._blaming():
            with self._file:
                self._mux(self._encoded(None))
                if self._sound:
                    self._mux(self._sound.packets(self.seconds))
                    self._mux(self._sound.last_packets())
            self._check(ended=True)

    def _encoded(self, frame: av.VideoFrame | None) -> Iterator[av.Packet[Any]]:
        for packet in self._stream.encode(frame):
            if frame is None and self._frames <= _X265_DELAY:
                # x265 leaves the decoding times unset in a video that ends before its delay does.
                packet.dts = packet.pts
            # Only the last frame's matters: with none, players cut that frame off.
            packet.duration = round(self._step / _TICK)
            self.bits += 8 * packet.size
            yield packet

    def _mux(self, packets: Iterable[av.Packet[Any]]) -> None:
        for packet in packets:
            self._file.mux(packet)
            self._check()

    def _check(self, *, ended: bool = False) -> None:
        # A file with no picture is not worth keeping.
        if self._disk and self.bits:
            self._disk.check(ended=ended)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            if isinstance(self._output, OutputFile):
                self._output.failed = True
            raise MienError(f"{self._name}: cannot be written: {cause(error)}") from error


def _add_video(
    file: OutputContainer, form: OutputFormat, model: av.VideoFrame, rate: Fraction
) -> av.VideoStream:
    stream = cast(av.VideoStream, file.add_stream(form.codec, rate, dict(form.codec_options)))
    codec = stream.cctx
    codec.width, codec.height, codec.pix_fmt = model.width, model.height, form.pixels
    if form.pixels.startswith("yuv"):
        copy_colours(model, codec)
    if form.codec == "libx265" and form.container in ("mp4", "mov"):
        # Apple's players open HEVC only under this name.
        codec.codec_tag = "hvc1"
    codec.time_base = stream.time_base = _TICK
    try:
        codec.open()
    except av.FFmpegError as error:
        size = f"{model.width}x{model.height}"
        raise MienError(f"{form.codec} cannot code pictures of {size}: {cause(error)}") from error
    return stream
