"""Network streams: RTSP, RTMP, HTTP, UDP and whatever else FFmpeg can read."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import av

from avatar.errors import MienError, UsageError, cause
from avatar.sources.decoding import DECODER_OPTIONS, demux, video_streams
from avatar.sources.frame import Frame, paced
from avatar.sources.live import FRAME_TIMEOUT, SourceUnavailable
from avatar.sources.sound import SoundUse
from avatar.sources.video import MediaDecoder, container_duration, read_container
from avatar.timeline import Timeline

_TIMEOUT_SECONDS = 10.0
_OPTIONS = {
    **DECODER_OPTIONS,
    # FFmpeg's default is to probe five seconds of a stream, and count twenty frames to learn
    # their rate, before it gives one.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
# RTSP describes its streams beforehand. Its default is UDP, where a lost packet smears the image
# until the next key frame.
_RTSP_OPTIONS = {**_OPTIONS, "analyzeduration": "1", "rtsp_flags": "prefer_tcp"}
# Motion JPEG carries no timestamps, and FFmpeg makes up 25 a second.
_WITHOUT_TIMESTAMPS = {"mpjpeg", "mjpeg", "jpeg_pipe"}
_SEGMENT_LOOK_AHEAD = 20
"""Packets. Only a stream that comes early can wait for its sound without delaying its picture."""
_CATCH_UP_SPEED = 1.1
"""Live sound alone comes in bursts. It is spread out at this speed, so no delay builds up."""


class NetworkStream:
    """An open URL.

    `live` is false for a file on a server, which has an end and arrives as fast as it is read.
    `segmented` is true for HLS and DASH, which arrive seconds at a time. Given a use for `sound`,
    it may have no picture.
    """

    def __init__(self, url: str, sound: Callable[[], SoundUse] | None = None) -> None:
        self.name, self._sound = url, sound
        options = _RTSP_OPTIONS if url.startswith("rtsp") else _OPTIONS
        try:
            self._container = av.open(url, options=dict(options), timeout=_TIMEOUT_SECONDS)
        except av.FFmpegError as error:
            message = f"{self.name}: cannot open the stream: {_cause(error)}"
            raise _error_type(error)(message) from error
        self.live = container_duration(self._container) is None
        self.segmented = self._container.format.name in ("hls", "dash")
        self.has_video = bool(video_streams(self._container))

    def frames(self) -> Generator[Frame]:
        """The frames, until the sender ends them."""
        with self._container as container:
            if self.live:
                yield from self._live_frames()
            else:
                yield from read_container(container, self.name, self._sound)

    def _live_frames(self) -> Generator[Frame]:
        use_arrival, arrivals = self._container.format.name in _WITHOUT_TIMESTAMPS, Timeline()
        frame: Frame | None = None
        latest, what = time.perf_counter(), "picture" if self.has_video else "sound"

        def packets() -> Generator[av.Packet[Any]]:
            # FFmpeg's own timeout never expires while audio or undecodable packets come.
            for packet in demux(self._container):
                if time.perf_counter() - latest >= _TIMEOUT_SECONDS:
                    raise MienError(f"{self.name}: the stream broke off: no {what} in time")
                yield packet

        look_ahead = _SEGMENT_LOOK_AHEAD * self.segmented
        decoder = MediaDecoder(
            self._container, self.name, packets(), self._sound, live=True, look_ahead=look_ahead
        )
        try:
            for frame in decoder.frames():
                now = time.perf_counter()
                seconds = arrivals.advance(now, 1e-3) if use_arrival else frame.seconds
                yield frame._replace(seconds=seconds, arrived=now)
                latest = time.perf_counter()
        except av.FFmpegError as error:
            raise MienError(f"{self.name}: the stream broke off: {_cause(error)}") from error
        if frame is None:
            raise MienError(f"{self.name}: the stream held no {what} that can be decoded")
        # FFmpeg takes a lost RTSP connection for the end, and a camera's stream has none.
        if self._container.format.name == "rtsp":
            raise MienError(f"{self.name}: the stream broke off")


class StreamConnector:
    """A `SourceConnector` for a URL. `opened` is its first connection, if that is already made."""

    # A connection attempt to a host that is down stays unanswered, even once the host is back.
    connect_timeout = 1.25

    def __init__(
        self,
        url: str,
        stop: threading.Event,
        opened: NetworkStream | None,
        sound: Callable[[], SoundUse] | None = None,
    ) -> None:
        self.name, self.frame_timeout = url, FRAME_TIMEOUT
        self._stop, self._opened, self._sound = stop, opened, sound

    def connect(self) -> Generator[Frame]:
        """The frames of one connection, paced if they arrive faster than real time."""
        opened, self._opened = self._opened, None
        stream = opened or NetworkStream(self.name, self._sound)
        if stream.live and not stream.segmented:
            frames = _primed(stream.frames())
            if stream.has_video:
                return frames
            # A web radio sends seconds ahead on purpose.
            speed = 1.0 if self.name.startswith("http") else _CATCH_UP_SPEED
            return paced(frames, self._stop, speed=speed, max_lag=0)
        self.frame_timeout = self.connect_timeout = _TIMEOUT_SECONDS
        return paced(_primed(stream.frames()), self._stop)


def _primed(frames: Generator[Frame]) -> Generator[Frame]:
    """The same frames with the first already read, so that an empty stream fails at once."""
    first = next(frames)

    def replayed() -> Generator[Frame]:
        with closing(frames):
            yield first
            yield from frames

    return replayed()


def _error_type(error: av.FFmpegError) -> type[MienError]:
    # No amount of waiting mends a mistyped scheme.
    if isinstance(error, av.ProtocolNotFoundError):
        return UsageError
    return MienError if isinstance(error, av.HTTPError) else SourceUnavailable


def _cause(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else cause(error)
