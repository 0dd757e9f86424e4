"""The image under the wireframe, warped to a shape-free texture.

If the state is right, this shows the face neutral and from the front, so templates need no rotation
or scaling.
"""

import math
from functools import cached_property
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.reading import Floats, Picture
from perception.tracking.wireframe.model import (
    BANDS,
    HALF_WIDTH,
    NODES,
    SurfaceSampler,
    shipped_model,
)
from perception.tracking.wireframe.state import State, centimetre_of, crop_of

Grey = NDArray[np.uint8]

COLUMNS, ROWS = 80, 96
DENSITY: Final = COLUMNS / (2 * HALF_WIDTH)
"""The texture's pixels in a centimetre."""

GREY_LEVELS: Final = 50
"""How many 8-bit grey levels make one unit of a texture's `levels`."""
MOUTH: Final = slice(round((BANDS[0] + 4) * DENSITY), round((BANDS[0] + 9.5) * DENSITY))
"""The rows from the nostrils to the chin."""

_MAX_DENSITY = 1.9 * DENSITY
_NODE_GAP = float(NODES[0, 1, 0] - NODES[0, 0, 0])
_PATCH_RADIUS = 0.6
"""How far from its middle a face is cut out, in crop widths: enough for any one frame's move."""
_NEIGHBOURHOOD = 17, 17
_ACROSS, _DOWN = np.meshgrid(np.arange(COLUMNS) + 0.5, np.arange(ROWS) + 0.5)
_GRID = np.dstack([_ACROSS / DENSITY - HALF_WIDTH, BANDS[0] - _DOWN / DENSITY])
_PIXELS = SurfaceSampler(_GRID)
_FACE_MASK = (np.hypot(_GRID[..., 0] / 5.8, (_GRID[..., 1] + 3) / 8) < 1).astype(np.uint8)
_DIRECTIONS = np.array([[1, 0], [0.7, 0.7], [0, 1], [-0.7, 0.7]], np.float32)


def pixels_of(points: Floats) -> Floats:
    """Where surface points are in a texture."""
    return np.asarray((points - (-HALF_WIDTH, BANDS[0])) * (DENSITY, -DENSITY) - 0.5, np.float32)


class FacePatch:
    """The part of an image about a face, in grey, and no finer than a texture can use."""

    def __init__(self, image: Picture, state: State) -> None:
        crop, (height, width) = crop_of(state), image.shape[:2]
        reach = _PATCH_RADIUS * abs(crop.edge)
        left, top = (
            int(min(max(middle - reach, 0), length - 1))
            for middle, length in ((crop.centre.real, width), (crop.centre.imag, height))
        )
        bottom, right = int(crop.centre.imag + reach), int(crop.centre.real + reach)
        part = image[top : max(bottom, top + 1), left : max(right, left + 1)]
        grey = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
        self.zoom = 1.0
        while abs(centimetre_of(state)) * self.zoom > _MAX_DENSITY:
            grey, self.zoom = cv2.pyrDown(grey), self.zoom / 2
        self.grey = np.asarray(grey, np.uint8)
        self.corner = complex(left + 0.5, top + 0.5)
        """The centre of the patch's first pixel, in the image."""

    def texture(self, state: State) -> FaceTexture:
        nodes = shipped_model().nodes(state)
        plane = (nodes[..., :2].view(np.complex64)[..., 0] - self.corner) * self.zoom
        widths = (np.diff(plane) / (self.zoom * centimetre_of(state) * _NODE_GAP)).real
        facing = np.minimum(np.maximum(widths * 3 - 0.3, 0), 1)
        where = _PIXELS(plane[..., None].view(np.float32))
        flat = cv2.remap(self.grey, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        return FaceTexture(flat, np.asarray(cv2.resize(facing, (COLUMNS, ROWS))), state)


class FaceTexture:
    """The texture under the wireframe in one `state`, after local contrast normalization.

    `facing` falls from 1 to 0 where the surface turns away from the camera, and fades the texture.
    """

    def __init__(self, flat: Grey, facing: Floats, state: State) -> None:
        self.state = state
        soft = cv2.GaussianBlur(flat.astype(np.float32), (3, 3), 0.6)
        detail = cv2.subtract(soft, cv2.blur(soft, _NEIGHBOURHOOD))
        contrast = np.asarray(cv2.blur(np.abs(detail), _NEIGHBOURHOOD), np.float32)
        # Without a floor, the noise on plain skin would look as strong as an eye.
        contrast += 0.6 * cv2.mean(contrast, _FACE_MASK)[0] + 0.3
        self.levels: Floats = np.asarray(cv2.divide(detail, contrast)) * facing

    @cached_property
    def grey(self) -> Grey:
        grey = cv2.addWeighted(self.levels, GREY_LEVELS, self.levels, 0, 128, dtype=cv2.CV_8U)
        return np.asarray(grey)

    @cached_property
    def gradients(self) -> Floats:
        """The gradient across and down."""
        planes = [cv2.Sobel(self.levels, -1, *order, ksize=1) for order in ((1, 0), (0, 1))]
        return np.asarray(cv2.merge(planes))

    @cached_property
    def descriptor(self) -> Floats:
        """The brightness, and the strength of edges in four directions, on a coarse grid."""
        edges = np.abs(self.gradients.reshape(-1, 2) @ _DIRECTIONS.T).reshape(ROWS, COLUMNS, -1)
        halved = cv2.resize(edges, (COLUMNS // 2, ROWS // 2), interpolation=cv2.INTER_AREA)
        pooled = cv2.resize(cv2.pyrDown(halved), (COLUMNS // 8, ROWS // 4))
        brightness = cv2.pyrDown(cv2.pyrDown(self.levels))
        return np.concatenate([2 * np.sqrt(pooled).ravel(), 0.7 * brightness.ravel()])

    def correlation(self, other: FaceTexture, rows: slice = slice(None)) -> float:
        """The normalized cross-correlation of two textures within the face."""
        ours, theirs = self._masked[rows].ravel(), other._masked[rows].ravel()
        return float(ours @ theirs) / (math.sqrt((ours @ ours) * (theirs @ theirs)) + 1e-6)

    @cached_property
    def _masked(self) -> Floats:
        return np.asarray(self.levels * _FACE_MASK)
