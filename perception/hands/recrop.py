"""Google's hand re-crop network, from MediaPipe Holistic (Grishchenko and Bazarevsky 2020)."""

import cv2
import numpy as np

from perception.crop import SquareCrop, brighten
from perception.litert import LiteRtNetwork
from perception.reading import Picture
from perception.resources import model_bytes

_SIZE = 256
_MARGIN = 1.3
"""How much more than the guess it is shown, so that a hand beside the guess is whole."""


class HandRecropper:
    """From a rough guess at a hand's crop to a good one, at a tenth of the cost of landmarks.

    It gives an answer whether or not there is a hand. Not thread-safe.
    """

    def __init__(self) -> None:
        self._network = LiteRtNetwork(model_bytes("hand_recrop"))
        self._pixels = np.empty((_SIZE, _SIZE, 3), np.uint8)

    def __call__(self, image: Picture, guess: SquareCrop) -> SquareCrop:
        view, network = SquareCrop(guess.centre, _MARGIN * guess.edge), self._network
        view.cut(image, self._pixels)
        brighten(self._pixels)
        rgb = cv2.cvtColor(self._pixels, cv2.COLOR_BGR2RGB)
        cv2.addWeighted(rgb, 1 / 255, rgb, 0, 0, network.inputs[0][0], cv2.CV_32F)
        network.run()
        # The crop's centre, and the middle of its bottom edge.
        centre, bottom = network.outputs[0].ravel().view(np.complex64).tolist()
        step = view.edge / _SIZE
        corner = view.centre - view.edge * (0.5 + 0.5j)
        return SquareCrop(corner + centre * step, 2j * (centre - bottom) * step)
