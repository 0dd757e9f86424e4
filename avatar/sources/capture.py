"""Capturing from a camera through OpenCV, with permission checks and re-identification."""

import logging
import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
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
from avatar.sources.live import FRAME_TIMEOUT, FreezeDetector, SourceUnavailable
from avatar.sources.permissions import MacosPermission, PermissionDenied
from avatar.timeline import Timeline
from perception.reading import Picture

log = logging.getLogger(__name__)

SLOW_RATE: Final = 12
"""With fewer frames a second than this, blinks are missed."""

_RATE_CHECK_SECONDS = 3.0
# Reads fail while a camera wakes, and at a damaged JPEG. The limit is on time, since one failed
# read takes ten seconds on Linux.
_RETRY_SECONDS, _RETRY_PAUSE = 1.0, 0.05
# When DirectShow has waited a second for a frame, OpenCV reports success and gives an unfilled one.
# A waking camera does that once or twice, and one that another program has does it for ever.
_READ_TIMEOUT, _MAX_TIMEOUTS = 0.9, 5


class CameraConnector:
    """A `SourceConnector` for the camera that `wanted` first matches, and then for no other."""

    # Drivers take seconds to start, and must not be opened twice at once.
    connect_timeout = 15.0

    def __init__(self, wanted: str, mode: CameraMode) -> None:
        self.name = f"camera {wanted}" if wanted.isdecimal() else wanted
        self.frame_timeout = max(FRAME_TIMEOUT, 3 / mode.rate)
        self._wanted, self._mode = wanted, mode
        self._camera: CameraDevice | None = None
        self._listed: list[CameraDevice] = []
        self._freeze, self._permission = FreezeDetector(), MacosPermission("camera")
        self._logged_mode = ""
        self._rate_checked = False

    def connect(self) -> Generator[Frame]:
        camera = self._find()
        if camera.path and not os.access(camera.path, os.R_OK | os.W_OK):
            raise PermissionDenied(
                f"{camera}: forbidden: no permission for {camera.path}. Join the group 'video' "
                "and log in again; to join, run: sudo usermod -aG video $USER"
            )
        self._permission.check(camera)
        capture, image = _open_capture(camera, self._mode)
        reserve_heap(*image.shape[:2])
        if (description := f"{camera}: {_describe_mode(capture, image)}") != self._logged_mode:
            self._logged_mode = description
            log.info("%s", description)
        return self._frames(capture, camera)

    def _find(self) -> CameraDevice:
        cameras, last = list_cameras(), self._camera
        if last is None:
            camera = find_camera(self._wanted, cameras)
        else:
            camera = reidentify_camera(last, self._listed, cameras)
        if camera is None:
            raise SourceUnavailable(f"{last}: unplugged" if last else self._not_found(cameras))
        if last and camera.port != last.port:
            log.warning("%s: taking %s, the same model in another socket", last, camera)
        self._camera, self._listed, self.name = camera, cameras, str(camera)
        return camera

    def _not_found(self, cameras: list[CameraDevice]) -> str:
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
            for image, filled in _read_images(capture):
                before, arrived = arrived, time.perf_counter()
                if not filled:
                    seconds = timeline.advance(None, arrived - before)
                    yield Frame(image, seconds, f"{camera}: no picture is coming", arrived)
                    continue
                # A driver with no timestamps gives a constant, and the time of arrival is used.
                timestamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                seconds = timeline.advance(timestamp, arrived - before)
                if not self._rate_checked and seconds >= _RATE_CHECK_SECONDS:
                    self._check_rate(count / seconds)
                count += 1
                cause = self._freeze.fault(image, arrived)
                fault = cause and f"{camera}: {cause}"
                if fault and self._freeze.needs_restart(arrived - opened):
                    raise MienError(fault)
                yield Frame(image, seconds, fault, arrived)
        finally:
            capture.release()
        raise MienError(f"{camera}: stopped giving pictures; it may have been unplugged")

    def _check_rate(self, rate: float) -> None:
        self._rate_checked = True
        if rate < min(SLOW_RATE, 0.8 * self._mode.rate):
            log.warning("%s: only %.0f fps; try more light or another port", self.name, rate)


def _open_capture(camera: CameraDevice, mode: CameraMode) -> tuple[cv2.VideoCapture, Picture]:
    capture, image = cv2.VideoCapture(camera.number, backend()), None
    with suppress(cv2.error):
        if capture.isOpened():
            _request_mode(capture, mode)
            image = next((each for each, filled in _read_images(capture) if filled), None)
    if image is None:
        capture.release()
        # Only Windows does not show beforehand whether a camera is allowed.
        privacy = ", or forbidden in the system's privacy settings" * (sys.platform == "win32")
        raise MienError(f"{camera}: busy in another program{privacy}")
    return capture, image


def _request_mode(capture: cv2.VideoCapture, mode: CameraMode) -> None:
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


def _describe_mode(capture: cv2.VideoCapture, image: Picture) -> str:
    fourcc = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").strip()
    kind = fourcc.decode() if fourcc.isalnum() else "its own format"
    rate = capture.get(cv2.CAP_PROP_FPS)
    return f"{image.shape[1]}x{image.shape[0]}, {rate:.3g} fps, {kind}"


def _read_images(capture: cv2.VideoCapture) -> Iterator[tuple[Picture, bool]]:
    """Each image and whether the camera filled it, until the camera seems to be gone."""
    timeouts = 0
    while timeouts < _MAX_TIMEOUTS:
        asked = time.perf_counter()
        if (image := _read_with_retries(capture)) is None:
            return
        filled = time.perf_counter() - asked < _READ_TIMEOUT or bool(image.any())
        timeouts = 0 if filled else timeouts + 1
        yield image, filled


def _read_with_retries(capture: cv2.VideoCapture) -> Picture | None:
    deadline = time.perf_counter() + _RETRY_SECONDS
    while True:
        # OpenCV raises when a camera sends an empty JPEG.
        with suppress(cv2.error):
            good, image = capture.read()
            if good:
                # DirectShow leaves a grey or infrared camera's image in one channel.
                grey = image.ndim == 2
                return cast(Picture, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if grey else image)
        if time.perf_counter() >= deadline:
            return None
        time.sleep(_RETRY_PAUSE)
