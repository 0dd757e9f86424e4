"""The options of the commands that compress video."""

import argparse

from avatar.app.options.common import between
from avatar.video.settings import CODECS, CRF_RANGE, PRESETS, EncoderSettings

_BITRATES = (5, 500_000)


def add_coding(parser: argparse.ArgumentParser) -> None:
    """Add the options that `coding_of` reads."""
    usual, add = EncoderSettings(), parser.add_argument
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--crf",
        type=between(*CRF_RANGE),
        default=usual.crf,
        metavar="N",
        help=f"the faces' quality, from {CRF_RANGE[0]}, the best, to {CRF_RANGE[1]} (default: {usual.crf})",
    )
    amount.add_argument(
        "--bitrate",
        type=between(*_BITRATES),
        metavar="KBPS",
        help="the video's kilobits a second, without the sound",
    )
    add("--codec", choices=CODECS, help="default: h264, and vp9 for .webm")
    add(
        "--preset",
        choices=PRESETS,
        default=usual.preset,
        metavar="NAME",
        help=f"from {PRESETS[0]} to {PRESETS[-1]}, as in x264 (default: {usual.preset})",
    )
    add("--uniform", action="store_true", help="a plain encode, which does not favour faces")


def coding_of(options: argparse.Namespace) -> EncoderSettings:
    """What the options ask for."""
    return EncoderSettings(*(getattr(options, name) for name in EncoderSettings._fields))
