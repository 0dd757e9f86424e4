"""Walter's eyebrows and moustache, and what is left of his hair."""

from dataclasses import replace

import numpy as np

from workshop.characters.kit.curves import Array, along, spline, unit
from workshop.characters.kit.hair import lock
from workshop.characters.kit.mesh import Mesh, joined
from workshop.characters.walter.head import ANATOMY, SKULL

_AHEAD = np.array([0.0, 0.0, 1.0])


def hair() -> Mesh:
    """All of it. Each side has its own chance, because no real head is symmetrical."""
    left, right = (
        joined([_brow(chance), _moustache(chance), _fringe(chance)])
        for chance in map(np.random.default_rng, (1, 2))
    )
    return joined([left, right.twin(), _wisps()])


def _following(mesh: Mesh, anchors: Array) -> Mesh:
    return replace(mesh, moves=ANATOMY.skin_moves(anchors, anchors))


def _brow(chance: np.random.Generator) -> Mesh:
    line = ((9, 25), (22, 29.5), (38, 31.5), (52, 28))
    locks = []
    for layer, count in enumerate((5, 7)):
        places = np.linspace(0, 1, count)
        for place, root in zip(places, spline(line, places), strict=True):
            angle = np.radians(52 - 52 * place**0.7 + 24 * layer - 12 + chance.normal(0, 4))
            length = 22 + 7 * place + chance.normal(0, 1.5)
            heading = np.array([np.cos(angle), np.sin(angle)])
            start = ANATOMY.clay.front(root + (0, -2.5 + 2 * layer))
            knots = start + np.outer((0, 0.5, 1), (*(length * heading), -15 * place**1.5))
            knots += ((0, 0, -1), (0, 2 * place + 1, 6.5 - 2 * layer), (1, 0, 6 - 2 * layer))
            outward = _AHEAD + np.array([0.6 * place, 0.2, 0])
            locks.append(lock(knots, outward, 10.5, 6.5, chance.random(), rings=7))
    mesh = joined(locks)
    x = np.minimum(mesh.points[:, 0], 62)
    return _following(mesh, ANATOMY.clay.front(np.stack([x, np.full_like(x, 32)], axis=1)))


def _moustache(chance: np.random.Generator) -> Mesh:
    locks = []
    paths = (
        ((1, -52), (3, -61), (5, -71)),
        ((3, -52), (10, -61), (15, -72)),
        ((6, -52), (17, -61), (25, -73)),
        ((10, -52), (24, -62), (35, -73)),
        ((14, -51), (31, -61), (44, -71)),
    )
    for path in paths:
        knots = _on_lip(np.array(path) + chance.normal(0, 0.4, (3, 2)), (0, 4.5, 4.5))
        outward = _AHEAD + np.array([knots[1, 0] / 60, 0.2, 0])
        locks.append(lock(knots, outward, 13, 9, chance.random()))
    for path in (
        ((2, -52), (13, -59), (26, -66), (37, -68)),
        ((6, -51), (22, -57), (38, -64), (52, -62)),
    ):
        knots = _on_lip(np.array(path, float), (3, 8, 8, 9))
        locks.append(lock(knots, unit((0.3, 0.3, 1)), 11, 7, chance.random(), rings=9))
    mesh = joined(locks)
    x, y, _ = mesh.points.T
    return _following(mesh, _on_lip(np.stack([x, np.clip(y, -71, -54)], axis=1), 0))


def _on_lip(flat: Array, lift: float | tuple[float, ...]) -> Array:
    return ANATOMY.clay.front(flat) + along(np.asarray(lift, float), _AHEAD)


def _scalp(degrees: Array, height: Array, lift: Array) -> Array:
    """Points over the skull, at an angle round from the nose towards the left ear."""
    angle = np.radians(degrees)
    outward = np.stack([np.sin(angle), 0 * angle, np.cos(angle)], axis=-1)
    starts = 130 * outward + along(height, (0, 1, 0))
    return SKULL.hit(starts, -outward) + along(lift, outward)


def _fringe(chance: np.random.Generator) -> Mesh:
    """A horseshoe of hair, swept back from the temples into a wing over each ear."""
    # Each lock: its angle and height, how far it sweeps back and rises, and how far it stands out.
    wings = (
        (66, 24, 30, 8, 22), (67, 34, 27, 18, 24), (71, 44, 25, 24, 19), (78, 52, 24, 24, 12),
        (78, 20, 28, 6, 33), (80, 30, 26, 18, 34), (85, 40, 26, 24, 28), (92, 50, 26, 20, 16),
        (96, 14, 24, 2, 30), (98, 28, 26, 12, 32), (104, 42, 28, 12, 22),
        (104, -4, 24, -8, 22), (106, -22, 24, -14, 14),
        (70, 24, 4, -40, 3), (75, 22, 3, -32, 5),
    )  # fmt: skip
    back = tuple(
        (angle, height, 0.5 * (184 - angle), -14 - 0.3 * (angle - 110), 11)
        for height in (48, 24, 0)
        for angle in (118, 137, 156, 174)
    )
    locks = []
    for plan in wings + back:
        angle, height, sweep, rise, lift = plan + chance.normal(0, 1.3, 5)
        knots = _scalp(
            angle + sweep * np.array([0, 0.36, 0.7, 1]),
            height + rise * np.array([0, 0.2, 0.52, 1]),
            np.array([-3, 2 + 0.3 * lift, 1 + 0.66 * lift, lift]),
        )
        outward = unit(knots[1] * (1, 0.3, 1))
        width = 12 if sweep < 10 and angle < 90 else 22 if angle < 110 else 34
        locks.append(lock(knots, outward, width, 0.62 * min(width, 24), chance.random()))
    return joined(locks)


def _wisps() -> Mesh:
    """The last three hairs on top."""
    paths = (
        ((-2, 112, 14), (-1, 126, 16), (7, 136, 16), (18, 137, 14)),
        ((-6, 112, 12), (-8, 124, 13), (-6, 133, 12), (0, 140, 10)),
        ((2, 112, 12), (6, 121, 14), (14, 126, 15), (22, 124, 15)),
    )
    return joined([lock(np.array(path, float), _AHEAD, 2.2, 2.2, 0.3, rings=9) for path in paths])
