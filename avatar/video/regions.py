"""Where a face is in a picture, for the coder to favour."""

from typing import NamedTuple, Self

import numpy as np

from perception.reading import Box, Face
from perception.tracking import points

_FEATURES = (
    (*points.RIGHT_EYE, *points.RIGHT_BROW),
    (*points.LEFT_EYE, *points.LEFT_BROW),
    points.OUTER_LIPS,
)
# The same three in an upright face, as parts of its box.
_USUAL_FEATURES = (Box(0.1, 0.13, 0.33, 0.2), Box(0.57, 0.13, 0.33, 0.2), Box(0.3, 0.65, 0.4, 0.2))


class Focus(NamedTuple):
    """One face's box and, where they are known, its eyes' and its mouth's, all in pixels."""

    box: Box
    features: tuple[Box, ...] = ()

    @classmethod
    def of(cls, face: Face) -> Self:
        """Where `face` is in the picture that it was read from."""
        if len(face.landmarks) < points.MESH_POINTS:
            return cls(face.box)
        return cls(face.box, tuple(_bounds(face.landmarks[each, :2]) for each in _FEATURES))

    def eyes_and_mouth(self) -> tuple[Box, ...]:
        """The features, or where an upright face would have them."""
        x, y, width, height = self.box
        return self.features or tuple(_mapped(box, width, height, x, y) for box in _USUAL_FEATURES)

    def within(self, crop: Box, size: tuple[int, int]) -> Self:
        """The same face after `crop` of the picture is scaled to `size`. It may lie outside."""
        across, down = size[0] / crop.width, size[1] / crop.height
        box, *features = (
            _mapped(each, across, down, -crop.x * across, -crop.y * down)
            for each in (self.box, *self.features)
        )
        return type(self)(box, tuple(features))


def _bounds(outline: np.ndarray) -> Box:
    return Box(*outline.min(axis=0).tolist(), *np.ptp(outline, axis=0).tolist())


def _mapped(box: Box, across: float, down: float, left: float, top: float) -> Box:
    return Box(left + box.x * across, top + box.y * down, box.width * across, box.height * down)
