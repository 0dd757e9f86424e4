"""Reading a camera through OpenCV, and finding it again when it has been away."""

import logging
import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Final, cast

import cv2

from avatar.errors import MienError
from avatar.sources.devices import (
    DEFAULT_CAMERA,
    CameraDevice,
    CameraMode,
    backend,
    find_camera,
    list_cameras,
    reidentify_camera,
)
from avatar.sources.frame import Frame, reserve_heap
from avatar.sources.live import FRAME_TIMEOUT, FreezeDetector, PermissionPending, SourceUnavailable
from avatar.timeline import Timeline
from perception.reading import Picture

# MERGED from avatar.sources.permission:
# Whether the system lets this program use a camera, asked before OpenCV finds out the hard way.

# AVAuthorizationStatus
_NOT_DETERMINED, _RESTRICTED, _DENIED, _AUTHORIZED = range(4)
_REFUSALS: Final = {
    _RESTRICTED: "macOS restricts cameras on this account. "
    "Ask whoever manages Screen Time or this Mac to allow them",
    _DENIED: "macOS denies cameras to the app that started Mien, such as Terminal. "
    "Turn it on in System Settings > Privacy & Security > Camera, then open it again",
}


class PermissionDenied(MienError):
    """The user may not use the camera. The message's last sentence is the remedy."""


class CameraPermission:
    """On macOS it asks the user, once. OpenCV would ask too, but not wait for the answer."""

    def __init__(self) -> None:
        self._asked = False
        self._answer = _NOT_DETERMINED

    def check(self, camera: CameraDevice) -> None:
        """Raise `PermissionDenied`, or `PermissionPending` while the system's question is on the screen."""
        if camera.path and not os.access(camera.path, os.R_OK | os.W_OK):
            raise PermissionDenied(
                f"{camera}: forbidden: no permission for {camera.path}. Join the group 'video' "
                "and log in again; to join, run: sudo usermod -aG video $USER"
            )
        status = self._macos_status() if sys.platform == "darwin" else _AUTHORIZED
        if status == _NOT_DETERMINED:
            raise PermissionPending(
                f"{camera}: macOS is asking whether to allow it; answer its dialog"
            )
        if status != _AUTHORIZED:
            raise PermissionDenied(f"{camera}: forbidden: {_REFUSALS[status]}")

    def _macos_status(self) -> int:
        # These bindings come with the library that lists the cameras.
        framework = import_module("AVFoundation")
        device, video = framework.AVCaptureDevice, framework.AVMediaTypeVideo
        status: int = device.authorizationStatusForMediaType_(video)
        if status == _NOT_DETERMINED and not self._asked:
            self._asked = True
            device.requestAccessForMediaType_completionHandler_(video, self._hear)
        # Where it can show no dialog, macOS says no and leaves the status as it was.
        return self._answer if status == _NOT_DETERMINED else status

    def _hear(self, granted: bool) -> None:
        self._answer = _AUTHORIZED if granted else _DENIED


log = logging.getLogger(__name__)

SLOW_RATE: Final = 12
"""With fewer frames a second than this, blinks are missed."""

_RATE_SECONDS = 3.0
# Reads fail while a camera wakes, and at a damaged JPEG. The limit is on time, since one failed
# read takes ten seconds on Linux.
_RETRY_SECONDS, _PAUSE = 1.0, 0.05
# When DirectShow has waited a second for a frame, OpenCV reports success and gives an unfilled one.
# A waking camera does that once or twice, and one that another program has does it for ever.
_TIMED_OUT, _MOST_TIMEOUTS = 0.9, 5


class CameraConnector:
    """The camera that `wanted` names when it is first found, and from then on no other."""

    # Drivers take seconds to start, and must not be asked twice at once.
    opening = 15.0

    def __init__(self, wanted: str, mode: CameraMode) -> None:
        self.name = f"camera {wanted}" if wanted.isdecimal() else wanted
        self.silence = max(FRAME_TIMEOUT, 3 / mode.rate)
        self._wanted, self._mode = wanted, mode
        self._camera: CameraDevice | None = None
        self._beside: list[CameraDevice] = []
        self._freeze, self._permission = FreezeDetector(), CameraPermission()
        self._told = ""
        self._rate_judged = False

    def connect(self) -> Generator[Frame]:
        """Start the camera, and return its frames."""
        camera = self._find()
        self._permission.check(camera)
        capture, picture = _start(camera, self._mode)
        reserve_heap(*picture.shape[:2])
        if (news := f"{camera}: {_mode_of(capture, picture)}") != self._told:
            self._told = news
            log.info("%s", news)
        return self._frames(capture, camera)

    def _find(self) -> CameraDevice:
        cameras, last = list_cameras(), self._camera
        if last is None:
            camera = find_camera(self._wanted, cameras)
        else:
            camera = reidentify_camera(last, self._beside, cameras)
        if camera is None:
            raise SourceUnavailable(f"{last}: unplugged" if last else self._absence(cameras))
        if last and camera.socket != last.socket:
            log.warning("%s: taking %s, the same model in another socket", last, camera)
        self._camera, self._beside, self.name = camera, cameras, str(camera)
        return camera

    def _absence(self, cameras: list[CameraDevice]) -> str:
        present = f"found {', '.join(map(str, cameras))}" if cameras else "no camera was found"
        if self._wanted == DEFAULT_CAMERA and cameras:
            return f"no physical camera was found; to read {cameras[0]}, name it"
        if self._wanted == DEFAULT_CAMERA:
            return present
        kind = "camera" if self._wanted.isdecimal() else "file or camera"
        return f"{self.name}: no such {kind}; {present}"

    def _frames(self, capture: cv2.VideoCapture, camera: CameraDevice) -> Generator[Frame]:
        timeline, count = Timeline(), 0
        arrived = opened = time.perf_counter()
        try:
            for picture, filled in _reads(capture):
                before, arrived = arrived, time.perf_counter()
                if not filled:
                    seconds = timeline.advance(None, arrived - before)
                    yield Frame(picture, seconds, f"{camera}: no picture is coming", arrived)
                    continue
                # A driver with no timestamps gives a constant, and the time of arrival stands in.
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                seconds = timeline.advance(stamp, arrived - before)
                if not self._rate_judged and seconds >= _RATE_SECONDS:
                    self._judge_rate(count / seconds)
                count += 1
                cause = self._freeze.fault(picture, arrived)
                fault = cause and f"{camera}: {cause}"
                if fault and self._freeze.wants_restart(arrived - opened):
                    raise MienError(fault)
                yield Frame(picture, seconds, fault, arrived)
        finally:
            capture.release()
        raise MienError(f"{camera}: stopped giving pictures; it may have been unplugged")

    def _judge_rate(self, rate: float) -> None:
        self._rate_judged = True
        if rate < min(SLOW_RATE, 0.8 * self._mode.rate):
            log.warning("%s: only %.0f fps; try more light or another port", self.name, rate)


def _start(camera: CameraDevice, mode: CameraMode) -> tuple[cv2.VideoCapture, Picture]:
    capture, picture = cv2.VideoCapture(camera.number, backend()), None
    with suppress(cv2.error):
        if capture.isOpened():
            _ask_for(capture, mode)
            picture = next((each for each, filled in _reads(capture) if filled), None)
    if picture is None:
        capture.release()
        # Only Windows does not show beforehand whether a camera is allowed.
        privacy = ", or forbidden in the system's privacy settings" * (sys.platform == "win32")
        raise MienError(f"{camera}: busy in another program{privacy}")
    return capture, picture


def _ask_for(capture: cv2.VideoCapture, mode: CameraMode) -> None:
    # OpenCV cuts a rate down to a whole number, which would make 29 of 29.97.
    rate = max(1, round(mode.rate))
    # Raw formats fill USB 2 at a few frames a second. DirectShow forgets the format when the size
    # or the rate changes, so the format comes last.
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, mode.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.height)
    capture.set(cv2.CAP_PROP_FPS, rate)
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    # Video4Linux moves the rate to one that the raw format could do, so it is asked again.
    if backend() == cv2.CAP_V4L2 and capture.get(cv2.CAP_PROP_FPS) != rate:
        capture.set(cv2.CAP_PROP_FPS, rate)


def _mode_of(capture: cv2.VideoCapture, picture: Picture) -> str:
    code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").strip()
    kind = code.decode() if code.isalnum() else "its own format"
    rate = capture.get(cv2.CAP_PROP_FPS)
    return f"{picture.shape[1]}x{picture.shape[0]}, {rate:.3g} fps, {kind}"


def _reads(capture: cv2.VideoCapture) -> Iterator[tuple[Picture, bool]]:
    """Each picture, and whether the camera filled it. They end when the camera seems to be gone."""
    timeouts = 0
    while timeouts < _MOST_TIMEOUTS:
        asked = time.perf_counter()
        if (picture := _next_picture(capture)) is None:
            return
        filled = time.perf_counter() - asked < _TIMED_OUT or bool(picture.any())
        timeouts = 0 if filled else timeouts + 1
        yield picture, filled


def _next_picture(capture: cv2.VideoCapture) -> Picture | None:
    deadline = time.perf_counter() + _RETRY_SECONDS
    while True:
        # OpenCV raises when a camera sends an empty JPEG.
        with suppress(cv2.error):
            good, picture = capture.read()
            if good:
                # DirectShow leaves a grey or infrared camera's picture in one channel.
                grey = picture.ndim == 2
                return cast(Picture, cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if grey else picture)
        if time.perf_counter() >= deadline:
            return None
        time.sleep(_PAUSE)
