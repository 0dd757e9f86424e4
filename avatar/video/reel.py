"""One video being written: its container, its pictures and its sound."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol, cast

import av
from av.container import OutputContainer

from avatar.errors import MienError, cause
from avatar.sources.stream import without_secrets
from avatar.video.formats import Format
from avatar.video.preference import Preference
from avatar.video.regions import Focus

_TICK = Fraction(1, 90_000)
# Matroska counts in milliseconds, and no two frames may share one.
_LEAST_STEP = 90


class Sound(Protocol):
    """Sound tracks, which give their packets as the pictures go by."""

    def packets(self, until: float) -> Iterator["av.Packet[Any]"]: ...
    def last_packets(self) -> Iterator["av.Packet[Any]"]: ...


class Reel:
    """Encodes frames like `model` into a file or to a URL, on the thread that calls it.

    `rate` is the usual frames a second; each frame has its own time. `sound` adds the sound tracks
    to the container.
    """

    def __init__(
        self,
        output: Path | str,
        form: Format,
        model: av.VideoFrame,
        rate: Fraction,
        *,
        preferential: bool,
        sound: Callable[[OutputContainer], Sound] | None = None,
    ) -> None:
        self.name = output if isinstance(output, Path) else without_secrets(output)
        self._ticks, self._step = -_LEAST_STEP, 1 / rate
        self._preference = Preference() if preferential else None
        with self._blaming():
            address = f"file:{output}" if isinstance(output, Path) else output
            self._file = av.open(address, "w", form.container, dict(form.container_options))
            stream = self._file.add_stream(form.codec, rate=rate, options=dict(form.codec_options))
            self._stream = cast(av.VideoStream, stream)
            codec = self._stream.codec_context
            codec.width, codec.height, codec.pix_fmt = model.width, model.height, form.pixels
            if form.pixels.startswith("yuv"):
                codec.colorspace, codec.color_range = model.colorspace, model.color_range
            codec.time_base = self._stream.time_base = _TICK
            self._sound = sound(self._file) if sound else None
            self._file.start_encoding()

    def put(self, frame: av.VideoFrame, seconds: float, focus: Sequence[Focus] = ()) -> None:
        """Add a frame, `seconds` from the start."""
        self._ticks = max(self._ticks + _LEAST_STEP, round(seconds / _TICK))
        with self._blaming():
            if self._preference:
                frame = self._preference.mark(frame, seconds, focus)
            frame.pts, frame.time_base = self._ticks, _TICK
            if self._sound:
                self._file.mux([*self._sound.packets(seconds)])
            self._mux(frame)

    def finish(self) -> None:
        """Write what is held back, and close the output."""
        with self._blaming(), self._file:
            self._mux(None)
            if self._sound:
                self._file.mux([*self._sound.packets(float(self._ticks * _TICK + self._step))])
                self._file.mux([*self._sound.last_packets()])

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's matters: with none, players cut that frame off.
            packet.duration = round(self._step / _TICK)
            self._file.mux(packet)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise MienError(f"{self.name}: cannot be written: {cause(error)}") from error
