"""Running and decoding a single-shot detector, for faces and for palms."""

from collections.abc import Sequence

import cv2
import numpy as np

from perception.crop import SquareCrop, brighten
from perception.litert import LiteRtNetwork
from perception.reading import Picture, Triple


class SingleShotDetector:
    """An SSD (Liu et al. 2016) as MediaPipe builds them, with square anchors and keypoints.

    `layers` lists its outputs as (pixels per cell, anchors per cell). Its input runs from `black`
    to 1.
    """

    def __init__(
        self, network: LiteRtNetwork, layers: Sequence[tuple[int, int]], black: float
    ) -> None:
        self._network, self._black = network, black
        self._size = size = network.inputs[0].shape[1]
        self._double = np.empty((2 * size, 2 * size, 3), np.uint8)
        anchors = []
        for stride, repeats in layers:
            steps = np.arange(stride / 2, size, stride) / size - 0.5
            anchors.append(np.repeat((steps + 1j * steps[:, None]).ravel(), repeats))
        self._anchors = np.concatenate(anchors)

    def __call__(
        self, image: Picture, view: SquareCrop, min_score: float, gains: Triple | None = None
    ) -> list[tuple[complex, float, list[complex]]]:
        """Each box in a view, the likeliest first: centre, size and keypoints, in pixels.

        `gains` are for the image's blue, green and red.
        """
        # 2x2 supersampling keeps small objects from aliasing, at any image size.
        view.cut(image, self._double, cv2.BORDER_CONSTANT)
        small = cv2.resize(self._double, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if gains:
            cv2.multiply(small, (*gains, 0), small)  # type: ignore[call-overload]
        brighten(np.asarray(small, np.uint8))
        rgb = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
        network, black = self._network, self._black
        cv2.addWeighted(rgb, (1 - black) / 255, rgb, 0, black, network.inputs[0][0], cv2.CV_32F)
        network.run()

        scores = network.outputs[1].ravel()
        likely = np.flatnonzero(scores > min_score)
        likely = likely[np.argsort(-scores[likely])]
        rows = network.outputs[0][0, likely].view(np.complex64) / self._size
        boxes = []
        for index, (offset, extent, *points) in zip(likely, rows.tolist(), strict=True):
            anchor = view.centre + view.edge * self._anchors.item(index)
            centre, *keypoints = (anchor + view.edge * point for point in (offset, *points))
            if extent.real > 0:
                size = abs(view.edge) * max(extent.real, extent.imag)
                boxes.append((centre, size, keypoints))
        return boxes
