"""Which cameras there are, and which one the user means. `capture.py` reads them."""

import os
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum, auto
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from avatar.errors import UsageError

# MERGED from avatar.sources.modes:
# Asking each system for a camera's sizes and rates, which OpenCV cannot list.


class DriverMode(NamedTuple):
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


def driver_modes(device: str) -> list[DriverMode]:
    """What the camera that the system calls `device` can give; nothing if it will not say."""
    asking = {"win32": _ask_directshow, "darwin": _ask_avfoundation}
    try:
        return list(asking.get(sys.platform, _ask_video4linux)(device))
    except OSError:
        return []


def _ask_video4linux(path: str) -> Iterator[DriverMode]:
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


def _offers_in(form: int, listed: Callable[..., Iterator[tuple[int, ...]]]) -> Iterator[DriverMode]:
    for _, _, kind, *numbers in listed(_SIZES, form):
        for size in [tuple(numbers[:2])] if kind == _DISCRETE else _sizes_within(*numbers[:5]):
            # A range of intervals starts with its shortest, in the place of a single one.
            for record in listed(_INTERVALS, form, *size):
                seconds, frames = record[5:7]
                if seconds:
                    yield DriverMode(size[0], size[1], frames / seconds, form == _MJPG)


def _sizes_within(narrow: int, wide: int, _: int, low: int, high: int) -> list[tuple[int, ...]]:
    common = [(w, h) for w, h in _COMMON_SIZES if narrow <= w <= wide and low <= h <= high]
    return [*common, (wide, high)]


def _ask_directshow(device: str) -> Iterator[DriverMode]:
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
    return parse_directshow_modes("".join(message for _, _, message in logged))


def parse_directshow_modes(listing: str) -> Iterator[DriverMode]:
    """Read FFmpeg's list, which gives each format's least and greatest size and rate."""
    for form, width, height, rate in re.findall(
        r"=(\w+)\s+min s=\S+ fps=\S+ max s=(\d+)x(\d+) fps=([\d.]+)", listing
    ):
        yield DriverMode(int(width), int(height), float(rate), form == "mjpeg")


def _ask_avfoundation(identity: str) -> Iterator[DriverMode]:
    # These bindings come with the library that lists the cameras.
    device = import_module("AVFoundation").AVCaptureDevice.deviceWithUniqueID_(identity)
    size_of = import_module("CoreMedia").CMVideoFormatDescriptionGetDimensions
    for form in device.formats() if device else ():
        size = size_of(form.formatDescription())
        for rates in form.videoSupportedFrameRateRanges():
            yield DriverMode(size.width, size.height, rates.maxFrameRate())


if TYPE_CHECKING:
    from cv2_enumerate_cameras.camera_info import CameraInfo

DEFAULT_CAMERA: Final = "camera"

# The drivers that `--webcam` writes to, by the names that they have unless the user changes them.
_LOOPBACK_NAME = re.compile(r"(?i)\bobs\b.*cam|unity video capture|dummy video|loopback")
_VIRTUAL_NAME = re.compile(
    r"(?i)virtual|\bvcam|\bndi\b|snap camera|manycam|droidcam|iriun|\bcamo\b|mmhmm|nvidia broadcast"
)
_PHONE_NAME = re.compile(r"(?i)iphone|ipad|desk view")
_VIDEO4LINUX = Path("/sys/class/video4linux")
_OBS_ON_MACOS = "7626645E-4425-469E-9D8B-97E0FA59AC75"
_VIRTUAL_TRANSPORT = int.from_bytes(b"virt")


class CameraKind(IntEnum):
    """What a camera is, from the best default to the worst."""

    PHYSICAL = auto()
    PHONE = auto()
    """A Continuity Camera, which a Mac lists whenever its owner's phone is near."""
    VIRTUAL = auto()
    SUSPENDED = auto()
    """A laptop's own, with the lid shut."""
    LOOPBACK = auto()
    """A virtual camera that Mien's own output can go to. It is never the default."""


class CameraDevice(NamedTuple):
    """A camera that the system lists. `path` is its device file, on Linux.

    The number can change whenever it is plugged in. `hardware` is its maker, model and, on Linux,
    serial number; `socket` is the system's name for where it is plugged in.
    """

    number: int
    name: str
    path: str | None
    hardware: str = ""
    socket: str = ""
    kind: CameraKind = CameraKind.PHYSICAL

    def __str__(self) -> str:
        return f"camera {self.number} ({self.name})"


class CameraMode(NamedTuple):
    """A picture's size in pixels, and frames a second."""

    width: int
    height: int
    rate: float

    def __str__(self) -> str:
        return f"{self.width}x{self.height}@{self.rate:g}"


DEFAULT_MODE: Final = CameraMode(1280, 720, 30)


def backend() -> int:
    """OpenCV's number for this system's cameras. It is loaded only when one is wanted."""
    import cv2

    # DirectShow, unlike Media Foundation, lists virtual cameras and honours the request for MJPG.
    others = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}
    return others.get(sys.platform, cv2.CAP_V4L2)


def list_cameras() -> list[CameraDevice]:
    """The cameras that are plugged in, lowest number first."""
    from cv2_enumerate_cameras import enumerate_cameras

    return sorted(map(_described, enumerate_cameras(backend())), key=lambda each: each.number)


def camera_modes(camera: CameraDevice) -> list[CameraMode]:
    """The modes that the camera offers, smallest first; none if the system will not say.

    It does not start the camera, or disturb whoever is using it.
    """
    offers = driver_modes(camera.path or camera.socket or camera.name)
    # Mien asks for motion JPEG, so where there is any the other formats are out of reach.
    reached = [each for each in offers if each.jpeg] or offers
    return sorted({CameraMode(each.width, each.height, round(each.rate, 2)) for each in reached})


def find_camera(wanted: str, cameras: list[CameraDevice]) -> CameraDevice | None:
    """The camera with this number, device file, name, or part of a name in any case.

    `DEFAULT_CAMERA` is the first of the best `CameraKind`.
    """
    if wanted == DEFAULT_CAMERA:
        eligible = (each for each in cameras if each.kind != CameraKind.LOOPBACK)
        return min(eligible, key=lambda each: each.kind, default=None)
    if wanted.isdecimal():
        return next((each for each in cameras if str(each.number) == wanted), None)
    folded, device = wanted.casefold(), os.path.realpath(wanted)
    exact = [each for each in cameras if each.name.casefold() == folded or each.path == device]
    matches = exact or [each for each in cameras if folded in each.name.casefold()]
    if len({each.name for each in matches}) > 1:
        raise UsageError(f"{wanted}: could be {' or '.join(map(str, matches))}")
    return matches[0] if matches else None


def reidentify_camera(
    lost: CameraDevice, before: list[CameraDevice], now: list[CameraDevice]
) -> CameraDevice | None:
    """The same camera under whatever number it has `now`. `before` lists those that stood by it.

    Two of one model with no serial number differ only in their sockets.
    """
    alike = [each for each in now if (each.name, each.hardware) == (lost.name, lost.hardware)]
    taken = {each.socket for each in before if each.name == lost.name}
    stayed = [each for each in alike if each.socket == lost.socket]
    found = stayed or [each for each in alike if each.socket not in taken]
    if len(found) > 1:
        found = [each for each in stayed if each.number == lost.number]
    return found[0] if found else None


def _described(info: CameraInfo) -> CameraDevice:
    # The name is missing while a camera is being unplugged.
    name, hardware = info.name or "", f"{info.vid}:{info.pid}"
    kind = _kind_by_name(name)
    if sys.platform != "linux":
        path = info.path or ""
        told = _macos_kind(path) if sys.platform == "darwin" else _windows_kind(info)
        return CameraDevice(info.index, name, None, hardware, path, max(kind, told))
    node = _VIDEO4LINUX / f"video{info.index}"
    socket = (node / "device").resolve()
    # A colour and an infrared sensor can share a name and a serial number, but not these two.
    for mark in (socket.parent / "serial", socket / "bInterfaceNumber", node / "index"):
        with suppress(OSError):
            hardware += f":{mark.read_text(errors='replace').strip()}"
    # v4l2loopback's devices are on no bus, and take any name.
    if node.resolve().match("devices/virtual/*/*"):
        kind = CameraKind.LOOPBACK
    return CameraDevice(info.index, name, info.path, hardware, str(socket), kind)


def _kind_by_name(name: str) -> CameraKind:
    names = {
        CameraKind.LOOPBACK: _LOOPBACK_NAME,
        CameraKind.VIRTUAL: _VIRTUAL_NAME,
        CameraKind.PHONE: _PHONE_NAME,
    }
    return next(
        (kind for kind, pattern in names.items() if pattern.search(name)), CameraKind.PHYSICAL
    )


def _macos_kind(identity: str) -> CameraKind:
    if identity == _OBS_ON_MACOS:
        return CameraKind.LOOPBACK
    device = import_module("AVFoundation").AVCaptureDevice.deviceWithUniqueID_(identity)
    if device is None or device.isSuspended():
        return CameraKind.SUSPENDED
    if device.isContinuityCamera():
        return CameraKind.PHONE
    return (
        CameraKind.VIRTUAL if device.transportType() == _VIRTUAL_TRANSPORT else CameraKind.PHYSICAL
    )


def _windows_kind(info: CameraInfo) -> CameraKind:
    # A DirectShow filter that is only software has no device path, and these two buses no wires.
    on_a_bus = info.path and not re.match(r"(?i)\W+(root|swd)#", info.path)
    return CameraKind.PHYSICAL if on_a_bus or info.vid else CameraKind.VIRTUAL
