"""A source file's sound, carried over to an output."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer, OutputContainer

from avatar.sources.decoding import Decoder, packets
from avatar.sources.video import open_video

_COPIED = {"aac": {"aac"}, "libopus": {"opus", "vorbis"}}
_ONE_TRACK = {"flv"}
_RATE, _BITS_A_CHANNEL = 48_000, 64_000
# How much later than the output's end the source's last picture may be, in seconds.
_SLACK = 0.1


class _Track:
    """One track: copied where players expect its format, and else converted to `codec`."""

    def __init__(self, source: av.AudioStream, file: OutputContainer, codec: str) -> None:
        name, anything = source.codec.name, file.format.name == "matroska"
        self._copied = name in (file.supported_codecs if anything else _COPIED[codec])
        if self._copied:
            self._stream = file.add_stream_from_template(source)
        else:
            added = file.add_stream(codec, _RATE, layout=f"{source.channels}c")
            self._stream = cast(av.AudioStream, added)
            self._stream.bit_rate = _BITS_A_CHANNEL * source.channels
        self._stream.metadata.update(source.metadata)
        self._stream.disposition = source.disposition
        self._shift = 0
        self._last: tuple[int, int] | None = None

    def carry(self, packet: "av.Packet[Any]", start: int) -> Iterator["av.Packet[Any]"]:
        stamp = (packet.pts or 0) - start + self._shift
        # Stamps can be absent, or start again where two files were joined.
        if self._last and stamp <= self._last[0]:
            self._shift += 0 if packet.pts is None else sum(self._last) - stamp
            stamp = sum(self._last)
        packet.pts = packet.dts = stamp
        self._last = stamp, packet.duration or 1
        if self._copied:
            packet.stream = self._stream
            yield packet
            return
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                yield from self._stream.encode(cast(av.AudioFrame, frame))

    def last_packets(self) -> list["av.Packet[Any]"]:
        return [] if self._copied else self._stream.encode(None)


class CarriedSound:
    """Every sound track of `source`, in a file that has not begun, timed from its first picture."""

    def __init__(self, file: OutputContainer, codec: str, source: Path) -> None:
        self._path, self._source = source, open_video(source)
        found = [each for each in self._source.streams.audio if each.codec_context and each.rate]
        found = found[:1] if file.format.name in _ONE_TRACK else found
        self._tracks = {each.index: _Track(each, file, codec) for each in found}
        self._start = _first_picture(source) if found else Fraction()
        self._packets = self._read() if found else iter(())
        self._asked = self._reached = -math.inf

    def packets(self, until: float) -> Iterator["av.Packet[Any]"]:
        """As far as `until` seconds, so that the sound keeps step with the pictures."""
        self._asked = until
        while self._reached < until and (packet := next(self._packets, None)) is not None:
            self._reached = float((packet.pts or 0) * (packet.time_base or 0))
            yield packet

    def last_packets(self) -> Iterator["av.Packet[Any]"]:
        """What the encoders hold, and any sound after the last picture if that was reached."""
        with self._source:
            if self._tracks and not _shows_after(self._path, self._start + self._asked + _SLACK):
                yield from self._packets
            for track in self._tracks.values():
                yield from track.last_packets()

    def _read(self) -> Iterator["av.Packet[Any]"]:
        for packet in _intact(self._source):
            if (track := self._tracks.get(packet.stream.index)) and packet.time_base:
                yield from track.carry(packet, round(self._start / packet.time_base))


def _intact(container: InputContainer) -> Iterator["av.Packet[Any]"]:
    # Whoever reads the pictures reports a file that breaks off.
    with suppress(av.FFmpegError):
        yield from (packet for packet in packets(container) if packet.size)


def _first_picture(source: Path) -> Fraction:
    with open_video(source) as container:
        decoder = Decoder(container, str(source))
        for packet in packets(container):
            for frame in decoder.decode(packet) if packet.stream is decoder.stream else ():
                assert frame.decoded
                return (frame.decoded.pts or 0) * (decoder.stream.time_base or Fraction())
    return Fraction()


def _shows_after(source: Path, seconds: float) -> bool:
    with open_video(source) as container:
        stream = Decoder(container, str(source)).stream
        stamps = (each.pts or 0 for each in _intact(container) if each.stream is stream)
        return any(stamp * (stream.time_base or 0) > seconds for stamp in stamps)
