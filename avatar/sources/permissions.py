"""Asking macOS whether a camera or a microphone may be used."""

import sys
from importlib import import_module
from typing import Final, Literal

from avatar.errors import MienError
from avatar.sources.live import PermissionPending

# AVAuthorizationStatus
_NOT_DETERMINED, _RESTRICTED, _DENIED, _AUTHORIZED = range(4)
_REFUSALS: Final = {
    _RESTRICTED: "macOS restricts {kind}s on this account. "
    "Ask whoever manages Screen Time or this Mac to allow them",
    _DENIED: "macOS denies {kind}s to the app that started Mien, such as Terminal. "
    "Turn it on in System Settings > Privacy & Security > {title}, then open it again",
}
_MEDIA_TYPES: Final = {"camera": "AVMediaTypeVideo", "microphone": "AVMediaTypeAudio"}


class PermissionDenied(MienError):
    """The OS denies access to the device. The message's last sentence is the remedy."""


class MacosPermission:
    """Prompts the user, once, to allow a `kind` of device. Other systems allow everything.

    Opening the device would prompt too, but would not wait for the answer or tell of a refusal.
    """

    def __init__(self, kind: Literal["camera", "microphone"]) -> None:
        self._kind = kind
        self._asked = False
        self._answer = _NOT_DETERMINED

    def check(self, device: object) -> None:
        """Raise `PermissionDenied`, or `PermissionPending` while the prompt is showing."""
        status = self._status() if sys.platform == "darwin" else _AUTHORIZED
        if status == _NOT_DETERMINED:
            raise PermissionPending(
                f"{device}: macOS is asking whether to allow it; answer its dialog"
            )
        if status != _AUTHORIZED:
            refusal = _REFUSALS[status].format(kind=self._kind, title=self._kind.title())
            raise PermissionDenied(f"{device}: forbidden: {refusal}")

    def _status(self) -> int:
        # These bindings come with the library that lists the cameras.
        framework = import_module("AVFoundation")
        device, media = framework.AVCaptureDevice, getattr(framework, _MEDIA_TYPES[self._kind])
        status: int = device.authorizationStatusForMediaType_(media)
        if status == _NOT_DETERMINED and not self._asked:
            self._asked = True
            device.requestAccessForMediaType_completionHandler_(media, self._on_answer)
        # Where it can show no dialog, macOS says no and leaves the status as it was.
        return self._answer if status == _NOT_DETERMINED else status

    def _on_answer(self, granted: bool) -> None:
        self._answer = _AUTHORIZED if granted else _DENIED
