"""Walter's evening wear: a smoking jacket with a shawl collar, a shirt and a bow tie."""

from dataclasses import replace
from functools import partial
from typing import Final

import cv2
import numpy as np

from workshop.characters.modelling.baking import ModelPart
from workshop.characters.modelling.figure import Figure, trousers
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    colour,
    merge,
    mix,
    ramp,
    superellipsoid,
    with_mirror,
)
from workshop.characters.modelling.hand import HandModel
from workshop.characters.modelling.meshing import belt, cut_below, flap, panel, polygonise
from workshop.characters.modelling.sdf import ellipsoid, lofted_solid, swept_sphere

COLLAR_BOTTOM: Final = -185

# Everything is cut for a short neck and then set down and back, to leave his chin room to nod.
_OFFSET: Final = (0, -11, -12)
_PRESSED: Final = (0, -11, 0)
_HEM: Final = -680
_CHECK: Final = 52
_SASH: Final = -505
_SATIN: Final = colour("4a1c2c")
_BRAID: Final = colour("d0a050")
_LINEN: Final = colour("f6f1e8")
_BELLY: Final = lofted_solid(
    (
        # Height, half width, front, widest, back, squareness.
        (-800, 150, 90, -10, -112, 2.3),
        (-640, 154, 114, -6, -114, 2.2),
        (_SASH, 148, 130, 6, -102, 2.1),
        (-410, 138, 116, -4, -102, 2.1),
        (-310, 124, 72, -16, -102, 2.1),
        (-220, 112, 50, -18, -90, 2.0),
    ),
    below=40,
    above=60,
)
_BODY: Final = (
    ellipsoid((0, -285, -16), (135, 140, 92))
    .union(swept_sphere((20, -156, -26, 30), (112, -194, -22, 41)), 40)
    .mirrored()
    .union(_BELLY, 20)
)
_NECK: Final = swept_sphere((0, -100, -12, 50), (0, -200, -12, 50))
_DRESSED: Final = _BODY.union(_NECK, 24)

FIGURE: Final = Figure(
    spine={
        "hips": (0, -650, -20),
        "spine": (0, -560, -20),
        "chest": (0, -330, -20),
        "neck": (0, -150, -14),
        "head": (0, -92, 10),
    },
    torso=_BODY.transformed(_OFFSET),
    shoulder=(140, -219, -32),
    armhole=((120, -165, -34), (136, -288, -30), 102),
    upper_arm=228,
    forearm=208,
    hand=HandModel(breadth=1.13, girth=1.17, taper=0.9, age=1),
    hand_scale=0.93,
)


_satin_part = partial(ModelPart, roughness=0.5, sheen=(0.09, 0.04, 0.06))
_plaid_part = partial(ModelPart, roughness=0.95, sheen=(0.2, 0.05, 0.06))


def build_clothes() -> list[ModelPart]:
    """What he wears on his torso, the parts in front first."""
    tie = _tie()
    linen = partial(ModelPart, roughness=0.9, scatter=(0.6, 0.6, 0.6), shadow=(0.36, 0.3, 0.29))
    parts = [
        ModelPart(
            "tie",
            replace(tie, morphs={"jawOpen": along(np.ones(len(tie.points)), _PRESSED)}),
            roughness=0.55,
            texture=_dots(),
            sheen=(0.2, 0.15, 0.05),
            shadow=(0.34, 0.2, 0.1),
        ),
        linen("collar", _pressed_by_jaw(_shirt_collar())),
        _satin_part("lapels", merge([_lapels(), _trimmings(), _trousers()])),
        linen("shirt", _pressed_by_jaw(_shirt_front())),
    ]
    parts = [replace(part, mesh=part.mesh.translated(_OFFSET)) for part in parts]
    jacket = FIGURE.with_armholes(_jacket().translated(_OFFSET))
    parts.append(_plaid_part("jacket", jacket, texture=_plaid()))
    return [part.weighted(FIGURE.torso_weights) for part in parts]


def build_sleeves() -> list[ModelPart]:
    """What he wears on his arms."""
    parts = (
        _plaid_part("sleeves", with_mirror(_sleeve()), texture=_plaid()),
        _satin_part(
            "cuffs", with_mirror(_cuff()), scatter=(0.4, 0.4, 0.4), shadow=(0.5, 0.45, 0.44)
        ),
    )
    return [part.weighted(FIGURE.arm_weights) for part in parts]


def _pressed_by_jaw(cloth: ModelMesh) -> ModelMesh:
    """Cloth that an opening jaw presses down, so that his chin never sinks into it."""
    x, y, z = cloth.points.T
    pressed = ramp(y, -260, -160) * ramp(z, -10, 36) * ramp(np.abs(x), 95, 20)
    return replace(cloth, morphs={"jawOpen": along(pressed, _PRESSED)})


def _jacket() -> ModelMesh:
    def spacing(points: Array) -> Array:
        back, low = ramp(points[:, 2], -30, -70), ramp(points[:, 1], -260, -330)
        return np.asarray(10 + np.maximum(14 * back, 8 * low))

    mesh = cut_below(polygonise(_BODY, (-180, -820, -130), (180, -110, 150), spacing), _BODY, _HEM)
    x, y, z = mesh.points.T
    under_the_shirt = (np.abs(x) < np.interp(y, (-330, -300, -220), (0, 20, 60))) & (z > -45)
    mesh = mesh.subset(~under_the_shirt[mesh.triangles].all(axis=1)).cache_ordered()
    x, y, z = mesh.points.T
    # The weave follows the slope of the shoulders, and carries on over the top of them.
    slope = (0.45 * z - 0.16 * np.abs(x)) * ramp(y, -520, -240)
    depth = np.abs(z + 16)
    chest, round_the_belly = x * (1.3 - depth / 300), 135 * np.arctan2(x, 1.15 * depth)
    across = chest + (round_the_belly - chest) * ramp(y, -230, -400)
    uvs = np.stack([across, slope - y], axis=1) / _CHECK
    return replace(mesh, uvs=uvs)


def _sleeve() -> ModelMesh:
    sleeve = FIGURE.sleeve((49, 43, 41, 35), -62, 2.4)
    return replace(sleeve, uvs=sleeve.uvs / (0.87 * _CHECK))


def _cuff() -> ModelMesh:
    """The jacket's turned-back cuff, and the shirt's inside it with a cufflink."""
    braid = FIGURE.band(((-80, 33), (-82, 39), (-79, 41), (-76, 39.5)), 0.03)
    turned = FIGURE.band(((-76, 39.5), (-58, 39), (-40, 37.5), (-36, 35.5), (-39, 28)), 0.05)
    shirt = FIGURE.band(((-42, 30), (-20, 30.5), (-17, 29.5), (-19, 27.5), (-34, 16)), 0.1)
    link = superellipsoid((5, 5, 5), rings=5, sides=8)
    link = link.translated(FIGURE.around(FIGURE.wrist - 27, -2.2, 29.5))
    trim = merge([braid, link]).tinted(_BRAID)
    return merge([trim, turned.tinted(_SATIN), shirt.tinted(_LINEN)])


def _trimmings() -> ModelMesh:
    """The sash with its knot and fringed ends, the braid on the hem, and a pocket square."""
    sash = belt(_BODY, _SASH, ((-19, -1), (-18, 5), (-4, 7), (2, 5.5), (16, 6), (18, -1)))
    knot = superellipsoid((17, 19, 11), rings=7, sides=10, squareness=0.25)
    satin = [sash, knot.translated(np.add(_BODY.front_surface((0, _SASH)), (0, 0, 9)))]
    braid = [belt(_BODY, _HEM, ((4, -14), (-4, -1), (-3, 2.5), (2, 3), (4, -1)))]
    for x, drop in ((-26, 112), (32, 92)):
        end = ((0, 0, 7), (0.6 * x, drop / 2, 12), (x, drop, 14), (1.05 * x, drop + 15, 15))
        edges = [[(at + by, _SASH - down, 120) for by in (-half, half)] for at, down, half in end]
        satin.append(flap(_BODY, edges[:3], (6, 6), 5))
        braid.append(flap(_BODY, edges[2:], (7, 7), 2))
    welt = [((x, -338 + x / 14, 60), (x, -326 + x / 14, 60)) for x in (66, 112)]
    satin.append(flap(_BODY, welt, (4, 4), 4))
    peaks = ((70, -320), (82, -298), (91, -308), (100, -300), (108, -316))
    square = [((x, -324, 60), (x, y, 60)) for x, y in peaks]
    braid.append(panel(_BODY, square, ((0, 2), (0.5, 4), (1, 3), (1, -1)), 9))
    return merge([merge(satin).tinted(_SATIN), merge(braid).tinted(_BRAID)])


def _trousers() -> ModelMesh:
    leg = swept_sphere((62, -660, -4, 82), (76, -900, -6, 66))
    return trousers(leg, _HEM + 10, -870).tinted(colour("2c2830"))


def _plaid() -> Array:
    y, x = np.mgrid[0:1:96j, 0:1:96j]
    cloth = along(np.ones_like(x), colour("7c2434"))
    for run in (x, y):
        cloth *= 1 - 0.2 * ramp(np.abs(run - 0.5), 0.24, 0.2)[..., None]
        cloth = mix(cloth, colour("c08458"), 0.2 * ramp(np.abs(run - 0.5), 0.028, 0.008))
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=x.shape), (0, 0), 0.7)
    return along(1 + 0.26 * grain + 0.07 * np.sin(2 * np.pi * 14 * (x + y)), cloth)


def _lapels() -> ModelMesh:
    edges = (
        ((6, _SASH, 130), (-1, _SASH, 130)),
        ((20, -420, 118), (-1, -420, 118)),
        ((38, -345, 84), (-1, -340, 88)),
        ((60, -280, 70), (14, -275, 76)),
        ((88, -222, 48), (36, -215, 60)),
        ((90, -172, 14), (52, -156, 22)),
        ((78, -148, -34), (54, -128, -26)),
        ((46, -148, -68), (34, -122, -56)),
        ((0, -150, -78), (0, -120, -68)),
    )
    section = (
        (-0.01, -1), (-0.02, 4), (0.02, 6), (0.055, 5), (0.065, 5), (0.3, 7), (0.6, 9), (0.85, 10),
        (0.97, 8), (1, 1),
    )  # fmt: skip
    mesh = panel(_DRESSED, edges, section, length=40)
    piping = np.repeat(np.arange(len(section)) < 4, 40).astype(float)
    return with_mirror(mesh.tinted(mix(_SATIN, _BRAID, piping)))


def _shirt_front() -> ModelMesh:
    edges = [
        ((0.5 * x, -345, 80), (1.1 * x, -153.5 + abs(x) / 14, 44 - abs(x) / 2))
        for x in (-50, 0, 50)
    ]
    cloth = panel(_DRESSED, edges, [(share, 2.5) for share in np.linspace(0, 1, 14)], length=13)
    edges = [((x, -345, 80), (x, -160, 44)) for x in (-8, 8)]
    placket = panel(_DRESSED, edges, [(share, 4) for share in np.linspace(0, 1, 12)], length=2)
    stud = superellipsoid((3.6, 3.6, 2), rings=5, sides=8)
    studs = [
        replace(stud, points=stud.points + _DRESSED.front_surface((0, y)) + (0, 0, 5))
        for y in (-204, -232, -260, -288)
    ]
    linen = merge([cloth.tinted(colour("e8e2d8")), placket.tinted(colour("f4efe6"))])
    return merge([merge(studs).tinted(colour("302028")), linen])


def _shirt_collar() -> ModelMesh:
    edges = (
        ((30, -180, 46), (0, -153, 40)),
        ((46, -167, 24), (26, -141, 32)),
        ((56, -152, 0), (46, -126, 8)),
        ((50, -142, -36), (48, -113, -28)),
        ((28, -140, -58), (28, -108, -54)),
        ((0, -140, -66), (0, -107, -62)),
    )
    section = ((0, 1), (0, 6), (0.3, 5.5), (0.65, 4.5), (0.93, 3.5), (1, 1), (0.95, -6))
    return with_mirror(panel(_DRESSED, edges, section, length=18)).tinted(_LINEN)


def _tie() -> ModelMesh:
    """Each wing is a tube, pinched and pleated towards the knot."""
    out, around = np.meshgrid(
        [0, 0.15, 0.32, 0.5, 0.7, 0.86, 0.96, 1, 1.001], np.arange(22) * np.pi / 11, indexing="ij"
    )
    up, ahead = np.cos(around), np.sin(around)
    height = (5.5 + 17 * np.sin(out * 1.75)) * np.where(out >= 1, 0.86, 1)
    thickness = (4 + 4 * np.sin(out * np.pi)) * ramp(out, 1.001, 0.9) ** 0.5
    pleats = 3.4 * np.cos(up * 7.5) * ramp(out, 1.0, 0.3) * ramp(out, -0.2, 0.3)
    x = 5 + out * (41 + 3 * np.sin(np.abs(up) * 2.6))
    wing = np.stack([x, height * up, thickness * ahead - pleats - 7 * out**2], axis=-1)
    knot = superellipsoid((8, 10, 8), rings=7, sides=10, squareness=0.3)
    bow = merge(
        [
            replace(knot, points=np.add(knot.points, (0, 0, 2))),
            with_mirror(ModelMesh.loft(wing, closed=True)),
        ]
    )
    points = np.add(bow.points, (0, -163, 60)) + along(bow.points[:, 1], (0, 0, -0.3))
    return replace(ModelMesh.of(points, bow.triangles), uvs=bow.points[:, :2] / 15 + 0.25)


def _dots() -> Array:
    y, x = np.mgrid[0:1:48j, 0:1:48j]
    away = np.minimum(np.hypot(x - 0.25, y - 0.25), np.hypot(x - 0.75, y - 0.75))
    return mix(colour("dca030"), colour("fff2d0"), ramp(away, 0.13, 0.1))
