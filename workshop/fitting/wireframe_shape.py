"""The wireframe's shape and movements, taken from the rig, and the rig's true motion units."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from perception import landmarks as named
from perception.features.geometric import wireframe_positions
from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.wireframe.model import LATTICE, NODES, SEAM, UPPER_ROWS, deformation_modes
from perception.tracking.wireframe.state import PROPORTIONS
from workshop.faces import chart, expressions
from workshop.faces.ict import ict
from workshop.faces.rig import Part

EYES = np.array([0, 3.35, 9.3], np.float32)
"""The point between the rig's eyes."""

_LIP = 0.25
"""Centimetres from the seam at which a lip is read. Nearer, the skin rolls into the mouth."""
_OUTLINE = (-11.2, -10.6, -9.5, -8, -6, -3, 3, 5.6), (1.2, 2.9, 4.2, 5.3, 6.0, 6.7, 6.8, 6.0)
"""Heights on the face, and how far to each side the skin still faces forwards."""
_ACTS = 4000


def _reader(places: Floats) -> sparse.csr_array:
    """Weights over the rig's vertices that give its visible surface at each place."""
    rig = ict()
    vertices = rig.vertices - EYES
    front = np.flatnonzero((rig.parts == Part.SKIN) & (vertices[:, 2] > -8))
    near = KDTree(vertices[front, :2]).query(vertices[front, :2], 10)[1]
    front = front[vertices[front, 2] > vertices[front[near], 2].max(axis=1) - 0.8]
    y = places[:, 1].clip(_OUTLINE[0][0])
    reach = np.interp(y, *_OUTLINE)
    inside = np.column_stack([places[:, 0].clip(-reach, reach), y])

    mesh = Delaunay(vertices[front, :2])
    triangles = mesh.find_simplex(inside)
    frames = mesh.transform[triangles]
    shares = np.einsum("nij,nj->ni", frames[:, :2], inside - frames[:, 2])
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
    cells = np.repeat(np.arange(len(places)), 3), front[mesh.simplices[triangles]].ravel()
    return sparse.csr_array((shares.ravel(), cells), (len(places), len(vertices)), np.float32)


@cache
def _node_reader() -> sparse.csr_array:
    places, aside = NODES.copy(), np.abs(NODES[0, :, 0])
    lips = places[UPPER_ROWS - 1 : UPPER_ROWS + 1, :, 1]
    lips += np.outer((_LIP, -_LIP), chart.ramp(aside, 2.6, 1.9)) - 0.12 * chart.ramp(aside, 1, 2.5)
    return _reader(places.reshape(-1, 2))


@cache
def _landmark_reader() -> sparse.csr_array:
    places = parameters("mean_face")["shape"][:, :2].copy()
    places[[named.LIP_UPPER_INNER, named.LIP_LOWER_INNER], 1] = SEAM + _LIP, SEAM - _LIP
    return _reader(places)


def true_units(movement: Floats) -> Floats:
    """The units, helpers included, in a displacement of the rig's vertices."""
    return wireframe_positions(_landmark_reader() @ movement[:, :2])


@cache
def mean_nodes() -> Floats:
    depths = _node_reader() @ ict().vertices[:, 2] - EYES[2]
    return np.column_stack([NODES.reshape(-1, 2), depths])


def own_nodes(vertices: Floats) -> tuple[Floats, float, Floats]:
    """How a resting head differs from the mean, once its size and its place are taken out.

    Then that size, and that place in the rig's frame.
    """
    mean = mean_nodes()
    nodes = mean + _node_reader() @ (vertices - ict().vertices)
    # Hair swells the top and sides.
    core = (np.abs(mean[:, 0]) < 5) & (mean[:, 1] < 2.2)
    ours, theirs = (each[core] - each[core].mean(axis=0) for each in (mean, nodes))
    size = float((ours * theirs).sum() / (ours**2).sum())
    place = nodes[core].mean(axis=0) - size * mean[core].mean(axis=0)
    return (nodes - place) / size - mean, size, place + EYES


def fit_shape(rng: np.random.Generator, differences: Floats) -> dict[str, np.ndarray]:
    """Control points' movements for each unit, then for each way in which people's `own_nodes`
    differ; and the covariance of the units."""
    shapes, grid = ict().shapes, (*NODES.shape[:2], 3)
    acts = np.array([expressions.random_act(rng).weights for _ in range(_ACTS)])
    units = acts @ np.array([true_units(shape) for shape in shapes])
    moves = acts @ np.array([(_node_reader() @ shape).ravel() for shape in shapes])
    movements = np.linalg.lstsq(units, moves)[0]

    differences = differences.reshape(-1, *grid)
    even = (differences + differences[:, :, ::-1] * (-1, 1, 1)).reshape(len(differences), -1) / 2
    _, spreads, modes = np.linalg.svd(even, full_matrices=False)
    proportions = (modes * spreads[:, None])[: PROPORTIONS.stop - PROPORTIONS.start] / np.sqrt(
        len(even)
    )

    depths = mean_nodes()[:, 2].reshape(grid[:2])
    wanted = np.concatenate([movements, proportions]).reshape(-1, depths.size, 3)
    each_alone = deformation_modes(depths, np.eye(np.prod(LATTICE))).reshape(-1, depths.size)
    controls = np.linalg.pinv(each_alone.T, 0.02) @ wanted
    return {"depths": depths, "controls": controls, "covariance": units.T @ units / _ACTS}
