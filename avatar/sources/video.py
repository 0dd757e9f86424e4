"""Reading and probing video files and animations."""

from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from avatar.errors import MienError, cause
from avatar.files import check_input
from avatar.sources.decoding import DECODER_OPTIONS, VideoDecoder, demux, main_video_stream
from avatar.sources.frame import Frame
from avatar.sources.photo import needs_pillow, probe_animation, read_animation

# How far short of its stated length a whole file may end, in seconds. Muxers disagree about
# whether the last frame and the audio's padding count.
_DURATION_TOLERANCE = 0.25


class VideoInfo(NamedTuple):
    """Pixels per frame, and the nominal frame rate and length in seconds where they are known."""

    pixels: int
    rate: Fraction | None
    length: float | None


def read_video(path: str | Path) -> Generator[Frame]:
    """Every frame of a video file, in order.

    A truncated or damaged file gives the frames that it has, then raises `MienError`.
    """
    if needs_pillow(Path(path)):
        yield from read_animation(Path(path))
        return
    with open_video(Path(path)) as container:
        yield from read_container(container, str(path))
        if container.format.name == "gif" and not _has_gif_trailer(Path(path)):
            raise MienError(f"{path}: truncated: the animation has no end mark")


def probe_video(path: Path) -> VideoInfo:
    """Read a file's header. An animation has no frame rate there, so its delays are averaged."""
    if needs_pillow(path):
        pixels, delays = probe_animation(path)
        length = sum(delays)
        return VideoInfo(pixels, Fraction(len(delays) / length).limit_denominator(1001), length)
    with open_video(path) as container:
        stream = main_video_stream(container, str(path))
        guess = stream.guessed_rate
        rate = Fraction(guess.numerator, guess.denominator) if guess else None
        pixels = stream.cctx.width * stream.cctx.height
        return VideoInfo(pixels, rate, container_duration(container))


def open_video(path: Path) -> InputContainer:
    """The file's container, which the caller closes."""
    check_input(path)
    try:
        # The prefix keeps FFmpeg from reading `10:30.mp4` as a protocol.
        return av.open(f"file:{path}", options=dict(DECODER_OPTIONS))
    except av.FFmpegError as error:
        raise MienError(f"{path}: not a video, or truncated: {cause(error)}") from error


def container_duration(container: InputContainer) -> float | None:
    """The duration in seconds that the header gives, if it gives one."""
    return container.duration / av.time_base if container.duration else None


def read_container(container: InputContainer, name: str) -> Generator[Frame]:
    """Every frame of a finite container. Raises `MienError` at the end if it is incomplete."""
    decoder = VideoDecoder(container, name)
    last: Frame | None = None
    end_reached, truncated = 0.0, False
    try:
        # Every stream is followed, since audio may go on after the last frame.
        for packet in demux(container):
            if not packet.size:
                continue
            truncated = packet.is_corrupt
            if packet.pts is not None and packet.time_base:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                end_reached = max(end_reached, end)
            for last in decoder.decode(packet):
                yield last
    except av.FFmpegError:
        truncated = True
    for last in decoder.decode(None):
        yield last

    if last is None:
        raise MienError(f"{name}: no picture can be decoded: damaged, not a video, or above 8K")
    stated = container_duration(container)
    ends_early = stated and 0 < end_reached < stated - _DURATION_TOLERANCE - decoder.frame_interval
    if truncated or ends_early:
        raise MienError(f"{name}: truncated: the video breaks off after {last.seconds:.1f} s")
    if decoder.damaged:
        raise MienError(f"{name}: damaged: {decoder.damaged} of its frames cannot be decoded")


def _has_gif_trailer(path: Path) -> bool:
    """A GIF states no length, so only its last bytes tell whether it is complete."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return file.read().rstrip(b"\0\r\n").endswith(b"\0;")
