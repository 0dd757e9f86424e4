"""A head's skin: its mesh and morph targets, its creases, and its UV map.

The UV map is an azimuthal projection from the middle of the head, with the face at its centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from avatar.rig.geometry import vertex_normals
from perception.names import other_side
from workshop.characters.modelling.blendshapes import Anatomy
from workshop.characters.modelling.geometry import (
    MIRROR_X,
    Array,
    Indices,
    ModelMesh,
    along,
    grid_triangles,
    spline,
    unit,
)
from workshop.characters.modelling.meshing import Spacing, polygonise
from workshop.characters.modelling.sdf import Sdf

_SMOOTHING_ITERATIONS = 14


_CREASE_STEP = 4.0
_CREASE_FLANK = 2.7
_FOLD_DEPTH = 1.1
_FOLD_SHADE = (-0.16, -0.24, -0.24)


_TEXTURE_SIZE: Final = 768

_HEAD_CENTRE: Final = np.array([0.0, -20.0, 0.0])
# The higher this is, the more of the map goes to the face.
_FACE_MAGNIFICATION: Final = 0.75


def build_skin(anatomy: Anatomy, spacing: Spacing, lip: Array, guides: Array) -> ModelMesh:
    """Mesh the head's SDF, stitch in the lids' and lips' edge loops, and add morph targets.

    `guides` are points that must be vertices, such as those along creases.
    """
    sdf, eye = anatomy.sdf, anatomy.eye
    lids, lid_morphs, lid_tint = eye.lids(sdf), eye.lid_morphs(sdf), eye.lid_tint()
    lips, lip_anchors = anatomy.mouth.loops(sdf)
    openings = (lids, _mirrored_loops(lids), lips)
    shell = polygonise(
        sdf, *anatomy.bounds, spacing, np.vstack([*(o[0] for o in openings), guides])
    )

    faces = [shell.triangles[~np.any([_enclosed(shell, o[0]) for o in openings], axis=0)]]
    numbers, pin, vertex = [], 0, len(shell.points)
    for loops in openings:
        count, around = loops[1:].shape[:2]
        inner = vertex + np.arange(count * around).reshape(count, around)
        numbers.append(np.vstack([pin + np.arange(around), inner]))
        faces.append(grid_triangles(numbers[-1], closed=True))
        pin, vertex = pin + around, vertex + inner.size
    left, right, mouth = numbers

    points = np.vstack([shell.points, *(loops[1:].reshape(-1, 3) for loops in openings)])
    triangles = np.vstack(faces)
    normals = vertex_normals(points, triangles).astype(float)
    # The SDF's own normals are smoother than those of its uneven triangles.
    normals[: len(shell.points)] = shell.normals
    anchors, tint = points.copy(), np.ones_like(points)
    anchors[mouth] = lip_anchors
    tint[left], tint[right], tint[mouth] = lid_tint, lid_tint[:, ::-1], anatomy.mouth.tint(lip)
    morphs = anatomy.skin_morphs(points, anchors)
    free = np.arange(len(points)) >= pin
    free[len(shell.points) :] = False
    # `mouthClose` must cancel `jawOpen` exactly, so these two stay as they are.
    smoothable = {
        name: delta for name, delta in morphs.items() if name not in ("jawOpen", "mouthClose")
    }
    morphs |= _laplacian_smooth(
        smoothable, triangles, free & (points[:, 1] < anatomy.brow_height - 5)
    )
    for name, delta in lid_morphs.items():
        morphs.setdefault(name, np.zeros_like(points))[left] += delta
        morphs.setdefault(other_side(name), np.zeros_like(points))[right] += _mirrored_loops(delta)
    return ModelMesh(
        points, triangles, unit(normals), head_uvs(anchors), tint, morphs
    ).cache_ordered()


def _laplacian_smooth(
    morphs: dict[str, Array], triangles: Indices, free: NDArray[np.bool_]
) -> dict[str, Array]:
    """Laplacian smoothing of each morph target over the `free` vertices, so that nothing dents."""
    edges = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    neighbours = csr_array((np.ones(triangles.size), edges), shape=(len(free),) * 2)
    counts = np.maximum(neighbours.sum(axis=1), 1)[:, None]
    together = np.hstack(list(morphs.values()))
    for _ in range(_SMOOTHING_ITERATIONS):
        together[free] = (neighbours @ together / counts)[free]
    return dict(zip(morphs, np.hsplit(together, len(morphs)), strict=True))


def _mirrored_loops(loops: Array) -> Array:
    return np.asarray(loops[:, ::-1] * MIRROR_X)


def _enclosed(shell: ModelMesh, loop: Array) -> NDArray[np.bool_]:
    """Which triangles a loop on the front of the face encloses."""
    centres = shell.points[shell.triangles].mean(axis=1)
    outline = loop[:, :2].astype(np.float32)
    inside = np.array([cv2.pointPolygonTest(outline, (x, y), False) > 0 for x, y, _ in centres])
    return np.asarray(inside & (centres[:, 2] > loop[:, 2].min() - 10))


@dataclass(frozen=True)
class Crease:
    """A line in the skin, painted at rest and deepened by the blendshapes in `shapes`.

    Its knots are x and y as seen from the front. `depth` runs to about 1.
    """

    knots: Sequence[tuple[float, float]]
    width: float
    depth: float
    shapes: tuple[str, ...] = ()

    def mirrored(self) -> Crease:
        """The same crease on the other side of the face."""
        knots = [(-x, y) for x, y in self.knots]
        return replace(self, knots=knots, shapes=tuple(map(other_side, self.shapes)))

    def groove(self, sdf: Sdf, points: Array, width: float) -> Array:
        """For each point, 1 in the middle of the line, fading to its sides and its ends."""
        line = sdf.front_surface(spline(self.knots, 200))
        near = np.all((points > line.min(0) - 3 * width) & (points < line.max(0) + 3 * width), -1)
        away, nearest = KDTree(line).query(points[near])
        strength = np.zeros(points.shape[:-1])
        strength[near] = np.exp(-((away / width) ** 2)) * np.sin(np.pi * nearest / 199) ** 0.7
        return strength

    def guides(self, sdf: Sdf) -> Array:
        """Points along the line and both its banks, so that the mesh can fold cleanly there."""
        length = np.linalg.norm(
            np.diff(sdf.front_surface(spline(self.knots, 30)), axis=0), axis=1
        ).sum()
        line = sdf.front_surface(spline(self.knots, max(3, round(length / _CREASE_STEP) + 1)))
        bank = _CREASE_FLANK * unit(np.cross(np.diff(line, axis=0), sdf.normals(line[1:])))
        between = (line[1:] + line[:-1]) / 2
        return sdf.project(np.vstack([line, between + bank, between - bank]))


def add_crease_morphs(skin: ModelMesh, sdf: Sdf, creases: Sequence[Crease]) -> ModelMesh:
    """The skin, with each crease sinking and darkening under its blendshapes."""
    morphs, tint_morphs = dict(skin.morphs), dict(skin.tint_morphs)
    for crease in creases:
        for shape in crease.shapes:
            groove = (
                crease.groove(sdf, skin.points, 0.5 * _CREASE_FLANK) / len(crease.shapes) ** 0.5
            )
            morphs[shape] = morphs[shape] - along(_FOLD_DEPTH * groove, skin.normals)
            tint_morphs[shape] = tint_morphs.get(shape, 0) + along(groove, _FOLD_SHADE)
    return replace(skin, morphs=morphs, tint_morphs=tint_morphs)


def head_uvs(points: Array) -> Array:
    """The texture coordinates of points on the skin."""
    directions = unit(points - _HEAD_CENTRE)
    reach = np.tanh(_FACE_MAGNIFICATION * np.arccos(directions[:, 2]))
    return np.asarray(0.5 + along(reach / 2, unit(directions[:, :2])) * (1, -1))


def head_texels(sdf: Sdf) -> Array:
    """The surface point under each texel. The surface is smooth, so few rays will do."""
    steps = (np.arange(_TEXTURE_SIZE // 3) + 0.5) / (_TEXTURE_SIZE // 3) * 2 - 1
    flat = np.stack(np.meshgrid(steps, -steps), axis=-1)
    polar = np.arctanh(np.minimum(np.linalg.norm(flat, axis=-1), 0.98)) / _FACE_MAGNIFICATION
    directions = np.dstack([along(np.sin(polar), unit(flat)), np.cos(polar)])
    return _upsampled(sdf.raycast(_HEAD_CENTRE + 190 * directions, -directions), cv2.INTER_LINEAR)


def value_noise(cells: int, seed: int) -> Array:
    """Smooth noise of about unit deviation, with this many cells across the texture."""
    return _upsampled(np.random.default_rng(seed).normal(size=(cells, cells)), cv2.INTER_CUBIC)


def emboss(grooves: Array) -> Array:
    """Baked bump shading: how much lighter each texel is when grooves are lit from above."""
    down, right = np.gradient(grooves)
    return np.asarray(-0.55 * down - 0.25 * right - 0.17 * grooves)


def _upsampled(texture: Array, interpolation: int) -> Array:
    return np.asarray(
        cv2.resize(texture, (_TEXTURE_SIZE, _TEXTURE_SIZE), interpolation=interpolation), float
    )
