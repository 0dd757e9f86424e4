"""Decoding FFmpeg's packets into upright BGR frames, for files and streams alike."""

import struct
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import lru_cache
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
from avatar.sources.sound import ONLY_SOUND
from avatar.timeline import Timeline
from perception.reading import Picture

# `bwdif` refuses a plane with fewer than four rows.
_MIN_INTERLACED_SIDE = 8

MAX_SIZE: Final = (8192, 4320)
"""The video with the most pixels that Mien will decode: 8K."""

# FFmpeg decodes a frame while it opens a file, so it is told the limit too, with room for the
# padding that decoders add.
DECODER_OPTIONS: Final = {"max_pixels": str((MAX_SIZE[0] + 64) * (MAX_SIZE[1] + 64))}

# FFmpeg will render any text file as a scrolling terminal.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


class VideoDecoder:
    """Decodes a container's main video stream as a player would show it.

    Frames are deinterlaced, rotated upright, scaled to square pixels and tone-mapped to BT.709. A
    packet that cannot be decoded is skipped, and counted in `damaged`.
    """

    def __init__(self, container: InputContainer, name: str, *, live: bool = False) -> None:
        self._name, self._live = name, live
        self.stream = main_video_stream(container, name)
        self.damaged = 0
        self.offset = 0.0
        """How much later the last frame's time is than its timestamp, in seconds."""
        codec = self.stream.cctx
        codec.options = dict(DECODER_OPTIONS)
        # Each frame thread adds a frame of latency, which a live source cannot afford.
        codec.thread_type = "SLICE" if live else "AUTO"
        # Up to full HD two threads outrun perception, and each further one only holds more frames.
        codec.thread_count = 2 if codec.width * codec.height <= 1920 * 1080 else 0
        reserve_heap(codec.width, codec.height)
        self.frame_interval = 1 / float(self.stream.guessed_rate or 30)
        # A sender that restarts may resume at any timestamp, hours ahead included.
        self._timeline = Timeline(max_step=10) if live else Timeline()
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        self._has_only_dts = container.format.name == "avi"
        self._reformatter = VideoReformatter()
        self._deinterlacer = Deinterlacer()
        self._tone_mapper_for = lru_cache(maxsize=1)(ToneMapper)
        self._matrix: tuple[int, ...] | None = None

    def decode(self, packet: av.Packet[Any] | None) -> Generator[Frame]:
        """The frames that `packet` completes. None or an empty packet flushes the decoder.

        Another stream's packet is ignored.
        """
        if packet is not None and packet.stream is not self.stream:
            return
        for frame in self._decode_progressive(packet):
            stamp = frame.dts if self._has_only_dts else frame.pts
            stated = None if stamp is None else float(stamp * (self.stream.time_base or 0))
            seconds = self._timeline.advance(stated, self.frame_interval)
            self.offset = self.offset if stated is None else seconds - stated
            yield Frame(self._to_image(frame), seconds, decoded=frame)

    def _decode_progressive(self, packet: av.Packet[Any] | None) -> Generator[av.VideoFrame]:
        try:
            for frame in self.stream.cctx.decode(packet):
                yield from self._deinterlacer.push(frame)
        except av.FFmpegError:
            self.damaged += 1
        if packet is None or not packet.size:
            yield from self._deinterlacer.flush()

    def _to_image(self, frame: av.VideoFrame) -> Picture:
        # A stream's header has only the initial pixel aspect ratio; the decoder has the latest.
        latest = self.stream.cctx.sample_aspect_ratio if self._live else None
        width = max(1, round(frame.width * (latest or self.stream.sample_aspect_ratio or 1)))
        _check_size(width, frame.height, self._name)
        if self._matrix is None:
            self._matrix = display_matrix(frame)
        size, tags = (width, frame.height), ColourTags(frame.color_primaries, frame.color_trc)
        if tags.is_sdr_bt709:
            bgr = self._reformatter.reformat(frame, *size, "bgr24", threads=1).to_ndarray()
        else:
            bgr = self._tone_mapper_for(tags, size)(frame)
        return np.ascontiguousarray(apply_display_matrix(cast(Picture, bgr), *self._matrix))


class Deinterlacer:
    """Deinterlaces with FFmpeg's `bwdif` filter, in the field order that each frame states.

    It gives one frame per frame, with the same timestamp. Frames pass straight through until an
    interlaced one comes. From then on there is a delay of one frame, which the filter needs, and
    progressive frames stay unchanged.
    """

    def __init__(self) -> None:
        self._graph: av.filter.Graph | None = None
        self._buffer_arguments = ""

    def push(self, frame: av.VideoFrame) -> Iterator[av.VideoFrame]:
        """Add a frame, and yield those that are now ready."""
        if self._graph and self._buffer_arguments != _buffer_arguments_for(frame):
            yield from self.flush()
        large_enough = min(frame.width, frame.height) >= _MIN_INTERLACED_SIDE
        if not self._graph and frame.interlaced_frame and large_enough:
            self._graph, self._buffer_arguments = av.filter.Graph(), _buffer_arguments_for(frame)
            self._graph.threads = 1
            self._graph.link_nodes(
                self._graph.add("buffer", self._buffer_arguments),
                self._graph.add("bwdif", "mode=send_frame:deint=interlaced"),
                # `bwdif` halves the time base.
                self._graph.add("settb", "1"),
                self._graph.add("buffersink"),
            ).configure()
        yield from _run_filter(self._graph, frame) if self._graph else [frame]

    def flush(self) -> Iterator[av.VideoFrame]:
        """Yield the delayed frame, if there is one."""
        graph, self._graph = self._graph, None
        if graph:
            yield from _run_filter(graph, None)


def demux(container: InputContainer) -> Generator[av.Packet[Any]]:
    """The packets of every stream, then an empty one for each."""
    # PyAV raises at the very end, for a stream that began after the header was read.
    with suppress(IndexError):
        yield from container.demux()


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """All but cover art."""
    cover = av.stream.Disposition.attached_pic
    return [each for each in container.streams.video if not each.disposition & cover]


def main_video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream to play. Raises `MienError`, quoting `name`, if there is no usable one."""
    if not (streams := video_streams(container)):
        raise MienError(f"{name}: {ONLY_SOUND if container.streams.audio else 'holds no video'}")
    # An image sequence comes after its poster image.
    stream = next((each for each in streams if each.frames != 1), streams[0])
    if stream.frames == 1 and stream.disposition & av.stream.Disposition.dependent:
        raise MienError(f"{name}: a photo in tiles can be read only from a file; save it first")
    if stream.cctx is None:
        raise MienError(f"{name}: the video is in a format that FFmpeg cannot decode")
    if stream.cctx.name in _TEXT_CODECS:
        raise MienError(f"{name}: not a video")
    _check_size(stream.cctx.width, stream.cctx.height, name)
    return stream


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...]:
    """The a, b, c and d of x' = ax + cy and y' = bx + dy, by which a phone marks rotated video."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    return struct.unpack_from("=2i4x2i", bytes(matrix)) if matrix else (1, 0, 0, 1)


def apply_display_matrix(image: Picture, a: int, b: int, c: int, d: int) -> Picture:
    """The image rotated or flipped as its `display_matrix` says."""
    if abs(b) > abs(a):
        image, a, d = cast(Picture, cv2.transpose(image)), c, b
    if a < 0 or d < 0:
        image = cast(Picture, cv2.flip(image, 0 if a > 0 else 1 if d > 0 else -1))
    return image


def _buffer_arguments_for(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )


def _run_filter(graph: av.filter.Graph, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
    graph.vpush(frame)
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.vpull()


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_SIZE[0] * MAX_SIZE[1]:
        raise MienError(
            f"{name}: too large at {width}x{height}; the limit is 8K ({MAX_SIZE[0]}x{MAX_SIZE[1]})"
        )
