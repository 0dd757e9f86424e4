"""The wireframe's shape and deformation modes, fitted to ICT-FaceKit's head, and that head's true
motion units.
"""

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
from workshop.faces import atlas
from workshop.faces.expressions import random_expression
from workshop.faces.heads import HeadPart, ict_head

_BETWEEN_THE_EYES = np.array([0, 3.35, 9.3], np.float32)
"""The point between the rig's eyes."""

_LIP = 0.25
"""Centimetres from the seam at which a lip is read. Nearer, the skin rolls into the mouth."""
_OUTLINE = (-11.2, -10.6, -9.5, -8, -6, -3, 3, 5.6), (1.2, 2.9, 4.2, 5.3, 6.0, 6.7, 6.8, 6.0)
"""Heights on the face, and how far to each side the skin still faces forwards."""
_EXPRESSIONS = 4000


def _surface_sampler(places: Floats) -> sparse.csr_array:
    """Barycentric weights over the rig's vertices that give its visible surface at each place."""
    rig = ict_head()
    vertices = rig.vertices - _BETWEEN_THE_EYES
    front = np.flatnonzero((rig.parts == HeadPart.SKIN) & (vertices[:, 2] > -8))
    near = KDTree(vertices[front, :2]).query(vertices[front, :2], 10)[1]
    front = front[vertices[front, 2] > vertices[front[near], 2].max(axis=1) - 0.8]
    y = places[:, 1].clip(_OUTLINE[0][0])
    reach = np.interp(y, *_OUTLINE)
    inside = np.column_stack([places[:, 0].clip(-reach, reach), y])

    mesh = Delaunay(vertices[front, :2])
    triangles = mesh.find_simplex(inside)
    frames = mesh.transform[triangles]
    barycentric = np.einsum("nij,nj->ni", frames[:, :2], inside - frames[:, 2])
    barycentric = np.column_stack([barycentric, 1 - barycentric.sum(axis=1)])
    cells = np.repeat(np.arange(len(places)), 3), front[mesh.simplices[triangles]].ravel()
    return sparse.csr_array((barycentric.ravel(), cells), (len(places), len(vertices)), np.float32)


@cache
def _node_sampler() -> sparse.csr_array:
    places, aside = NODES.copy(), np.abs(NODES[0, :, 0])
    lips = places[UPPER_ROWS - 1 : UPPER_ROWS + 1, :, 1]
    lips += np.outer((_LIP, -_LIP), atlas.ramp(aside, 2.6, 1.9)) - 0.12 * atlas.ramp(aside, 1, 2.5)
    return _surface_sampler(places.reshape(-1, 2))


@cache
def _landmark_sampler() -> sparse.csr_array:
    places = parameters("mean_face")["shape"][:, :2].copy()
    places[[named.LIP_UPPER_INNER, named.LIP_LOWER_INNER], 1] = SEAM + _LIP, SEAM - _LIP
    return _surface_sampler(places)


def true_units(movement: Floats) -> Floats:
    """The units, helpers included, in a displacement of the rig's vertices."""
    return wireframe_positions(_landmark_sampler() @ movement[:, :2])


@cache
def _mean_nodes() -> Floats:
    depths = _node_sampler() @ ict_head().vertices[:, 2] - _BETWEEN_THE_EYES[2]
    return np.column_stack([NODES.reshape(-1, 2), depths])


def personal_nodes(vertices: Floats) -> tuple[Floats, float, Floats]:
    """How a neutral head differs from the mean, once its scale and translation are taken out.

    Then that scale, and that translation in the rig's frame.
    """
    mean = _mean_nodes()
    nodes = mean + _node_sampler() @ (vertices - ict_head().vertices)
    # Hair swells the top and sides.
    core = (np.abs(mean[:, 0]) < 5) & (mean[:, 1] < 2.2)
    ours, theirs = (each[core] - each[core].mean(axis=0) for each in (mean, nodes))
    size = float((ours * theirs).sum() / (ours**2).sum())
    place = nodes[core].mean(axis=0) - size * mean[core].mean(axis=0)
    return (nodes - place) / size - mean, size, place + _BETWEEN_THE_EYES


def fit_shape(rng: np.random.Generator, differences: Floats) -> dict[str, np.ndarray]:
    """The control points' displacements for each motion unit, by least squares, and for each
    principal component of `personal_nodes`; and the units' covariance.
    """
    shapes, grid = ict_head().shapes, (*NODES.shape[:2], 3)
    weights = np.array([random_expression(rng).weights for _ in range(_EXPRESSIONS)])
    units = weights @ np.array([true_units(shape) for shape in shapes])
    moves = weights @ np.array([(_node_sampler() @ shape).ravel() for shape in shapes])
    movements = np.linalg.lstsq(units, moves)[0]

    differences = differences.reshape(-1, *grid)
    even = (differences + differences[:, :, ::-1] * (-1, 1, 1)).reshape(len(differences), -1) / 2
    _, spreads, modes = np.linalg.svd(even, full_matrices=False)
    proportions = (modes * spreads[:, None])[: PROPORTIONS.stop - PROPORTIONS.start] / np.sqrt(
        len(even)
    )

    depths = _mean_nodes()[:, 2].reshape(grid[:2])
    targets = np.concatenate([movements, proportions]).reshape(-1, depths.size, 3)
    each_alone = deformation_modes(depths, np.eye(np.prod(LATTICE))).reshape(-1, depths.size)
    controls = np.linalg.pinv(each_alone.T, 0.02) @ targets
    return {"depths": depths, "controls": controls, "covariance": units.T @ units / _EXPRESSIONS}
