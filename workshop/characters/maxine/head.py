"""Maxine's head and neck: the SDF, the features' places, and the skin's texture and creases."""

from typing import Final

import numpy as np

from workshop.characters.modelling.blendshapes import Anatomy
from workshop.characters.modelling.eyes import EyeModel
from workshop.characters.modelling.geometry import (
    MIRROR_X,
    Array,
    along,
    colour,
    falloff,
    fold_left,
    mix,
    ramp,
)
from workshop.characters.modelling.mouth import FullLipModel
from workshop.characters.modelling.sdf import Sdf, ellipsoid, lofted_solid, swept_sphere
from workshop.characters.modelling.skin import Crease, head_texels, value_noise

EYE: Final = EyeModel(
    centre=(44, 0, 65),
    radius=34,
    half_width=0.8,
    upper_lid=0.36,
    lower_lid=-0.44,
    droop=-0.09,
    iris=0.485,
    almond=1.0,
)
MOUTH: Final = FullLipModel(
    height=-86.5,
    half_width=34,
    curl=6.5,
    upper_pout=6.0,
    lower_pout=7.5,
    hinge=(0, -34, 0),
    slide=5,
    teeth_behind=5.5,
    upper_lip=11.5,
    lower_lip=14.5,
)
EAR: Final = (108, -22, 8)

SKULL: Final = lofted_solid(
    (
        # Height, half width, front, widest, back, squareness.
        (-143, 31, 104, 76, 36, 2.0),
        (-126, 46, 105, 59, 8, 2.0),
        (-107, 66, 108, 39, -22, 2.0),
        (-85, 83, 112, 24, -50, 2.05),
        (-58, 94, 111, 16, -80, 2.3),
        (-28, 100, 108, 8, -112, 2.55),
        (5, 101, 106, 2, -124, 2.6),
        (42, 103, 110, -4, -128, 2.5),
        (90, 104, 112, -8, -128, 2.3),
        (146, 104, 112, -10, -128, 2.2),
    ),
    below=26,
    above=112,
)
NECK: Final = swept_sphere((0, -60, -12, 45), (0, -150, -12, 39), (0, -230, -22, 44), segments=4)
CHEST: Final = ellipsoid((0, -365, -14), (140, 165, 96)).union(
    swept_sphere((20, -218, -32, 28), (138, -262, -26, 38)), 46
)
_SHOULDERS: Final = (
    CHEST.union(swept_sphere((146, -272, -24, 43), (182, -470, -22, 42)), 10)
    .mirrored(8)
    .union(NECK, 30)
)


def _face() -> Sdf:
    return (
        SKULL.displaced((27, -1, 106), (21, 23, 30), -12)
        .displaced((54, 6, 98), (30, 20, 30), -3.5)
        .displaced((56, -46, 88), (32, 28, 36), 6)
        .displaced((42, -82, 96), (14, 16, 30), -2.2)
        .displaced((0, -111, 108), (26, 9, 30), -2)
        .displaced((0, -128, 100), (22, 14, 24), 3)
        .union(ellipsoid(EYE.centre, EYE.radius + 2.8), 9)
    )


def _nose() -> Sdf:
    bridge = swept_sphere((0, 6, 94, 7), (0, -20, 101, 8.5), (0, -43, 114, 10), segments=5)
    tip = ellipsoid((0, -47, 120), (11.5, 11, 12.5))
    wing = ellipsoid((12, -51, 111), (8.5, 7.5, 9))
    return bridge.union(tip, 8).union(wing, 5.5).displaced((8.5, -58, 117), (4.5, 4, 5.5), -2.4)


def _ear() -> Sdf:
    """Modelled facing +Z, with its root towards -X."""
    shell = ellipsoid((1, 7, 0), (17, 22, 7)).union(ellipsoid((-4, -17, 1), (10, 13, 6)), 12)
    root = ellipsoid((-13, -3, -7), (12, 18, 10))
    dish = ellipsoid((1, 8, 5.5), (12, 16.5, 7))
    bowl = ellipsoid((-5, -2, 4), (6.5, 9, 8))
    ear = shell.union(root, 8).subtract(dish, 5).union(ellipsoid((-2, 3, -2), (8.5, 12, 5.5)), 4)
    return ear.subtract(bowl, 6).transformed(EAR, yaw=46, roll=-12)


_FEATURES: Final = _face().union(_nose(), 11).union(_ear(), 6)
HEAD: Final = _FEATURES.mirrored(2).union(NECK, 12)
_COLLARBONE: Final = swept_sphere(
    (20, -238, 40, 0), (60, -236, 26, 0), (115, -230, -6, 0), segments=3
)
_BARE: Final = _SHOULDERS.grooved(_COLLARBONE, -2.4, 10).displaced((0, -226, 34), (13, 15, 20), -3)
# Little of her chest shows, so little of it is meshed.
_BUST: Final = _BARE.mirrored().intersect(ellipsoid((0, -200, 0), (130, 135, 150)), 4)
ANATOMY: Final = Anatomy(
    sdf=_FEATURES.mirrored(2).union(_BUST, 16),
    bounds=((-140, -345, -140), (140, 155, 145)),
    eye=EYE,
    mouth=MOUTH,
    brow_height=39,
    cheek=(56, -46, 94),
    nose_wing=(16, -50, 112),
    chin_height=-143,
    inner_brow_lift=7,
    mouth_wrap=7,
)


def spacing(points: Array) -> Array:
    """Target edge lengths: fine on the face, nose and ears, and coarse under hair and clothes."""
    _, y, z = points.T
    face = ramp(z, 10, 70) * ramp(y, 115, 70) * ramp(y, -185, -150)
    throat = ramp(falloff(points, (0, -125, 20), (95, 50, 70)), 0, 0.3)
    ear = ramp(falloff(points, EAR, (30, 50, 36)), 0, 0.35)
    hidden_ear = ramp(falloff(points * MIRROR_X, EAR, (30, 50, 36)), 0, 0.35)
    nose = ramp(falloff(points, (0, -42, 118), (36, 29, 36)), 0, 0.4)
    covered = np.maximum(ramp(z, -25, -70), ramp(y, 100, 130)) * (1 - ear) * (1 - hidden_ear)
    fine = [
        3.8 * face + 3.0 * nose,
        3.6 * throat,
        1.5 * ramp(z, -20, 10) * ramp(y, -150, -180),
        6.3 * ear,
        4 * hidden_ear,
    ]
    return np.asarray(10 + 12 * covered - np.maximum.reduce(fine))


_FRECKLES: Final = 70
_LEFT_CREASES: Final = (
    Crease(((7, 35), (7, 44), (9, 54)), 1.2, 0, ("browDownLeft",)),
    Crease(((25, -51), (38, -62), (47, -76), (49, -88)), 1.8, 0, ("noseSneerLeft",)),
)
_NOSE_CREASES: Final = tuple(
    Crease(((-7, -y - 2), (0, -y), (7, -y - 2)), 1.1, 0, ("noseSneerLeft", "noseSneerRight"))
    for y in (4, 13)
)
CREASES: Final = (*_NOSE_CREASES, *_LEFT_CREASES, *(crease.mirrored() for crease in _LEFT_CREASES))
"""None shows at rest."""


def skin_texture() -> Array:
    """The colour of her skin, with her freckles and her make-up."""
    points = head_texels(HEAD)
    left = fold_left(points)
    albedo = mix(colour("dc9f7c"), colour("e2ab88"), ramp(points[..., 1], -60, 60))
    for hex_code, strength, centre, reach in (
        ("e47464", 0.55, (60, -46, 90), (44, 34, 48)),
        ("e08070", 0.5, (0, -47, 126), (26, 22, 28)),
        ("f2c4a4", 0.45, (0, -20, 114), (9, 30, 20)),
        ("f0bc9c", 0.4, (44, -27, 98), (34, 12, 30)),
        ("a85438", 0.8, (56, 14, 94), (38, 19, 36)),
        ("7c3428", 0.8, (70, 9, 86), (20, 14, 26)),
        ("b05c48", 0.55, (0, -60, 118), (22, 8, 22)),
        ("b86450", 0.4, (21, -51, 108), (6, 11, 12)),
        ("b06c54", 0.4, (0, -105, 108), (24, 6, 20)),
        ("8c4038", 0.6, (36, -82, 100), (5, 4.5, 12)),
        ("70302c", 0.85, (8.5, -57.5, 117), (6.5, 4.5, 7)),
    ):
        albedo = mix(albedo, colour(hex_code), strength * falloff(left, centre, reach))
    albedo *= 1 + along(value_noise(40, 0), (0.004, 0.01, 0.012))
    return _lipstick(_eyeliner(_freckles(albedo, points), left), left)


def _freckles(albedo: Array, points: Array) -> Array:
    rng = np.random.default_rng(4)
    x = rng.uniform(-72, 72, _FRECKLES)
    y = rng.normal(-29 - 12 * ramp(np.abs(x), 5, 45), 5.5)
    band = falloff(points, (0, -38, 100), (110, 40, 70)) > 0
    skin, marks = points[band], np.zeros(points.shape[:2])
    for spot in HEAD.front_surface(np.stack([x, y], axis=1)):
        marks[band] += rng.uniform(0.15, 0.5) * falloff(skin, spot, rng.uniform(1.2, 2.1))
    return mix(albedo, colour("9c4c24"), np.minimum(marks, 1))


def _eyeliner(albedo: Array, left: Array) -> Array:
    """The fold of the upper lid, and a line of kohl under the lower."""
    x, y = np.moveaxis((left - EYE.centre)[..., :2] / EYE.radius, -1, 0)
    front = left[..., 2] > EYE.centre[2]
    edge = (EYE.lids(HEAD)[-2] - EYE.centre) / EYE.radius
    half = len(edge) // 2
    upper, lower = np.interp(x, *edge[half::-1, :2].T), np.interp(x, *edge[half:, :2].T)
    fold = np.exp(-(((y - upper - 0.25) / 0.04) ** 2)) * ramp(np.abs(x - 0.08), 0.9, 0.5)
    kohl = ramp(lower - y, 0.11, 0.02) * (y < upper) * ramp(x, -0.7, 0.5) * ramp(x, 0.98, 0.85)
    albedo = mix(albedo, colour("80381c"), 0.5 * fold * front)
    return mix(albedo, colour("582414"), 0.85 * kohl * front)


def _lipstick(albedo: Array, left: Array) -> Array:
    x, y, z = np.moveaxis(left, -1, 0)
    height = y - MOUTH.parting(x)
    above, below = MOUTH.border(x)
    inside = np.minimum(above - height, below + height)
    cover = ramp(inside, -1.2, 0.3) * ramp(x, MOUTH.half_width + 1.6, MOUTH.half_width) * (z > 60)
    red = mix(colour("cc4850"), colour("b03440"), ramp(height, -2, 2))
    red = mix(red, colour("942c40"), 0.6 * ramp(x, 14, 34))
    gloss = np.exp(-((x / 11) ** 2) - ((height + 5.6) / 1.9) ** 2) * (0.85 + 0.15 * np.cos(2.2 * x))
    return mix(albedo, mix(red, colour("f8b4b4"), 0.5 * gloss), cover)
