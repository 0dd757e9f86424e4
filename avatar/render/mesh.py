"""One part's vertices and bones, held by OpenGL."""

import ctypes
from contextlib import ExitStack
from itertools import product
from typing import Final

import numpy as np

from avatar.render.gl import GL, make
from avatar.render.shading.common import UNITS
from avatar.rig.character import POSITION, VERTEX_WIDTH, Character, MeshPart
from perception.reading import Floats

# MERGED from avatar.render.ordering:
# An order for triangles that spares work.
#
# The body below the picture, which is half of most avatars, goes last so as to be left out. What is
# nearest goes first, so that the pixels behind it are never shaded.

_BANDS: Final = 24
_LAYERS: Final = 16
# In heights of the head.
_ALWAYS_SEEN_BELOW_CHIN: Final = 0.4
_ROOM_FOR_OUTLINES: Final = 0.03


class TriangleOrder:
    """A part's `triangles`, in bands from the top down, and how many of them can be seen.

    Bands and layers are coarse, so that neighbours in the file still share their vertices.
    """

    def __init__(self, part: MeshPart, character: Character) -> None:
        chin, crown = character.head_bounds[:, 1]
        points = part.rest_positions(character.skeleton)
        heights = points[:, 1] + _ROOM_FOR_OUTLINES * (crown - chin)
        heights[part.morphs.deltas.indices // VERTEX_WIDTH] = np.inf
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


def _bone_boxes(part: MeshPart) -> Floats:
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


BONES_UNIT: Final = len(UNITS)
_FLOAT_BYTES: Final = 4


class GpuMesh:
    """A part in its latest pose. It lasts until `held` closes.

    `count` of its `size` triangles can be seen, and `bone` is the matrix of its first bone.
    """

    def __init__(self, part: MeshPart, character: Character, held: ExitStack) -> None:
        self._part = part
        self._ordering = TriangleOrder(part, character)
        self._weights = np.zeros(len(part.morphs.names), np.float32)
        self.size = len(part.triangles)
        self.count = 0
        self.bone = part.skin.matrices(character.skeleton.rest)[0]
        self.reflected = bool(np.linalg.det(self.bone) < 0)
        self._array = make("VertexArrays", held)
        GL.glBindVertexArray(self._array)
        self._moving = make("Buffers", held)
        _attributes(self._moving, part.vertices, first=0, widths=(3, 3, 4))
        fixed = np.hstack([part.uvs, part.skin.joints, part.skin.weights], dtype=np.float32)
        _attributes(make("Buffers", held), fixed, first=3, widths=(part.uvs.shape[1], 4, 4))
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, make("Buffers", held))
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, self._ordering.triangles, GL.GL_STATIC_DRAW)
        # A texture, because uniforms have room for too few bones.
        self._bones = make("Textures", held)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_NEAREST)
        size = (4, len(part.skin.nodes))
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, *size, 0, GL.GL_RGBA, GL.GL_FLOAT, None)

    def pose(self, weights: Floats, world: Floats, camera: Floats) -> None:
        """Take up morph weights, and the matrices of the nodes in the world."""
        bones = self._part.skin.matrices(world)
        self.bone, self.count = bones[0], self._ordering.count(bones, camera)
        # Sparse targets are quicker to add up here than in a software vertex shader.
        if not np.array_equal(weights, self._weights):
            self._weights = weights
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._moving)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self._part.morphed(weights), GL.GL_STREAM_DRAW)
        if self.count and len(bones) > 1:
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
            layout = GL.GL_RGBA, GL.GL_FLOAT
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, 4, len(bones), *layout, bones)

    def draw(self) -> None:
        """Draw it with the current program."""
        GL.glActiveTexture(GL.GL_TEXTURE0 + BONES_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bones)
        GL.glBindVertexArray(self._array)
        GL.glDrawElements(GL.GL_TRIANGLES, 3 * self.count, GL.GL_UNSIGNED_INT, None)


def _attributes(buffer: int, rows: Floats, first: int, widths: tuple[int, ...]) -> None:
    """Fill a buffer whose columns feed the shader's inputs, from location `first` on."""
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBufferData(GL.GL_ARRAY_BUFFER, rows, GL.GL_STATIC_DRAW)
    for index, width in enumerate(widths):
        start = ctypes.c_void_p(sum(widths[:index]) * _FLOAT_BYTES)
        stride = sum(widths) * _FLOAT_BYTES
        GL.glEnableVertexAttribArray(first + index)
        GL.glVertexAttribPointer(first + index, width, GL.GL_FLOAT, False, stride, start)
