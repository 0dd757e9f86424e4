"""Cameras, by number or name."""

import logging
import os
import sys
import time
from collections.abc import Generator
from typing import NamedTuple, cast

import cv2
from cv2_enumerate_cameras import enumerate_cameras

from avatar.errors import MienError, UsageError
from avatar.sources.frame import Frame, Timeline
from perception.reading import Picture

log = logging.getLogger(__name__)

# DirectShow, unlike Media Foundation, lists virtual cameras and honours the request for MJPG.
_BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
# Some cameras fail their first reads while they wake.
_TRIES, _PAUSE = 10, 0.1
_SLOW_RATE, _RATE_SECONDS = 12, 3.0


class Camera(NamedTuple):
    """A camera that the system lists. `path` is its device file, on Linux."""

    number: int
    name: str
    path: str | None

    def __str__(self) -> str:
        return f"camera {self.number} ({self.name})"


class CameraMode(NamedTuple):
    """A picture's size in pixels, and frames a second."""

    width: int
    height: int
    rate: float

    def __str__(self) -> str:
        return f"{self.width}x{self.height}@{self.rate:g}"


USUAL_MODE = CameraMode(1280, 720, 30)


def camera_modes(camera: Camera) -> list[CameraMode]:
    """The modes that the camera offers, smallest first."""
    return [USUAL_MODE]


def list_cameras() -> list[Camera]:
    """The cameras that are plugged in, lowest number first."""
    linux = sys.platform == "linux"
    found = enumerate_cameras(_BACKEND)
    return sorted(Camera(each.index, each.name, each.path if linux else None) for each in found)


def find_camera(wanted: str, cameras: list[Camera]) -> Camera | None:
    """The camera with this number, device file, name, or part of a name in any case."""
    if wanted == "camera":
        return cameras[0] if cameras else None
    if wanted.isdecimal():
        return next((each for each in cameras if str(each.number) == wanted), None)
    folded, device = wanted.casefold(), os.path.realpath(wanted)
    exact = [each for each in cameras if each.name.casefold() == folded or each.path == device]
    matches = exact or [each for each in cameras if folded in each.name.casefold()]
    if len({each.name for each in matches}) > 1:
        raise UsageError(f"{wanted}: could be {' or '.join(map(str, matches))}")
    return matches[0] if matches else None


def open_camera(camera: Camera, mode: CameraMode = USUAL_MODE) -> Generator[Frame]:
    """The camera's frames. Call it on the main thread, where macOS asks the user's leave."""
    if camera.path and not os.access(camera.path, os.R_OK | os.W_OK):
        raise MienError(
            f"{camera}: forbidden: no permission for {camera.path}; join the group 'video'"
        )
    capture = cv2.VideoCapture(camera.number, _BACKEND)
    # Raw formats fill USB 2 at a few frames a second. DirectShow forgets the format when the size
    # or the rate changes, so the format comes last.
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, mode.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.height)
    capture.set(cv2.CAP_PROP_FPS, mode.rate)
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    # Video4Linux clamps the rate to what the raw format could do, so it is asked again.
    if capture.get(cv2.CAP_PROP_FPS) < mode.rate and _BACKEND == cv2.CAP_V4L2:
        capture.set(cv2.CAP_PROP_FPS, mode.rate)
    picture = _next_picture(capture) if capture.isOpened() else None
    if picture is None:
        capture.release()
        # Only Linux shows beforehand whether a camera is allowed.
        privacy = "" if camera.path else ", or forbidden in the system's privacy settings"
        raise MienError(f"{camera}: busy in another program{privacy}")
    log.info("%s: %s", camera, _mode(capture, picture))
    return _frames(capture, camera)


def _mode(capture: cv2.VideoCapture, picture: Picture) -> str:
    code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").strip()
    kind = code.decode() if code.isalnum() else "its own format"
    rate = capture.get(cv2.CAP_PROP_FPS)
    return f"{picture.shape[1]}x{picture.shape[0]}, {rate:.3g} fps, {kind}"


def _next_picture(capture: cv2.VideoCapture) -> Picture | None:
    for _ in range(_TRIES):
        good, picture = capture.read()
        if good:
            return cast(Picture, picture)
        time.sleep(_PAUSE)
    return None


def _frames(capture: cv2.VideoCapture, camera: Camera) -> Generator[Frame]:
    timeline, arrived, count, judged = Timeline(), time.perf_counter(), 0, False
    try:
        while (picture := _next_picture(capture)) is not None:
            before, arrived = arrived, time.perf_counter()
            # A driver that has no timestamps gives a constant, and the time of arrival stands in.
            seconds = timeline.place(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, arrived - before)
            if not judged and seconds >= _RATE_SECONDS:
                judged = True
                if (rate := count / seconds) < _SLOW_RATE:
                    log.warning("%s: only %.0f fps; try more light or another port", camera, rate)
            count += 1
            yield Frame(picture, seconds, arrived=arrived)
    finally:
        capture.release()
    raise MienError(f"{camera}: stopped giving pictures; it may have been unplugged")
