"""Maxine's head and neck, in clay."""

from typing import Final

import numpy as np

from workshop.characters.kit.curves import ACROSS, Array, bump, ramp
from workshop.characters.kit.eyes import Eye
from workshop.characters.kit.mouth import FullMouth
from workshop.characters.kit.shapes import Anatomy
from workshop.characters.modelling.sdf import Clay, ellipsoid, rope, stack

EYE: Final = Eye(
    centre=(44, 0, 65),
    radius=34,
    half_width=0.8,
    upper_lid=0.36,
    lower_lid=-0.44,
    droop=-0.09,
    iris=0.485,
    almond=1.0,
)
MOUTH: Final = FullMouth(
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

SKULL: Final = stack(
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
NECK: Final = rope((0, -60, -12, 45), (0, -150, -12, 39), (0, -230, -22, 44), pieces=4)
BODY: Final = (
    ellipsoid((0, -365, -14), (140, 165, 96))
    .union(rope((20, -218, -32, 28), (138, -262, -26, 38)), 46)
    .union(rope((146, -272, -24, 43), (182, -470, -22, 42)), 10)
    .both_sides(8)
    .union(NECK, 30)
)


def _face() -> Clay:
    return (
        SKULL.swollen((27, -1, 106), (21, 23, 30), -12)
        .swollen((54, 6, 98), (30, 20, 30), -3.5)
        .swollen((56, -46, 88), (32, 28, 36), 6)
        .swollen((42, -82, 96), (14, 16, 30), -2.2)
        .swollen((0, -111, 108), (26, 9, 30), -2)
        .swollen((0, -128, 100), (22, 14, 24), 3)
        .union(ellipsoid(EYE.centre, EYE.radius + 2.8), 9)
    )


def _nose() -> Clay:
    bridge = rope((0, 6, 94, 7), (0, -20, 101, 8.5), (0, -43, 114, 10), pieces=5)
    tip = ellipsoid((0, -47, 120), (11.5, 11, 12.5))
    wing = ellipsoid((12, -51, 111), (8.5, 7.5, 9))
    return bridge.union(tip, 8).union(wing, 5.5).swollen((8.5, -58, 117), (4.5, 4, 5.5), -2.4)


def _ear() -> Clay:
    """Modelled facing +Z, with its root towards -X."""
    shell = ellipsoid((1, 7, 0), (17, 22, 7)).union(ellipsoid((-4, -17, 1), (10, 13, 6)), 12)
    root = ellipsoid((-13, -3, -7), (12, 18, 10))
    dish = ellipsoid((1, 8, 5.5), (12, 16.5, 7))
    bowl = ellipsoid((-5, -2, 4), (6.5, 9, 8))
    ear = shell.union(root, 8).carve(dish, 5).union(ellipsoid((-2, 3, -2), (8.5, 12, 5.5)), 4)
    return ear.carve(bowl, 6).placed(EAR, yaw=46, roll=-12)


_FEATURES: Final = _face().union(_nose(), 11).union(_ear(), 6)
HEAD: Final = _FEATURES.both_sides(2).union(NECK, 12)
_COLLARBONE: Final = rope((20, -238, 40, 0), (60, -236, 26, 0), (115, -230, -6, 0), pieces=3)
_CHEST: Final = BODY.scored(_COLLARBONE, -2.4, 10).swollen((0, -226, 34), (13, 15, 20), -3)
# Little of her chest shows, so little of it is cast.
_BUST: Final = _CHEST.both_sides().within(ellipsoid((0, -200, 0), (130, 135, 150)), 4)
ANATOMY: Final = Anatomy(
    clay=_FEATURES.both_sides(2).union(_BUST, 16),
    room=((-140, -345, -140), (140, 155, 145)),
    eye=EYE,
    mouth=MOUTH,
    brow_height=39,
    cheek=(56, -46, 94),
    nose_wing=(16, -50, 112),
    chin_height=-143,
    worry=7,
    wrap=7,
)


def spacing(points: Array) -> Array:
    """Fine on the face, nose and ears, and coarse under hair and clothes."""
    _, y, z = points.T
    face = ramp(z, 10, 70) * ramp(y, 115, 70) * ramp(y, -185, -150)
    throat = ramp(bump(points, (0, -125, 20), (95, 50, 70)), 0, 0.3)
    ear = ramp(bump(points, EAR, (30, 50, 36)), 0, 0.35)
    hidden_ear = ramp(bump(points * ACROSS, EAR, (30, 50, 36)), 0, 0.35)
    nose = ramp(bump(points, (0, -42, 118), (36, 29, 36)), 0, 0.4)
    covered = np.maximum(ramp(z, -25, -70), ramp(y, 100, 130)) * (1 - ear) * (1 - hidden_ear)
    fine = [
        3.8 * face + 3.0 * nose,
        3.6 * throat,
        1.5 * ramp(z, -20, 10) * ramp(y, -150, -180),
        6.3 * ear,
        4 * hidden_ear,
    ]
    return np.asarray(10 + 12 * covered - np.maximum.reduce(fine))
