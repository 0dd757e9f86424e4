"""Looking for a face inside a blob that is not face-shaped, as when it has joined a wall."""

from collections.abc import Iterator

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.tracking.blobs.frame import Frame
from perception.tracking.blobs.layout import CELLS, SCAN, descriptor

_SIZE_STEP = 1.22
_STRIDE = (CELLS[SCAN.samples],) * 2
_BORDER = (4, 4)


def _pyramid(grey: Picture) -> list[Picture]:
    """Down to the window's size, and no further: OpenCV crashes on a picture that it overhangs."""
    levels: list[Picture] = []
    size = np.array(grey.shape[::-1], float)
    while size.min() >= SCAN.samples - _BORDER[0] / 2:
        # Each is made from one about twice its size, so that it is neither soft nor jagged.
        source = levels[-3] if len(levels) >= 3 else grey
        levels.append(np.asarray(cv2.resize(source, size.round().astype(int).tolist())))
        size /= _SIZE_STEP
    return levels


class Scanner:
    """Slides the SCAN window over a grey picture. `weights` end with the constant."""

    def __init__(self, weights: Floats) -> None:
        self._descriptor = descriptor(SCAN.samples)
        self._descriptor.setSVMDetector(weights)

    def levels(self, grey: Picture, least: float) -> Iterator[list[tuple[float, Frame]]]:
        """For each size of face, largest first: the places whose log odds pass `least`."""
        for level in reversed(_pyramid(grey)):
            across, down = np.divide(grey.shape[::-1], level.shape[::-1]).tolist()
            centimetre = across / SCAN.step
            corners, odds = self._descriptor.detect(level, least, _STRIDE, _BORDER)
            middles = (np.reshape(corners, (-1, 2)) + SCAN.samples / 2) @ (across, 1j * down)
            yield [
                (float(each), Frame(complex(middle) - SCAN.centre * centimetre, centimetre))
                for each, middle in zip(np.ravel(odds), middles, strict=True)
            ]
