"""The `mien` profile's bone rotations, with which an engine moves arms and needs no solver.

Each is a bone's rotation from its parent, in axes that any skeleton can find in its own rest pose:
+Z runs along the bone, and +Y to the thumb's side. arms.gd and Arms.cs find the same axes.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from avatar.osc.arms import SlotAnimator
from avatar.osc.frame import OscFrame
from avatar.osc.humanoid import average_skeleton
from avatar.osc.packets import MessageTemplate
from avatar.rig.body import BodyRetargeter
from avatar.rig.bone_names import DIGITS, TWISTS
from avatar.rig.character import Character
from avatar.rig.geometry import normalised
from avatar.rig.pose import Pose
from avatar.rig.skeleton import Skeleton
from perception.geometry import Matrix
from perception.names import Side
from perception.quaternions import Quaternion, quaternion

_LEVEL, _FORWARD = np.eye(3), np.array([0.0, 0.0, 1.0])


class BoneEncoder:
    """Solves each slot's arms for a character's build, or for an average adult's."""

    def __init__(self, character: Character | None) -> None:
        skeleton = character.skeleton if character else average_skeleton()
        self._body = BodyRetargeter(character or skeleton)
        sides = [side for side in Side if f"{side}Hand" in self._body.arm_bones]
        axes = {bone: pair for side in sides for bone, pair in _arm_axes(skeleton, side)}
        self._axes = {bone: axes[bone] for bone in self._body.arm_bones if bone in axes}
        self._rest = {bone: quaternion(parent.T @ own) for bone, (parent, own) in axes.items()}
        self._animators: list[SlotAnimator] = []

    def __call__(self, frame: OscFrame) -> Iterator[bytes]:
        self._animators += (SlotAnimator() for _ in frame.slots[len(self._animators) :])
        for index, (slot, animator) in enumerate(zip(frame.slots, self._animators, strict=False)):
            rotations = self._rotations(animator.update(frame, slot))
            template = _template(index, ("chest", *self._axes))
            yield from template.fill([number for each in rotations for number in each])

    def _rotations(self, pose: Pose) -> Iterator[Quaternion]:
        turns = self._body.rotations(pose)
        yield quaternion(turns.get("spine", _LEVEL) @ turns.get("chest", _LEVEL))
        for bone, (parent, own) in self._axes.items():
            yield quaternion(parent.T @ turns[bone] @ own) if bone in turns else self._rest[bone]


@cache
def _template(slot: int, bones: tuple[str, ...]) -> MessageTemplate:
    return MessageTemplate((f"/mien/face/{slot}/bone/{bone}", "ffff") for bone in bones)


def _arm_axes(skeleton: Skeleton, side: Side) -> Iterator[tuple[str, tuple[Matrix, Matrix]]]:
    """Each bone's name, with its parent's axes and its own. The shoulder has the character's."""

    def span(start: str, end: str) -> Matrix:
        return np.subtract(
            skeleton.position(side + end), skeleton.position(side + start), dtype=float
        )

    yield f"{side}Shoulder", (_LEVEL, _LEVEL)
    upper = _axes(span("UpperArm", "LowerArm"), _FORWARD)
    palm = lower = _axes(span("LowerArm", "Hand"), _FORWARD)
    for limb, parent, own in (("UpperArm", _LEVEL, upper), ("LowerArm", upper, lower)):
        yield side + limb, (parent, own)
        yield from ((side + twist, (own, own)) for twist in TWISTS[limb])
    _, index, middle, _, little = (bones[0] for bones in DIGITS)
    if {side + index, side + middle, side + little} <= skeleton.bones.keys():
        palm = _axes(span("Hand", middle), span(little, index))
    yield f"{side}Hand", (lower, palm)
    for names in DIGITS:
        bones = [bone for bone in names if side + bone in skeleton.bones]
        # A thumb may lie along the palm or across it, but never along this diagonal.
        up, parent = palm @ (0, 1, -1 if names is DIGITS[0] else 0), palm
        for bone, following in zip(bones, [*bones[1:], None], strict=False):
            own = _axes(span(bone, following), up) if following else parent
            yield side + bone, (parent, own)
            parent = own


def _axes(along: Matrix, up: Matrix) -> Matrix:
    x, z = normalised(np.cross(up, along)), normalised(along)
    return np.column_stack((x, np.cross(z, x), z)) if x.any() else _LEVEL
