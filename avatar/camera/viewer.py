"""Where the person who looks through the window is."""

from typing import Final

import numpy as np

from avatar.behaviour.base import HOLD
from avatar.behaviour.easing import approach, ease
from avatar.camera.base import Numbers
from avatar.camera.glass import Webcam
from perception.reading import Reading

GOING_HOME: Final = 1.5
"""Seconds for the view to ease home, once the viewer has been lost for `HOLD`."""

_TAKING_UP: Final = 0.5
# Enough to hide the steps between a camera's frames on a faster display. Distance is noisier.
_GLIDE: Final = (0.03, 0.03, 0.12)
_NEAREST: Final = 0.1
_FURTHEST: Final = 10.0


class Viewer:
    """Follows the main face, and never jumps. Places are metres from the middle of the screen."""

    def __init__(self, webcam: Webcam, home: Numbers) -> None:
        self.home = home
        self._webcam = webcam
        self._eye = self._seen = self._left = home
        self._correction: Numbers = np.zeros(3)
        self._who: int | None = None
        self._seconds: float | None = None
        self._changed = -np.inf

    def follow(self, reading: Reading | None, seconds: float) -> Numbers:
        """The eye at `seconds`, given the newest reading, or None if there is none."""
        face = reading.faces[0] if reading and reading.faces else None
        if (who := face.id if face else None) != self._who:
            self._who, self._left = who, self._eye
            self._changed = -np.inf if self._seconds is None else seconds
        elapsed = np.inf if self._seconds is None else seconds - self._seconds
        self._seconds, age = seconds, seconds - self._changed
        if face:
            self._seen = self._webcam.eye(face.head.position).clip(-_FURTHEST, _FURTHEST)
            self._seen[2] = max(self._seen[2], _NEAREST)
            goal, share = self._seen + self._correction, ease(age / _TAKING_UP)
        else:
            goal, share = self.home, ease((age - HOLD) / GOING_HOME)
        wanted = self._left + (goal - self._left) * share
        self._eye = self._eye + (wanted - self._eye) * [approach(elapsed, t) for t in _GLIDE]
        return self._eye

    def centre(self) -> None:
        """Take the viewer to be straight before the middle of the screen, wherever they are now."""
        if self._who is not None and self._seconds is not None:
            self._correction = -self._seen * (1, 1, 0)
            self._left, self._changed = self._eye, self._seconds
