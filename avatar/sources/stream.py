"""Video from a URL: RTSP, RTMP, HTTP, UDP and whatever else FFmpeg speaks."""

import re
import time
from collections.abc import Generator

import av
from av.container import InputContainer

from avatar.errors import MienError, cause
from avatar.sources.decoding import DECODER_OPTIONS, Decoder
from avatar.sources.frame import Frame, Timeline
from avatar.sources.video import read_whole, stated_length

_PATIENCE = 10.0
# FFmpeg's default is to study five seconds of a stream before it gives a frame.
_OPTIONS = {**DECODER_OPTIONS, "analyzeduration": "1000000"}
# Motion JPEG carries no timestamps, and FFmpeg makes up 25 a second.
_UNSTAMPED = {"mpjpeg", "mjpeg", "jpeg_pipe"}


def is_url(text: str) -> bool:
    """Whether `text` names a stream. A Windows drive letter is no scheme."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text) is not None


def without_secrets(url: str) -> str:
    """The URL as it may be shown or saved: with no user, password or query."""
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?")[0]


class Stream:
    """An open URL.

    `live` is false for a file on a server, which has an end and arrives as fast as it is read.
    `in_bursts` is true for a live stream that comes seconds at a time.
    """

    def __init__(self, url: str, patience: float = _PATIENCE) -> None:
        self.name = without_secrets(url)
        try:
            self._container: InputContainer = av.open(
                url, options=dict(_OPTIONS), timeout=patience, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise MienError(f"{self.name}: cannot open the stream: {_cause(error)}") from error
        self.live = stated_length(self._container) is None
        self.in_bursts = self._container.format.name in ("hls", "dash")

    def frames(self) -> Generator[Frame]:
        """The frames, until the sender ends them."""
        with self._container as container:
            yield from self._live_frames() if self.live else read_whole(container, self.name)

    def _live_frames(self) -> Generator[Frame]:
        decoder = Decoder(self._container, self.name, live=True)
        unstamped, arrivals = self._container.format.name in _UNSTAMPED, Timeline()
        frame: Frame | None = None
        try:
            for packet in self._container.demux(decoder.stream):
                for frame in decoder.decode(packet):
                    arrived = arrivals.place(time.perf_counter(), 1e-3)
                    yield frame._replace(seconds=arrived) if unstamped else frame
        except av.FFmpegError as error:
            raise MienError(f"{self.name}: the stream broke off: {_cause(error)}") from error
        if frame is None:
            raise MienError(f"{self.name}: the stream held no picture that can be decoded")


def _cause(error: av.FFmpegError) -> str:
    return "no answer in time" if isinstance(error, av.ExitError) else cause(error)
