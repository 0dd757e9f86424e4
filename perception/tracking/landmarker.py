"""Google's attention mesh (Grishchenko et al. 2020), run on LiteRT.

The model has three kinds of operator that LiteRT lacks, all between its trunk and its heads for
the lips and eyes. So it is cut in two there, and this module does their work.
"""

from functools import cache
from typing import Any, Final, NamedTuple

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import model_bytes
from perception.tracking import points as named
from perception.tracking.graph import Graph, Network

SIZE: Final = 192
"""The width and height of the network's picture."""

# The parts of the appearance vector: the last layers of the trunk and the heads, then two of the
# trunk's feature maps at SKIN and SKIN_COARSE. Profiles store it, so a change needs a migration.
FINE_CHANNELS, COARSE_CHANNELS = 32, 64
DEEP: Final = slice(0, 1312)
FINE: Final = slice(DEEP.stop, DEEP.stop + len(named.SKIN) * FINE_CHANNELS)
COARSE: Final = slice(FINE.stop, FINE.stop + len(named.SKIN_COARSE) * COARSE_CHANNELS)
APPEARANCE_SIZE: Final = COARSE.stop

_MAP_SCALE = 0.25
_HALF_PIXEL = 0.5 + 0.5j
_PATCH = 16
_PATCH_MARGIN = 1.5
_SKIN, _SKIN_COARSE = np.array(named.SKIN), np.array(named.SKIN_COARSE)
_IRISES = tuple(range(first, first + 5) for first in (named.RIGHT_IRIS, named.LEFT_IRIS))


class Mesh(NamedTuple):
    """What the network saw in its picture.

    `points` are in that picture's pixels. `presence` is the logit of there being a face.
    `appearance` is a vector of the network's inner activations, for what points cannot show.
    """

    points: Floats
    presence: float
    appearance: Floats


@cache
def _halves() -> tuple[bytes, bytes, list[dict[str, Any]]]:
    graph = Graph(model_bytes("face_landmark_with_attention"))
    graph.feed_with_bgr("bgr", "input_1", "conv2d/Kernel")
    trunk = graph.cut(
        ["bgr"], ["output_mesh", "conv_faceflag", "p_re_lu_3", "p_re_lu_8", "p_re_lu_19"]
    )
    copies = ("", "_1", "_2")
    heads = graph.cut(
        [f"transform_tensor_bilinear_v2{copy}" for copy in copies],
        [
            *("conv_lips", "conv_left_eye", "conv_left_iris", "conv_right_eye", "conv_right_iris"),
            *("p_re_lu_30", "p_re_lu_45", "p_re_lu_52", "p_re_lu_65", "p_re_lu_72"),
        ],
    )
    regions = [graph.custom_options(f"landmarks_to_transform_matrix_v2{copy}") for copy in copies]
    return trunk, heads, regions


def _sample(feature_map: Floats, places: np.ndarray) -> Floats:
    """A feature map's channels at each of some places in the picture, end to end."""
    cells = (places * (len(feature_map) / SIZE) - _HALF_PIXEL).view(np.float32).reshape(1, -1, 2)
    sampled: Floats = cv2.remap(feature_map, cells, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
    return sampled.ravel()


class Landmarker:
    """Finds 478 points in a levelled square picture of a face. Not for two threads at once."""

    def __init__(self) -> None:
        trunk, heads, regions = _halves()
        self._trunk, self._heads = Network(trunk), Network(heads)
        lips, right_eye, left_eye = subsets = [region["subset_idxs"] for region in regions]
        # A row a region: the two points that level it, then the points that bound it.
        self._regions = np.array(
            [
                [region["left_rotation_idx"], region["right_rotation_idx"], *np.resize(subset, len(lips))]
                for region, subset in zip(regions, subsets, strict=True)
            ]
        )
        refined = ([*lips], [*right_eye, *_IRISES[0]], [*left_eye, *_IRISES[1]])
        self._refined = np.concatenate(refined)
        self._region_of = np.repeat(range(3), [len(indices) for indices in refined])
        self._iris_depth = np.zeros((10, named.MESH_POINTS), np.float32)
        self._iris_depth[:5, named.RIGHT_EYE] = 1 / len(named.RIGHT_EYE)
        self._iris_depth[5:, named.LEFT_EYE] = 1 / len(named.LEFT_EYE)

    def __call__(self, face: Picture) -> Mesh:
        trunk, heads = self._trunk, self._heads
        trunk.inputs[0]()[0] = face
        trunk.run()
        points = np.empty((named.POINTS, 3), np.float32)
        mesh = points[: named.MESH_POINTS]
        mesh[:] = trunk.outputs[0]().reshape(-1, 3)
        plane = points[:, :2].view(np.complex64)[:, 0]
        feature_map = trunk.outputs[2]()[0]

        frames = self._sample_patches(plane, feature_map)[self._region_of]
        heads.run()
        outputs = [output().ravel() for output in heads.outputs]
        local = np.concatenate(outputs[:5])
        plane[self._refined] = frames[:, 0] + frames[:, 1] * local[::2] + frames[:, 2] * local[1::2]
        points[named.MESH_POINTS :, 2] = self._iris_depth @ mesh[:, 2]

        fine = _sample(feature_map, plane[_SKIN])
        coarse = _sample(trunk.outputs[3]()[0], plane[_SKIN_COARSE])
        appearance = np.concatenate([trunk.outputs[4]().ravel(), *outputs[5:], fine, coarse])
        return Mesh(points, trunk.outputs[1]().item(), appearance)

    def _sample_patches(self, plane: np.ndarray, feature_map: Floats) -> np.ndarray:
        """Give each head its part of the feature map.

        Returns each patch's corner in the picture, and the steps across and down that one unit
        of its head's output stands for.
        """
        members = plane[self._regions]
        levels = members[:, 1] - members[:, 0]
        levels /= np.abs(levels) + 1e-9
        local = members * levels.conj()[:, None]
        frames = []
        for patch, level, xs, ys in zip(
            self._heads.inputs, levels.tolist(), local.real.tolist(), local.imag.tolist(),
            strict=True,
        ):  # fmt: skip
            left, right, top, bottom = min(xs), max(xs), min(ys), max(ys)
            across = level * (right - left) * _PATCH_MARGIN / _PATCH
            down = level * 1j * (bottom - top) * _PATCH_MARGIN / _PATCH
            corner = (level * complex(left + right, top + bottom) - (across + down) * _PATCH) / 2
            x, y = across * _MAP_SCALE, down * _MAP_SCALE
            frames.append((corner, x, y))
            # The model measures from the corners of pixels, and OpenCV from their centres.
            at = corner * _MAP_SCALE + (x + y) / 2 - _HALF_PIXEL
            matrix = np.array([[x.real, y.real, at.real], [x.imag, y.imag, at.imag]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpAffine(feature_map, matrix, (_PATCH, _PATCH), patch()[0], flags)
        return np.array(frames, np.complex64)
