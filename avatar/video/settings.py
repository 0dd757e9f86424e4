"""The user's choices for an encode. Nothing slow is imported here, so that help is instant."""

from argparse import Namespace
from typing import Final, NamedTuple

CODECS: Final = ("h264", "hevc", "vp9")
PRESETS: Final = (
    "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow",
)  # fmt: skip
CRF_RANGE: Final = (1, 51)
"""The best and the worst. At 0 x264 is lossless, and ignores regions of interest."""
FRAME_RATE: Final = 30
"""A recording's nominal frames per second, which is also the rate at which a window feeds it."""


class EncoderSettings(NamedTuple):
    """How to compress. With no `codec`, the output's name decides.

    `crf` is the constant rate factor, lower being better; a `bitrate` in kilobits per second
    overrides it. A `uniform` encode has no regions of interest.
    """

    codec: str | None = None
    preset: str = "veryfast"
    crf: float = 23
    bitrate: float | None = None
    uniform: bool = False


def encoder_settings(options: Namespace) -> EncoderSettings:
    """What the command line's options ask for."""
    return EncoderSettings(*(getattr(options, name) for name in EncoderSettings._fields))
