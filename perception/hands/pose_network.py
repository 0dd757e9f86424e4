"""Shoulders and elbows from the heat maps of Google's BlazePose network (Bazarevsky et al. 2020).

The network is meant for a whole body, which a detector has framed. But what leads to its heat maps
is fully convolutional, so it is run here on the upper body alone, framed by the face, for a third
of the cost. Its other heads are cut off.
"""

from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, affine
from perception.litert import LiteRtGraph, LiteRtNetwork
from perception.names import Side
from perception.reading import Picture
from perception.resources import model_bytes

_WIDTH, _HEIGHT, _STRIDE = 192, 160, 4
"""On a smaller input than this, the network loses the body."""
_STEP: Final = 1.6 / _WIDTH
"""An adult's metres to a pixel of the input, as in the network's training."""
_NECK: Final = complex(_WIDTH / 2, 55)
_CHANNELS: Final = {Side.LEFT: (11, 13), Side.RIGHT: (12, 14)}
"""Each side's shoulder and elbow, in BlazePose's numbering."""
_RADIUS: Final = 3


class Joint(NamedTuple):
    """A joint's pixel, as x + iy, and the probability that it is there."""

    pixel: complex
    probability: float


@cache
def _model() -> bytes:
    graph = LiteRtGraph(model_bytes("pose_landmark_full"))
    for layer, stride in (("", 16), ("_1", 8), ("_2", _STRIDE)):
        size = _HEIGHT // stride, _WIDTH // stride
        graph.set_constant(f"model_1/model/up_sampling2d{layer}/mul", size)
    return graph.subgraph(["input_1"], ["Identity_3"])


class PoseNetwork:
    """Finds the shoulders and elbows below a neck."""

    def __init__(self) -> None:
        self._network = LiteRtNetwork(_model(), (1, _HEIGHT, _WIDTH, 3))

    def __call__(
        self, image: Picture, neck: complex, metre: complex
    ) -> dict[Side, tuple[Joint, Joint]]:
        """Each side's shoulder and elbow.

        `neck` is a pixel, and `metre` the pixels that an adult's metre to the right spans.
        """
        step = metre * _STEP
        corner = neck - step * _NECK
        small = cv2.warpAffine(
            image, affine(step, 1j * step, corner), (_WIDTH, _HEIGHT), None, SAMPLING
        )
        np.divide(small[..., ::-1], np.float32(255), out=self._network.inputs[0][0])
        self._network.run()

        def joint(channel: int) -> Joint:
            logits = self._network.outputs[0][0, :, :, channel]
            row, column = divmod(int(logits.argmax()), logits.shape[1])
            top, left = max(row - _RADIUS, 0), max(column - _RADIUS, 0)
            peak = 0.5 + 0.5 * np.tanh(
                logits[top : row + _RADIUS + 1, left : column + _RADIUS + 1] / 2
            )
            moments = cv2.moments(peak)
            centre = complex(moments["m10"], moments["m01"]) / (moments["m00"] + 1e-9)
            pixel = corner + step * _STRIDE * (complex(left, top) + centre)
            return Joint(pixel, float(peak.max()))

        return {side: (joint(first), joint(second)) for side, (first, second) in _CHANNELS.items()}
