"""FFmpeg's packets to upright BGR frames, for files and streams alike."""

import struct
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, Final, cast

import av
import av.filter
import cv2
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type
from av.video.reformatter import VideoReformatter

from avatar.errors import MienError
from avatar.sources.colour import ColourTags, ToneMapper
from avatar.sources.frame import Frame, reserve_heap
from avatar.timeline import Timeline
from perception.reading import Picture

# MERGED from avatar.sources.deinterlacing:
# Interlaced frames to progressive ones, by FFmpeg's `bwdif` filter.

# The filter refuses a plane with fewer than four rows.
_SMALLEST = 8


class Deinterlacer:
    """Gives one frame for each, with the same timestamp, in the field order that the frame states.

    Frames pass straight through until an interlaced one comes. From then on each is held back until
    the next, which the filter needs, and the progressive ones among them stay as they are.
    """

    def __init__(self) -> None:
        self._graph: av.filter.Graph | None = None
        self._form = ""

    def push(self, frame: av.VideoFrame) -> Iterator[av.VideoFrame]:
        """The frames that are ready once this one is known."""
        if self._graph and self._form != _form_of(frame):
            yield from self.flush()
        if (
            not self._graph
            and frame.interlaced_frame
            and min(frame.width, frame.height) >= _SMALLEST
        ):
            self._graph, self._form = av.filter.Graph(), _form_of(frame)
            self._graph.threads = 1
            self._graph.link_nodes(
                self._graph.add("buffer", self._form),
                self._graph.add("bwdif", "mode=send_frame:deint=interlaced"),
                # `bwdif` halves the time base.
                self._graph.add("settb", "1"),
                self._graph.add("buffersink"),
            ).configure()
        yield from _filtered(self._graph, frame) if self._graph else [frame]

    def flush(self) -> Iterator[av.VideoFrame]:
        """The frame that is held back, if there is one."""
        graph, self._graph = self._graph, None
        if graph:
            yield from _filtered(graph, None)


def _form_of(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )


def _filtered(graph: av.filter.Graph, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
    graph.vpush(frame)
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.vpull()


LARGEST: Final = (8192, 4320)
"""The video with the most pixels that Mien will decode: 8K."""

# FFmpeg decodes a frame while it opens a file, so it is told the limit too, with room for the
# padding that decoders add.
DECODER_OPTIONS: Final = {"max_pixels": str((LARGEST[0] + 64) * (LARGEST[1] + 64))}

# FFmpeg will render any text file as a scrolling terminal.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


class VideoDecoder:
    """The frames of a container's main video stream, shown as a player would show them.

    They are deinterlaced, turned upright, and given square pixels and an ordinary screen's colours.
    A packet that cannot be decoded is skipped and counted in `damaged`.
    """

    def __init__(self, container: InputContainer, name: str, *, live: bool = False) -> None:
        self._name = name
        self.stream = _main_stream(container, name)
        self.damaged = 0
        codec = self.stream.cctx
        codec.options = dict(DECODER_OPTIONS)
        # Each frame thread holds a frame back, which a live picture cannot afford.
        codec.thread_type = "SLICE" if live else "AUTO"
        # Up to full HD two threads outrun perception, and each further one only holds more frames.
        codec.thread_count = 2 if codec.width * codec.height <= 1920 * 1080 else 0
        reserve_heap(codec.width, codec.height)
        self.step = 1 / float(self.stream.guessed_rate or 30)
        # A sender that starts again may go on from any time, hours ahead included.
        self._timeline = Timeline(longest_step=10) if live else Timeline()
        self._live = live
        self._reformatter = VideoReformatter()
        self._deinterlacer = Deinterlacer()
        self._mapper: ToneMapper | None = None
        self._matrix: tuple[int, ...] | None = None

    def decode(self, packet: av.Packet[Any] | None) -> Generator[Frame]:
        """The frames that `packet` completes; with None or an empty one, those still held back."""
        for frame in self._progressive(packet):
            stamp = None if frame.pts is None else float(frame.pts * (self.stream.time_base or 0))
            yield Frame(
                self._upright(frame), self._timeline.advance(stamp, self.step), decoded=frame
            )

    def _progressive(self, packet: av.Packet[Any] | None) -> Generator[av.VideoFrame]:
        try:
            for frame in self.stream.cctx.decode(packet):
                yield from self._deinterlacer.push(frame)
        except av.FFmpegError:
            self.damaged += 1
        if packet is None or not packet.size:
            yield from self._deinterlacer.flush()

    def _upright(self, frame: av.VideoFrame) -> Picture:
        # A stream's header knows only the pixels' shape at the start, and the decoder the latest.
        latest = self.stream.cctx.sample_aspect_ratio if self._live else None
        width = max(1, round(frame.width * (latest or self.stream.sample_aspect_ratio or 1)))
        _check_size(width, frame.height, self._name)
        if self._matrix is None:
            self._matrix = display_matrix(frame)
        return np.ascontiguousarray(
            apply_display_matrix(self._bgr(frame, (width, frame.height)), *self._matrix)
        )

    def _bgr(self, frame: av.VideoFrame, size: tuple[int, int]) -> Picture:
        colours = ColourTags(frame.color_primaries, frame.color_trc)
        if colours.ordinary:
            bgr = self._reformatter.reformat(frame, *size, "bgr24", threads=1)
            return cast(Picture, bgr.to_ndarray())
        if not self._mapper or (self._mapper.colours, self._mapper.size) != (colours, size):
            self._mapper = ToneMapper(colours, size)
        return self._mapper(frame)


def packets(container: InputContainer) -> Generator[av.Packet[Any]]:
    """The packets of every stream, then an empty one for each."""
    # PyAV trips at the very end over a stream that began after the header was read.
    with suppress(IndexError):
        yield from container.demux()


def _main_stream(container: InputContainer, name: str) -> av.VideoStream:
    cover = av.stream.Disposition.attached_pic
    streams = [each for each in container.streams.video if not each.disposition & cover]
    if not streams:
        raise MienError(f"{name}: holds no video")
    # An image sequence comes after the still picture that stands for it.
    stream = next((each for each in streams if each.frames != 1), streams[0])
    if stream.frames == 1 and stream.disposition & av.stream.Disposition.dependent:
        raise MienError(f"{name}: a photo in tiles can be read only from a file; save it first")
    if stream.cctx is None:
        raise MienError(f"{name}: the video is in a format that FFmpeg cannot decode")
    if stream.cctx.name in _TEXT_CODECS:
        raise MienError(f"{name}: not a video")
    _check_size(stream.cctx.width, stream.cctx.height, name)
    return stream


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > LARGEST[0] * LARGEST[1]:
        raise MienError(
            f"{name}: too large at {width}x{height}; the limit is 8K ({LARGEST[0]}x{LARGEST[1]})"
        )


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """The a, b, c and d of x' = ax + cy and y' = bx + dy, with which a phone turns its video."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    return struct.unpack_from("=2i4x2i", bytes(matrix)) if matrix else (1, 0, 0, 1)


def apply_display_matrix(picture: Picture, a: int, b: int, c: int, d: int) -> Picture:
    """The picture as a `display_matrix` says to show it."""
    if abs(b) > abs(a):
        picture, a, d = cast(Picture, cv2.transpose(picture)), c, b
    if a < 0 or d < 0:
        picture = cast(Picture, cv2.flip(picture, 0 if a > 0 else 1 if d > 0 else -1))
    return picture
