"""A source file's sound, subtitles and chapters, carried over to an output."""

import heapq
import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import av
from av.container import InputContainer, OutputContainer
from av.sidedata.sidedata import Type
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle, SubtitleSet

from avatar.sources.colour import PQ
from avatar.sources.decoding import VideoDecoder, packets
from avatar.sources.video import needs_pillow, open_video

# MERGED from avatar.video.subtitles:
# A subtitle track, copied or converted into another container.

log = logging.getLogger(__name__)


class _Support(NamedTuple):
    """The decoders whose tracks a container takes as they are, and its encoder for other text."""

    copied: tuple[str, ...] = ()
    text: str | None = None


_CONTAINERS = {
    "matroska": _Support(
        ("srt", "subrip", "ass", "ssa", "webvtt", "dvdsub", "dvbsub", "pgssub"), "ass"
    ),
    "mp4": _Support(("mov_text", "dvdsub"), "mov_text"),
    "mov": _Support(("mov_text",), "mov_text"),
    "webm": _Support(("webvtt",), "webvtt"),
    "mpegts": _Support(("dvbsub",)),
}
_MILLISECOND = Fraction(1, 1000)
# In seconds. A picture that stays until the next states a length of weeks.
_ENDLESS = 86_400


def holds(file: OutputContainer, source: SubtitleStream) -> bool:
    """Whether the track can go into this container. Pictures cannot be turned into text."""
    copied, text = _CONTAINERS.get(file.format.name, _Support())
    decoder = source.cctx and source.cctx.codec
    return bool(decoder and (decoder.name in copied or (text and decoder.text_sub)))


class SubtitleTrack:
    """A track that the file `holds`."""

    def __init__(self, source: SubtitleStream, file: OutputContainer) -> None:
        copied, text = _CONTAINERS[file.format.name]
        self._decoder = source.cctx
        self._encoder: SubtitleCodecContext | None = None
        if self._decoder.codec.name in copied:
            self._stream = file.add_stream_from_template(source)
        else:
            assert text
            self._stream = cast(SubtitleStream, file.add_stream(text, time_base=_MILLISECOND))
            self._encoder = self._stream.cctx
            # The styles, which a decoder gives once it is open.
            self._decoder.open(strict=False)
            self._encoder.subtitle_header = self._decoder.subtitle_header
        self._stream.metadata.update(source.metadata)
        self._stream.disposition = source.disposition
        self._tick, self._now = source.time_base or _MILLISECOND, 0
        self._one_at_a_time = text == "mov_text"
        self._showing: list[tuple[int, bytes]] = []

    def carry(self, packet: av.Packet[Any], start: int) -> Iterator[av.Packet[Any]]:
        """The packet's cue, `start` ticks earlier. One that is over by then is dropped."""
        if packet.pts is None:
            return
        stamp, lasting = packet.pts - start, packet.duration or 0
        begins = max(stamp, self._now)
        ends = stamp + lasting if 0 < lasting * self._tick < _ENDLESS else begins
        if ends < begins:
            return
        yield from self._shown_until(begins)
        self._now = begins
        if not self._encoder:
            yield self._timed(packet, ends)
        elif self._one_at_a_time:
            self._showing += [(ends, line) for line in self._lines(packet)]
        else:
            yield from (self._encoded(line, ends) for line in self._lines(packet))

    def rest(self) -> Iterator[av.Packet[Any]]:
        """What is still on show at the end of the track."""
        return self._shown_until(max((ends for ends, _ in self._showing), default=0))

    def _shown_until(self, stamp: int) -> Iterator[av.Packet[Any]]:
        """MP4 shows one cue at a time, so cues that overlap are joined for as long as they do."""
        while self._now < stamp and (showing := [e for e in self._showing if e[0] > self._now]):
            ends = min(stamp, *(ends for ends, _ in showing))
            first, *others = (line for _, line in showing)
            # The text is the ninth field of a line of ASS, which is FFmpeg's form for all cues.
            texts = (line.split(b",", 8)[-1] for line in others)
            yield self._encoded(rb"\N".join([first, *texts]), ends)
            self._now, self._showing = ends, showing

    def _lines(self, packet: av.Packet[Any]) -> Iterator[bytes]:
        try:
            cues = self._decoder.decode(packet)
        except av.InvalidDataError:
            log.warning("a damaged subtitle at %.1f s is left out", self._now * self._tick)
            return
        yield from (cue.ass for cue in cues if isinstance(cue, AssSubtitle) and cue.dialogue)

    def _encoded(self, line: bytes, ends: int) -> av.Packet[Any]:
        assert self._encoder
        return self._timed(self._encoder.encode_subtitle(SubtitleSet.create(line, 0, 0)), ends)

    def _timed(self, packet: av.Packet[Any], ends: int) -> av.Packet[Any]:
        packet.stream, packet.time_base = self._stream, self._tick
        packet.pts = packet.dts = self._now
        packet.duration = ends - self._now
        return packet


if TYPE_CHECKING:
    from av.container.core import Chapter

log = logging.getLogger(__name__)

_COPIED = {"aac": {"aac"}, "libopus": {"opus", "vorbis"}}
_ONE_TRACK = {"flv"}
_WITH_CHAPTERS = {"mp4", "mov", "matroska", "webm"}
_COVER = av.stream.Disposition.attached_pic
_COVERS = {"mjpeg": ("jpg", "image/jpeg"), "png": ("png", "image/png")}
_KINDS = {
    "video": "further video track",
    "audio": "sound track",
    "subtitle": "subtitle track",
    "attachment": "attachment",
}
_IN_MKV = {"subtitle track", "attachment", "cover picture", "chapter"}
_RATE, _BITS_A_CHANNEL = 48_000, 64_000
# How much later than the output's end the source's last picture may be, in seconds.
_SLACK = 0.1


class _Track:
    """One track: copied where players expect its format, and else converted to `codec`."""

    def __init__(self, source: av.AudioStream, file: OutputContainer, codec: str) -> None:
        name, anything = source.cctx.codec.name, file.format.name == "matroska"
        self._copied = name in (file.supported_codecs if anything else _COPIED[codec])
        if self._copied:
            self._stream = file.add_stream_from_template(source)
        else:
            added = file.add_stream(codec, _RATE, layout=f"{source.cctx.channels}c")
            self._stream = cast(av.AudioStream, added)
            self._stream.cctx.bit_rate = _BITS_A_CHANNEL * source.cctx.channels
        self._stream.metadata.update(source.metadata)
        self._stream.disposition = source.disposition
        self._shift = 0
        self._last: tuple[int, int] | None = None

    def carry(self, packet: av.Packet[Any], start: int) -> Iterator[av.Packet[Any]]:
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

    def last_packets(self) -> list[av.Packet[Any]]:
        return [] if self._copied else self._stream.encode(None)


class TrackPassthrough:
    """The sound of `source` in a file that has not begun, timed from its first picture.

    Its subtitles, chapters, cover, attachments and timecode go with it. What the container cannot
    hold is reported. So are data tracks, which are never copied: phones and action cameras keep
    their positions there.
    """

    def __init__(self, file: OutputContainer, codec: str, source: Path) -> None:
        self._path, self._opened = source, ExitStack()
        self._tracks: dict[int, _Track] = {}
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._start, self._asked = Fraction(), -math.inf
        if not needs_pillow(source):
            with ExitStack() as opened:
                self._add(file, codec, opened)
                self._opened = opened.pop_all()
        self._next = next(self._packets, None)

    def packets(self, until: float) -> Iterator[av.Packet[Any]]:
        """As far as `until` seconds, so that the sound keeps step with the pictures."""
        self._asked = until
        while (packet := self._next) is not None and _time_of(packet) <= until:
            self._next = next(self._packets, None)
            yield packet

    def last_packets(self) -> Iterator[av.Packet[Any]]:
        """What the encoders hold, and any sound after the last picture if that was reached."""
        with self._opened:
            end = self._start + self._asked + _SLACK
            if self._next is not None and not _shows_after(self._path, end):
                yield from self.packets(math.inf)
            for track in self._tracks.values():
                yield from track.last_packets()

    def _add(self, file: OutputContainer, codec: str, opened: ExitStack) -> None:
        source = opened.enter_context(open_video(self._path))
        main, first = VideoDecoder(source, str(self._path)).stream, _first_picture(self._path)
        self._start = (first.pts or 0) * (main.time_base or Fraction()) if first else Fraction()
        sounds = [each for each in source.streams.audio if each.cctx and each.cctx.rate]
        sounds = sounds[:1] if file.format.name in _ONE_TRACK else sounds
        self._tracks = {each.index: _Track(each, file, codec) for each in sounds}
        readings, kept = [self._read(source, self._tracks)], {main.index, *self._tracks}
        if source.streams.subtitles:
            # A cue may lie anywhere in the file, and the sound must not wait for it or run ahead.
            again = opened.enter_context(open_video(self._path))
            held = [each for each in again.streams.subtitles if holds(file, each)]
            subtitles = {each.index: SubtitleTrack(each, file) for each in held}
            rests = chain.from_iterable(each.rest() for each in subtitles.values())
            readings.append(chain(self._read(again, subtitles), rests))
            kept.update(subtitles)

        covers: list[av.Packet[Any]] = []
        lost = [
            _kind_of(each)
            for each in source.streams
            if not (each.index in kept or _attach(self._path, each, file, covers))
        ]
        self._packets = chain(covers, heapq.merge(*readings, key=_time_of))
        if file.format.name in _WITH_CHAPTERS:
            file.set_chapters(_chapters(source, self._start))
        else:
            lost += ["chapter"] * len(source.chapters())
        if first and Type.A53_CC in first.side_data:
            lost.append("closed-caption track")
        tone_mapped = first is not None and first.color_trc == PQ
        _report(self._path, file.format.name, tuple(lost), tone_mapped)

    def _read(
        self, source: InputContainer, tracks: Mapping[int, _Track | SubtitleTrack]
    ) -> Iterator[av.Packet[Any]]:
        for packet in _intact(source) if tracks else ():
            if packet.stream and (track := tracks.get(packet.stream.index)) and packet.time_base:
                yield from track.carry(packet, round(self._start / packet.time_base))


def _time_of(packet: av.Packet[Any]) -> float:
    return float((packet.pts or 0) * (packet.time_base or 0))


def _attach(
    source: Path, stream: av.stream.Stream, file: OutputContainer, covers: list[av.Packet[Any]]
) -> bool:
    """Whether a stream that is neither sound nor subtitles is kept. A cover may need its packet."""
    container, tags = file.format.name, stream.metadata
    if stream.type == "data":
        if "timecode" in tags and container in _WITH_CHAPTERS:
            file.metadata["timecode"] = tags["timecode"]
            # Some cameras put much else beside it.
            return stream.frames == 1
        # An MP4 keeps its chapters' titles in a track.
        return 0 < stream.frames == len(stream.container.chapters())
    if stream.type == "attachment" and container == "matroska":
        file.add_stream_from_template(stream)
        return True
    kind = stream.cctx and _COVERS.get(stream.cctx.name)
    if not (kind and stream.disposition & _COVER and container in ("matroska", "mp4")):
        return False
    with open_video(source) as again:
        packet = next(again.demux(again.streams[stream.index]))
    if container == "matroska":
        file.add_attachment(tags.get("filename", f"cover.{kind[0]}"), kind[1], bytes(packet))
    else:
        cover = av.Packet(bytes(packet))
        cover.stream = file.add_stream_from_template(stream, opaque=True, disposition=_COVER)
        cover.pts = cover.dts = 0
        covers.append(cover)
    return True


def _chapters(source: InputContainer, start: Fraction) -> list[Chapter]:
    chapters: list[Chapter] = []
    for each in source.chapters():
        shift = round(start / (each["time_base"] or 1))
        if each["end"] >= shift:
            begins, ends = max(0, each["start"] - shift), each["end"] - shift
            chapters.append(each | {"id": len(chapters) + 1, "start": begins, "end": ends})
    return chapters


def _kind_of(stream: av.stream.Stream) -> str:
    if stream.disposition & _COVER:
        return "cover picture"
    return _KINDS.get(stream.type, "data track")


@lru_cache(maxsize=1)
def _report(source: Path, container: str, lost: tuple[str, ...], tone_mapped: bool) -> None:
    """Once, however often the clip is coded to land on a bit rate."""
    if lost:
        counted = (f"{count} {kind}{'s' * (count > 1)}" for kind, count in Counter(lost).items())
        hint = "; an .mkv output holds more" * (container != "matroska" and bool({*lost} & _IN_MKV))
        log.warning("%s: left out: %s%s", source, ", ".join(counted), hint)
    if tone_mapped:
        log.info("%s: its HDR is tone-mapped for ordinary screens", source)


def _intact(container: InputContainer) -> Iterator[av.Packet[Any]]:
    # Whoever reads the pictures reports a file that breaks off.
    with suppress(av.FFmpegError):
        yield from (packet for packet in packets(container) if packet.size)


def _first_picture(source: Path) -> av.VideoFrame | None:
    with open_video(source) as container:
        decoder = VideoDecoder(container, str(source))
        for packet in packets(container):
            for frame in decoder.decode(packet) if packet.stream is decoder.stream else ():
                return frame.decoded
    return None


def _shows_after(source: Path, seconds: float) -> bool:
    with open_video(source) as container:
        stream = VideoDecoder(container, str(source)).stream
        stamps = (each.pts or 0 for each in _intact(container) if each.stream is stream)
        return any(stamp * (stream.time_base or 0) > seconds for stamp in stamps)
