"""Sending images to a virtual webcam, which OBS and video calls open like any camera."""

import logging
import sys
from functools import partial

from avatar.concurrency import Worker
from avatar.errors import MienError, cause
from avatar.video.settings import FRAME_RATE
from avatar.video.yuv import even_size, letterbox, to_yuv
from perception.reading import Picture

log = logging.getLogger(__name__)

_DRIVERS = {
    "win32": "install OBS Studio, which brings the OBS Virtual Camera driver",
    "darwin": "install OBS Studio 30 or later, then start and stop its Virtual Camera once",
}
_LINUX_DRIVER = "install v4l2loopback, then run: sudo modprobe v4l2loopback exclusive_caps=1"


class VirtualWebcam:
    """A virtual camera of `size`, rounded up to even. An image of another shape is letterboxed."""

    def __init__(self, size: tuple[int, int]) -> None:
        try:
            import pyvirtualcam
        except ImportError as error:
            raise MienError("the virtual webcam needs the extra: install mien[webcam]") from error
        self._size = even_size(size)
        # Every driver takes this format, and Linux's takes it without a conversion.
        i420 = pyvirtualcam.PixelFormat.I420
        try:
            self._camera = pyvirtualcam.Camera(*self._size, FRAME_RATE, fmt=i420)
        except RuntimeError as error:
            remedy = _DRIVERS.get(sys.platform, _LINUX_DRIVER)
            raise MienError(f"no virtual webcam is free: {remedy} ({cause(error)})") from error
        log.info("virtual webcam: %s", self._camera.device)
        self._worker = Worker("the virtual webcam", self._camera.close, live=True, capacity=1)

    def write(self, image: Picture) -> None:
        """Show an RGBA or a BGR image, without blocking. The caller must leave it unchanged."""
        self._worker.submit(partial(self._send, image))

    def close(self) -> None:
        """Release the device."""
        self._worker.close()

    def _send(self, image: Picture) -> None:
        try:
            self._camera.send(to_yuv(letterbox(image, self._size)[0]).to_ndarray())
        except RuntimeError as error:
            raise MienError(f"the virtual webcam stopped: {cause(error)}") from error
