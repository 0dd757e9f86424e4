"""Containers and encoders, with the options under which each honours regions of interest (ROI)."""

from fractions import Fraction
from pathlib import Path
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.video.settings import CODECS, CRF_RANGE, PRESETS, EncoderSettings

_Options = dict[str, str]


class RoiResponse(NamedTuple):
    """How an encoder responds to the quantiser offsets of an ROI map.

    Offsets are rounded to `step`, then multiplied by `gain` to have the effect that they have in
    x264. With `variance_aq`, the encoder's adaptive quantisation adds offsets of its own, by each
    block's variance.
    """

    gain: float = 1
    step: float = 0.01
    variance_aq: bool = False


class OutputFormat(NamedTuple):
    """A container and a video codec, each with its FFmpeg options, and the audio codec.

    Without a `roi_response`, the encoder is given no ROI map.
    """

    container: str
    container_options: _Options
    codec: str
    codec_options: _Options
    pixel_format: str = "yuv420p"
    audio: str = "aac"
    roi_response: RoiResponse | None = None


class _Container(NamedTuple):
    name: str
    codecs: tuple[str, ...]
    options: _Options
    live_options: _Options
    audio: str = "aac"


# Fragments of half a second, which play without an index. A clean end makes a plain MP4 of them.
# The header waits for the first, or reordered frames and AAC's priming would make a track late.
FRAGMENTED_MP4: Final = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "500000",
    "flush_packets": "1",
}
LIVE_MATROSKA: Final = {"cluster_time_limit": "500", "flush_packets": "1"}
SHORT_INTERLEAVE: Final = {"max_interleave_delta": "500000"}
"""Video waits no more than half a second for audio that is late."""
ROI_ONLY_AQ: Final = {"aq-mode": "1", "aq-strength": "0.001"}
"""x264 applies ROI through adaptive quantisation, which its fastest preset turns off."""

_FASTSTART = {"movflags": "faststart"}
_H26X = CODECS[:2]
FILE_CONTAINERS: Final = {
    ".mp4": _Container("mp4", CODECS, _FASTSTART, FRAGMENTED_MP4),
    ".mov": _Container("mov", _H26X, _FASTSTART, FRAGMENTED_MP4),
    ".mkv": _Container("matroska", CODECS, {}, LIVE_MATROSKA),
    ".webm": _Container("webm", ("vp9",), {}, LIVE_MATROSKA, "libopus"),
    ".ts": _Container("mpegts", _H26X, {}, {"flush_packets": "1"}),
}

# In microseconds: how long a receiver may be silent.
_SEND_TIMEOUT = "10000000"
_LOW_LATENCY = SHORT_INTERLEAVE | {"flush_packets": "1"}
_NETWORK = _LOW_LATENCY | {"rw_timeout": _SEND_TIMEOUT}
_FLV = _Container("flv", CODECS[:1], {}, _NETWORK | {"flvflags": "no_duration_filesize"})
_URL_CONTAINERS = {
    "rtmp": _FLV,
    "rtmps": _FLV._replace(live_options=_FLV.live_options | {"tls_verify": "1"}),
    "rtsp": _Container(
        "rtsp", _H26X, {}, _LOW_LATENCY | {"rtsp_transport": "tcp", "timeout": _SEND_TIMEOUT}
    ),
    "rtp": _Container("rtp_mpegts", _H26X, {}, _NETWORK),
    # Receivers expect seven whole transport packets in a datagram.
    "udp": _Container("mpegts", _H26X, {}, _NETWORK | {"pkt_size": "1316"}),
    "tcp": _Container("mpegts", _H26X, {}, _NETWORK),
}
_KEYFRAME_SECONDS = 2


def choose_format(
    output: Path | str,
    settings: EncoderSettings,
    *,
    live: bool = False,
    rate: Fraction = Fraction(30),
) -> OutputFormat:
    """The format for a URL or a file. A `live` file stays playable if it is cut off anywhere."""
    is_stream = isinstance(output, str)
    if isinstance(output, Path):
        name, container = str(output), FILE_CONTAINERS[output.suffix.lower()]
    elif (scheme := output.partition(":")[0]) in _URL_CONTAINERS:
        name, container = output, _URL_CONTAINERS[scheme]
    else:
        raise UsageError(f"{output}: cannot send there; use {', '.join(_URL_CONTAINERS)}")
    codec = settings.codec or container.codecs[0]
    if codec not in container.codecs:
        raise UsageError(f"{name}: cannot hold {codec}; use {' or '.join(container.codecs)}")
    encoder, options, roi_response = _ENCODERS[codec](settings, is_stream)
    if settings.bitrate:
        options["b"] = bits = str(round(settings.bitrate * 1000))
        if live or is_stream:
            options |= {"minrate": bits, "maxrate": bits, "bufsize": bits}
        elif encoder == "libx264":
            # By default its rate control starts low, and takes a minute to catch up.
            options["x264-params"] += ":ratetol=0.1"
    if is_stream:
        options["g"] = str(round(_KEYFRAME_SECONDS * rate))
    return OutputFormat(
        container.name,
        container.live_options if live or is_stream else container.options,
        encoder,
        options,
        audio=container.audio,
        roi_response=None if settings.uniform else roi_response,
    )


def _x26x_options(settings: EncoderSettings, is_stream: bool) -> _Options:
    # PyAV's default is slice threading, which adds no latency but costs bits.
    latency = {"tune": "zerolatency"} if is_stream else {"thread_type": "frame"}
    quality = {} if settings.bitrate else {"crf": f"{settings.crf:.2f}"}
    return {"preset": settings.preset} | latency | quality


def _x264(settings: EncoderSettings, is_stream: bool) -> tuple[str, _Options, RoiResponse]:
    variance_aq = settings.preset != PRESETS[0]
    # x264's look-ahead for AVX-512 reads memory that it has not written, so two runs would differ.
    options = _x26x_options(settings, is_stream) | {"x264-params": "cpu-independent=1"}
    options |= {} if variance_aq else ROI_ONLY_AQ
    return "libx264", options, RoiResponse(variance_aq=variance_aq)


def _x265(settings: EncoderSettings, is_stream: bool) -> tuple[str, _Options, RoiResponse]:
    # The two fastest presets turn adaptive quantisation off, and ROI with it.
    parameters = "aq-mode=2:aq-strength=1:info=0:log-level=none"
    options = _x26x_options(settings, is_stream) | {"x265-params": parameters}
    return "libx265", options, RoiResponse(gain=1.4)


def _vp9(settings: EncoderSettings, is_stream: bool) -> tuple[str, _Options, RoiResponse]:
    # libvpx honours ROI only in real time, at speed 5 or more, without adaptive quantisation.
    speed = max(5, 8 - PRESETS.index(settings.preset))
    options = {"deadline": "realtime", "cpu-used": str(speed), "aq-mode": "0", "row-mt": "1"}
    crf = round(settings.crf * 63 / CRF_RANGE[1])
    quality = {} if settings.bitrate else {"crf": str(crf), "b": "0"}
    # VP9 has eight segments, so eight distinct offsets.
    return "libvpx-vp9", options | quality | {"lag-in-frames": "0"}, RoiResponse(gain=2.2, step=2)


_ENCODERS = dict(zip(CODECS, (_x264, _x265, _vp9), strict=True))
