"""Walter's evening wear: a smoking jacket with a shawl collar, a dress shirt and a bow tie."""

from dataclasses import replace
from typing import Final

import cv2
import numpy as np

from workshop.characters.modelling.baking import ModelPart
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
from workshop.characters.modelling.meshing import panel, polygonise
from workshop.characters.modelling.sdf import ellipsoid, swept_sphere

COLLAR_BOTTOM: Final = -185

# Everything is cut for a short neck and then set down and back, to leave his chin room to nod.
_OFFSET: Final = (0, -11, -12)
_PRESSED: Final = (0, -11, 0)
_HEM: Final = -345
_TRUNK: Final = ellipsoid((0, -285, -16), (135, 140, 92)).union(
    swept_sphere((20, -156, -26, 30), (122, -198, -22, 42)), 40
)
_BODY: Final = _TRUNK.union(swept_sphere((140, -206, -20, 42), (168, -350, -16, 44)), 6).mirrored()
_NECK: Final = swept_sphere((0, -100, -12, 50), (0, -200, -12, 50))
_DRESSED: Final = _BODY.union(_NECK, 24)


def build_clothes() -> list[ModelPart]:
    """The parts, those in front first."""
    tie = _tie()
    linen, glow = (0.36, 0.3, 0.29), (0.6, 0.6, 0.6)
    parts = [
        ModelPart(
            "tie",
            replace(tie, morphs={"jawOpen": along(np.ones(len(tie.points)), _PRESSED)}),
            roughness=0.55,
            texture=_dots(),
            sheen=(0.2, 0.15, 0.05),
            shadow=(0.34, 0.2, 0.1),
        ),
        ModelPart(
            "collar", _pressed_by_jaw(_shirt_collar()), roughness=0.9, scatter=glow, shadow=linen
        ),
        ModelPart("lapels", _lapels(), roughness=0.5, sheen=(0.09, 0.04, 0.06)),
        ModelPart(
            "shirt", _pressed_by_jaw(_shirt_front()), roughness=0.9, scatter=glow, shadow=linen
        ),
        ModelPart("jacket", _jacket(), roughness=0.95, texture=_plaid(), sheen=(0.2, 0.05, 0.06)),
    ]
    return [
        replace(part, mesh=part.mesh.translated(_OFFSET), bones={"chest": 1.0}) for part in parts
    ]


def _pressed_by_jaw(cloth: ModelMesh) -> ModelMesh:
    """Cloth that an opening jaw presses down, so that his chin never sinks into it."""
    x, y, z = cloth.points.T
    pressed = ramp(y, -260, -160) * ramp(z, -10, 36) * ramp(np.abs(x), 95, 20)
    return replace(cloth, morphs={"jawOpen": along(pressed, _PRESSED)})


def _jacket() -> ModelMesh:
    def spacing(points: Array) -> Array:
        unseen = np.maximum(ramp(points[:, 2], -30, -70), ramp(points[:, 1], -260, -310))
        return np.asarray(10 + 11 * unseen)

    mesh = polygonise(_BODY, (-225, -440, -120), (225, -110, 90), spacing)
    x, y, z = mesh.points.T
    under_the_shirt = (np.abs(x) < np.interp(y, (-300, -220), (15, 68))) & (z > -45)
    mesh = mesh.subset(((y > _HEM) & ~under_the_shirt)[mesh.triangles].any(axis=1)).cache_ordered()
    x, y, z = mesh.points.T
    # The weave follows the slope of the shoulders, and carries on over the top of them.
    uvs = np.stack([x * (1.25 - z / 300), -y + 0.45 * z - 0.16 * np.abs(x)], axis=1) / 52
    return replace(mesh, uvs=uvs)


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
        ((-2, -330, 76), (-10, -330, 76)),
        ((50, -280, 72), (14, -275, 76)),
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
    mesh = panel(_DRESSED, edges, section, length=30)
    piping = np.repeat(np.arange(len(section)) < 4, 30).astype(float)
    return with_mirror(mesh.tinted(mix(colour("4a1c2c"), colour("d0a050"), piping)))


def _shirt_front() -> ModelMesh:
    edges = [
        ((x, -320, 76), (1.1 * x, -153.5 + abs(x) / 14, 44 - abs(x) / 2)) for x in (-50, 0, 50)
    ]
    cloth = panel(_DRESSED, edges, [(share, 2.5) for share in np.linspace(0, 1, 14)], length=13)
    edges = [((x, -320, 76), (x, -160, 44)) for x in (-8, 8)]
    placket = panel(_DRESSED, edges, [(share, 4) for share in np.linspace(0, 1, 12)], length=2)
    stud = superellipsoid((3.6, 3.6, 2), rings=5, sides=8)
    studs = [
        replace(stud, points=stud.points + _DRESSED.front_surface((0, y)) + (0, 0, 5))
        for y in (-204, -232, -260)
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
    return with_mirror(panel(_DRESSED, edges, section, length=18)).tinted(colour("f6f1e8"))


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
