"""Each camera, its modes, and the rate that it really gives."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, takewhile
from typing import cast

from avatar.app.doctor.findings import Finding, Verdict
from avatar.errors import MienError
from avatar.sources.camera import Camera, CameraMode, camera_modes, list_cameras
from avatar.sources.capture import SLOW_RATE, Forbidden
from avatar.sources.frame import Frame
from avatar.sources.opening import open_source
from avatar.sources.stillness import is_black, is_repeat

_WATCH_SECONDS = 1.0
_REPLUG = "Plug it in again, straight into the computer and not through a hub."
_FREE = "Close the program that is using it, which may be Mien."
_ALLOW = " Allow cameras for your terminal in the system's privacy settings."


def check() -> Iterator[Finding]:
    """Each camera is started for a moment. Its pictures are not kept."""
    cameras = list_cameras()
    if not cameras:
        remedy = "Plug one in. A video or a stream works without one, and so does: mien mirror demo"
        yield Finding(Verdict.WARNING, "No camera was found", remedy)
    for camera in cameras:
        yield _tried(camera)
        yield Finding(Verdict.NOTE, f"Modes: {_listed(camera_modes(camera))}")


def _tried(camera: Camera) -> Finding:
    try:
        source = open_source(str(camera.number), threading.Event())
        with closing(source.items):
            given = cast(Iterator[Frame], source.items)
            return _judged(camera, takewhile(lambda frame: frame.seconds < _WATCH_SECONDS, given))
    except Forbidden:
        remedy = "Run `sudo usermod -aG video $USER`, then log out and in again."
        return Finding(Verdict.FAULT, f"{camera}: no permission for {camera.path}", remedy)
    except MienError as error:
        remedy = _FREE if sys.platform == "linux" else _FREE + _ALLOW
        return Finding(Verdict.WARNING, str(error), remedy)


def _judged(camera: Camera, frames: Iterator[Frame]) -> Finding:
    last, count, frozen = next(frames), 0, True
    for frame in frames:
        frozen = frozen and is_repeat(frame.picture, last.picture)
        last, count = frame, count + 1
    if is_black(last.picture) and not last.fault:
        remedy = "Uncover the lens, open its shutter, or put on a light."
        return Finding(Verdict.WARNING, f"{camera}: the picture is black", remedy)
    if last.fault or (frozen and count):
        return Finding(Verdict.WARNING, last.fault or f"{camera}: the picture is frozen", _REPLUG)
    rate, (height, width) = count and count / last.seconds, last.picture.shape[:2]
    fact = f"{camera} gives {width}x{height} at {rate:.0f} fps"
    if rate < SLOW_RATE:
        remedy = f"Add light, since cameras slow down in the dark. {_REPLUG}"
        return Finding(Verdict.WARNING, fact, remedy)
    return Finding(Verdict.OK, fact)


def _listed(modes: list[CameraMode]) -> str:
    sizes = (
        f"{width}x{height}@{'/'.join(f'{mode.rate:g}' for mode in same)}"
        for (width, height), same in groupby(modes, key=lambda mode: mode[:2])
    )
    return ", ".join(sizes) or "the system does not list them"
