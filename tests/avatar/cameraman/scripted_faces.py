"""Readings made from geometry, for closed loops that need no tracker."""

from dataclasses import replace

import numpy as np

from perception.reading import Box, Reading
from readings import a_face

_FACE = a_face()


def face_at(x, y, height, id=1):
    """A face whose middle is at these pixels."""
    box = Box(x - 0.4 * height, y - height / 2, 0.8 * height, height)
    return replace(_FACE, id=id, box=box, landmarks=np.zeros((0, 3), np.float32))


class NoisyEyes:
    """Sees the face wherever it is in the picture, to about a tracker's precision."""

    def __init__(self):
        self._rng = np.random.default_rng(0)

    def __call__(self, lens, place, seconds, size):
        faces = ()
        if place:
            seen = np.array(lens.project(place, size))
            x, y, height = seen + self._rng.normal(0, 0.002 * seen[2], 3)
            faces = (face_at(x, y, height),) if 0 < x < size[0] and 0 < y < size[1] else ()
        return Reading(seconds, faces, (), size)
