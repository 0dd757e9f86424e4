"""Google's hand landmark network (Zhang et al. 2020, MediaPipe Hands)."""

from typing import NamedTuple

import numpy as np

from perception.crop import SquareCrop, as_complex, bounds
from perception.hand_model import BASES, MIDDLE, WRIST
from perception.litert import LiteRtNetwork
from perception.reading import Floats, Picture
from perception.resources import model_bytes

_SIZE = 224


class HandFit(NamedTuple):
    """What the network makes of a crop. `presence` and `right` are probabilities.

    `landmarks` are as a `Hand` has them. `world` holds the same points in metres, about the hand's
    centre, along the image's axes: x to the right, y down and z away from the camera.
    """

    landmarks: Floats
    world: Floats
    presence: float
    right: float


def hand_crop(landmarks: Floats) -> SquareCrop:
    """The square in which to look for these landmarks next, with the fingers up."""
    points = as_complex(landmarks).tolist()
    x_axis = 1j * (points[BASES[MIDDLE]] - points[WRIST]) or 1
    x_axis /= abs(x_axis)
    low, high = bounds(points, x_axis)
    size = 1.7 * max((high - low).real, (high - low).imag)
    return SquareCrop((low + high) / 2 * x_axis, size * x_axis)


class HandLandmarker:
    """Fits 21 landmarks to the hand in a crop."""

    def __init__(self) -> None:
        self._network = LiteRtNetwork(model_bytes("hand_landmark_lite"))

    def __call__(self, image: Picture, crop: SquareCrop) -> HandFit:
        crop.cut(image, small := np.empty((_SIZE, _SIZE, 3), np.uint8))
        self._network.inputs[0][0] = small[..., ::-1] / np.float32(255)
        self._network.run()
        points, presence, right, world = self._network.outputs
        world = world.reshape(21, 3).copy()
        as_complex(world)[:] *= crop.edge / abs(crop.edge)
        landmarks = crop.to_image(points.reshape(21, 3), _SIZE)
        return HandFit(landmarks, world, presence.item(), right.item())
