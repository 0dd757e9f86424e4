"""A skinned, morphed mesh on the GPU, with its triangles sorted for culling."""

import ctypes
from contextlib import ExitStack
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.render.gl import GL, create_texture, generate, index_buffer, vertex_buffer
from avatar.render.shading.common import TEXTURE_UNITS
from avatar.rig.character import POSITION, VERTEX_WIDTH, Character, MeshPart
from avatar.rig.skeleton import Skeleton
from perception.names import Side
from perception.reading import Floats

BONES_UNIT: Final = len(TEXTURE_UNITS)
"""The texture unit of the bone matrices."""

_BANDS: Final = 24
_LAYERS: Final = 16
# In heights of the head.
_UNCULLED_BELOW_CHIN: Final = 0.4
_OUTLINE_MARGIN: Final = 0.03


class GpuMesh:
    """A part's vertex array and bone texture, in its latest pose.

    `visible_count` of its `triangle_count` triangles are drawn. `bone` is the matrix of its first
    bone, and `reflected` is whether that reverses the winding.
    """

    def __init__(self, part: MeshPart, character: Character, stack: ExitStack) -> None:
        self._part = part
        self._order = TriangleOrder(part, character)
        self._weights = np.zeros(len(part.morphs.names), np.float32)
        self.triangle_count, self.visible_count = len(part.triangles), 0
        self._ranges: list[tuple[int, int]] = []
        self.bone = part.skin.matrices(character.skeleton.rest)[0]
        self.reflected = bool(np.linalg.det(self.bone) < 0)
        self._vertex_array = generate("VertexArrays", stack)
        GL.glBindVertexArray(self._vertex_array)
        self._morph_buffer = vertex_buffer(part.vertices, (3, 3, 4), stack)
        static = np.hstack([part.uvs, part.skin.joints, part.skin.weights], dtype=np.float32)
        vertex_buffer(static, (part.uvs.shape[1], 4, 4), stack, first_location=3)
        index_buffer(self._order.triangles, stack)
        # A texture, because uniforms have room for too few bones.
        self._bone_texture = create_texture(GL.GL_NEAREST, GL.GL_NEAREST, stack)
        size = (4, len(part.skin.nodes))
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, *size, 0, GL.GL_RGBA, GL.GL_FLOAT, None)

    def update(self, weights: Floats, world: Floats, camera: Floats) -> None:
        """Apply morph target weights and the nodes' world matrices, and cull for `camera`."""
        bones = self._part.skin.matrices(world)
        self.bone, self._ranges = bones[0], self._order.visible_ranges(bones, camera)
        self.visible_count = sum(count for _, count in self._ranges)
        # Sparse targets are quicker to add up here than in a software vertex shader.
        if not np.array_equal(weights, self._weights):
            self._weights = weights
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._morph_buffer)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self._part.morphed(weights), GL.GL_STREAM_DRAW)
        if self.visible_count and len(bones) > 1:
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._bone_texture)
            layout = GL.GL_RGBA, GL.GL_FLOAT
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, 4, len(bones), *layout, bones)

    def draw(self) -> None:
        """Draw it with the current program."""
        GL.glActiveTexture(GL.GL_TEXTURE0 + BONES_UNIT)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._bone_texture)
        GL.glBindVertexArray(self._vertex_array)
        for first, count in self._ranges:
            offset = ctypes.c_void_p(first * 3 * self._order.triangles.itemsize)
            GL.glDrawElements(GL.GL_TRIANGLES, 3 * count, GL.GL_UNSIGNED_INT, offset)


class TriangleOrder:
    """A part's `triangles`, sorted so that fewer are drawn and fewer fragments are shaded.

    They go in horizontal bands from the top down, so that frustum culling only has to shorten the
    draw call: the body below the view is half of most avatars. In a band they go in layers from
    front to back, for early depth rejection. Bands and layers are coarse, so that neighbours in
    the file still hit the vertex cache. Each arm has bands of its own, so that raising one brings
    back neither the legs nor the other arm.

    Blended triangles go from back to front instead, as seen in the rest pose. MToon's keep their
    order, which their authors arrange.
    """

    def __init__(self, part: MeshPart, character: Character) -> None:
        chin, crown = character.head_bounds[:, 1]
        points = part.rest_positions(character.skeleton)
        heights = points[:, 1] + _OUTLINE_MARGIN * (crown - chin)
        heights[part.morphs.deltas.indices // VERTEX_WIDTH] = np.inf
        tops = heights[part.triangles].max(axis=1)
        limbs = _limbs(part, character.skeleton)
        if part.material.alpha_mode == "BLEND":
            # The order of these decides how they blend.
            tops[:], limbs[:] = tops.max(), 0
        highest = chin - _UNCULLED_BELOW_CHIN * (crown - chin)
        feet = min(character.bounds[0, 1], highest)
        self._levels = highest - (highest - feet) * np.linspace(0, 1, _BANDS) ** 2
        bands = np.searchsorted(-self._levels, -tops)
        layers = np.zeros(len(tops), np.float32)
        # With per-vertex lighting fragments are cheap, and the vertex cache matters more.
        per_pixel = part.material.toon or part.material.double_sided
        if per_pixel and part.material.alpha_mode != "BLEND":
            layers = _depth_layers(points[part.triangles], part.material.double_sided)
        elif part.material.alpha_mode == "BLEND" and not part.material.toon:
            layers = points[part.triangles, 2].mean(axis=1)
        self.triangles = part.triangles[np.lexsort((layers, bands, limbs))]
        self._groups = []
        for limb in np.unique(limbs):
            own = limbs == limb
            corners = part.triangles[own]
            bones = np.unique(part.skin.joints[corners][part.skin.weights[corners] > 0])
            counts = np.cumsum(np.bincount(bands[own], minlength=_BANDS + 1))
            self._groups.append((int(np.count_nonzero(limbs < limb)), bones, counts))
        self._always_visible = not bands.any()
        self._boxes = _bone_boxes(part)
        self._rest_boxes = self._boxes @ part.skin.matrices(character.skeleton.rest).mT

    def visible_ranges(self, bones: Floats, camera: Floats) -> list[tuple[int, int]]:
        """The first and the count of each run of triangles to draw, with the bones so posed."""
        if self._always_visible:
            return [(0, len(self.triangles))]
        # No vertex can rise further than a corner of one of its bones' bounding boxes.
        posed = self._boxes @ bones.mT
        _, up, forward, shift = camera[1] + camera[3]
        rises = posed[..., 1] - self._rest_boxes[..., 1]
        # The view's lower edge slopes, so each corner has its own lowest visible height.
        lowest = (-(shift + forward * posed[..., 2]) / up - rises).min(axis=1)
        return [
            (first, count)
            for first, own, counts in self._groups
            if (count := int(counts[np.count_nonzero(self._levels >= lowest[own].min())]))
        ]


def _limbs(part: MeshPart, skeleton: Skeleton) -> NDArray[np.intp]:
    """For each triangle, 1 or 2 if the left or the right arm moves it, and else 0."""
    limbs = np.zeros(len(skeleton.parents), np.intp)
    for number, side in enumerate(Side, 1):
        if (arm := skeleton.bones.get(f"{side}UpperArm")) is not None:
            limbs[skeleton.subtree([arm])] = number
    moved = limbs[part.skin.nodes][part.skin.joints] * (part.skin.weights > 0)
    return np.asarray(moved.max(axis=1)[part.triangles].max(axis=1))


def _depth_layers(corners: Floats, double_sided: bool) -> Floats:
    """Each triangle's sort key: its quantised depth, with back faces after front faces."""
    depths = -corners[..., 2].mean(axis=1)
    layers: Floats = np.round((depths - depths.min()) / (np.ptp(depths) or 1) * _LAYERS)
    if double_sided:
        a, b, c = corners.transpose(1, 0, 2)
        layers[np.cross(b - a, c - a)[:, 2] < 0] += _LAYERS
    return layers


def _bone_boxes(part: MeshPart) -> Floats:
    """For each bone, the eight corners of the bounding box of the vertices that it moves."""
    vertices, slots = np.nonzero(part.skin.weights)
    joints = part.skin.joints[vertices, slots]
    box = np.ones((len(part.skin.nodes), 2, 4), np.float32)
    positions = part.vertices[:, POSITION]
    box[:, 0, :3], box[:, 1, :3] = positions.max(0), positions.min(0)
    for axis, values in enumerate(positions.T):
        np.minimum.at(box[:, 0, axis], joints, values[vertices])
        np.maximum.at(box[:, 1, axis], joints, values[vertices])
    return box[:, [(*corner, 0) for corner in product((0, 1), repeat=3)], range(4)]
