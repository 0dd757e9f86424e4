"""How the spine carries the chest and the head."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Final

import numpy as np

from avatar.easing import lerp
from avatar.rig.character import Character
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import Pose
from perception.reading import Floats, Triple

MAX_OFFSET: Final = (0.12, 0.015, 0.1)
"""Metres along X, Y and Z, at human size. A longer lean would show the cut edge of a bust."""
LEAN_RADIUS: Final = 0.55
"""Metres from the waist, about which the body leans, to the centre of the head."""
# However tight the picture, this share of a lean is left, and hair or an ear may leave it.
_LEAST_LEAN: Final = 0.25
_HUMAN_HEAD_HEIGHT: Final = 0.24

# The share of the head's rotation that is reached at each bone, from the lowest up.
_SPINE_SHARES: Final = {"chest": 0.07, "neck": 0.35, "head": 1.0}
# Degrees by which the chest leans back on a full breath.
_BREATH_LEAN: Final = 0.8
# In metres, for a head of human size.
_BREATH_RISE: Final = 0.003
_MAX_CHEST: Final = (45.0, 15.0, 15.0)
"""Degrees of yaw, pitch and roll. One joint that bends farther creases the body."""
_WAIST_SHARE: Final = 0.5
"""How much of the chest's yaw the spine below it takes."""


def head_scale(character: Character) -> float:
    """The size of its head, as a share of a person's."""
    low, high = character.head_bounds[:, 1].tolist()
    return float(high - low) / _HUMAN_HEAD_HEIGHT


def lean_within(camera: Floats, character: Character, pose: Pose) -> Pose:
    """The pose, with its sideways lean scaled to the room that a level camera leaves that side."""
    x, y, z = pose.offset
    if not x:
        return pose
    edge = character.head_bounds.mean(axis=0)
    edge[0] = character.head_bounds[int(x > 0), 0]
    across, _, _, depth = (camera @ (*edge, 1)).tolist()
    room = (depth - math.copysign(1, x) * across) / float(camera[0, 0])
    share = min(1.0, max(_LEAST_LEAN, room / (MAX_OFFSET[0] * head_scale(character) + 1e-9)))
    return replace(pose, offset=(x * share, y, z))


def lean_rotation(pose: Pose) -> Floats:
    """The rotation about the waist that carries the head sideways and forwards by its offset."""
    return euler_matrix(*_lean_angles(pose))


def spine_rotations(bones: Collection[str], pose: Pose) -> dict[str, Floats]:
    """Distribute the head's rotation along the spine. The head ends at the pose's angles.

    The body under the chest has the `lean_rotation`. With no `spine` bone, the caller must give it.
    """
    parent_total = body = lean_rotation(pose)
    head = pose.yaw, pose.pitch, pose.roll
    chest = _chest_turn(pose) if "chest" in bones and any(pose.chest) else (0.0, 0.0, 0.0)
    rotations = {}
    if "spine" in bones:
        parent_total = body @ euler_matrix(_WAIST_SHARE * chest[0], 0, 0) if chest[0] else body
        rotations["spine"] = parent_total
    for bone, share in _SPINE_SHARES.items():
        if bone in bones:
            back = _BREATH_LEAN * pose.breath if bone == "chest" else 0.0
            yaw, pitch, roll = lerp(chest, head, share)
            total = euler_matrix(yaw, pitch - back, roll)
            if bone != "head":
                total = body @ total
            rotations[bone], parent_total = parent_total.T @ total, total
    return rotations


def root_matrix(character: Character, pose: Pose) -> Floats:
    """The 4x4 matrix that moves the whole model, by as much of the pose as its bones cannot show.

    A model with no head bone rotates as a whole about the centre of its head, and slides. One with
    no spine bone, such as a bust, leans as a whole about where its waist would be.
    """
    bones = character.skeleton.bones
    centre, scale = character.head_bounds.mean(axis=0), head_scale(character)
    x, y, z = pose.offset
    y += _BREATH_RISE * pose.breath
    root = np.eye(4, dtype=np.float32)
    if "head" in bones:
        x = z = 0.0
        centre[1] -= LEAN_RADIUS * scale
        if "spine" not in bones:
            root[:3, :3] = lean_rotation(pose)
    else:
        root[:3, :3] = euler_matrix(pose.yaw, pose.pitch, pose.roll)
    root[:3, 3] = np.multiply((x, y, z), scale) + centre - root[:3, :3] @ centre
    return root


def _lean_angles(pose: Pose) -> Triple:
    x, _, z = pose.offset
    return 0.0, math.degrees(z / LEAN_RADIUS), -math.degrees(x / LEAN_RADIUS)


def _chest_turn(pose: Pose) -> Triple:
    """The chest's angles, less as much of each as the lean shows already."""
    yaw, pitch, roll = (
        min(limit, max(-limit, angle - sorted((0, angle, lean))[1]))
        for angle, lean, limit in zip(pose.chest, _lean_angles(pose), _MAX_CHEST, strict=True)
    )
    return yaw, pitch, roll
