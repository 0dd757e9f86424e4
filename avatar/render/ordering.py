"""An order for triangles that spares work.

The body below the picture, which is half of most avatars, goes last so as to be left out. What is
nearest goes first, so that the pixels behind it are never shaded.
"""

from itertools import product
from typing import Final

import numpy as np

from avatar.rig.character import POSITION, VERTEX_WIDTH, Character, Part
from perception.reading import Floats

_BANDS: Final = 24
_LAYERS: Final = 16
# In heights of the head.
_ALWAYS_SEEN_BELOW_CHIN: Final = 0.4
_ROOM_FOR_OUTLINES: Final = 0.03


class Ordering:
    """A part's `triangles`, in bands from the top down, and how many of them can be seen.

    Bands and layers are coarse, so that neighbours in the file still share their vertices.
    """

    def __init__(self, part: Part, character: Character) -> None:
        chin, crown = character.head_bounds[:, 1]
        points = part.at_rest(character.skeleton)
        heights = points[:, 1] + _ROOM_FOR_OUTLINES * (crown - chin)
        heights[part.morphs.moves.indices // VERTEX_WIDTH] = np.inf
        tops = heights[part.triangles].max(axis=1)
        if part.material.alpha_mode == "BLEND":
            # The order of these decides what shows through what.
            tops[:] = tops.max()
        highest = chin - _ALWAYS_SEEN_BELOW_CHIN * (crown - chin)
        feet = min(character.bounds[0, 1], highest)
        self._levels = highest - (highest - feet) * np.linspace(0, 1, _BANDS) ** 2
        bands = np.searchsorted(-self._levels, -tops)
        layers = np.zeros(len(tops), np.float32)
        # A surface that is lit at its vertices has cheap pixels, and gains more from sharing those.
        dear = part.material.toon or part.material.double_sided
        if dear and part.material.alpha_mode != "BLEND":
            layers = _layers(points[part.triangles], part.material.double_sided)
        self.triangles = part.triangles[np.lexsort((layers, bands))]
        self._counts = np.cumsum(np.bincount(bands, minlength=_BANDS + 1))
        self._boxes = _bone_boxes(part)
        self._resting = self._boxes @ part.skin.matrices(character.skeleton.rest).mT

    def count(self, bones: Floats, camera: Floats) -> int:
        """How many of the triangles to draw, with the part's bones at these matrices."""
        if self._counts[0] == len(self.triangles):
            return len(self.triangles)
        # No vertex can rise further than a corner of the box round one of its bones' vertices.
        posed = self._boxes @ bones.mT
        rise = (posed[..., 1] - self._resting[..., 1]).max()
        _, up, forward, shift = camera[1] + camera[3]
        lowest_seen = -(shift + (forward * posed[..., 2]).max()) / up
        return int(self._counts[np.count_nonzero(self._levels >= lowest_seen - rise)])


def _layers(corners: Floats, double_sided: bool) -> Floats:
    """For each triangle a number that grows with its distance, and with facing away."""
    depths = -corners[..., 2].mean(axis=1)
    layers: Floats = np.round((depths - depths.min()) / (np.ptp(depths) or 1) * _LAYERS)
    if double_sided:
        a, b, c = corners.transpose(1, 0, 2)
        layers[np.cross(b - a, c - a)[:, 2] < 0] += _LAYERS
    return layers


def _bone_boxes(part: Part) -> Floats:
    """For each bone, the eight corners of the box round the vertices that it moves."""
    joints = part.skin.joints.ravel()
    box = np.ones((len(part.skin.nodes), 2, 4), np.float32)
    box[:, 0, :3], box[:, 1, :3] = (
        part.vertices[:, POSITION].max(0),
        part.vertices[:, POSITION].min(0),
    )
    for axis, values in enumerate(part.vertices[:, POSITION].T):
        np.minimum.at(box[:, 0, axis], joints, values.repeat(4))
        np.maximum.at(box[:, 1, axis], joints, values.repeat(4))
    return box[:, [(*corner, 0) for corner in product((0, 1), repeat=3)], range(4)]
