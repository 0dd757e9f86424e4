"""Recording pictures to a video file that stays playable however Mien ends."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Final, cast

import av
import numpy as np
from av.container import OutputContainer
from numpy.typing import NDArray

from avatar.concurrency import Worker
from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.video.formats import CLUSTERS, FRAGMENTS, REGIONS_ALONE, OutputFormat, RoiResponse
from avatar.video.muxer import Muxer
from avatar.video.roi import FaceRoi
from avatar.video.yuv import even, letterbox, to_yuv

# MERGED from avatar.video.soundtrack:
# The sound of a recording: silence, with clips where they were played.


class ClipAudioTrack:
    """A mono stream at `rate`, in a file that has not begun. Any thread may `add` to it."""

    def __init__(self, file: OutputContainer, codec: str, rate: int) -> None:
        self._stream = cast(av.AudioStream, file.add_stream(codec, rate=rate, layout="mono"))
        self._stream.cctx.bit_rate = 96_000
        self._rate, self._written = rate, 0
        self._clips: deque[tuple[int, NDArray[np.int16]]] = deque()

    def add(self, clip: NDArray[np.int16], seconds: float) -> None:
        """Place a clip, later than those before it. It cuts short any that it overlaps."""
        self._clips.append((round(seconds * self._rate), clip))

    def packets(self, until: float) -> Iterator[av.Packet[av.AudioStream]]:
        """Encode as far as `until` seconds, so that the sound keeps step with the pictures."""
        first, last = self._written, round(until * self._rate)
        if last <= first:
            return
        samples = np.zeros((1, last - first), np.int16)
        for start, clip in self._clips.copy():
            part = clip[max(0, first - start) : max(0, last - start)]
            samples[0, max(0, start - first) :][: len(part)] = part
        while self._clips and self._clips[0][0] + len(self._clips[0][1]) <= last:
            self._clips.popleft()
        frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), first
        self._written = last
        yield from self._stream.encode(frame)

    def last_packets(self) -> Iterator[av.Packet[av.AudioStream]]:
        """What the encoder still holds."""
        yield from self._stream.encode(None)


log = logging.getLogger(__name__)

_EITHER = {"g": "60", "threads": "1"}
# The fastest preset, with no frames held back: the mirror needs the cores, and a kill loses less.
_H264 = _EITHER | {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "coder": "cabac"}
_VP8 = _EITHER | {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
_VP8 |= {"crf": "10", "b": "6M"}

FORMATS: Final = {
    ".mp4": OutputFormat("mp4", FRAGMENTS, "libx264", _H264),
    ".mov": OutputFormat("mov", FRAGMENTS, "libx264", _H264),
    ".mkv": OutputFormat("matroska", CLUSTERS, "libx264", _H264),
    ".webm": OutputFormat("webm", CLUSTERS, "libvpx", _VP8, audio="libopus"),
}
# H.264 has no alpha. FFV1 has, but cannot keep up with a camera on one core.
_VP8_ALPHA = _VP8 | {"auto-alt-ref": "0"}
TRANSPARENT_FORMATS: Final = {
    ".mov": OutputFormat("mov", FRAGMENTS, "qtrle", _EITHER, "argb"),
    ".mkv": OutputFormat("matroska", CLUSTERS, "libvpx", _VP8_ALPHA, "yuva420p"),
    ".webm": OutputFormat("webm", CLUSTERS, "libvpx", _VP8_ALPHA, "yuva420p", "libopus"),
}
_PREFERENTIAL = {
    "libx264": (REGIONS_ALONE, RoiResponse()),
    # VP8 has room for four levels.
    "libvpx": ({}, RoiResponse(step=3.5)),
}
FRAME_RATE: Final = 30
"""The pictures a second that a recording states, and that a window gives it."""


class Recorder:
    """Encodes RGBA pictures on a thread of its own, each at the time that it is given.

    The video is `size`, made even. A picture of another shape is fitted between empty bars.
    Given a `sample_rate`, the file has a sound track. A `preferential` recording spends its bits
    on the faces that `write` is told of, unless it is transparent.

    For a `live` caller, pictures are dropped when the encoder or the disk falls behind, or if it is
    `backpressure`, only when they hang; `close` gives up on those. A fault is raised once, and ends the
    recording.
    """

    def __init__(
        self,
        output: OutputFile,
        size: tuple[int, int],
        *,
        transparent: bool = False,
        sample_rate: int | None = None,
        preferential: bool = False,
        live: bool = False,
        backpressure: bool = False,
    ) -> None:
        self._output, self._size = output, even(size)
        self._first: int | None = None
        self._due = self._written = 0
        self._start: float | None = None
        self._transparent = transparent
        self._sound: ClipAudioTrack | None = None
        form = (TRANSPARENT_FORMATS if transparent else FORMATS)[output.path.suffix.lower()]
        if preferential and not transparent:
            options, response = _PREFERENTIAL[form.codec]
            form = form._replace(codec_options=form.codec_options | options, response=response)
        self._reel = Muxer(
            output,
            form,
            to_yuv(np.zeros((self._size[1], self._size[0], 4), np.uint8)),
            Fraction(FRAME_RATE),
            partial(self._open_sound, form.audio, sample_rate) if sample_rate else None,
            streaming=True,
        )
        self._worker = Worker(
            output.path,
            self._reel.finish,
            live=live,
            backpressure=backpressure,
            capacity=8 if live else 2,
            unit="frames",
        )

    def write(self, rgba: NDArray[np.uint8], seconds: float, focus: Sequence[FaceRoi] = ()) -> None:
        """Add a picture, which the caller leaves unchanged, and where the faces are in it."""
        self._written += 1
        self._worker.submit(partial(self._encode, rgba, self._elapsed(seconds), focus))

    def set_frame_number(self, number: int) -> None:
        """The next picture has this place in a series. Any gaps in that are reported at the end."""
        self._first = number if self._first is None else self._first
        self._due = number - self._first + 1

    def add_audio(self, clip: NDArray[np.int16], seconds: float) -> bool:
        """Start a clip at `seconds`, on the pictures' clock. False if there is no sound track."""
        if self._sound:
            self._sound.add(clip, self._elapsed(seconds))
        return self._sound is not None

    def close(self) -> None:
        """Finish the file, and say what it lacks."""
        due, self._due = self._due, 0
        # A series that goes by the clock is one out when a picture comes between two beats.
        if (missed := due - self._written) > 1:
            lost = f"{self._output.path}: {missed} of {due} frames"
            log.warning("%s were dropped, since they were not drawn in time", lost)
        try:
            self._worker.close()
        except MienError:
            self._output.failed = True
            raise

    def _open_sound(self, codec: str, rate: int, file: OutputContainer) -> ClipAudioTrack:
        self._sound = ClipAudioTrack(file, codec, rate)
        return self._sound

    def _elapsed(self, seconds: float) -> float:
        self._start = seconds if self._start is None else self._start
        return seconds - self._start

    def _encode(self, rgba: NDArray[np.uint8], seconds: float, focus: Sequence[FaceRoi]) -> None:
        rgba, focus = letterbox(rgba, self._size, focus)
        frame = av.VideoFrame.from_numpy_buffer(rgba, "rgba") if self._transparent else to_yuv(rgba)
        self._reel.put(frame, seconds, focus)
