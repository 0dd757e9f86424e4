"""Containers and encoders, with the settings under which each heeds regions."""

from fractions import Fraction
from pathlib import Path
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.video.settings import CODECS, CRF_RANGE, PRESETS, EncoderSettings

Options = dict[str, str]


class RoiResponse(NamedTuple):
    """How an encoder takes regions.

    Offsets are multiplied by `gain` to do what they do in x264, after rounding to `step`. An
    encoder that `masks` adds offsets of its own, by each block's variance.
    """

    gain: float = 1
    step: float = 0.01
    masks: bool = False


class OutputFormat(NamedTuple):
    """A container and its codec, each with FFmpeg's options, and the codec for sound.

    Without a `response` no regions are sent.
    """

    container: str
    container_options: Options
    codec: str
    codec_options: Options
    pixels: str = "yuv420p"
    audio: str = "aac"
    response: RoiResponse | None = None


class _Container(NamedTuple):
    name: str
    codecs: tuple[str, ...]
    options: Options
    live_options: Options
    audio: str = "aac"


# Fragments of half a second, which play without an index. A clean end makes a plain MP4 of them.
FRAGMENTS: Final = {
    "movflags": "hybrid_fragmented",
    "frag_duration": "500000",
    "flush_packets": "1",
}
CLUSTERS: Final = {"cluster_time_limit": "500", "flush_packets": "1"}
REGIONS_ALONE: Final = {"aq-mode": "1", "aq-strength": "0.001"}
"""Regions ride on x264's adaptive quantisation, which its fastest preset turns off."""

_INDEX_FIRST = {"movflags": "faststart"}
# The header waits for the first fragment, or reordered frames would make the video start late.
_REORDERED_FRAGMENTS = FRAGMENTS | {"movflags": "hybrid_fragmented+delay_moov"}
_H26X = CODECS[:2]
FILE_CONTAINERS: Final = {
    ".mp4": _Container("mp4", CODECS, _INDEX_FIRST, _REORDERED_FRAGMENTS),
    ".mov": _Container("mov", _H26X, _INDEX_FIRST, _REORDERED_FRAGMENTS),
    ".mkv": _Container("matroska", CODECS, {}, CLUSTERS),
    ".webm": _Container("webm", ("vp9",), {}, CLUSTERS, "libopus"),
    ".ts": _Container("mpegts", _H26X, {}, {"flush_packets": "1"}),
}

# In microseconds: a receiver's silence is a fault after the first, and the pictures wait for
# sound no longer than the second.
_WAIT, _DELAY = "10000000", "500000"
_PROMPT = {"max_interleave_delta": _DELAY, "flush_packets": "1"}
_SENDING = _PROMPT | {"rw_timeout": _WAIT}
_FLASH = _Container("flv", CODECS[:1], {}, _SENDING | {"flvflags": "no_duration_filesize"})
_STREAMS = {
    "rtmp": _FLASH,
    "rtmps": _FLASH._replace(live_options=_FLASH.live_options | {"tls_verify": "1"}),
    "rtsp": _Container("rtsp", _H26X, {}, _PROMPT | {"rtsp_transport": "tcp", "timeout": _WAIT}),
    "rtp": _Container("rtp_mpegts", _H26X, {}, _SENDING),
    # Receivers expect seven whole transport packets in a datagram.
    "udp": _Container("mpegts", _H26X, {}, _SENDING | {"pkt_size": "1316"}),
    "tcp": _Container("mpegts", _H26X, {}, _SENDING),
}
_SECONDS_TO_JOIN = 2


def choose_format(
    output: Path | str,
    coding: EncoderSettings,
    *,
    live: bool = False,
    rate: Fraction = Fraction(30),
) -> OutputFormat:
    """The format for a file, which if `live` can be cut off anywhere, or for a URL."""
    sent = isinstance(output, str)
    if isinstance(output, Path):
        name, container = str(output), FILE_CONTAINERS[output.suffix.lower()]
    elif (scheme := output.partition(":")[0]) in _STREAMS:
        name, container = output, _STREAMS[scheme]
    else:
        raise UsageError(f"{output}: cannot send there; use {', '.join(_STREAMS)}")
    codec = coding.codec or container.codecs[0]
    if codec not in container.codecs:
        raise UsageError(f"{name}: cannot hold {codec}; use {' or '.join(container.codecs)}")
    encoder, options, response = _ENCODERS[codec](coding, sent)
    if coding.bitrate:
        options["b"] = bits = str(round(coding.bitrate * 1000))
        if live or sent:
            options |= {"minrate": bits, "maxrate": bits, "bufsize": bits}
        elif encoder == "libx264":
            # By default its rate control starts low, and takes a minute to catch up.
            options["x264-params"] += ":ratetol=0.1"
    if sent:
        options["g"] = str(round(_SECONDS_TO_JOIN * rate))
    return OutputFormat(
        container.name,
        container.live_options if live or sent else container.options,
        encoder,
        options,
        audio=container.audio,
        response=None if coding.uniform else response,
    )


def _x26x(coding: EncoderSettings, sent: bool) -> Options:
    # PyAV's default is threads by slices, which hold no frames back but cost bits.
    pace = {"tune": "zerolatency"} if sent else {"thread_type": "frame"}
    quality = {} if coding.bitrate else {"crf": f"{coding.crf:.2f}"}
    return {"preset": coding.preset} | pace | quality


def _x264(coding: EncoderSettings, sent: bool) -> tuple[str, Options, RoiResponse]:
    masks = coding.preset != PRESETS[0]
    # Its look-ahead for AVX-512 reads memory that it has not written, so two runs would differ.
    options = _x26x(coding, sent) | {"x264-params": "cpu-independent=1"}
    return "libx264", options | ({} if masks else REGIONS_ALONE), RoiResponse(masks=masks)


def _x265(coding: EncoderSettings, sent: bool) -> tuple[str, Options, RoiResponse]:
    # The two fastest presets turn adaptive quantisation off, and regions with it.
    own = "aq-mode=2:aq-strength=1:info=0:log-level=none"
    return "libx265", _x26x(coding, sent) | {"x265-params": own}, RoiResponse(gain=1.4)


def _vp9(coding: EncoderSettings, sent: bool) -> tuple[str, Options, RoiResponse]:
    # libvpx heeds regions only in real time, at speed 5 or more, without adaptive quantisation.
    speed = max(5, 8 - PRESETS.index(coding.preset))
    options = {"deadline": "realtime", "cpu-used": str(speed), "aq-mode": "0", "row-mt": "1"}
    quality = (
        {} if coding.bitrate else {"crf": str(round(coding.crf * 63 / CRF_RANGE[1])), "b": "0"}
    )
    # It has room for eight levels.
    return "libvpx-vp9", options | quality | {"lag-in-frames": "0"}, RoiResponse(gain=2.2, step=2)


_ENCODERS = dict(zip(CODECS, (_x264, _x265, _vp9), strict=True))
