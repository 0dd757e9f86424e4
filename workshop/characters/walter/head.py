"""Walter's head, in clay."""

from typing import Final

import numpy as np

from workshop.characters.kit.curves import Array, bump, on_the_left, ramp
from workshop.characters.kit.eyes import Eye
from workshop.characters.kit.mouth import Mouth
from workshop.characters.kit.shapes import Anatomy
from workshop.characters.modelling.sdf import Clay, ellipsoid, rope

EYE: Final = Eye(
    centre=(31.5, 0, 65),
    radius=21.5,
    half_width=0.85,
    upper_lid=0.44,
    lower_lid=-0.52,
    droop=0.04,
    iris=0.49,
)
MOUTH: Final = Mouth(
    height=-78,
    half_width=35,
    curl=2.0,
    upper_pout=1.8,
    lower_pout=4.6,
    hinge=(0, -28, -12),
    slide=13,
    teeth_behind=8.5,
)
EAR: Final = (94, -14, -2)

LAUGH_LINE: Final = ((31, -40), (43, -54), (50, -72), (48, -92))

SKULL: Final = ellipsoid((0, 36, -4), (75, 78, 91)).union(ellipsoid((0, -50, 12), (76, 66, 70)), 40)


def _flesh() -> Clay:
    brow = rope((10, 25, 78, 10), (32, 29, 73, 10), (50, 22, 56, 8), pieces=4)
    cheek = ellipsoid((47, -40, 57), (32, 26, 31))
    jowl = ellipsoid((48, -76, 40), (33, 33, 36))
    muzzle = ellipsoid((0, -74, 62), (46, 35, 37))
    chin = ellipsoid((0, -110, 72), (24, 18, 21))
    dewlap = ellipsoid((0, -112, 26), (50, 27, 46))
    neck = rope((0, -60, -12, 50), (0, -175, -25, 46))
    temple = ellipsoid((47, -2, 50), (17, 28, 22))
    socket = ellipsoid((32, 2, 90), (24, 22, 18))
    bag = rope((17, -14, 75, 3), (32, -19, 75, 6), (48, -13, 66, 4), pieces=6)
    flesh = (
        SKULL.union(neck, 24)
        .union(dewlap, 14)
        .union(muzzle, 20)
        .union(cheek.union(jowl, 34), 26)
        .union(chin, 22)
        .union(temple, 18)
        .carve(socket, 20)
        .union(brow, 26)
    )
    laugh_line = rope(*((x, y, z, 0) for x, y, z in flesh.front(LAUGH_LINE)), pieces=8)
    return (
        flesh.scored(laugh_line, 1.8, 5)
        .union(bag, 6)
        .union(ellipsoid(EYE.centre, EYE.radius + 2.4), 5)
    )


def _nose() -> Clay:
    bridge = rope((0, 8, 81, 6), (0, -9, 93, 8.5), (0, -24, 106, 14), pieces=3)
    tip = ellipsoid((0, -32, 113), (21.5, 19, 20))
    wing = ellipsoid((19, -40, 99), (12, 10, 13))
    nostril = ellipsoid((15, -50, 106), (5, 5, 7))
    return bridge.union(tip, 18).union(wing, 9).carve(nostril, 4)


def _ear() -> Clay:
    """Modelled facing +Z, with its root towards -X."""
    shell = ellipsoid((1, 6, 0), (19, 23, 8)).union(ellipsoid((-1, -16, 1), (13, 14, 7)), 10)
    root = ellipsoid((-13, -3, -8), (13, 18, 11))
    dish = ellipsoid((1, 7, 5.5), (14, 17.5, 8))
    ridge = ellipsoid((-2, 1, -2), (9.5, 13, 6))
    bowl = ellipsoid((-4, -2, 4), (6, 8.5, 8))
    flap = ellipsoid((-12, -4, 4), (5, 6.5, 4.5))
    ear = shell.union(root, 8).carve(dish, 5).union(ridge, 4).carve(bowl, 6).union(flap, 6)
    return ear.placed(EAR, yaw=34, roll=-12)


NOSELESS: Final = _flesh().both_sides()
ANATOMY: Final = Anatomy(
    clay=_flesh().union(_nose(), 10).union(_ear(), 6).both_sides(),
    room=((-135, -230, -125), (135, 145, 160)),
    eye=EYE,
    mouth=MOUTH,
    brow_height=30,
    cheek=(50, -34, 80),
    nose_wing=(21, -38, 100),
    chin_height=-131,
)


def spacing(points: Array) -> Array:
    """Fine on the face and ears, and coarse where nobody looks."""
    face = ramp(points[:, 2], 15, 68) * ramp(points[:, 1], 105, 70)
    ear = ramp(bump(on_the_left(points), EAR, (34, 52, 38)), 0, 0.35)
    back = ramp(points[:, 2], -20, -60)
    return np.asarray(8.5 + 7 * back * (1 - ear) - np.maximum(4.0 * face, 4.9 * ear))
