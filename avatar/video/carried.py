"""A source file's sound, carried over to an output."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.container import OutputContainer

from avatar.sources.video import open_video


class CarriedSound:
    """Every sound track of `source`, in a file that has not begun, timed from its first picture.

    A track is copied if it is in `codec` or the container is Matroska, and else converted.
    """

    def __init__(self, file: OutputContainer, codec: str, source: Path) -> None:
        self._source = open_video(source)
        tracks = [each for each in self._source.streams.audio if each.codec_context]
        self._copied = {each for each in tracks if _fits(each, file, codec)}
        self._outputs: dict[Any, av.AudioStream] = {}
        for track in tracks:
            if track in self._copied:
                output = file.add_stream_from_template(track)
            else:
                output = _converting(track, file, codec)
            output.metadata.update(track.metadata)
            self._outputs[track] = output
        self._start = _first_picture(source) if tracks else Fraction()
        self._reached = float("-inf")
        self._packets = self._read()

    def packets(self, until: float) -> Iterator["av.Packet[Any]"]:
        """As far as `until` seconds, so that the sound keeps step with the pictures."""
        while self._reached < until and (packet := next(self._packets, None)) is not None:
            self._reached = float((packet.pts or 0) * (packet.time_base or 0))
            yield packet

    def last_packets(self) -> Iterator["av.Packet[Any]"]:
        """What the encoders still hold."""
        with closing(self._source):
            for track, output in self._outputs.items():
                if track not in self._copied:
                    yield from output.encode(None)

    def _read(self) -> Iterator["av.Packet[Any]"]:
        for packet in self._source.demux(*self._outputs) if self._outputs else ():
            if packet.pts is None or not packet.time_base:
                continue
            track, output = packet.stream, self._outputs[packet.stream]
            packet.dts = packet.pts = packet.pts - round(self._start / packet.time_base)
            if track in self._copied:
                packet.stream = output
                yield packet
            else:
                for frame in packet.decode():
                    yield from output.encode(cast(av.AudioFrame, frame))


def _fits(track: av.AudioStream, file: OutputContainer, codec: str) -> bool:
    return track.codec.id == av.Codec(codec, "w").id or file.format.name == "matroska"


def _converting(track: av.AudioStream, file: OutputContainer, codec: str) -> av.AudioStream:
    output = cast(av.AudioStream, file.add_stream(codec, 48_000, layout=f"{track.channels}c"))
    output.bit_rate = 64_000 * track.channels
    return output


def _first_picture(source: Path) -> Fraction:
    with open_video(source) as container:
        frame = next(container.decode(video=0))
        return (frame.pts or 0) * (frame.time_base or Fraction())
