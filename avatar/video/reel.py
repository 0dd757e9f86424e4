"""One video being written: its container, its pictures and its sound."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol, cast

import av
from av.container import OutputContainer

from avatar.errors import MienError, cause
from avatar.sources.urls import without_secrets
from avatar.video.disk import DiskFile
from avatar.video.formats import Format
from avatar.video.planes import copy_colours
from avatar.video.preference import Preference
from avatar.video.regions import Focus

_TICK = Fraction(1, 90_000)
# Matroska counts in milliseconds, and no two frames may share one.
_LEAST_STEP = 90


class Sound(Protocol):
    """Sound tracks, which give their packets as the pictures go by."""

    def packets(self, until: float) -> Iterator["av.Packet[Any]"]: ...
    def last_packets(self) -> Iterator["av.Packet[Any]"]: ...


def shown(output: Path | str) -> str:
    """A file's or a URL's name, fit for a message."""
    return str(output) if isinstance(output, Path) else without_secrets(output)


class Reel:
    """Encodes frames like `model` into a file or to a URL, on the thread that calls it.

    `rate` is the usual frames a second; each frame has its own time. `sound` adds the sound tracks
    to the container. `bits` counts the coded pictures.
    """

    def __init__(
        self,
        output: Path | str,
        form: Format,
        model: av.VideoFrame,
        rate: Fraction,
        sound: Callable[[OutputContainer], Sound] | None = None,
    ) -> None:
        self.bits = 0
        self._name = shown(output)
        self._ticks, self._step = -_LEAST_STEP, 1 / rate
        self._preference = form.response and Preference((model.width, model.height), form.response)
        self._disk: DiskFile | None = None
        self._opened = ExitStack()
        with self._blaming(), ExitStack() as undo:
            if isinstance(output, Path):
                self._disk = self._opened.enter_context(closing(DiskFile(output)))
                undo.callback(output.unlink)
                undo.callback(self._disk.close)
            options = dict(form.container_options)
            self._file = av.open(
                self._disk or str(output), "w", form.container, container_options=options
            )
            self._stream = _add_video(self._file, form, model, rate)
            self._sound = sound(self._file) if sound else None
            self._file.start_encoding()
            undo.pop_all()

    @property
    def seconds(self) -> float:
        """When the last picture so far ends."""
        return float(self._ticks * _TICK + self._step)

    def put(self, frame: av.VideoFrame, seconds: float, focus: Sequence[Focus] = ()) -> None:
        """Add a frame, `seconds` from the start."""
        self._ticks = max(self._ticks + _LEAST_STEP, round(seconds / _TICK))
        with self._blaming():
            if self._preference:
                frame = self._preference.mark(frame, seconds, focus)
            frame.pts, frame.time_base = self._ticks, _TICK
            if self._sound:
                self._mux(self._sound.packets(seconds))
            self._mux(self._encoded(frame))

    def finish(self) -> None:
        """Write what is held back, and close the output."""
        with self._blaming(), self._opened:
            with self._file:
                self._mux(self._encoded(None))
                if self._sound:
                    self._mux(self._sound.packets(self.seconds))
                    self._mux(self._sound.last_packets())
            self._check()

    def _encoded(self, frame: av.VideoFrame | None) -> Iterator["av.Packet[Any]"]:
        for packet in self._stream.encode(frame):
            # Only the last frame's matters: with none, players cut that frame off.
            packet.duration = round(self._step / _TICK)
            self.bits += 8 * packet.size
            yield packet

    def _mux(self, packets: Iterable["av.Packet[Any]"]) -> None:
        for packet in packets:
            self._file.mux(packet)
            self._check()

    def _check(self) -> None:
        if self._disk:
            self._disk.check()

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise MienError(f"{self._name}: cannot be written: {cause(error)}") from error


def _add_video(
    file: OutputContainer, form: Format, model: av.VideoFrame, rate: Fraction
) -> av.VideoStream:
    stream = cast(av.VideoStream, file.add_stream(form.codec, rate, dict(form.codec_options)))
    codec = stream.codec_context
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
