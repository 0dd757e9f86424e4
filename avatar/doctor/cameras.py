"""Each camera, its modes, and the rate that it really gives."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, takewhile
from typing import cast

from avatar.doctor.checks import CheckResult, CheckStatus, result_from_error
from avatar.errors import MienError
from avatar.sources.capture import SLOW_RATE, PermissionDenied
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
from avatar.sources.source import Source, open_source

_WATCH_SECONDS = 1.0
# Well within the time after which a check counts as hung.
_OPEN_TIMEOUT = 30.0
_REPLUG = "Plug it in again, straight into the computer and not through a hub."
_FREE = "Close the program that is using it, which may be Mien."
_ALLOW = " Allow cameras for desktop apps in the system's privacy settings."


def check() -> Iterator[CheckResult]:
    """Each camera is started for a moment. Its pictures are not kept."""
    cameras = list_cameras()
    usual = find_camera(DEFAULT_CAMERA, cameras)
    if usual is None:
        remedy = "Plug one in. A video or a stream works without one, and so does: mien mirror demo"
        yield CheckResult(CheckStatus.WARNING, "No camera was found", remedy)
    elif len(cameras) > 1:
        yield CheckResult(CheckStatus.NOTE, f"Unless another is named, Mien reads {usual}")
    for camera in cameras:
        if camera.kind == CameraKind.LOOPBACK:
            fact = f"{camera} is a virtual camera that --webcam can feed, and is read only if named"
            yield CheckResult(CheckStatus.NOTE, fact)
            continue
        try:
            yield _tried(camera)
        except PermissionPending as question:
            yield CheckResult(CheckStatus.WARNING, str(question), "Then run the doctor again.")
            return
        yield CheckResult(CheckStatus.NOTE, f"Modes: {_listed(camera_modes(camera))}")


def _tried(camera: CameraDevice) -> CheckResult:
    try:
        source = _opened(camera)
        with closing(source.items):
            given = cast(Iterator[Frame], source.items)
            return _judged(camera, takewhile(lambda frame: frame.seconds < _WATCH_SECONDS, given))
    except PermissionPending:
        raise
    except PermissionDenied as error:
        return result_from_error(error)
    except MienError as error:
        return CheckResult(
            CheckStatus.WARNING, str(error), _FREE + _ALLOW * (sys.platform == "win32")
        )


def _opened(camera: CameraDevice) -> Source:
    give_up = threading.Event()
    (timer := threading.Timer(_OPEN_TIMEOUT, give_up.set)).start()
    try:
        return open_source(str(camera.number), give_up)
    finally:
        timer.cancel()
        give_up.clear()


def _judged(camera: CameraDevice, frames: Iterator[Frame]) -> CheckResult:
    last, count, frozen = next(frames), 0, True
    for frame in frames:
        frozen = frozen and is_duplicate(frame.image, last.image)
        last, count = frame, count + 1
    if is_black(last.image) and not last.fault:
        remedy = "Uncover the lens, open its shutter, or put on a light."
        return CheckResult(CheckStatus.WARNING, f"{camera}: the picture is black", remedy)
    if last.fault or (frozen and count):
        return CheckResult(
            CheckStatus.WARNING, last.fault or f"{camera}: the picture is frozen", _REPLUG
        )
    rate, (height, width) = count and count / last.seconds, last.image.shape[:2]
    fact = f"{camera} gives {width}x{height} at {rate:.0f} fps"
    if rate < SLOW_RATE:
        remedy = f"Add light, since cameras slow down in the dark. {_REPLUG}"
        return CheckResult(CheckStatus.WARNING, fact, remedy)
    return CheckResult(CheckStatus.OK, fact)


def _listed(modes: list[CameraMode]) -> str:
    sizes = (
        f"{width}x{height}@{'/'.join(f'{mode.rate:g}' for mode in same)}"
        for (width, height), same in groupby(modes, key=lambda mode: mode[:2])
    )
    return ", ".join(sizes) or "the system does not list them"
