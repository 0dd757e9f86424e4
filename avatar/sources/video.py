"""Reading and probing video files, sound files and animations."""

import logging
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from avatar.errors import MienError, cause
from avatar.files import check_input
from avatar.sources.decoding import (
    DECODER_OPTIONS,
    VideoDecoder,
    demux,
    main_video_stream,
    video_streams,
)
from avatar.sources.frame import Frame
from avatar.sources.photo import needs_pillow, probe_animation, read_animation
from avatar.sources.sound import SOUND_SUFFIXES, SoundUse
from avatar.sources.sound_decoding import SoundDecoder, main_sound_stream
from avatar.sources.truncation import truncation

log = logging.getLogger(__name__)

# How far short of its stated length a whole file may end, in seconds. Muxers disagree about
# whether the last frame and the audio's padding count.
_DURATION_TOLERANCE = 0.25
# Sound in other formats may state no length, and FFmpeg then guesses one from the first bit rate.
_STATES_LENGTH = {"aiff", "caf", "flac", "matroska", "mov"}
_LOOK_AHEAD = 600
"""Packets. FFmpeg's own muxer lets a stream fall ten seconds behind another."""


class VideoInfo(NamedTuple):
    """Pixels per frame, and the nominal frame rate and length in seconds where they are known."""

    pixels: int
    rate: Fraction | None
    length: float | None


def read_video(path: str | Path, sound: Callable[[], SoundUse] | None = None) -> Generator[Frame]:
    """Every frame of a video file, in order. Given a use for `sound`, it may be a sound file.

    A truncated or damaged file gives the frames that it has, then raises `MienError`.
    """
    if needs_pillow(Path(path)):
        yield from read_animation(Path(path))
        return
    with open_video(Path(path)) as container:
        yield from read_container(container, str(path), sound)
        if reason := truncation(Path(path), container.format.name):
            raise MienError(f"{path}: truncated: {reason}")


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
        kind = "sound file" if path.suffix.lower() in SOUND_SUFFIXES else "video"
        raise MienError(f"{path}: not a {kind}, or truncated: {cause(error)}") from error


def container_duration(container: InputContainer) -> float | None:
    """The duration in seconds that the header gives, if it gives one."""
    return container.duration / av.time_base if container.duration else None


class MediaDecoder:
    """Decodes a container's `video`, its `sound`, or both.

    Without a `use` for sound there must be video. `look_ahead` is as in `SoundDecoder`.
    """

    def __init__(
        self,
        container: InputContainer,
        name: str,
        packets: Iterator[av.Packet[Any]],
        use: Callable[[], SoundUse] | None,
        *,
        live: bool = False,
        look_ahead: int = _LOOK_AHEAD,
    ) -> None:
        self._packets, self.sound, self.video = packets, None, None
        if use and (stream := main_sound_stream(container)):
            self.sound = SoundDecoder(stream, packets, use, live=live, look_ahead=look_ahead)
            self._packets = self.sound.packets()
        elif use and container.streams.audio:
            problem = f"{name}: the sound is in a format that FFmpeg cannot decode"
            if not video_streams(container):
                raise MienError(problem)
            if use() is not SoundUse.IGNORE:
                log.warning("%s", problem)
        if video_streams(container) or not self.sound:
            self.video = VideoDecoder(container, name, live=live)

    def frames(self) -> Generator[Frame]:
        """The frames, each with its sound."""
        video, sound, last = self.video, self.sound, None
        if video:
            for packet in chain((each for each in self._packets if each.size), [None]):
                for last in video.decode(packet):
                    yield sound.attach(last, video.offset, video.frame_interval) if sound else last
        if sound and not video:
            yield from sound.frames()
        elif sound and video and last and sound.outlasts_picture:
            yield from sound.frames(last.seconds + video.frame_interval)


def read_container(
    container: InputContainer, name: str, sound: Callable[[], SoundUse] | None = None
) -> Generator[Frame]:
    """Every frame of a finite container. Raises `MienError` at the end if it is incomplete."""
    end_reached, truncated = 0.0, False
    # A WAVE file that was written to a pipe ends in a short packet, as a truncated one does.
    whole_packets = container.format.name != "wav"

    def packets() -> Generator[av.Packet[Any]]:
        nonlocal end_reached, truncated
        try:
            # Every stream is followed, since audio may go on after the last frame.
            for packet in demux(container):
                truncated = whole_packets and packet.is_corrupt if packet.size else truncated
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    end_reached = max(end_reached, end)
                yield packet
        except av.FFmpegError:
            truncated = True

    decoder, last = MediaDecoder(container, name, packets(), sound), None
    for last in decoder.frames():
        yield last

    video, stated = decoder.video, container_duration(container)
    if last is None and video:
        raise MienError(f"{name}: no picture can be decoded: damaged, not a video, or above 8K")
    if last is None:
        raise MienError(f"{name}: holds no sound that can be decoded")
    if not (video or container.format.name.partition(",")[0] in _STATES_LENGTH):
        stated = None
    tolerance = _DURATION_TOLERANCE + (video.frame_interval if video else 0)
    if truncated or (stated and 0 < end_reached < stated - tolerance):
        what = "video" if video else "sound"
        raise MienError(f"{name}: truncated: the {what} breaks off after {last.seconds:.1f} s")
    if video and video.damaged:
        raise MienError(f"{name}: damaged: {video.damaged} of its frames cannot be decoded")
    if decoder.sound and decoder.sound.damaged:
        log.warning("%s: some of its sound cannot be decoded, and is taken as silence", name)
