"""Random poses of the kinematic hand: the gestures as people vary them, and all else hands do."""

from functools import cache
from typing import Final, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from perception.geometry import Matrix
from perception.hand_model import (
    BASES,
    CHAINS,
    INDEX,
    LIMITS,
    MIDDLE,
    RING,
    THUMB,
    TIPS,
    hand_points,
    segment_axes,
)
from perception.names import HandGesture, Side
from perception.reading import Floats

_FLEXIONS: Final = {
    "|": ((-10, -3, -3), (16, 14, 8)),  # straight
    "~": ((5, 5, 3), (35, 32, 20)),  # nearly straight, as beside a ring of thumb and index
    "r": ((12, 26, 10), (42, 50, 30)),  # relaxed
    "c": ((15, 45, 20), (55, 72, 50)),  # half curled
    "n": ((-12, 55, 30), (22, 100, 70)),  # clawed
    "7": ((48, 0, 0), (88, 25, 12)),  # bent at the knuckle only
    "/": ((10, 0, 0), (55, 18, 10)),  # straight, and pointing out of the palm's plane
    "o": ((28, 42, 22), (60, 78, 55)),  # curved to meet the thumb
    "q": ((35, 82, 25), (85, 110, 70)),  # loosely closed
    "@": ((66, 88, 35), (94, 112, 80)),  # closed
    "(": ((-5, 6, 2), (22, 24, 14)),  # straight, without effort
    "a": ((55, 85, 0), (92, 112, 35)),  # closed, with the pad flat on the palm
    "u": ((35, 62, 15), (75, 95, 55)),  # folded, but short of the palm
    "e": ((32, 88, 45), (62, 112, 80)),  # rolled up below a straighter knuckle
    "O": ((20, 35, 15), (70, 95, 65)),  # any ring with the thumb
}
"""The least and the greatest flexion of a finger's three joints."""
_FREE: Final = [*"|~rcn7/oq@"]
"""What a finger is drawn from in a family that lists none."""


class _Family(NamedTuple):
    """`fingers` lists alternatives, each with a key of _FLEXIONS for index to little."""

    share: float
    gesture: HandGesture | None
    fingers: str
    thumbs: str
    spread: tuple[float, float] = (-0.4, 0.7)


_EVERYDAY: Final = (
    _Family(12, HandGesture.OPEN, "||||", "out out beside easy", (-0.5, 1.1)),
    _Family(12, HandGesture.FIST, "@@@@ @@@@ @@@@ q@@@", "over over beside"),
    _Family(10, HandGesture.POINT, "|@@@ |qqq |q@@ /@@@", "over over over beside out"),
    _Family(9, HandGesture.VICTORY, "||@@ ||qq", "over", (0.3, 1.2)),
    _Family(11, HandGesture.THUMBS_UP, "@@@@ @@@@ qqqq q@@@", "out"),
    _Family(9, HandGesture.OK, "o||| o~~| o~~~ o~|| c~||", "pinch", (0.1, 1.1)),
    _Family(7, HandGesture.NONE, "rrrr rrrr ~rrc rrcc", "easy easy beside"),
    _Family(2, HandGesture.NONE, "crrr c~~~ crr~ 7rrr", "easy out"),
    _Family(7, HandGesture.NONE, "cccc cccc nnnn 7777", "easy out free"),
    _Family(4, HandGesture.NONE, "oooo 7777 o@@@ oqqq 77@@ occc", "pinch"),
    _Family(4, HandGesture.NONE, "|||@ |||q", "over", (0.2, 1.1)),
    _Family(1.5, HandGesture.NONE, "||@@ ||qq", "out", (0.2, 1.1)),
    _Family(1.5, HandGesture.NONE, "||||", "across"),
    _Family(5, HandGesture.NONE, "|@@| |qq| @@@| qqq|", "over out", (0.3, 1.1)),
    _Family(1, HandGesture.NONE, "@|@@ q|qq n@@@", "over"),
    _Family(2, None, "||@@ //@@ ~~~~ qqqq", "free beside", (-0.4, 0.2)),
    _Family(5, None, "", "free"),
)
"""All that hands do, with each gesture in its textbook form."""
_SIGNS: Final = (
    _Family(11, HandGesture.OPEN, "|||| (((( (((( ||((", "out wide beside easy", (-0.6, 1.4)),
    _Family(11, HandGesture.FIST, "@@@@ aaaa qqqq eeee eq@@", "over over beside inside"),
    _Family(
        12,
        HandGesture.POINT,
        "|@@@ |aaa |uuu (qqq (uq@ |eee /uaa",
        "over over beside inside out easy",
    ),
    _Family(
        13,
        HandGesture.VICTORY,
        "||@@ ||aa ||uu ((uu ((qq |/qq |/uu ||ee",
        "over over ring ring across easy",
        (0.6, 1.6),
    ),
    _Family(12, HandGesture.THUMBS_UP, "@@@@ aaaa qqqq uuuu uq@@ eeee", "out wide"),
    _Family(12, HandGesture.OK, "O||| O((( O~(| O~~~ Or~( O/(|", "pinch pinch gap", (-0.4, 1.4)),
    _Family(6, HandGesture.NONE, "||@@ ||aa ||uu ((qq", "over ring", (-0.4, -0.05)),
    _Family(4, HandGesture.NONE, "|||@ |||u |||o (((u", "over ring", (-0.2, 1.3)),
    _Family(2, HandGesture.NONE, "||@@ ||uu", "wide", (0.2, 1.4)),
    _Family(4, HandGesture.NONE, "|||| ((((", "across", (0, 1.3)),
    _Family(4, HandGesture.NONE, "|@@| |uu| |aa( (uu( |77|", "over ring out", (0, 1.3)),
    _Family(4, HandGesture.NONE, "@@@| aaa| uuu( qqq/", "out wide wide over", (0.3, 1.4)),
    _Family(5, HandGesture.NONE, "rrrr rrcc ~rrc cccc", "easy beside"),
)
"""What people show a camera on purpose: each gesture, tight or loose, and the signs nearest it."""
_FAN: Final = np.array([13, 1, -10, -24])
_VICTORY_FAN: Final = np.array([15, -11, -6, -6])
_THICKNESS = 0.015
"""Metres between the axes of two digits that touch."""


def random_hand(
    rng: np.random.Generator, *, sign: bool
) -> tuple[Floats, HandGesture | None, Matrix]:
    """Angles, the gesture that they make when held the right way up, and a rotation.

    None is an ambiguous gesture. A `sign` is made on purpose, and turned to the camera.
    """
    angles, gesture = _random_pose(rng, _SIGNS if sign else _EVERYDAY)
    rotation = _shown_rotation(rng, angles) if sign else _random_rotation(rng)
    if sign and gesture is HandGesture.THUMBS_UP:
        knuckle, tip = hand_points(angles, Side.RIGHT)[CHAINS[THUMB, [1, -1]]] @ rotation.T
        # One in five is a thumbs-down.
        roll = np.arctan2(*(tip - knuckle)[:2]) + rng.normal(np.pi * (rng.random() < 0.2), 0.45)
        rotation = Rotation.from_euler("z", roll).as_matrix() @ rotation
    return angles, gesture, rotation


def _random_pose(
    rng: np.random.Generator, families: tuple[_Family, ...]
) -> tuple[Floats, HandGesture | None]:
    shares = np.array([family.share for family in families])
    family = families[rng.choice(len(shares), p=shares / shares.sum())]
    keys = rng.choice(family.fingers.split()) if family.fingers else rng.choice(_FREE, 4)
    least, most = np.array([_FLEXIONS[key] for key in keys]).transpose(1, 0, 2)
    # Tendons tie a joint to the same joint of the other fingers, and the last two to each other.
    shared = rng.random(2)[[0, 1, 1]]
    angles = np.zeros((5, 4), np.float32)
    angles[1:, 1:] = least + (most - least) * (shared + rng.normal(0, 0.13, (4, 3)))
    two = family.gesture is HandGesture.VICTORY or str(keys)[:3] in ("||@", "||q")
    fan = _VICTORY_FAN if two else _FAN
    # A bent knuckle cannot spread.
    free = np.cos(np.radians(angles[1:, 1])) ** 2
    angles[1:, 0] = free * (rng.uniform(*family.spread) * fan + rng.normal(0, 1.5, 4))
    angles = angles.clip(*LIMITS)
    angles[THUMB] = _random_thumb(rng, rng.choice(family.thumbs.split()), angles)
    return angles, family.gesture


def _random_rotation(rng: np.random.Generator) -> Matrix:
    """From the hand's space to the camera's: any at all, but most often upright and palm first."""
    if (kind := rng.random()) < 0.2:
        return Rotation.random(rng=rng).as_matrix()
    if kind < 0.4:  # turned about the thumb's side, as a fist is towards the camera
        turns = rng.uniform(-20, 200), *rng.normal(0, (25, 35))
        return Rotation.from_euler("xyz", turns, degrees=True).as_matrix()
    yaw = rng.normal(0, 30) if rng.random() < 0.45 else rng.uniform(-180, 180)
    turns = yaw, rng.normal(10, 25), rng.normal(0, 35)
    return Rotation.from_euler("yxz", turns, degrees=True).as_matrix()


def _shown_rotation(rng: np.random.Generator, angles: Floats) -> Matrix:
    """The palm or the back is to the camera. A closed hand may also show its knuckles or side."""
    if angles[MIDDLE, 2] > 60 and rng.random() < 0.5:
        knuckles = rng.uniform(0, 180), *rng.normal(0, (20, 30))
        side = rng.normal(0, 15), rng.uniform(-180, 180), rng.normal(0, 30)
        turns = knuckles if rng.random() < 0.6 else side
        return Rotation.from_euler("xyz", turns, degrees=True).as_matrix()
    turns = rng.normal(180 * (rng.random() < 0.35), 25), *rng.normal((5, 0), (18, 30))
    return Rotation.from_euler("yxz", turns, degrees=True).as_matrix()


def _random_thumb(rng: np.random.Generator, kind: str, angles: Floats) -> np.ndarray:
    """A thumb that is held clear, or whose tip is at a place on the hand."""
    if kind == "out":
        return rng.uniform((-8, -35, -12, -25), (25, -8, 10, 10))
    if kind == "wide":
        return rng.uniform((-15, -35, -12, -25), (35, -22, 0, 0))
    if kind == "easy":
        return rng.uniform((-15, -10, 0, -5), (20, 15, 20, 25))
    points, pads = hand_points(angles, Side.RIGHT), segment_axes(angles, Side.RIGHT)[..., 2]
    thumbs, reached, tips = _thumbs()
    closed = INDEX + np.argmax(angles[INDEX:, 2] > 50)
    if kind == "free":
        target = reached[rng.integers(len(thumbs)), -1]
    elif kind == "pinch":
        target = points[TIPS[INDEX]] + 0.005 * pads[INDEX, 2]
    elif kind == "gap":
        target = points[TIPS[INDEX]] + 0.014 * pads[INDEX, 2]
    elif kind == "ring":
        target = points[TIPS[closed]] - 0.01 * pads[closed, 2]
    elif kind == "inside":
        target = points[BASES[MIDDLE]] + (0, -0.012, 0.018)
    elif kind == "across":
        target = points[BASES[RING]] + (0, -0.012, 0.022)
    elif kind == "beside":
        base, joint = points[CHAINS[closed, :2]]
        target = base + rng.uniform(0.6, 1) * (joint - base) + (0.018, 0, 0.004)
    else:
        digit = max(closed, rng.choice([INDEX, MIDDLE]))
        target = points[CHAINS[digit, 1:3]].mean(axis=0) - _THICKNESS * pads[digit, 1]
    slack = rng.normal(0, 0.001 if kind == "pinch" else 0.004, 3)
    misses, near = tips.query(target + slack, 40)
    joints = points[CHAINS[INDEX:]]
    fingers = np.concatenate([joints, (joints[:, 1:] + joints[:, :-1]) / 2], axis=1).reshape(-1, 3)
    outer = reached[near, : 1 if kind == "pinch" else 2, None]
    overlap = np.maximum(_THICKNESS - np.linalg.norm(outer - fingers, axis=-1).min(axis=(1, 2)), 0)
    return np.asarray(thumbs[near[np.argmin(misses + 2 * overlap)]])


@cache
def _thumbs() -> tuple[Floats, Floats, KDTree]:
    """A table for inverse kinematics: thumbs' angles, their last two points, and their tips."""
    rng = np.random.default_rng(0)
    shares = rng.random((30_000, 4))
    shares[:, 2:] = 0.7 * shares[:, 2:3] + 0.3 * rng.random((len(shares), 2))
    least, most = LIMITS[:, THUMB]
    thumbs = (least + shares * (most - least)).astype(np.float32)
    reached = hand_points(thumbs[:, None].repeat(5, axis=1), Side.RIGHT)[:, CHAINS[THUMB, 2:]]
    return thumbs, reached, KDTree(reached[:, -1])
