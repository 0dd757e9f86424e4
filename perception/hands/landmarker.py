"""Google's hand landmark network (Zhang et al. 2020), and optical flow between its runs.

The full network on half of the frames is closer to the hand than the lite one on all of them.
"""

from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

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
    return graph.subgraph(["bgr"], ["Identity", "Identity_1", "Identity_2", "Identity_3"])


class HandLandmarker:
    """Fits 21 landmarks to the hand in a crop. Not thread-safe."""

    def __init__(self) -> None:
        self._network = LiteRtNetwork(_model())

    def __call__(self, image: Picture, crop: SquareCrop) -> HandFit:
        pixels = self._network.inputs[0][0]
        crop.cut(image, pixels)
        brighten(pixels)
        self._network.run()
        points, presence, right, world = self._network.outputs
        world = world.reshape(-1, 3).copy()
        as_complex(world)[:] *= crop.edge / abs(crop.edge)
        landmarks = crop.to_image(points.reshape(-1, 3), _SIZE)
        return HandFit(landmarks, world, presence.item(), right.item())


_PATCH: Final = 64
_PATCH_MARGIN: Final = 1.2
_FLOW: Final = {"winSize": (15, 15), "maxLevel": 2, "criteria": (3, 8, 0.03)}
_MAX_RESIDUAL: Final = 0.24
"""The flow's photometric error, as a share of the hand's contrast, at which it needs a new fit."""
_DEFORMATION_COST: Final = 0.1
"""What is added to that for each pixel of the patch by which the hand has changed its shape."""
_LEAST_CONTRAST: Final = 5.0
_CONVERGED: Final = 0.15
"""A fit is final if it asks for a crop within this many widths of the one that it came from."""
_MAX_AGE: Final = 1.0
"""Seconds for which a fit is carried at most."""


class HandFollower:
    """Follows one hand, from a first `fit` of the crop `source` in `image`.

    A fit is a keyframe. Pyramidal Lucas-Kanade flow carries its landmarks rigidly into later frames
    for as long as the pixels around them match, and otherwise tells the network where to look.
    """

    def __init__(
        self,
        landmarker: HandLandmarker,
        fit: HandFit,
        image: Picture,
        source: SquareCrop | None = None,
    ) -> None:
        self._landmarker = landmarker
        self._set_keyframe(fit, image, source)

    def update(self, image: Picture, elapsed: float) -> HandFit:
        """The hand in the next frame. It is lost if its `presence` is low."""
        self._age += elapsed
        carried, residual = self._flow(image)
        if residual < _MAX_RESIDUAL and self._age < _MAX_AGE and self._converged:
            fit = self._key._replace(landmarks=carried)
        else:
            shift = complex(as_complex(carried).mean()) - self._view.centre
            crop = SquareCrop(self._crop.centre + shift, self._crop.edge)
            fit = self._landmarker(image, crop)
            self._set_keyframe(fit, image, crop)
        return fit

    def _set_keyframe(self, fit: HandFit, image: Picture, source: SquareCrop | None) -> None:
        self._key, self._crop, self._age = fit, hand_crop(fit.landmarks), 0.0
        self._converged = bool(
            source and source.distance(self._crop) < _CONVERGED and fit.presence > 0.5
        )
        points = as_complex(fit.landmarks)
        self._view = SquareCrop(complex(points.mean()), _PATCH_MARGIN * self._crop.edge)
        self._patch = _grey_patch(image, self._view)
        inner = self._patch[_PATCH // 4 : -_PATCH // 4, _PATCH // 4 : -_PATCH // 4]
        self._contrast = cv2.meanStdDev(inner)[1].item() + _LEAST_CONTRAST
        self._offsets = (points - self._view.centre) * (_PATCH / self._view.edge)
        self._points = (self._offsets + (_PATCH - 1) * (0.5 + 0.5j)).view(np.float32).reshape(-1, 2)

    def _flow(self, image: Picture) -> tuple[Floats, float]:
        """The keyframe's landmarks in a later image, and the residual."""
        patch = _grey_patch(image, self._view)
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            self._patch, patch, self._points, None, **_FLOW
        )
        # The least-squares similarity is steadier than each point's own flow.
        moves = as_complex(ends - self._points)
        offsets = self._offsets
        rigid = moves.mean() + offsets * (np.vdot(offsets, moves) / np.vdot(offsets, offsets))
        landmarks = self._key.landmarks.copy()
        as_complex(landmarks)[:] += rigid * (self._view.edge / _PATCH)
        errors[found == 0] = self._contrast
        photometric = cv2.norm(errors) / len(errors) ** 0.5 / self._contrast
        return landmarks, photometric + _DEFORMATION_COST * float(np.abs(moves - rigid).mean())


def _grey_patch(image: Picture, view: SquareCrop) -> Picture:
    # 2x2 supersampling keeps noise and aliasing out of the residual.
    view.cut(image, double := np.empty((2 * _PATCH, 2 * _PATCH, 3), np.uint8))
    grey = cv2.cvtColor(double, cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(grey, (_PATCH, _PATCH), interpolation=cv2.INTER_AREA), np.uint8)
