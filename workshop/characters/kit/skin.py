"""One skin for a head: cast from clay, with loops of edges sewn in for the lids and the lips."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from avatar.rig.geometry import vertex_normals
from perception.names import other_side
from workshop.characters.kit.curves import ACROSS, Array, Indices, unit
from workshop.characters.kit.mesh import Mesh, grid_triangles
from workshop.characters.kit.painting import head_uvs
from workshop.characters.kit.shapes import Anatomy
from workshop.characters.modelling.meshing import Spacing, polygonise

_RELAXATIONS = 14


def cast_skin(anatomy: Anatomy, spacing: Spacing, lip: Array, guides: Array) -> Mesh:
    """The head with its shapes. `guides` are points that must be vertices, such as on creases."""
    clay, eye = anatomy.clay, anatomy.eye
    lids, lid_moves, lid_tint = eye.lids(clay), eye.lid_moves(clay), eye.lid_tint()
    lips, lip_anchors = anatomy.mouth.loops(clay)
    openings = (lids, _twin(lids), lips)
    shell = polygonise(clay, *anatomy.room, spacing, np.vstack([*(o[0] for o in openings), guides]))

    faces = [shell.triangles[~np.any([_within(shell, o[0]) for o in openings], axis=0)]]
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
    # The clay's own normals are smoother than those of its uneven triangles.
    normals[: len(shell.points)] = shell.normals
    anchors, tint = points.copy(), np.ones_like(points)
    anchors[mouth] = lip_anchors
    tint[left], tint[right], tint[mouth] = lid_tint, lid_tint[:, ::-1], anatomy.mouth.tint(lip)
    moves = anatomy.skin_moves(points, anchors)
    loose = np.arange(len(points)) >= pin
    loose[len(shell.points) :] = False
    # `mouthClose` must cancel `jawOpen` exactly, so these two stay as they are.
    pulls = {name: move for name, move in moves.items() if name not in ("jawOpen", "mouthClose")}
    moves |= _relaxed(pulls, triangles, loose & (points[:, 1] < anatomy.brow_height - 5))
    for name, move in lid_moves.items():
        moves.setdefault(name, np.zeros_like(points))[left] += move
        moves.setdefault(other_side(name), np.zeros_like(points))[right] += _twin(move)
    return Mesh(points, triangles, unit(normals), head_uvs(anchors), tint, moves).ordered()


def _relaxed(
    moves: dict[str, Array], triangles: Indices, loose: NDArray[np.bool_]
) -> dict[str, Array]:
    """Let loose skin share each pull with its neighbours, as flesh does, so that nothing dents."""
    edges = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    neighbours = csr_array((np.ones(triangles.size), edges), shape=(len(loose),) * 2)
    counts = np.maximum(neighbours.sum(axis=1), 1)[:, None]
    together = np.hstack(list(moves.values()))
    for _ in range(_RELAXATIONS):
        together[loose] = (neighbours @ together / counts)[loose]
    return dict(zip(moves, np.hsplit(together, len(moves)), strict=True))


def _twin(loops: Array) -> Array:
    return np.asarray(loops[:, ::-1] * ACROSS)


def _within(shell: Mesh, loop: Array) -> NDArray[np.bool_]:
    """Which triangles a loop on the front of the face encloses."""
    centres = shell.points[shell.triangles].mean(axis=1)
    outline = loop[:, :2].astype(np.float32)
    inside = np.array([cv2.pointPolygonTest(outline, (x, y), False) > 0 for x, y, _ in centres])
    return np.asarray(inside & (centres[:, 2] > loop[:, 2].min() - 10))
