"""Section 4: Viola and Jones's detector, with the cascades that come with OpenCV."""

import cmath
import math
from pathlib import Path
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.tracking.crop import Crop
from perception.tracking.wireframe.scene import Scene
from perception.tracking.wireframe.state import State, state_in

_GROWTH = 1.19
_PROFILE_YAW = 0.7
_SAME_WINDOW = 0.3
_TILE = 40
"""Contrast is raised in tiles of about this many pixels: OpenCV skips a window that has little."""


class Kind(NamedTuple):
    """A cascade, and the side in pixels of its smallest `window`. In a window's sides, `crop` is
    the side of the face's crop, and `below` is how much lower its middle is."""

    name: str
    window: int
    crop: float
    below: float


FRONTAL: Final = Kind("frontalface_default", 24, 1.44, 0.07)
LIENHARTS: Final = Kind("frontalface_alt2", 20, 1.46, 0.07)
"""Another frontal cascade, which misses different faces."""
PROFILE: Final = Kind("profileface", 20, 1.36, 0.1)


class Pose(NamedTuple):
    """What to look for. A profile's `turn` is 1 to its own left and -1 to its right, and `roll`
    is in radians."""

    kind: Kind = FRONTAL
    turn: int = 0
    roll: float = 0.0


class Detection(NamedTuple):
    """The mean wireframe, placed on a face that this many windows found."""

    votes: int
    state: State


class Haar:
    """Not for two threads at once."""

    def __init__(self) -> None:
        self._cascades = {kind: _cascade(kind.name) for kind in (FRONTAL, LIENHARTS, PROFILE)}

    def __call__(
        self, scene: Scene, centre: complex, extent: complex, side: float, pose: Pose, sizes: int
    ) -> list[Detection]:
        """The faces in a rectangle, of a few `sizes` from `side` pixels up, the surest first."""
        kind = pose.kind
        step = cmath.rect(side / kind.window, -pose.roll)
        view = scene.view(centre, step, extent)
        height, width = view.shape
        view = np.asarray(
            cv2.createCLAHE(3, (width // _TILE or 1, height // _TILE or 1)).apply(view)
        )
        # The profile cascade knows only faces that are turned to their right.
        flip = -1 if pose.turn > 0 else 1
        largest = math.ceil(kind.window * _GROWTH ** (sizes - 1))
        windows = self._cascades[kind].detectMultiScale(
            view[:, ::flip], _GROWTH, 0, maxSize=(largest, largest)
        )
        # Threads report in any order. OpenCV drops a lone window, so each is given twice.
        boxes, counts = cv2.groupRectangles(
            2 * sorted(np.asarray(windows).tolist()), 1, _SAME_WINDOW
        )
        found = []
        for (x, y, size, _), count in zip(boxes, counts, strict=True):
            aside = complex(flip * (x + (size - width) / 2), y + (size - height) / 2)
            crop = Crop(centre + step * (aside + 1j * size * kind.below), step * size * kind.crop)
            found.append(Detection(int(count) // 2, state_in(crop, _PROFILE_YAW * pose.turn)))
        return sorted(found, key=lambda each: -each.votes)


def _cascade(name: str) -> cv2.CascadeClassifier:
    # Read here, because on Windows OpenCV cannot open a path with letters beyond ASCII.
    text = (Path(cv2.__file__).parent / f"data/haarcascade_{name}.xml").read_text("utf-8")
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade
