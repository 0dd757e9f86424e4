"""Passing a source file's audio, subtitles, chapters and attachments through to an output."""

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
from avatar.sources.decoding import VideoDecoder, demux, main_video_stream
from avatar.sources.photo import needs_pillow
from avatar.sources.video import open_video

if TYPE_CHECKING:
    from av.container.core import Chapter

log = logging.getLogger(__name__)

_MILLISECOND = Fraction(1, 1000)
# A bitmap cue that stays until the next one states a duration of weeks.
_MAX_CUE_SECONDS = 86_400

_COPIED_AUDIO = {"aac": {"aac"}, "libopus": {"opus", "vorbis"}}
_ONE_AUDIO_TRACK = {"flv"}
_WITH_CHAPTERS = {"mp4", "mov", "matroska", "webm"}
_COVER = av.stream.Disposition.attached_pic
_COVER_TYPES = {"mjpeg": ("jpg", "image/jpeg"), "png": ("png", "image/png")}
_TRACK_NAMES = {
    "video": "further video track",
    "audio": "sound track",
    "subtitle": "subtitle track",
    "attachment": "attachment",
}
_IN_MKV = {"subtitle track", "attachment", "cover picture", "chapter"}
_SAMPLE_RATE, _BITRATE_PER_CHANNEL = 48_000, 64_000
# How much later than the output's end the source's last frame may be, in seconds.
_END_TOLERANCE = 0.1


class _SubtitleSupport(NamedTuple):
    """The subtitle codecs that a container takes as they are, and its encoder for other text."""

    copied: tuple[str, ...] = ()
    text: str | None = None


_SUBTITLE_SUPPORT = {
    "matroska": _SubtitleSupport(
        ("srt", "subrip", "ass", "ssa", "webvtt", "dvdsub", "dvbsub", "pgssub"), "ass"
    ),
    "mp4": _SubtitleSupport(("mov_text", "dvdsub"), "mov_text"),
    "mov": _SubtitleSupport(("mov_text",), "mov_text"),
    "webm": _SubtitleSupport(("webvtt",), "webvtt"),
    "mpegts": _SubtitleSupport(("dvbsub",)),
}


class TrackPassthrough:
    """Adds the audio of `source` to a file whose header is unwritten, timed from the first frame.

    Subtitles, chapters, the cover, attachments and the timecode go with it. What the container
    cannot hold is reported. So are data tracks, which are never copied: phones and action cameras
    keep their GPS positions there.
    """

    def __init__(self, file: OutputContainer, codec: str, source: Path) -> None:
        self._path, self._opened = source, ExitStack()
        self._tracks: dict[int, _AudioTrack] = {}
        self._packets: Iterator[av.Packet[Any]] = iter(())
        self._start, self._position = Fraction(), -math.inf
        if not needs_pillow(source):
            with ExitStack() as opened:
                self._add_tracks(file, codec, opened)
                self._opened = opened.pop_all()
        self._next = next(self._packets, None)

    def packets(self, until: float) -> Iterator[av.Packet[Any]]:
        self._position = until
        while (packet := self._next) is not None and _time_of(packet) <= until:
            self._next = next(self._packets, None)
            yield packet

    def flush(self) -> Iterator[av.Packet[Any]]:
        """Flush the encoders, after any audio that outlasts a fully encoded video."""
        with self._opened:
            end = self._start + self._position + _END_TOLERANCE
            if self._next is not None and not _has_frames_after(self._path, end):
                yield from self.packets(math.inf)
            for track in self._tracks.values():
                yield from track.flush()

    def _add_tracks(self, file: OutputContainer, codec: str, opened: ExitStack) -> None:
        source = opened.enter_context(open_video(self._path))
        main, first = main_video_stream(source, str(self._path)), _first_frame(self._path)
        self._start = (first.pts or 0) * (main.time_base or Fraction()) if first else Fraction()
        audio_streams = [each for each in source.streams.audio if each.cctx and each.cctx.rate]
        audio_streams = audio_streams[:1] if file.format.name in _ONE_AUDIO_TRACK else audio_streams
        self._tracks = {each.index: _AudioTrack(each, file, codec) for each in audio_streams}
        sequences, kept = [self._read(source, self._tracks)], {main.index, *self._tracks}
        if source.streams.subtitles:
            # A cue may lie anywhere in the file, and the audio must not wait for it or run ahead.
            reopened = opened.enter_context(open_video(self._path))
            supported = (each for each in reopened.streams.subtitles if _can_hold(file, each))
            subtitles = {each.index: _SubtitleTrack(each, file) for each in supported}
            remaining = chain.from_iterable(each.drain() for each in subtitles.values())
            sequences.append(chain(self._read(reopened, subtitles), remaining))
            kept.update(subtitles)

        covers: list[av.Packet[Any]] = []
        lost = [
            _track_name(each)
            for each in source.streams
            if not (each.index in kept or _copy_extra(self._path, each, file, covers))
        ]
        self._packets = chain(covers, heapq.merge(*sequences, key=_time_of))
        if file.format.name in _WITH_CHAPTERS:
            file.set_chapters(_chapters(source, self._start))
        else:
            lost += ["chapter"] * len(source.chapters())
        if first and Type.A53_CC in first.side_data:
            lost.append("closed-caption track")
        tone_mapped = first is not None and first.color_trc == PQ
        _report_losses(self._path, file.format.name, tuple(lost), tone_mapped)

    def _read(
        self, source: InputContainer, tracks: Mapping[int, _AudioTrack | _SubtitleTrack]
    ) -> Iterator[av.Packet[Any]]:
        for packet in _intact_packets(source) if tracks else ():
            if packet.stream and (track := tracks.get(packet.stream.index)) and packet.time_base:
                yield from track.remux(packet, round(self._start / packet.time_base))


class _AudioTrack:
    """One audio track: copied where players expect its codec, or else transcoded to `codec`."""

    def __init__(self, source: av.AudioStream, file: OutputContainer, codec: str) -> None:
        name, takes_any_codec = source.cctx.codec.name, file.format.name == "matroska"
        self._copied = name in (file.supported_codecs if takes_any_codec else _COPIED_AUDIO[codec])
        if self._copied:
            self._stream = file.add_stream_from_template(source)
        else:
            added = file.add_stream(codec, _SAMPLE_RATE, layout=f"{source.cctx.channels}c")
            self._stream = cast(av.AudioStream, added)
            self._stream.cctx.bit_rate = _BITRATE_PER_CHANNEL * source.cctx.channels
        self._stream.metadata.update(source.metadata)
        self._stream.disposition = source.disposition
        self._shift = 0
        self._last: tuple[int, int] | None = None

    def remux(self, packet: av.Packet[Any], start: int) -> Iterator[av.Packet[Any]]:
        timestamp = (packet.pts or 0) - start + self._shift
        # Timestamps can be missing, or restart where two files were joined.
        if self._last and timestamp <= self._last[0]:
            self._shift += 0 if packet.pts is None else sum(self._last) - timestamp
            timestamp = sum(self._last)
        packet.pts = packet.dts = timestamp
        self._last = timestamp, packet.duration or 1
        if self._copied:
            packet.stream = self._stream
            yield packet
            return
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                yield from self._stream.encode(cast(av.AudioFrame, frame))

    def flush(self) -> list[av.Packet[Any]]:
        return [] if self._copied else self._stream.encode(None)


class _SubtitleTrack:
    """One subtitle track, copied or converted to the container's text format."""

    def __init__(self, source: SubtitleStream, file: OutputContainer) -> None:
        copied, text = _SUBTITLE_SUPPORT[file.format.name]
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
        self._time_base, self._now = source.time_base or _MILLISECOND, 0
        self._one_at_a_time = text == "mov_text"
        self._active: list[tuple[int, bytes]] = []

    def remux(self, packet: av.Packet[Any], start: int) -> Iterator[av.Packet[Any]]:
        """The packet's cue, `start` ticks earlier. A cue that is over by then is dropped."""
        if packet.pts is None:
            return
        timestamp, duration = packet.pts - start, packet.duration or 0
        begins = max(timestamp, self._now)
        ends = timestamp + duration if 0 < duration * self._time_base < _MAX_CUE_SECONDS else begins
        if ends < begins:
            return
        yield from self._cues_until(begins)
        self._now = begins
        if not self._encoder:
            yield self._stamp(packet, ends)
        elif self._one_at_a_time:
            self._active += [(ends, line) for line in self._lines(packet)]
        else:
            yield from (self._encode(line, ends) for line in self._lines(packet))

    def drain(self) -> Iterator[av.Packet[Any]]:
        """The cues that are still active at the end of the track."""
        return self._cues_until(max((ends for ends, _ in self._active), default=0))

    def _cues_until(self, timestamp: int) -> Iterator[av.Packet[Any]]:
        """MP4 shows one cue at a time, so cues are joined for as long as they overlap."""
        while self._now < timestamp and (active := [e for e in self._active if e[0] > self._now]):
            ends = min(timestamp, *(ends for ends, _ in active))
            first, *others = (line for _, line in active)
            # The text is the ninth field of a line of ASS, which is FFmpeg's form for all cues.
            texts = (line.split(b",", 8)[-1] for line in others)
            yield self._encode(rb"\N".join([first, *texts]), ends)
            self._now, self._active = ends, active

    def _lines(self, packet: av.Packet[Any]) -> Iterator[bytes]:
        try:
            cues = self._decoder.decode(packet)
        except av.InvalidDataError:
            log.warning("a damaged subtitle at %.1f s is left out", self._now * self._time_base)
            return
        yield from (cue.ass for cue in cues if isinstance(cue, AssSubtitle) and cue.dialogue)

    def _encode(self, line: bytes, ends: int) -> av.Packet[Any]:
        assert self._encoder
        return self._stamp(self._encoder.encode_subtitle(SubtitleSet.create(line, 0, 0)), ends)

    def _stamp(self, packet: av.Packet[Any], ends: int) -> av.Packet[Any]:
        packet.stream, packet.time_base = self._stream, self._time_base
        packet.pts = packet.dts = self._now
        packet.duration = ends - self._now
        return packet


def _can_hold(file: OutputContainer, source: SubtitleStream) -> bool:
    """Whether the track can go into this container. Bitmap subtitles cannot become text."""
    copied, text = _SUBTITLE_SUPPORT.get(file.format.name, _SubtitleSupport())
    decoder = source.cctx and source.cctx.codec
    return bool(decoder and (decoder.name in copied or (text and decoder.text_sub)))


def _time_of(packet: av.Packet[Any]) -> float:
    return float((packet.pts or 0) * (packet.time_base or 0))


def _copy_extra(
    source: Path, stream: av.stream.Stream, file: OutputContainer, covers: list[av.Packet[Any]]
) -> bool:
    """Copy a timecode, attachment or cover; False if it is lost. An MP4's cover joins `covers`."""
    container, tags = file.format.name, stream.metadata
    if stream.type == "data":
        if "timecode" in tags and container in _WITH_CHAPTERS:
            file.metadata["timecode"] = tags["timecode"]
            # A track of several samples holds more than the timecode, and that is lost.
            return stream.frames == 1
        # An MP4 keeps its chapters' titles in a track.
        return 0 < stream.frames == len(stream.container.chapters())
    if stream.type == "attachment" and container == "matroska":
        file.add_stream_from_template(stream)
        return True
    kind = stream.cctx and _COVER_TYPES.get(stream.cctx.name)
    if not (kind and stream.disposition & _COVER and container in ("matroska", "mp4")):
        return False
    with open_video(source) as reopened:
        packet = next(reopened.demux(reopened.streams[stream.index]))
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


def _track_name(stream: av.stream.Stream) -> str:
    if stream.disposition & _COVER:
        return "cover picture"
    return _TRACK_NAMES.get(stream.type, "data track")


@lru_cache(maxsize=1)
def _report_losses(source: Path, container: str, lost: tuple[str, ...], tone_mapped: bool) -> None:
    """Cached, so that it logs once however many passes rate control makes."""
    if lost:
        counted = (f"{count} {kind}{'s' * (count > 1)}" for kind, count in Counter(lost).items())
        hint = "; an .mkv output holds more" * (container != "matroska" and bool({*lost} & _IN_MKV))
        log.warning("%s: left out: %s%s", source, ", ".join(counted), hint)
    if tone_mapped:
        log.info("%s: its HDR is tone-mapped for ordinary screens", source)


def _intact_packets(container: InputContainer) -> Iterator[av.Packet[Any]]:
    # Whoever reads the video reports a file that breaks off.
    with suppress(av.FFmpegError):
        yield from (packet for packet in demux(container) if packet.size)


def _first_frame(source: Path) -> av.VideoFrame | None:
    with open_video(source) as container:
        decoder = VideoDecoder(container, str(source))
        for packet in demux(container):
            for frame in decoder.decode(packet):
                return frame.decoded
    return None


def _has_frames_after(source: Path, seconds: float) -> bool:
    with open_video(source) as container:
        stream = main_video_stream(container, str(source))
        stamps = (each.pts or 0 for each in _intact_packets(container) if each.stream is stream)
        return any(timestamp * (stream.time_base or 0) > seconds for timestamp in stamps)
