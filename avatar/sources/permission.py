"""Whether the system lets this program use a camera, asked before OpenCV finds out the hard way."""

import os
import sys
from importlib import import_module
from typing import Final

from avatar.errors import MienError
from avatar.sources.camera import Camera
from avatar.sources.readers import Unanswered

# AVAuthorizationStatus
_NOT_DETERMINED, _RESTRICTED, _DENIED, _AUTHORIZED = range(4)
_REFUSALS: Final = {
    _RESTRICTED: "macOS restricts cameras on this account. "
    "Ask whoever manages Screen Time or this Mac to allow them",
    _DENIED: "macOS denies cameras to the app that started Mien, such as Terminal. "
    "Turn it on in System Settings > Privacy & Security > Camera, then open it again",
}


class Forbidden(MienError):
    """The user may not use the camera. The message's last sentence is the remedy."""


class Permission:
    """On macOS it asks the user, once. OpenCV would ask too, but not wait for the answer."""

    def __init__(self) -> None:
        self._asked = False
        self._answer = _NOT_DETERMINED

    def check(self, camera: Camera) -> None:
        """Raise `Forbidden`, or `Unanswered` while the system's question is on the screen."""
        if camera.path and not os.access(camera.path, os.R_OK | os.W_OK):
            raise Forbidden(
                f"{camera}: forbidden: no permission for {camera.path}. Join the group 'video' "
                "and log in again; to join, run: sudo usermod -aG video $USER"
            )
        status = self._macos_status() if sys.platform == "darwin" else _AUTHORIZED
        if status == _NOT_DETERMINED:
            raise Unanswered(f"{camera}: macOS is asking whether to allow it; answer its dialog")
        if status != _AUTHORIZED:
            raise Forbidden(f"{camera}: forbidden: {_REFUSALS[status]}")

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
