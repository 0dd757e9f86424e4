"""Maxine's eyebrows, and her hair: a wavy bob, parted on her left and tucked behind that ear."""

from dataclasses import replace
from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from workshop.characters.maxine.head import ANATOMY, HEAD
from workshop.characters.modelling.baking import cull_hidden
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    colour,
    merge,
    mix,
    ramp,
    spline,
    unit,
    with_mirror,
)
from workshop.characters.modelling.hair import edge_shaded, lock
from workshop.characters.modelling.rigging import SpringChain, chain_weights, fill_with_head
from workshop.characters.modelling.sdf import ellipsoid

# Guides run from the parting to the ends. They are listed from the fringe, round by her right
# side and the back of her head, to the hair above her left temple.
_GUIDES: Final = np.array(
    [
        [(38, 104, 76), (10, 107, 100), (-40, 88, 105), (-84, 51, 81), (-101, -2, 52),
         (-102, -58, 40), (-92, -112, 30), (-56, -138, 22)],
        [(38, 122, 56), (6, 154, 80), (-54, 138, 86), (-104, 80, 66), (-124, 10, 40),
         (-142, -56, 28), (-134, -132, 18), (-62, -150, 6)],
        [(34, 138, 16), (-4, 172, 24), (-68, 150, 22), (-114, 86, 10), (-134, 12, -4),
         (-154, -58, -14), (-142, -138, -20), (-58, -152, -20)],
        [(26, 140, -30), (-10, 168, -36), (-64, 142, -50), (-104, 80, -64), (-116, 8, -74),
         (-130, -60, -84), (-116, -140, -80), (-44, -152, -44)],
        [(14, 132, -62), (-4, 146, -80), (-34, 118, -108), (-54, 66, -130), (-60, 2, -138),
         (-66, -62, -142), (-58, -140, -126), (-22, -152, -60)],
        [(16, 130, -66), (22, 138, -88), (26, 112, -118), (30, 62, -140), (32, 0, -146),
         (34, -62, -148), (32, -140, -130), (14, -152, -62)],
        [(24, 138, -40), (54, 150, -52), (82, 116, -72), (98, 62, -88), (104, 0, -94),
         (116, -60, -98), (106, -140, -90), (40, -152, -48)],
        [(32, 138, 6), (68, 152, 6), (104, 114, -6), (124, 62, -20), (130, 4, -42),
         (144, -58, -46), (134, -136, -40), (54, -152, -26)],
        [(37, 124, 50), (68, 136, 58), (102, 100, 50), (120, 54, 26), (122, 12, -20),
         (122, -50, -34), (118, -122, -22), (54, -144, -14)],
        [(38, 104, 76), (62, 102, 80), (85, 72, 68), (100, 34, 44), (103, 10, -2),
         (96, -42, -28), (86, -100, -26), (44, -128, -20)],
    ],
    float,
)  # fmt: skip
# Locks that lie outside the mass: their knots, the way that they face, and their width.
_LOOSE: Final = (
    (((84, 78, 56), (99, 44, 46), (103, 12, 34), (102, -20, 34)), (1, 0, 0.3), 26),
    (((40, 104, 72), (16, 126, 102), (-34, 114, 113), (-82, 74, 100), (-110, 16, 76),
      (-114, -38, 62), (-104, -76, 62), (-88, -96, 66)), (-0.4, 0.3, 0.85), 32),
    (((28, 140, -34), (14, 180, -40), (-18, 194, -46), (-56, 178, -52)), (0, 0, 1), 4.5),
    (((28, 140, -34), (38, 168, -42), (58, 175, -48), (80, 163, -52)), (0, 0, 1), 3.5),
)  # fmt: skip
_TENDRIL: Final = (
    (44, 102, 74), (80, 88, 84), (99, 40, 70), (99, -6, 68), (98, -40, 68), (88, -62, 76),
)  # fmt: skip
_MASS: Final = ellipsoid((0, -10, -14), (125, 170, 130))
_TAPER: Final = (0.45, 0.8, 0.95, 1.0, 1.05, 1.1, 1.15, 1.1, 0.9, 0.15)


def _chain(name: str, guide: int) -> SpringChain:
    points = [tuple(point) for point in _GUIDES[guide, [4, 5, 6, 7]].tolist()]
    return SpringChain(name, points, stiffness=0.55, drag=0.32, gravity=0.04, radius=8)


_BOB: Final = [
    _chain("hairRightFront", 1),
    _chain("hairRightBack", 3),
    _chain("hairBack", 5),
    _chain("hairLeft", 7),
]
_CURL: Final = SpringChain("tendril", _TENDRIL[2:], stiffness=0.6, drag=0.3, gravity=0.03, radius=2)
HAIR_CHAINS: Final = (*_BOB, _CURL)


def build_hair(skin: ModelMesh) -> tuple[ModelMesh, dict[str, Array]]:
    """The bob and the tendril that has escaped from it, and their skinning weights."""
    sheet = _underlay()
    bob = merge([cull_hidden(_locks(), [skin, sheet]), sheet])
    # Deep inside the bob all is dark alike, which hides where the ends of the locks cross.
    depth = ramp(_MASS.distance(bob.points), 5, -25) * ramp(bob.points[:, 1], 0, -50)
    bob = bob.tinted(mix((1, 1, 1), (0.42, 0.34, 0.34), depth))
    tendril = lock(np.array(_TENDRIL, float), np.array([0.7, 0, 0.7]), 14, 6.5, 0.4, 20)
    mesh = merge([edge_shaded(replace(tendril, uvs=tendril.uvs * (1, 0.65)), 0.95), bob])
    curls = np.arange(len(mesh.points)) < len(tendril.points)
    # Hair that lies against her head or her nape is less free than the ends at the sides.
    x, y, z = mesh.points.T
    free = (1 - 0.6 * ramp(np.abs(x), 100, 30) * ramp(z, 0, -40)) * (1 - 0.55 * ramp(y, -120, -50))
    bones = chain_weights(mesh.points, _BOB, ~curls * free) | chain_weights(
        mesh.points, [_CURL], curls.astype(float)
    )
    return mesh, fill_with_head(bones)


def under_hair(points: Array) -> NDArray[np.bool_]:
    """Whether her scalp at each point lies so deep under hair that it need not be drawn."""
    x, y, z = points.T
    return np.asarray((y > 114) | ((y > 20) & ((z < -40) | ((y > 142 + 0.9 * x) & (z < 70)))))


def _locks() -> ModelMesh:
    """The locks of the bob, every other one standing a little proud."""
    rng = np.random.default_rng(3)
    places = np.concatenate(
        [np.linspace(0, 2.7, 8), np.linspace(3.15, 6.2, 8), np.linspace(6.6, 9, 8)]
    )
    locks = []
    for index, place in enumerate(places):
        behind = 2.8 < place < 6.5
        even = np.linspace(0, 1, 18 if behind else 30)
        # Rings crowd together at both ends, where the hair bends most.
        run = even - 0.055 * np.sin(2 * np.pi * even)
        path = _strand(place, run * rng.uniform(0.95, 1.0))
        outward = _MASS.normals(path)
        path += along((index % 2 * 4 + rng.uniform(0, 2)) * ramp(run, 0, 0.2), outward)
        width = 33 + 17 * behind - 11 * (place > 8.3) - 7 * (place == 0)
        thickness = 0.58 * min(width, 33)
        locks.append(lock(path, outward, width, thickness, rng.random(), len(run), _TAPER))
    for knots, facing, width in _LOOSE:
        path, outward = np.array(knots, float), np.array(facing, float)
        mesh = lock(path, outward, width, 0.45 * width, rng.random(), max(14, 3 * len(knots)))
        locks.append(replace(mesh, uvs=mesh.uvs * (1, len(knots) / 9)))
    # The outermost are drawn first, so that what they hide is never shaded.
    locks.sort(key=lambda mesh: -(_MASS.distance(mesh.points) + 0.2 * mesh.points[:, 2]).mean())
    return merge([edge_shaded(mesh, rng.uniform(0.72, 1)) for mesh in locks])


def _strand(place: float, run: Array) -> Array:
    """The path of the hair at a place among the guides, with the wave that is set in it."""
    path = spline(spline(_GUIDES, np.array(place / (len(_GUIDES) - 1))), run)
    outward = _MASS.normals(path)
    loose = ramp(run, 0.25, 0.5) * ramp(run, 1.05, 0.85) * ramp(place, 8.2, 7) * ramp(place, -1, 1)
    phase = 17.5 * run + 0.9 * np.sin(1.3 * place) - 0.6
    sideways = unit(np.cross(outward, (0, 1, 0)))
    return (
        path
        + along(5 * loose * np.sin(phase), outward)
        + along(7 * loose * np.cos(phase), sideways)
    )


def _underlay() -> ModelMesh:
    """What lies under the locks, and lets nothing show between them."""
    places, run = np.linspace(0.1, len(_GUIDES) - 1.1, 20), np.linspace(0, 0.97, 16)
    rows = np.stack([_strand(place, run) for place in places])
    rows -= 4 * _MASS.normals(rows)
    uvs = np.stack(np.meshgrid(places / 2, run, indexing="ij"), axis=-1)
    # Lower down the locks close up, and need nothing under them.
    outside = replace(ModelMesh.loft(rows[:, :11]), uvs=uvs[:, :11].reshape(-1, 2))
    # The lining faces inwards, and only fills the cracks between the backs of the locks.
    lining = rows[16:1:-1, 8:] + 8 * _MASS.normals(rows[16:1:-1, 8:])
    inside = replace(ModelMesh.loft(lining), uvs=uvs[16:1:-1, 8:].reshape(-1, 2))
    return merge([outside, inside]).tinted(np.full(3, 0.8))


def hair_texture() -> Array:
    """The texture: strands that run from dark roots to copper ends, under a ragged shine."""
    rng = np.random.default_rng(0)

    def streaks(across: int, down: int) -> Array:
        noise = rng.normal(size=(down, across))
        return np.asarray(cv2.resize(noise, (256, 256), interpolation=cv2.INTER_CUBIC))

    run = np.linspace(0, 1, 256)[:, None]
    share = 0.2 + 0.3 * ramp(run, 0, 0.25) + 0.3 * ramp(run, 0.4, 1)
    share = share + 0.08 * streaks(90, 3) + 0.08 * streaks(30, 2)
    albedo = mix(colour("50180c"), colour("c85c24"), np.clip(share, 0, 1))
    ragged = run + 0.018 * streaks(90, 1)
    shine = np.exp(-(((ragged - 0.27) / 0.04) ** 2)) + 0.6 * np.exp(
        -(((ragged - 0.72) / 0.04) ** 2)
    )
    return mix(albedo, colour("f89c58"), np.clip(shine * (0.45 + 0.15 * streaks(120, 2)), 0, 1))


def build_brows() -> ModelMesh:
    """Two arches, full by the nose and fine at the temples."""
    path = spline(((16, 37), (33, 41.5), (50, 43.5), (66, 41), (80, 31)), 20)
    knots = HEAD.project(HEAD.front_surface(path), 1.2)
    taper = (0.3, 1.0, 1.0, 0.98, 0.92, 0.86, 0.78, 0.66, 0.5, 0.3, 0.04)
    mesh = lock(knots, unit(HEAD.normals(knots)), 9, 3.4, 0.2, 20, taper)
    soft = mix(colour("7c4028"), colour("542414"), ramp(mesh.points[:, 0], 14, 38))
    mesh = mesh.tinted(soft)
    return with_mirror(ANATOMY.attach(mesh, np.repeat(knots, len(mesh.points) // 20, axis=0)))
