"""Containers and encoders, with the settings under which each heeds regions."""

from pathlib import Path
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.sources.stream import without_secrets
from avatar.video.coding import CODECS, CRFS, PRESETS, Coding

Options = dict[str, str]


class Format(NamedTuple):
    """A container and its codec, each with FFmpeg's options, and the codec for sound."""

    container: str
    container_options: Options
    codec: str
    codec_options: Options
    pixels: str = "yuv420p"
    sound: str = "aac"


# Fragments of half a second, which play without an index. A clean end makes a plain MP4 of them.
FRAGMENTS: Final = {
    "movflags": "hybrid_fragmented",
    "frag_duration": "500000",
    "flush_packets": "1",
}
CLUSTERS: Final = {"cluster_time_limit": "500", "flush_packets": "1"}


class _Container(NamedTuple):
    name: str
    codecs: tuple[str, ...]
    options: Options
    sound: str = "aac"


_H26X = CODECS[:2]
_TRANSPORT = _Container("mpegts", _H26X, {})
_FLASH = _Container("flv", CODECS[:1], {"flvflags": "no_duration_filesize"})
FILES: Final = {
    ".mp4": _Container("mp4", CODECS, FRAGMENTS),
    ".mov": _Container("mov", _H26X, FRAGMENTS),
    ".mkv": _Container("matroska", CODECS, CLUSTERS),
    ".webm": _Container("webm", ("vp9",), CLUSTERS, "libopus"),
    ".ts": _TRANSPORT,
}
STREAMS: Final = {
    "rtmp": _FLASH,
    "rtmps": _FLASH,
    "rtsp": _Container("rtsp", _H26X, {"rtsp_transport": "tcp"}),
    "rtp": _Container("rtp_mpegts", _H26X, {}),
    "udp": _TRANSPORT,
    "tcp": _TRANSPORT,
}


def choose_format(output: Path | str, coding: Coding, *, live: bool = False) -> Format:
    """The format for a file or a URL. A `live` one holds no frames back."""
    if isinstance(output, Path):
        name, container = str(output), FILES[output.suffix.lower()]
    else:
        name, scheme = without_secrets(output), output.partition(":")[0]
        if scheme not in STREAMS:
            raise UsageError(f"{name}: cannot send there; use {' or '.join(STREAMS)}")
        container = STREAMS[scheme]
    codec = coding.codec or container.codecs[0]
    if codec not in container.codecs:
        raise UsageError(f"{name}: cannot hold {codec}; use {' or '.join(container.codecs)}")
    encoder, options = _ENCODERS[codec](coding, live)
    options |= _amount(coding, live)
    return Format(container.name, container.options, encoder, options, sound=container.sound)


def _amount(coding: Coding, live: bool) -> Options:
    if coding.bitrate is None:
        return {}
    bits = str(round(coding.bitrate * 1000))
    return {"b": bits} | ({"maxrate": bits, "bufsize": bits} if live else {})


def _x26x(coding: Coding, live: bool) -> Options:
    options = {"preset": coding.preset} | ({"tune": "zerolatency"} if live else {})
    return options | ({} if coding.bitrate else {"crf": f"{coding.crf:.2f}"})


def _x264(coding: Coding, live: bool) -> tuple[str, Options]:
    # Regions ride on adaptive quantisation, which the fastest preset turns off.
    return "libx264", _x26x(coding, live) | {"aq-mode": "1"}


def _x265(coding: Coding, live: bool) -> tuple[str, Options]:
    return "libx265", _x26x(coding, live) | {"x265-params": "aq-mode=1:log-level=none"}


def _vp9(coding: Coding, live: bool) -> tuple[str, Options]:
    # libvpx heeds regions only in real time, at speed 5 or more, without adaptive quantisation.
    speed = max(5, 8 - PRESETS.index(coding.preset))
    options = {"deadline": "realtime", "cpu-used": str(speed), "aq-mode": "0", "row-mt": "1"}
    quality = {} if coding.bitrate else {"crf": str(round(coding.crf * 63 / CRFS[1])), "b": "0"}
    return "libvpx-vp9", options | quality | {"lag-in-frames": "0"}


_ENCODERS = dict(zip(CODECS, (_x264, _x265, _vp9), strict=True))
