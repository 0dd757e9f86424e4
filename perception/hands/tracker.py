"""Finding hands, following each from frame to frame, and telling whose it is."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.hands.landmarker import HandLandmarker, hand_crop
from perception.litert import LiteRtNetwork
from perception.names import Side
from perception.reading import Face, Floats
from perception.resources import model_bytes
from perception.thumbnail import FrameCache


class TrackedHand(NamedTuple):
    """`id` lasts as long as the hand is followed. The points are as a `HandFit` has them."""

    id: int
    side: Side
    face: int | None
    landmarks: Floats
    world: Floats


class HandTracker:
    def __init__(self) -> None:
        self._palms = LiteRtNetwork(model_bytes("palm_detection_lite"))
        self._landmarker = HandLandmarker()
        grids = [((np.arange(n) + 0.5) / n - 0.5, k) for n, k in ((24, 2), (12, 6))]
        self._anchors = np.concatenate([np.repeat((s + 1j * s[:, None]), k) for s, k in grids])
        self._crops: dict[int, SquareCrop] = {}
        self._sides: dict[int, float] = {}
        self._ids = itertools.count(1)

    def update(
        self, frame: FrameCache, faces: Sequence[Face], elapsed: float, smoothing: float
    ) -> list[TrackedHand]:
        """The hands in the next frame."""
        image, crops = frame.image, self._crops
        if len(crops) < 2:
            view = SquareCrop(complex(*frame.thumbnail.size) / 2, max(image.shape))
            view.cut(image, small := np.empty((192, 192, 3), np.uint8), cv2.BORDER_CONSTANT)
            self._palms.inputs[0][0] = small[..., ::-1] / np.float32(255)
            self._palms.run()
            scores = self._palms.outputs[1].ravel()
            for i in np.flatnonzero(scores > 0):
                box = self._palms.outputs[0][0, i].view(np.complex64) / 192 * view.edge
                up = (box[4] - box[2]) / abs(box[4] - box[2]) * box[1].real
                centre = view.centre + self._anchors[i] * view.edge + box[0] + up / 2
                if all(abs(centre - c.centre) > abs(c.edge) / 3 for c in crops.values()):
                    crops[next(self._ids)] = SquareCrop(complex(centre), complex(2.6j * up))
        self._crops, hands = {}, {}
        for id, crop in crops.items():
            points, world, presence, right = self._landmarker(image, crop)
            if presence < 0.5:
                continue
            self._sides[id] = self._sides.get(id, 0) + right - 0.5
            side = Side.RIGHT if self._sides[id] > 0 else Side.LEFT
            if side in hands:
                continue
            self._crops[id] = hand_crop(points)
            hands[side] = TrackedHand(id, side, faces[0].id if faces else None, points, world)
        return list(hands.values())
