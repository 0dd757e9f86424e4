"""Maxine's clothes: a mustard biker jacket over a Breton top, with a pendant and one gold hoop."""

from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np
from numpy.typing import NDArray

from workshop.characters.maxine.head import ANATOMY, BODY
from workshop.characters.modelling.baking import ModelPart
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    colour,
    merge,
    mix,
    ramp,
    spline,
    superellipsoid,
    tube,
    with_mirror,
)
from workshop.characters.modelling.meshing import flap, panel, polygonise
from workshop.characters.modelling.rigging import SpringChain
from workshop.characters.modelling.sdf import Sdf

_LOBE: Final = (107, -45, 14)
_HOOP: Final = 17

EARRING: Final = SpringChain(
    "earring", (_LOBE, (107, -79, 14)), stiffness=0.15, drag=0.15, gravity=0.6
)

_HEM: Final = -430
_LEATHER: Final = colour("d89830")
_GOLD: Final = colour("ecb850")
_CHEST: Final = {"chest": 1.0}
_JACKET: Final = Sdf(lambda p: BODY.field(p) - 6)


def build_jewellery() -> ModelPart:
    """The gold earring, necklace and snaps."""
    hoop = _hoop()
    gold = merge([hoop, _necklace(), _snaps()])
    dangles = (np.arange(len(gold.points)) < len(hoop.points)).astype(float)
    bones = {EARRING.joints[0]: dangles, "chest": 1 - dangles}
    return ModelPart("jewellery", gold, roughness=0.36, bones=bones, sheen=(0.5, 0.3, 0.05))


def build_clothes() -> list[ModelPart]:
    """Her clothes, those in front first."""
    leather = partial(
        ModelPart, roughness=0.5, bones=_CHEST, sheen=(0.12, 0.08, 0.02), shadow=(0.26, 0.13, 0.06)
    )
    return [
        leather("lapels", _lapels(), texture=_stitched()),
        ModelPart(
            "top",
            _top(),
            roughness=0.95,
            bones=_CHEST,
            texture=_stripes(),
            scatter=(0.6, 0.6, 0.6),
            shadow=(0.3, 0.25, 0.24),
        ),
        leather("jacket", _jacket(), blur=4),
    ]


def uncovered(points: Array) -> NDArray[np.bool_]:
    """Whether the clothes leave skin at each point in sight."""
    x, y, z = points.T
    in_the_neckline = (np.abs(x) < 70) & (z > -25) & (y > _neckline(x) - 8)
    return np.asarray((y > -216) | in_the_neckline)


def _neckline(x: Array) -> Array:
    return np.asarray(-268 + 38 * (np.abs(x) / 70) ** 2.4)


def _jacket() -> ModelMesh:
    def spacing(points: Array) -> Array:
        unseen = np.maximum(ramp(points[:, 2], -40, -80), ramp(points[:, 1], -330, -400))
        shoulder = (
            ramp(np.abs(points[:, 0]), 100, 140) * ramp(points[:, 1], -300, -260) * (1 - unseen)
        )
        return np.asarray(13 + 17 * unseen - 3.5 * shoulder)

    mesh = polygonise(_JACKET, (-245, -545, -125), (245, -5, 100), spacing)
    x, y, z = mesh.points.T
    opening = (np.abs(x) < np.interp(y, (-440, -300), (40, 76))) & (z > -50)
    worn = (y > _HEM) & ~opening & ((y < -212) | (np.abs(x) > 80))
    cloth = mesh.subset(worn[mesh.triangles].any(axis=1)).cache_ordered().tinted(0.86 * _LEATHER)
    armhole = (
        (136, -250, -70),
        (140, -218, -26),
        (136, -250, 16),
        (130, -300, 24),
        (142, -360, 10),
    )
    path = _JACKET.project(spline(armhole, 20), 0.4)
    piping = tube(path, 1.6, _JACKET.normals(path), sides=4).tinted(_LEATHER)
    return merge([with_mirror(piping), cloth])


def _lapels() -> ModelMesh:
    lapel = (
        ((50, -450, 74), (14, -450, 78)),
        ((76, -385, 74), (34, -378, 82)),
        ((98, -330, 60), (50, -312, 74)),
        ((118, -284, 34), (56, -254, 42)),
    )
    collar = (
        ((112, -266, 26), (56, -256, 44)),
        ((106, -232, -4), (55, -220, 14)),
        ((92, -218, -44), (48, -188, -24)),
        ((56, -224, -76), (32, -178, -52)),
        ((-3, -226, -84), (-3, -176, -64)),
    )
    turned = flap(_JACKET, collar, (6, 8), 14)
    lining = replace(turned, triangles=turned.triangles[:, ::-1], normals=-turned.normals)
    lining = lining.subset((lining.points[lining.triangles, 2] < 0).all(axis=1))
    return with_mirror(merge([flap(_JACKET, lapel, (7, 8), 8), turned, lining]))


def _stitched() -> Array:
    across, run = np.mgrid[0:1:96j, 0:1:256j]
    inset = np.minimum(np.minimum(across, 1 - across), 3 * np.minimum(run, 1 - run))
    seam = np.exp(-(((inset - 0.13) / 0.016) ** 2))
    dashes = ramp(np.sin(2 * np.pi * (40 * run + 12 * across)), -0.6, 0)
    leather = mix(_LEATHER, colour("f0c058"), 0.6 * ramp(inset, 0.09, 0))
    return mix(leather, colour("7c4810"), seam * (0.35 + 0.5 * dashes))


def _snaps() -> ModelMesh:
    snap = superellipsoid((4.4, 4.4, 2.6), rings=5, sides=8).tinted(0.5 * _GOLD)
    places = _JACKET.project(np.array([(101.0, -291, 46), (97, -254, 24)]), 9)
    return with_mirror(merge([snap.translated(place) for place in places]))


def _top() -> ModelMesh:
    x = np.linspace(-74, 74, 17)
    hem = np.stack([0.7 * x, np.full_like(x, -450), np.full_like(x, 76)], axis=1)
    edges = np.stack([hem, BODY.front_surface(np.stack([x, _neckline(x)], axis=1))], axis=1)
    cloth = [(share, 5) for share in (0, 0.2, 0.4, 0.55, 0.68, 0.8, 0.9, 0.955)]
    binding = [(0.958, 5.2), (0.965, 7), (0.992, 7), (1, 5), (0.998, -2)]
    mesh = panel(BODY, edges, cloth + binding, length=19)
    x, y, _ = mesh.points.T
    bound = np.arange(len(x)) >= 19 * len(cloth)
    # The binding takes the colour of one dark stripe.
    down = np.where(bound, 0.5, (y - 0.0009 * x**2) / 19)
    return replace(mesh, uvs=np.stack([x / 19, down], axis=1))


def _stripes() -> Array:
    y, x = np.mgrid[0:1:48j, 0:1:48j]
    cloth = mix(colour("f6f0e4"), colour("202c54"), ramp(np.abs(y - 0.5), 0.21, 0.17))
    return along(1 + 0.035 * np.sin(2 * np.pi * 8 * x), cloth)


def _necklace() -> ModelMesh:
    knots = ((30, -194, -56), (47, -200, -20), (38, -214, 14), (19, -232, 37), (0, -241, 46))
    path = ANATOMY.sdf.project(spline(knots, 16), 2.0)
    chain = with_mirror(tube(path, 1.1, ANATOMY.sdf.normals(path), sides=3))
    place = ANATOMY.sdf.front_surface((0, path[-1, 1] - 7))
    setting = superellipsoid((6, 7.5, 2.6), rings=6, sides=8).translated(np.add(place, (0, 0, 3)))
    stone = superellipsoid((4.2, 5.6, 3), rings=6, sides=8).translated(np.add(place, (0, 0, 4.5)))
    return merge([merge([chain, setting]).tinted(_GOLD), stone.tinted(colour("20a080"))])


def _hoop() -> ModelMesh:
    angle = np.linspace(0, 2 * np.pi, 25)
    ring = along(np.sin(angle), (0.8, 0, 0.6)) + along(np.cos(angle) - 1, (0, 1, 0))
    return tube(_LOBE + _HOOP * ring, 2.1, np.array([-0.6, 0, 0.8]), sides=5).tinted(_GOLD)
