"""Maxine's clothes: a mustard biker jacket over a Breton top, with a pendant and one gold hoop."""

from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np
from numpy.typing import NDArray

from workshop.characters.maxine.head import ANATOMY, CHEST, NECK
from workshop.characters.modelling.baking import ModelPart
from workshop.characters.modelling.figure import Figure, trousers
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    bell,
    colour,
    merge,
    mix,
    ramp,
    spline,
    superellipsoid,
    tube,
    with_mirror,
)
from workshop.characters.modelling.hand import HandModel
from workshop.characters.modelling.meshing import belt, cut_below, flap, panel, polygonise
from workshop.characters.modelling.rigging import SpringChain
from workshop.characters.modelling.sdf import Sdf, lofted_solid, swept_sphere
from workshop.characters.modelling.skin import emboss

_LOBE: Final = (107, -45, 14)
_HOOP: Final = 17

EARRING: Final = SpringChain(
    "earring", (_LOBE, (107, -79, 14)), stiffness=0.15, drag=0.15, gravity=0.6
)

_HEM: Final = -640
_WAISTBAND: Final = -672
_LEATHER: Final = colour("d89830")
_GOLD: Final = colour("ecb850")
_NAVY: Final = colour("202c54")
_CREAM: Final = colour("f6f0e4")
_SLEEVE: Final = (50, 40, 38.5, 31)
_SLEEVE_SPAN: Final = np.array([[-np.pi * _SLEEVE[1], -60], [np.pi * _SLEEVE[1], 460]])
"""The corners of the sleeve's texture."""
_STRIPE: Final = 19
_WAIST: Final = lofted_solid(
    (
        # Height, half width, front, widest, back, squareness.
        (-880, 140, 52, -20, -112, 2.3),
        (-720, 133, 68, -16, -108, 2.3),
        (-590, 106, 64, -10, -84, 2.3),
        (-490, 114, 76, -12, -94, 2.4),
        (-400, 124, 98, -14, -104, 2.6),
        (-290, 112, 50, -18, -94, 2.2),
    ),
    below=110,
    above=60,
)
_TORSO: Final = (
    CHEST.intersect(Sdf(lambda p: p[0] - 146), 30).mirrored(8).union(NECK, 30).union(_WAIST, 20)
)
# The jacket hangs clear of her waist.
_JACKET: Final = Sdf(lambda p: _TORSO.field(p) - 6 - 8 * ramp(p[1], -440, -600))

FIGURE: Final = Figure(
    spine={
        "hips": (0, -770, -20),
        "spine": (0, -660, -20),
        "chest": (0, -440, -24),
        "neck": (0, -205, -20),
        "head": (0, -85, -6),
    },
    torso=_JACKET,
    shoulder=(148, -274, -24),
    armhole=((132, -216, -26), (146, -356, -20), 106),
    upper_arm=274,
    forearm=250,
    hand=HandModel(breadth=0.94, girth=0.98, taper=0.77, age=0, nail_length=2.5),
    hand_scale=1.21,
)


def build_jewellery() -> ModelPart:
    """The gold earring, necklace and snaps."""
    hoop = _hoop()
    gold = merge([hoop, _necklace(), _snaps()])
    dangles = (np.arange(len(gold.points)) < len(hoop.points)).astype(float)
    bones = {bone: w * (1 - dangles) for bone, w in FIGURE.torso_weights(gold.points).items()}
    bones[EARRING.joints[0]] = dangles
    return ModelPart("jewellery", gold, roughness=0.36, bones=bones, sheen=(0.5, 0.3, 0.05))


_leather = partial(ModelPart, roughness=0.5, sheen=(0.12, 0.08, 0.02), shadow=(0.26, 0.13, 0.06))
_jersey = partial(ModelPart, roughness=0.95, scatter=(0.6, 0.6, 0.6), shadow=(0.3, 0.25, 0.24))


def build_clothes() -> list[ModelPart]:
    """What she wears on her torso, the parts in front first."""
    parts = (
        _leather("lapels", _lapels(), texture=_stitched()),
        _jersey("top", _top(), texture=_stripes()),
        _leather("jacket", FIGURE.with_armholes(_jacket()), blur=3),
        _jersey("jeans", _jeans()),
    )
    return [part.weighted(FIGURE.torso_weights) for part in parts]


def build_sleeves() -> list[ModelPart]:
    """What she wears on her arms."""
    parts = (
        _leather("sleeves", with_mirror(_sleeve()), texture=_quilted()),
        _leather("straps", with_mirror(_strap()), shadow=(0.5, 0.36, 0.26)),
        _jersey("cuffs", with_mirror(_cuff()), shadow=(0.6, 0.55, 0.52)),
    )
    return [part.weighted(FIGURE.arm_weights) for part in parts]


def uncovered(points: Array) -> NDArray[np.bool_]:
    """Whether the clothes leave skin at each point in sight."""
    x, y, z = points.T
    in_the_neckline = (np.abs(x) < 70) & (z > -25) & (y > _neckline(x) - 8)
    return np.asarray((y > -216) | in_the_neckline)


def _neckline(x: Array) -> Array:
    return np.asarray(-268 + 38 * (np.abs(x) / 70) ** 2.4)


def _jacket() -> ModelMesh:
    def spacing(points: Array) -> Array:
        back, low = ramp(points[:, 2], -40, -80), ramp(points[:, 1], -330, -400)
        shoulder = ramp(np.abs(points[:, 0]), 100, 140) * ramp(points[:, 1], -300, -260)
        return np.asarray(13 + np.maximum(14 * back, 5 * low) - 2.5 * shoulder * (1 - back))

    mesh = polygonise(_JACKET, (-200, -900, -150), (200, -5, 125), spacing)
    mesh = cut_below(mesh, _JACKET, _HEM)
    x, y, z = mesh.points.T
    opening = (np.abs(x) < np.interp(y, (-400, -300), (56, 76))) & (z > -50)
    worn = ~opening & ((y < -212) | (np.abs(x) > 80))
    cloth = mesh.subset(worn[mesh.triangles].any(axis=1)).cache_ordered().tinted(0.86 * _LEATHER)
    zip_path = _JACKET.project(spline(((84, -520, 66), (104, -585, 44)), 5), 0.5)
    pocket = tube(zip_path, 2.6, _JACKET.normals(zip_path), sides=4).tinted(colour("7c4810"))
    return merge([with_mirror(pocket), cloth])


def _sleeve() -> ModelMesh:
    sleeve = FIGURE.sleeve(_SLEEVE, -74, 2.4).tinted(0.86 * _LEATHER)
    return replace(sleeve, uvs=(sleeve.uvs - _SLEEVE_SPAN[0]) / np.ptp(_SLEEVE_SPAN, axis=0))


def _quilted() -> Array:
    """The shading of a sleeve: ribbed below the shoulder, with stitched seams and creased folds."""
    (left, top), (right, bottom) = _SLEEVE_SPAN
    down, across = np.mgrid[top:bottom:384j, left:right:192j]
    seam = np.abs(np.abs(across) - 66)
    ribs = (
        bell((down - 1) % 17 - 8.5, 1.8) * ramp(np.abs(across), 66, 60) * (np.abs(down - 112) < 42)
    )
    stitches = bell(seam - 4.5, 0.9) * ramp(np.sin(0.9 * down), -0.6, 0)
    relief = FIGURE.folds(down, np.pi + across / _SLEEVE[1])
    grooves = 0.9 * bell(seam, 1.4) + 0.5 * stitches + 0.7 * ribs + 0.5 * ramp(relief, -0.25, -0.75)
    leather = mix((0.95, 0.95, 0.95), (0.5, 0.38, 0.3), np.minimum(grooves, 1))
    return along(1 + 0.3 * emboss(grooves) + 0.1 * np.maximum(relief, 0), leather)


def _strap() -> ModelMesh:
    """The piping round the armhole, and the strap and its snap at the wrist."""
    piping = tube(FIGURE.seam, 1.8, np.array([1.0, 0, 0]), sides=4)
    strap = ((-82, 29), (-81, 33.5), (-77, 34.5), (-56, 33.5), (-52, 32), (-55, 25))
    snap = superellipsoid((4.4, 4.4, 4.4), rings=5, sides=8).tinted(0.5 * _GOLD)
    snap = snap.translated(FIGURE.around(FIGURE.wrist - 66, -2.4, 32))
    return merge([snap, merge([piping, FIGURE.band(strap, 0.05)]).tinted(_LEATHER)])


def _cuff() -> ModelMesh:
    """The end of her top's sleeve, which shows under the jacket's."""
    rows = (
        (_CREAM, (-60, 27.5), (-46, 27.3)),
        (_NAVY, (-46, 27.3), (-40, 27)),
        (_CREAM, (-40, 27), (-33, 26.6)),
        (_NAVY, (-33, 26.6), (-27, 26.4), (-25, 25), (-29, 16)),
    )
    return merge([FIGURE.band(section, 0.1).tinted(tint) for tint, *section in rows])


def _jeans() -> ModelMesh:
    """With a belt and its buckle."""
    hips = _WAIST.union(swept_sphere((68, -810, -20, 84), (78, -1080, -14, 62)), 30)
    denim = trousers(hips, _WAISTBAND, -1060).tinted(colour("3c5888"))
    strap = belt(hips.mirrored(6), _WAISTBAND, ((-15, 0), (-14, 7), (12, 10), (15, 7), (34, -6)))
    buckle = superellipsoid((19, 16, 4), rings=7, sides=12, squareness=0.55).tinted(_GOLD)
    buckle = buckle.translated(_WAIST.front_surface((0, _WAISTBAND)) + np.array([0, 0, 11]))
    return merge([buckle, strap.tinted(colour("5c3420")), denim])


def _lapels() -> ModelMesh:
    lapel = (
        ((68, _HEM + 14, 70), (36, _HEM + 14, 76)),
        ((64, -520, 76), (33, -520, 80)),
        ((76, -415, 92), (35, -410, 100)),
        ((99, -335, 64), (48, -320, 74)),
        ((118, -284, 34), (56, -254, 42)),
    )
    band = [
        ((x, _HEM - 12, z), (x, _HEM + 22, z))
        for x, z in ((34, 78), (100, 48), (128, -14), (92, -84), (-3, -108))
    ]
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
    below = [flap(_JACKET, lapel, (7, 8), 16), flap(_JACKET, band, (4, 5), 14)]
    return with_mirror(merge([turned, lining, *below]))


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
    hem = np.stack([0.9 * x, np.full_like(x, _WAISTBAND), np.full_like(x, 76)], axis=1)
    edges = np.stack([hem, _TORSO.front_surface(np.stack([x, _neckline(x)], axis=1))], axis=1)
    cloth = [(share, 5) for share in np.linspace(0, 0.98, 18)]
    binding = [(0.9815, 5.2), (0.9845, 7), (0.9965, 7), (1, 5), (0.999, -2)]
    mesh = panel(_TORSO, edges, cloth + binding, length=19)
    x, y, _ = mesh.points.T
    bound = np.arange(len(x)) >= 19 * len(cloth)
    # The binding takes the colour of one dark stripe.
    down = np.where(bound, 0.5, (y - 0.0009 * x**2) / _STRIPE)
    return replace(mesh, uvs=np.stack([x / _STRIPE, down], axis=1))


def _stripes() -> Array:
    y, x = np.mgrid[0:1:48j, 0:1:48j]
    cloth = mix(_CREAM, _NAVY, ramp(np.abs(y - 0.5), 0.21, 0.17))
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
