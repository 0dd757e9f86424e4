"""Walter's head, in clay."""

from typing import Final

import numpy as np

from workshop.characters.kit.clay import Clay, ball, rope
from workshop.characters.kit.curves import Array, bump, ramp
from workshop.characters.kit.eyes import Eye
from workshop.characters.kit.mouth import Mouth
from workshop.characters.kit.shapes import Anatomy

EYE: Final = Eye(
    centre=(32, 1, 66),
    radius=20,
    half_width=0.87,
    upper_lid=0.4,
    lower_lid=-0.52,
    droop=0.03,
    iris=0.44,
)
MOUTH: Final = Mouth(
    height=-78, half_width=35, curl=2.0, upper_pout=1.8, lower_pout=4.6, hinge=(0, -28, -12)
)
EAR: Final = (88, -16, -4)

SKULL: Final = ball((0, 34, -4), (76, 82, 92)).add(ball((0, -44, 12), (73, 70, 70)), 34)


def _face() -> Clay:
    brow = rope((8, 24, 79, 11), (32, 29, 74, 11), (55, 21, 54, 10), pieces=4)
    cheek = ball((0, 0, 0), (29, 24, 27)).placed((47, -37, 61), roll=-14)
    jowl = ball((0, 0, 0), (25, 33, 33)).placed((54, -78, 42), roll=-8)
    muzzle = ball((0, -73, 63), (47, 36, 38))
    chin = ball((5, -113, 71), (22, 18, 22))
    dewlap = ball((0, -112, 28), (47, 27, 46))
    neck = rope((0, -60, -12, 48), (0, -160, -14, 44))
    socket = ball((33, 2, 89), (25, 22, 19))
    bag = rope((16, -13, 76, 3), (32, -19, 76, 6), (50, -12, 66, 4), pieces=6)
    return (
        SKULL.add(neck, 20)
        .add(dewlap, 12)
        .add(muzzle, 16)
        .add(cheek.add(jowl, 26), 9)
        .add(chin, 12)
        .carve(socket, 14)
        .add(brow, 16)
        .add(bag, 5)
        .add(ball(EYE.centre, EYE.radius + 2.4), 4)
    )


def _nose() -> Clay:
    bridge = rope((0, 10, 82, 7), (0, -8, 94, 9), (0, -24, 106, 13), pieces=3)
    tip = ball((0, -31, 113), (19.5, 18, 19))
    wing = ball((19, -39, 98), (12, 10.5, 13))
    nostril = ball((14, -49, 105), (5, 5, 7))
    return bridge.add(tip, 14).add(wing, 6).carve(nostril, 4)


def _ear() -> Clay:
    """Modelled facing +Z, with its root towards -X."""
    shell = ball((0, 2, -2), (17, 26, 5)).add(ball((-9, -2, -8), (12, 17, 10)), 8)
    rim = rope(
        (-8, 6, 2, 3), (-9, 19, 3, 3.8), (2, 27, 3, 4.2), (14, 19, 3, 4.2), (16, 2, 2, 3.8),
        (9, -15, 2, 3.8), pieces=12,
    )  # fmt: skip
    ridge = rope((1, 16, 1.5, 2.5), (7, 4, 2, 3), (1, -11, 2, 3), pieces=4)
    lobe = ball((1, -23, 1), (10.5, 12, 5.5))
    bowl = ball((-4, -2, 4), (6.5, 9, 7))
    flap = ball((-12, -5, 3), (4.5, 6, 4))
    ear = shell.add(rim, 4).add(ridge, 3).add(lobe, 7).carve(bowl, 4).add(flap, 4)
    return ear.placed(EAR, yaw=42, roll=-10)


ANATOMY: Final = Anatomy(
    clay=_face().add(_nose(), 7).add(_ear(), 6).both_sides(),
    eye=EYE,
    mouth=MOUTH,
    brow_height=30,
    cheek=(50, -34, 80),
    nose_wing=(21, -38, 100),
    chin_height=-131,
)


def spacing(points: Array) -> Array:
    """Fine on the face and ears, and coarse where nobody looks."""
    left = np.abs(points[:, :1]), points[:, 1:]
    folded = np.hstack(left)
    face = ramp(points[:, 2], 15, 68) * ramp(points[:, 1], 105, 70)
    ear = ramp(bump(folded, EAR, (34, 52, 38)), 0, 0.35)
    back = ramp(points[:, 2], -20, -60)
    return np.asarray(7.5 + 5 * back * (1 - ear) - np.maximum(3.9 * face, 4.2 * ear))
