"""Enumerating cameras and their modes, and finding the one that the user means.

OpenCV cannot list modes, so they come from Video4Linux, DirectShow or AVFoundation. `capture.py`
reads the cameras.
"""

import os
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum, auto
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

from avatar.errors import UsageError

if TYPE_CHECKING:
    from cv2_enumerate_cameras.camera_info import CameraInfo

DEFAULT_CAMERA: Final = "camera"

_VIDEO4LINUX = Path("/sys/class/video4linux")
_MACOS_OBS_ID = "7626645E-4425-469E-9D8B-97E0FA59AC75"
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


_NAME_PATTERNS = {
    # The drivers that `--webcam` writes to, by their default names.
    CameraKind.LOOPBACK: r"\bobs\b.*cam|unity video capture|dummy video|loopback",
    CameraKind.VIRTUAL: r"virtual|\bvcam|\bndi\b|snap camera|manycam|droidcam|iriun|\bcamo\b|mmhmm"
    r"|nvidia broadcast",
    CameraKind.PHONE: r"iphone|ipad|desk view",
}


class CameraDevice(NamedTuple):
    """A camera that the OS lists. `path` is its device file, on Linux.

    The number can change whenever it is plugged in. `hardware_id` is its vendor, product and, on
    Linux, serial number; `port` is the OS's name for where it is plugged in.
    """

    number: int
    name: str
    path: str | None
    hardware_id: str = ""
    port: str = ""
    kind: CameraKind = CameraKind.PHYSICAL

    def __str__(self) -> str:
        return f"camera {self.number} ({self.name})"


class CameraMode(NamedTuple):
    """A frame size in pixels, and a rate in frames per second."""

    width: int
    height: int
    rate: float

    def __str__(self) -> str:
        return f"{self.width}x{self.height}@{self.rate:g}"


DEFAULT_MODE: Final = CameraMode(1280, 720, 30)


class DriverMode(NamedTuple):
    """A mode as the driver lists it, and whether its pixel format is motion JPEG."""

    width: int
    height: int
    rate: float
    jpeg: bool = False


# The `VIDIOC_` ioctls of the kernel's videodev2.h: each one's number, and its struct's size in
# bytes. A struct is a row of 32-bit words that starts with an index.
_ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = (2, 64), (74, 44), (75, 52)
_CAPTURE = _DISCRETE = 1
_MJPG = int.from_bytes(b"MJPG", "little")
# What to offer of a camera that takes any size in a range.
_COMMON_SIZES = ((640, 480), (1280, 720), (1920, 1080))


def backend() -> int:
    """OpenCV's capture backend for this OS. OpenCV is imported only when a camera is wanted."""
    import cv2

    # DirectShow, unlike Media Foundation, lists virtual cameras and honours the request for MJPG.
    others = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}
    return others.get(sys.platform, cv2.CAP_V4L2)


def list_cameras() -> list[CameraDevice]:
    """The cameras that are plugged in, lowest number first."""
    from cv2_enumerate_cameras import enumerate_cameras

    return sorted(map(_describe, enumerate_cameras(backend())), key=lambda each: each.number)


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
    """The `lost` camera among those listed `now`. `before` is the list that it was last in.

    Two cameras of one model with no serial number differ only in their ports.
    """
    same_model = [
        each for each in now if (each.name, each.hardware_id) == (lost.name, lost.hardware_id)
    ]
    taken = {each.port for each in before if each.name == lost.name}
    same_port = [each for each in same_model if each.port == lost.port]
    found = same_port or [each for each in same_model if each.port not in taken]
    if len(found) > 1:
        found = [each for each in same_port if each.number == lost.number]
    return found[0] if found else None


def camera_modes(camera: CameraDevice) -> list[CameraMode]:
    """The modes that the camera offers, smallest first; none if the system will not say.

    It does not start the camera, or disturb whoever is using it.
    """
    queries = {"win32": _directshow_modes, "darwin": _avfoundation_modes}
    query = queries.get(sys.platform, _v4l2_modes)
    try:
        modes = list(query(camera.path or camera.port or camera.name))
    except OSError:
        return []
    # Mien asks for motion JPEG, so where there is any the other formats are out of reach.
    reachable = [each for each in modes if each.jpeg] or modes
    return sorted({CameraMode(each.width, each.height, round(each.rate, 2)) for each in reachable})


def _describe(info: CameraInfo) -> CameraDevice:
    # The name is missing while a camera is being unplugged.
    name, hardware_id = info.name or "", f"{info.vid}:{info.pid}"
    named = (kind for kind, pattern in _NAME_PATTERNS.items() if re.search(pattern, name, re.I))
    kind = next(named, CameraKind.PHYSICAL)
    if sys.platform != "linux":
        path = info.path or ""
        reported = _macos_kind(path) if sys.platform == "darwin" else _windows_kind(info)
        return CameraDevice(info.index, name, None, hardware_id, path, max(kind, reported))
    node = _VIDEO4LINUX / f"video{info.index}"
    port = (node / "device").resolve()
    # A colour and an infrared sensor can share a name and a serial, but not an interface or index.
    for attribute in (port.parent / "serial", port / "bInterfaceNumber", node / "index"):
        with suppress(OSError):
            hardware_id += f":{attribute.read_text(errors='replace').strip()}"
    # v4l2loopback's devices are on no bus, and take any name.
    if node.resolve().match("devices/virtual/*/*"):
        kind = CameraKind.LOOPBACK
    return CameraDevice(info.index, name, info.path, hardware_id, str(port), kind)


def _macos_kind(unique_id: str) -> CameraKind:
    if unique_id == _MACOS_OBS_ID:
        return CameraKind.LOOPBACK
    device = import_module("AVFoundation").AVCaptureDevice.deviceWithUniqueID_(unique_id)
    if device is None or device.isSuspended():
        return CameraKind.SUSPENDED
    if device.isContinuityCamera():
        return CameraKind.PHONE
    is_virtual = device.transportType() == _VIRTUAL_TRANSPORT
    return CameraKind.VIRTUAL if is_virtual else CameraKind.PHYSICAL


def _windows_kind(info: CameraInfo) -> CameraKind:
    # A DirectShow filter that is only software has no device path, and these two buses are virtual.
    on_a_bus = info.path and not re.match(r"(?i)\W+(root|swd)#", info.path)
    return CameraKind.PHYSICAL if on_a_bus or info.vid else CameraKind.VIRTUAL


def _v4l2_modes(path: str) -> Iterator[DriverMode]:
    handle = os.open(path, os.O_RDONLY)
    try:
        for record in _v4l2_list(handle, _ENUM_FMT, _CAPTURE):
            yield from _v4l2_format_modes(handle, pixel_format=record[11])
    finally:
        os.close(handle)


def _v4l2_format_modes(handle: int, pixel_format: int) -> Iterator[DriverMode]:
    for _, _, kind, *numbers in _v4l2_list(handle, _ENUM_FRAMESIZES, pixel_format):
        for size in [tuple(numbers[:2])] if kind == _DISCRETE else _sizes_within(*numbers[:5]):
            # A range of intervals starts with its shortest, in the place of a single one.
            for record in _v4l2_list(handle, _ENUM_FRAMEINTERVALS, pixel_format, *size):
                seconds, frames = record[5:7]
                if seconds:
                    yield DriverMode(size[0], size[1], frames / seconds, pixel_format == _MJPG)


def _v4l2_list(handle: int, request: tuple[int, int], *arguments: int) -> Iterator[tuple[int, ...]]:
    ioctl, (number, size) = import_module("fcntl").ioctl, request
    code = 3 << 30 | size << 16 | ord("V") << 8 | number
    # The driver ends a list by refusing the next index.
    with suppress(OSError):
        for index in count():
            query = struct.pack(f"{1 + len(arguments)}I", index, *arguments).ljust(size, b"\0")
            yield struct.unpack(f"{size // 4}I", ioctl(handle, code, query))


def _sizes_within(min_w: int, max_w: int, _: int, min_h: int, max_h: int) -> list[tuple[int, ...]]:
    common = [(w, h) for w, h in _COMMON_SIZES if min_w <= w <= max_w and min_h <= h <= max_h]
    return [*common, (max_w, max_h)]


def _directshow_modes(device: str) -> Iterator[DriverMode]:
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
    """Parse FFmpeg's listing, which gives each format's minimum and maximum size and rate."""
    pattern = r"=(\w+)\s+min s=\S+ fps=\S+ max s=(\d+)x(\d+) fps=([\d.]+)"
    for pixel_format, width, height, rate in re.findall(pattern, listing):
        yield DriverMode(int(width), int(height), float(rate), pixel_format == "mjpeg")


def _avfoundation_modes(unique_id: str) -> Iterator[DriverMode]:
    # These bindings come with the library that lists the cameras.
    device = import_module("AVFoundation").AVCaptureDevice.deviceWithUniqueID_(unique_id)
    size_of = import_module("CoreMedia").CMVideoFormatDescriptionGetDimensions
    for pixel_format in device.formats() if device else ():
        size = size_of(pixel_format.formatDescription())
        for rates in pixel_format.videoSupportedFrameRateRanges():
            yield DriverMode(size.width, size.height, rates.maxFrameRate())
