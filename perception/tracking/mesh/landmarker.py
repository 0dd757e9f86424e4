"""Google's attention mesh (Grishchenko et al. 2020), run on LiteRT.

The model has three kinds of operator that LiteRT lacks, all between its trunk and its heads for
the lips and eyes. So it is cut in two there, and this module does their work.

It is cut once more, after its stem. The stem takes over half the time, and a third of that would
go on the rim of the image, which holds no face. So the stem sees only the middle, and its output
is reflected outwards to the full size. This moves the points about as much as shifting the image
by one pixel does.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from perception import landmarks
from perception.crop import SAMPLING, SquareCrop, affine, as_complex, bounds, brighten
from perception.litert import LiteRtGraph, LiteRtNetwork
from perception.reading import Floats, Picture
from perception.resources import model_bytes

_SIZE, _RIM = 192, 16
"""The width of the network's image, and of the rim that is left out."""
_MIDDLE = _SIZE - 2 * _RIM

_MAP_SCALE = 0.25
_MAP_RIM = round(_RIM * _MAP_SCALE)
# The model measures from the corners of pixels, and OpenCV from their centres.
_HALF_PIXEL = 0.5 + 0.5j
_MAP_ORIGIN = complex(_MAP_RIM, _MAP_RIM) + _HALF_PIXEL
_PATCH = 16
_PATCH_MARGIN = 1.5
_SKIN, _SKIN_COARSE = np.array(landmarks.SKIN), np.array(landmarks.SKIN_COARSE)
# The outermost points of each region's list: the first rings of the lips, the last of the eyes.
_OUTERMOST = (slice(39), slice(-39, None), slice(-39, None))
_IRISES = tuple(range(first, first + 5) for first in (landmarks.RIGHT_IRIS, landmarks.LEFT_IRIS))


class MeshOutput(NamedTuple):
    """The network's output for one crop.

    `points` are in the whole image's pixels. `presence` is the logit of there being a face.
    `appearance` is a vector of the network's inner activations, for what points cannot show.
    """

    points: Floats
    presence: float
    appearance: Floats


@cache
def _parts() -> tuple[bytes, bytes, bytes, list[dict[str, Any]]]:
    """The stem, trunk and heads as model files, and the settings of the heads' three regions.

    The weights are not quantized. 8-bit weights in the wide layers save about 10% but make a still
    head jitter about a quarter more; in the lip and eye heads alone they worsen the pose under a
    hand, and in every layer they are no faster.
    """
    graph = LiteRtGraph(model_bytes("face_landmark_with_attention"))
    graph.feed_with_bgr("bgr", "input_1", "conv2d/Kernel")
    stem = graph.subgraph(["bgr"], ["p_re_lu_3", "p_re_lu_5"])
    trunk_outputs = "output_mesh", "conv_faceflag", "p_re_lu_8", "p_re_lu_19"
    trunk = graph.subgraph(["p_re_lu_5"], trunk_outputs)
    points = "conv_lips", "conv_left_eye", "conv_left_iris", "conv_right_eye", "conv_right_iris"
    activations = "p_re_lu_30", "p_re_lu_45", "p_re_lu_52", "p_re_lu_65", "p_re_lu_72"
    graph.concatenate("heads", points + activations)
    copies = ("", "_1", "_2")
    heads = graph.subgraph([f"transform_tensor_bilinear_v2{copy}" for copy in copies], ["heads"])
    regions = [graph.custom_options(f"landmarks_to_transform_matrix_v2{copy}") for copy in copies]
    return stem, trunk, heads, regions


class AttentionMesh:
    """Finds 478 landmarks in an upright crop of a face. Not thread-safe.

    The networks empty the processor's caches, after which each NumPy call costs microseconds. So
    the work between them is done in as few calls as it can be.
    """

    def __init__(self) -> None:
        stem, trunk, heads, regions = _parts()
        self._stem = LiteRtNetwork(stem, (1, _MIDDLE, _MIDDLE, 3))
        self._trunk, self._heads = LiteRtNetwork(trunk), LiteRtNetwork(heads)
        lips, right_eye, left_eye = subsets = [region["subset_idxs"] for region in regions]
        # One row per region: the two points that give its rotation, then those that can bound it.
        rows = [
            [region["left_rotation_idx"], region["right_rotation_idx"], *subset[outer]]
            for region, subset, outer in zip(regions, subsets, _OUTERMOST, strict=True)
        ]
        self._regions = np.array(rows)
        refined = ([*lips], [*right_eye, *_IRISES[0]], [*left_eye, *_IRISES[1]])
        self._refined = np.concatenate(refined)
        self._face, self._middle = self._stem.inputs[0][0], self._stem.outputs[1][0]
        self._whole = self._trunk.inputs[0][0]
        self._fine_map, self._coarse_map = self._stem.outputs[0][0], self._trunk.outputs[2][0]
        self._patches = [patch[0] for patch in self._heads.inputs]
        local, inner = np.split(self._heads.outputs[0][0], [2 * len(self._refined)])
        self._local = local.view(np.complex64)
        ends = np.cumsum([len(indices) for indices in refined[:2]])
        self._region_points = np.split(local.reshape(1, -1, 2), ends, axis=1)
        self._fine = np.empty((1, len(_SKIN), landmarks.FINE_CHANNELS), np.float32)
        self._coarse = np.empty((1, len(_SKIN_COARSE), landmarks.COARSE_CHANNELS), np.float32)
        appearance = self._trunk.outputs[3], inner, self._fine, self._coarse
        self._appearance = [part.ravel() for part in appearance]
        self._found = self._trunk.outputs[0].reshape(-1, 3)
        self._points = np.empty((landmarks.POINTS, 3), np.float32)
        self._plane = as_complex(self._points)
        self._iris_depth = np.zeros((10, landmarks.MESH_POINTS), np.float32)
        self._iris_depth[:5, landmarks.RIGHT_EYE] = 1 / len(landmarks.RIGHT_EYE)
        self._iris_depth[5:, landmarks.LEFT_EYE] = 1 / len(landmarks.LEFT_EYE)

    def __call__(self, image: Picture, crop: SquareCrop) -> MeshOutput:
        points, plane = self._points, self._plane
        SquareCrop(crop.centre, crop.edge * _MIDDLE / _SIZE).cut(image, self._face)
        lit = brighten(self._face)
        self._stem.run()
        cv2.copyMakeBorder(self._middle, *(_MAP_RIM,) * 4, cv2.BORDER_REFLECT, self._whole)
        self._trunk.run()
        points[: landmarks.MESH_POINTS] = self._found
        points[landmarks.MESH_POINTS :, 2] = self._iris_depth @ self._found[:, 2]

        inverse_maps = [
            _cut_patch(self._fine_map, region, patch)
            for region, patch in zip(plane[self._regions].tolist(), self._patches, strict=True)
        ]
        self._heads.run()
        for region_points, matrix in zip(self._region_points, inverse_maps, strict=True):
            cv2.transform(region_points, matrix, region_points)
        plane[self._refined] = self._local

        _sample(self._fine_map, plane[_SKIN] * _MAP_SCALE - _MAP_ORIGIN, self._fine)
        _sample(self._coarse_map, plane[_SKIN_COARSE] * _MAP_SCALE / 2 - _HALF_PIXEL, self._coarse)
        presence = self._trunk.outputs[1].item() if lit else -math.inf
        return MeshOutput(crop.to_image(points, _SIZE), presence, np.concatenate(self._appearance))


def _cut_patch(feature_map: Floats, region: list[complex], patch: Floats) -> np.ndarray:
    """Fill a head's input with its part of the feature map.

    Returns the matrix that takes that head's points back to the network's image.
    """
    x_axis = (region[1] - region[0]) or 1
    x_axis /= abs(x_axis)
    low, high = bounds(region[2:], x_axis)
    across = x_axis * (high - low).real * _PATCH_MARGIN / _PATCH
    down = x_axis * 1j * (high - low).imag * _PATCH_MARGIN / _PATCH
    corner = (x_axis * (low + high) - (across + down) * _PATCH) / 2
    x, y = across * _MAP_SCALE, down * _MAP_SCALE
    first = corner * _MAP_SCALE + (x + y) / 2 - _MAP_ORIGIN
    matrix = affine(x, y, first)
    cv2.warpAffine(feature_map, matrix, (_PATCH, _PATCH), patch, SAMPLING)
    matrix[0, 2], matrix[1, 2] = corner.real, corner.imag
    return matrix


def _sample(feature_map: Floats, points: np.ndarray, out: Floats) -> None:
    """Fill `out` with a feature map's channels at each of some places on it."""
    cells = points.view(np.float32).reshape(1, -1, 2)
    cv2.remap(feature_map, cells, None, cv2.INTER_LINEAR, out)  # type: ignore[call-overload]
