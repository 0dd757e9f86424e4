"""Video from a URL: RTSP, RTMP, HTTP, UDP and whatever else FFmpeg speaks."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

import av
from av.container import InputContainer

from avatar.errors import MienError, UsageError, cause
from avatar.sources.decoding import DECODER_OPTIONS, VideoDecoder, packets
from avatar.sources.frame import Frame, paced
from avatar.sources.live import FRAME_TIMEOUT, SourceUnavailable
from avatar.sources.video import container_duration, read_container
from avatar.timeline import Timeline

_PATIENCE = 10.0
_OPTIONS = {
    **DECODER_OPTIONS,
    # FFmpeg's default is to study five seconds of a stream, and count twenty frames to learn
    # their rate, before it gives one.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
# RTSP describes its streams beforehand. Its default is UDP, where a lost packet smears the picture
# until the next key frame.
_RTSP_OPTIONS = {**_OPTIONS, "analyzeduration": "1", "rtsp_flags": "prefer_tcp"}
# Motion JPEG carries no timestamps, and FFmpeg makes up 25 a second.
_UNSTAMPED = {"mpjpeg", "mjpeg", "jpeg_pipe"}


class NetworkStream:
    """An open URL.

    `live` is false for a file on a server, which has an end and arrives as fast as it is read.
    `in_bursts` is true for a live stream that comes seconds at a time.
    """

    def __init__(self, url: str, patience: float = _PATIENCE) -> None:
        self.name, self._patience = url, patience
        options = _RTSP_OPTIONS if url.startswith("rtsp") else _OPTIONS
        try:
            self._container: InputContainer = av.open(url, options=dict(options), timeout=patience)
        except av.FFmpegError as error:
            raise _kind(error)(f"{self.name}: cannot open the stream: {_cause(error)}") from error
        self.live = container_duration(self._container) is None
        self.in_bursts = self._container.format.name in ("hls", "dash")

    def frames(self) -> Generator[Frame]:
        """The frames, until the sender ends them."""
        with self._container as container:
            yield from self._live_frames() if self.live else read_container(container, self.name)

    def _live_frames(self) -> Generator[Frame]:
        decoder = VideoDecoder(self._container, self.name, live=True)
        unstamped, arrivals = self._container.format.name in _UNSTAMPED, Timeline()
        frame: Frame | None = None
        latest = time.perf_counter()
        try:
            # FFmpeg's own time limit never runs out while sound or undecodable packets come.
            for packet in packets(self._container):
                if time.perf_counter() - latest >= self._patience:
                    raise MienError(f"{self.name}: the stream broke off: no picture in time")
                for frame in decoder.decode(packet) if packet.stream is decoder.stream else ():
                    now = time.perf_counter()
                    seconds = arrivals.advance(now, 1e-3) if unstamped else frame.seconds
                    yield frame._replace(seconds=seconds, arrived=now)
                    latest = time.perf_counter()
        except av.FFmpegError as error:
            raise MienError(f"{self.name}: the stream broke off: {_cause(error)}") from error
        if frame is None:
            raise MienError(f"{self.name}: the stream held no picture that can be decoded")
        # FFmpeg takes a lost RTSP connection for the end, and a camera's stream has none.
        if self._container.format.name == "rtsp":
            raise MienError(f"{self.name}: the stream broke off")


class StreamConnector:
    """The way to a live stream. `opened` is its first connection, if that is already made."""

    # A call to a host that is down gets no answer, even once the host is up again.
    opening = 1.25

    def __init__(
        self, url: str, stop: threading.Event, opened: NetworkStream | None = None
    ) -> None:
        self.name, self.silence = url, FRAME_TIMEOUT
        self._url, self._stop, self._opened = url, stop, opened

    def connect(self) -> Generator[Frame]:
        """The frames of one connection, as they fall due."""
        opened, self._opened = self._opened, None
        stream = opened or NetworkStream(self._url)
        if stream.live and not stream.in_bursts:
            return _after_one(stream.frames())
        self.silence = self.opening = _PATIENCE
        return paced(_after_one(stream.frames()), self._stop)


def _after_one(frames: Generator[Frame]) -> Generator[Frame]:
    """The same frames, once the first has come: a stream with none fails now and not later."""
    first = next(frames)

    def all_of_them() -> Generator[Frame]:
        with closing(frames):
            yield first
            yield from frames

    return all_of_them()


def _kind(error: av.FFmpegError) -> type[MienError]:
    # No amount of waiting mends a mistyped scheme.
    if isinstance(error, av.ProtocolNotFoundError):
        return UsageError
    return MienError if isinstance(error, av.HTTPError) else SourceUnavailable


def _cause(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else cause(error)
