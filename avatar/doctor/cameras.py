"""Each camera, its modes, and the frame rate that it really delivers."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, takewhile
from typing import cast

from avatar.doctor.checks import CheckResult, note, ok, result_from_error, warning
from avatar.errors import MienError
from avatar.sources.capture import SLOW_RATE
from avatar.sources.devices import (
    DEFAULT_CAMERA,
    CameraDevice,
    CameraKind,
    CameraMode,
    camera_modes,
    find_camera,
    list_cameras,
)
from avatar.sources.frame import Frame
from avatar.sources.live import PermissionPending, is_black, is_duplicate
from avatar.sources.permissions import PermissionDenied
from avatar.sources.source import Source, open_source

_CAPTURE_SECONDS = 1.0
# Well within the time after which a check counts as hung.
_OPEN_TIMEOUT = 30.0
_REPLUG = "Plug it in again, straight into the computer and not through a hub."
_CLOSE_OTHER = "Close the program that is using it, which may be Mien."
_ALLOW = " Allow cameras for desktop apps in the system's privacy settings."


def check() -> Iterator[CheckResult]:
    """Each camera captures for a moment. Its frames are not kept."""
    cameras = list_cameras()
    default = find_camera(DEFAULT_CAMERA, cameras)
    if default is None:
        remedy = "Plug one in. A video or a stream works without one, and so does: mien mirror demo"
        yield warning("No camera was found", remedy)
    elif len(cameras) > 1:
        yield note(f"Unless another is named, Mien reads {default}")
    for camera in cameras:
        if camera.kind == CameraKind.LOOPBACK:
            yield note(
                f"{camera} is a virtual camera that --webcam can feed, and is read only if named"
            )
            continue
        try:
            yield _check_camera(camera)
        except PermissionPending as error:
            yield warning(str(error), "Then run the doctor again.")
            return
        yield note(f"Modes: {_format_modes(camera_modes(camera))}")


def _check_camera(camera: CameraDevice) -> CheckResult:
    try:
        source = _open_with_timeout(camera)
        with closing(source.items):
            frames = cast(Iterator[Frame], source.items)
            captured = takewhile(lambda frame: frame.seconds < _CAPTURE_SECONDS, frames)
            return _check_frames(camera, captured)
    except PermissionPending:
        raise
    except PermissionDenied as error:
        return result_from_error(error)
    except MienError as error:
        return warning(str(error), _CLOSE_OTHER + _ALLOW * (sys.platform == "win32"))


def _open_with_timeout(camera: CameraDevice) -> Source:
    stop = threading.Event()
    (timer := threading.Timer(_OPEN_TIMEOUT, stop.set)).start()
    try:
        return open_source(str(camera.number), stop)
    finally:
        timer.cancel()
        stop.clear()


def _check_frames(camera: CameraDevice, frames: Iterator[Frame]) -> CheckResult:
    last, count, frozen = next(frames), 0, True
    for frame in frames:
        frozen = frozen and is_duplicate(frame.image, last.image)
        last, count = frame, count + 1
    if is_black(last.image) and not last.fault:
        remedy = "Uncover the lens, open its shutter, or put on a light."
        return warning(f"{camera}: the picture is black", remedy)
    if last.fault or (frozen and count):
        return warning(last.fault or f"{camera}: the picture is frozen", _REPLUG)
    rate, (height, width) = count and count / last.seconds, last.image.shape[:2]
    message = f"{camera} gives {width}x{height} at {rate:.0f} fps"
    remedy = f"Add light, since cameras slow down in the dark. {_REPLUG}"
    return warning(message, remedy) if rate < SLOW_RATE else ok(message)


def _format_modes(modes: list[CameraMode]) -> str:
    sizes = (
        f"{width}x{height}@{'/'.join(f'{mode.rate:g}' for mode in same)}"
        for (width, height), same in groupby(modes, key=lambda mode: mode[:2])
    )
    return ", ".join(sizes) or "the system does not list them"
