"""From the pose that a figure was modelled in to one that suits a portrait."""

import math
from typing import Final

import numpy as np

from avatar.rig.geometry import swing, unit
from avatar.rig.skeleton import Skeleton

_HANG: Final = math.radians(72)
"""How far below level the arms hang: enough to look at ease, and still to clear the hips."""
_ABOUT_TURN: Final = np.diag(np.array([-1, 1, -1, 1], np.float32))


def faces_away(skeleton: Skeleton) -> bool:
    """Whether its arms, if it has them, show that it faces -Z."""
    if not skeleton.bones.keys() >= {"leftUpperArm", "rightUpperArm"}:
        return False
    left, right = (skeleton.place(f"{side}UpperArm") for side in ("left", "right"))
    return bool(unit(left - right)[0] < -0.9)


def turned_about(skeleton: Skeleton) -> Skeleton:
    """The skeleton facing the other way."""
    local, roots = skeleton.local.copy(), skeleton.parents < 0
    local[roots] = _ABOUT_TURN @ local[roots]
    return skeleton.at(local)


def arms_lowered(skeleton: Skeleton) -> Skeleton:
    """The skeleton with its arms at its sides, from a T-pose or an A-pose."""
    turns = {}
    for side in ("left", "right"):
        upper, lower = f"{side}UpperArm", f"{side}LowerArm"
        if skeleton.bones.keys() >= {upper, lower}:
            arm = unit((skeleton.place(lower) - skeleton.place(upper)).astype(float))
            hanging = np.array([math.copysign(math.cos(_HANG), arm[0]), -math.sin(_HANG), 0])
            if arm.any() and arm[1] > hanging[1]:
                turns[upper] = swing(arm, hanging).astype(np.float32)
    return skeleton.at(skeleton.turned(turns)) if turns else skeleton
