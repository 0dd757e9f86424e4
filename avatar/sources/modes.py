"""Asking each system for a camera's sizes and rates, which OpenCV cannot list."""

import os
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import count
from typing import NamedTuple


class Offer(NamedTuple):
    """A size in pixels and a rate, and whether they are for motion JPEG."""

    width: int
    height: int
    rate: float
    jpeg: bool = False


class _Request(NamedTuple):
    """A Video4Linux request that lists things: its number, and its record's size in bytes."""

    number: int
    size: int


# From the kernel's videodev2.h. Each record is a row of 32-bit words that starts with an index.
_FORMATS, _SIZES, _INTERVALS = _Request(2, 64), _Request(74, 44), _Request(75, 52)
_CAPTURE = _DISCRETE = 1
_MJPG = int.from_bytes(b"MJPG", "little")
# What to offer of a camera that takes any size in a range.
_COMMON_SIZES = ((640, 480), (1280, 720), (1920, 1080))


def offers(device: str) -> list[Offer]:
    """What the camera that the system calls `device` can give; nothing if it will not say."""
    asking = {"win32": _ask_directshow, "darwin": _ask_avfoundation}
    try:
        return list(asking.get(sys.platform, _ask_video4linux)(device))
    except OSError:
        return []


def _ask_video4linux(path: str) -> Iterator[Offer]:
    ioctl, handle = import_module("fcntl").ioctl, os.open(path, os.O_RDONLY)

    def listed(request: _Request, *about: int) -> Iterator[tuple[int, ...]]:
        code = 3 << 30 | request.size << 16 | ord("V") << 8 | request.number
        # The driver ends a list by refusing the next index.
        with suppress(OSError):
            for index in count():
                asked = struct.pack(f"{1 + len(about)}I", index, *about).ljust(request.size, b"\0")
                yield struct.unpack(f"{request.size // 4}I", ioctl(handle, code, asked))

    try:
        for record in listed(_FORMATS, _CAPTURE):
            yield from _offers_in(record[11], listed)
    finally:
        os.close(handle)


def _offers_in(form: int, listed: Callable[..., Iterator[tuple[int, ...]]]) -> Iterator[Offer]:
    for _, _, kind, *numbers in listed(_SIZES, form):
        for size in [tuple(numbers[:2])] if kind == _DISCRETE else _sizes_within(*numbers[:5]):
            # A range of intervals starts with its shortest, in the place of a single one.
            for record in listed(_INTERVALS, form, *size):
                seconds, frames = record[5:7]
                if seconds:
                    yield Offer(size[0], size[1], frames / seconds, form == _MJPG)


def _sizes_within(narrow: int, wide: int, _: int, low: int, high: int) -> list[tuple[int, ...]]:
    common = [(w, h) for w, h in _COMMON_SIZES if narrow <= w <= wide and low <= h <= high]
    return [*common, (wide, high)]


def _ask_directshow(device: str) -> Iterator[Offer]:
    import av

    # FFmpeg knows a device by its display name, with underscores for colons. It writes the list
    # to its log, and then refuses to open the device.
    name = f"@device_pnp_{device}".replace(":", "_") if device.startswith("\\\\") else device
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as logged, suppress(av.FFmpegError):
            av.open(f"video={name}", format="dshow", options={"list_options": "true"}).close()
    finally:
        av.logging.set_level(level)
    return directshow_offers("".join(message for _, _, message in logged))


def directshow_offers(listing: str) -> Iterator[Offer]:
    """Read FFmpeg's list, which gives each format's least and greatest size and rate."""
    for form, width, height, rate in re.findall(
        r"=(\w+)\s+min s=\S+ fps=\S+ max s=(\d+)x(\d+) fps=([\d.]+)", listing
    ):
        yield Offer(int(width), int(height), float(rate), form == "mjpeg")


def _ask_avfoundation(identity: str) -> Iterator[Offer]:
    # These bindings come with the library that lists the cameras.
    device = import_module("AVFoundation").AVCaptureDevice.deviceWithUniqueID_(identity)
    size_of = import_module("CoreMedia").CMVideoFormatDescriptionGetDimensions
    for form in device.formats() if device else ():
        size = size_of(form.formatDescription())
        for rates in form.videoSupportedFrameRateRanges():
            yield Offer(size.width, size.height, rates.maxFrameRate())
