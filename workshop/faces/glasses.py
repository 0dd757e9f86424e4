"""Spectacles, as ribbons for the frame and fans for the lenses."""

from typing import NamedTuple

import numpy as np

from perception.reading import Floats
from workshop.faces.rig import Indices


class Glasses(NamedTuple):
    """A mesh in the head's frame. `finish` has a row a vertex: colour, opacity and gloss."""

    vertices: Floats
    normals: Floats
    quads: Indices
    finish: Floats


def random_glasses(rng: np.random.Generator, eye: Floats) -> Glasses:
    """A pair for a head whose left eyeball is centred at `eye`."""
    turn = np.linspace(0, 2 * np.pi, 33)
    squareness = rng.uniform(0.45, 1)
    ring = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    ring = np.sign(ring) * np.abs(ring) ** squareness
    size = np.array([rng.uniform(2.2, 2.6), rng.uniform(1.35, 2.2)])
    centre = eye + rng.uniform((0.1, -0.6, 3), (0.2, 0.1, 3.6))
    thickness = rng.choice([0.09, 0.2, 0.35, 0.5]) * rng.uniform(0.8, 1.2)
    frame = (*rng.choice([0.04, 0.08, 0.2, 0.6]) * rng.uniform(0.6, 1.3, 3), 1, 0.5)
    lens = (*rng.uniform(0.05, 0.5) * rng.uniform(0.8, 1.2, 3), rng.uniform(0.03, 0.25), 4)

    def loop(reach: np.ndarray) -> np.ndarray:
        flat = ring * reach
        return centre + np.column_stack([flat, -0.12 * flat[:, 0] - 0.02 * flat[:, 0] ** 2])

    hinge, inner = loop(size)[2], loop(size)[14]
    bridge = np.array([inner, (0, inner[1] + 0.15, inner[2] + 0.1)])
    arm = np.array([hinge, (7.5, hinge[1], hinge[2] - 1.2), (8.2, hinge[1] - 0.3, 1)])
    rise = (0, max(thickness, 0.15), 0)
    ribbons = [
        (loop(size), loop(size + thickness), frame),
        (bridge, bridge + rise, frame),
        (arm, arm + rise, frame),
        (loop(0 * size), loop(size), lens),
    ]
    vertices: list[np.ndarray] = []
    quads, finish = [], []
    for one, other, material in ribbons:
        for flip in (1, -1):
            first, count = len(finish), len(one)
            steps = first + np.arange(count - 1)[:, None]
            quads.append(steps + np.array([0, count, count + 1, 1])[::flip])
            vertices.append(np.concatenate([one, other]) * (flip, 1, 1))
            finish += [material] * (2 * count)
    points = np.concatenate(vertices).astype(np.float32)
    bulge = points - np.column_stack(
        [np.sign(points[:, 0]) * 2, np.full((len(points), 2), (eye[1], 2))]
    )
    return Glasses(
        points, bulge.astype(np.float32), np.concatenate(quads).astype(np.int32), np.float32(finish)
    )
