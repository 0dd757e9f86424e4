"""Pictures that still come, but show nothing: black ones, and one picture over and over."""

from typing import Final

import numpy as np

from perception.reading import Picture

BLACK: Final = "the picture is black; is the camera covered?"

# The brightest that a black picture gets, of 255.
_BLACK_LEVEL = 8
_BLACK_SECONDS, _FROZEN_SECONDS = 1.0, 2.0
# How long a camera that repeats itself stays open. A dark room can give identical black
# pictures all night, and a waking camera for seconds.
_RESTART_FROZEN, _RESTART_BLACK = 1.25, 30.0


def is_black(picture: Picture) -> bool:
    """Whether nothing at all can be seen. A dim room is not black."""
    return bool(_sample(picture).max() <= _BLACK_LEVEL)


def is_repeat(picture: Picture, last: Picture) -> bool:
    """Whether the two are the same in every pixel."""
    # For a working camera the samples settle it.
    return np.array_equal(_sample(picture), _sample(last)) and np.array_equal(picture, last)


class Darkness:
    """Tells when pictures have been black for longer than a hand takes to pass the lens."""

    def __init__(self) -> None:
        self._since: float | None = None

    def sees(self, picture: Picture, seconds: float) -> bool:
        """Whether the darkness has lasted."""
        if not is_black(picture):
            self._since = None
        elif self._since is None:
            self._since = seconds
        return self._since is not None and seconds - self._since >= _BLACK_SECONDS


class Freeze:
    """Tells when a camera repeats one picture exactly, as no working sensor does."""

    def __init__(self) -> None:
        self._picture: Picture = np.zeros((1, 1, 3), np.uint8)
        self._since = 0.0

    def fault(self, picture: Picture, seconds: float) -> str | None:
        """What is wrong, if the picture has been the same for seconds."""
        if not is_repeat(picture, self._picture):
            self._picture, self._since = picture, seconds
        if seconds - self._since < _FROZEN_SECONDS:
            return None
        return BLACK if is_black(picture) else "frozen: it repeats one picture"

    def wants_restart(self, seconds_open: float) -> bool:
        """Whether to close the frozen camera and open it again, which thaws some drivers."""
        return seconds_open >= (_RESTART_BLACK if is_black(self._picture) else _RESTART_FROZEN)


def _sample(picture: Picture) -> Picture:
    step = max(1, max(picture.shape) // 48)
    return picture[::step, ::step]
