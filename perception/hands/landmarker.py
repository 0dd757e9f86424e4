"""Google's hand landmark network (Zhang et al. 2020, MediaPipe Hands), and its crop."""

from functools import cache
from typing import Final, NamedTuple

from perception.crop import SquareCrop, as_complex, bounds, brighten
from perception.hand_model import BASES, CHAINS, INDEX, MIDDLE, RING, THUMB, WRIST
from perception.litert import LiteRtGraph, LiteRtNetwork
from perception.reading import Floats, Picture
from perception.resources import model_bytes

_SIZE: Final = 224
# The network was trained on crops of twice the palm and first phalanges, moved to the fingertips.
_PALM: Final = (WRIST, *CHAINS[:, :2].ravel().tolist(), int(CHAINS[THUMB, 2]))
_MARGIN, _SHIFT = 2.0, 0.1


class HandFit(NamedTuple):
    """What the network makes of a crop. `presence` and `right` are probabilities.

    `landmarks` are as a `Hand` has them.
    """

    landmarks: Floats
    presence: float
    right: float


def hand_crop(landmarks: Floats) -> SquareCrop:
    """The square in which to look for these landmarks next, with the fingers up."""
    points: list[complex] = as_complex(landmarks).tolist()
    index, middle, ring = (points[BASES[digit]] for digit in (INDEX, MIDDLE, RING))
    x_axis = 1j * ((index + ring) / 4 + middle / 2 - points[WRIST]) or 1
    x_axis /= abs(x_axis)
    low, high = bounds([points[each] for each in _PALM], x_axis)
    size = high - low
    centre = (low + high) / 2 - 1j * _SHIFT * size.imag
    return SquareCrop(centre * x_axis, _MARGIN * max(size.real, size.imag, 1.0) * x_axis)


@cache
def _model() -> bytes:
    graph = LiteRtGraph(model_bytes("hand_landmark_full"))
    graph.prune_dead_channels()
    graph.feed_with_bgr("bgr", "input_1", "model_1/model/conv2d/Conv2D")
    return graph.subgraph(["bgr"], ["Identity", "Identity_1", "Identity_2"])


class HandLandmarker:
    """Fits 21 landmarks to the hand in a crop. Not thread-safe."""

    def __init__(self) -> None:
        self._network = LiteRtNetwork(_model())

    def __call__(self, image: Picture, crop: SquareCrop) -> HandFit:
        pixels = self._network.inputs[0][0]
        crop.cut(image, pixels)
        brighten(pixels)
        self._network.run()
        points, presence, right = self._network.outputs
        landmarks = crop.to_image(points.reshape(-1, 3), _SIZE)
        return HandFit(landmarks, presence.item(), right.item())
