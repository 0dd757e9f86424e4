"""From a pose to the rotations of a body's bones: the spine, the arms and the fingers."""

from functools import cached_property
from typing import Final

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.arms import ArmRetargeter, PosedArm, TorsoMotion
from avatar.rig.bone_names import ARM_BONES
from avatar.rig.character import Character
from avatar.rig.geometry import euler_matrix, rotation_about, swing, transform_points
from avatar.rig.limb import has_arm
from avatar.rig.pose import Pose
from avatar.rig.skeleton import Skeleton
from avatar.rig.spine import root_matrix, spine_rotations
from perception.geometry import Matrix
from perception.names import Side
from perception.reading import Floats

_SPINE: Final = ("spine", "chest", "neck", "head")
_UP: Final = np.array([0.0, 1.0, 0.0])
_UNMOVED: Final = np.eye(3), np.zeros(3)


class BodyRetargeter:
    """Poses a character, or a skeleton with no mesh, which is taken to have a person's build.

    It measures the figure when an arm is first raised, and keeps nothing from pose to pose. Without
    `twist_bones`, the forearm and the hand share the twist, as a receiver of humanoid bones needs.
    """

    def __init__(self, figure: Character | Skeleton, *, twist_bones: bool = True) -> None:
        self._character = figure if isinstance(figure, Character) else None
        self._skeleton = figure.skeleton if isinstance(figure, Character) else figure
        self._twist_bones = twist_bones

    @cached_property
    def arm_bones(self) -> tuple[str, ...]:
        """The bones of its arms that a pose may rotate."""
        return tuple(
            bone
            for bone in ARM_BONES
            if bone in self._skeleton.bones and bone.startswith(self._sides)
            if self._twist_bones or "Twist" not in bone
        )

    @cached_property
    def arms(self) -> ArmRetargeter:
        """Its measurements, if it has any `arm_bones`."""
        return ArmRetargeter(self._skeleton, self._character, self._twist_bones)

    def measure(self) -> ArmRetargeter | None:
        """Its `arms`, or None if it has none. Only the first call takes time."""
        return self.arms if self._sides else None

    def rotations(self, pose: Pose) -> dict[str, Floats]:
        """As `Skeleton.local_matrices` takes them. A bone that is left out is at rest."""
        rotations = self._spine_rotations(pose)
        for arm in self._pose_arms(pose, rotations)[0].values():
            rotations.update(arm.rotations)  # type: ignore[arg-type]
        if any(pose.chest[1:]) or ("spine" in rotations and any(pose.offset[::2])):
            self._hang_arms(pose, rotations)
        return rotations

    def hand_points(self, pose: Pose) -> dict[Side, Floats]:
        """The 21 landmarks of each hand that is not at rest, in world space."""
        arms, (turn, shift) = self._pose_arms(pose, self._spine_rotations(pose))
        root = root_matrix(self._character, pose) if self._character else np.eye(4)
        return {s: transform_points(root, arm.points @ turn.T + shift) for s, arm in arms.items()}

    @cached_property
    def _sides(self) -> tuple[Side, ...]:
        return tuple(side for side in Side if has_arm(self._skeleton, side))

    @cached_property
    def _carriers(self) -> set[str]:
        """The bones of the spine that carry the arms."""
        bones = self._skeleton.bones
        path = self._skeleton.path_to(bones[self._sides[0] + "UpperArm"])
        return {bone for bone in _SPINE if bones.get(bone) in path}

    def _hang_arms(self, pose: Pose, rotations: dict[str, Floats]) -> None:
        """Undo the body's tilt for each arm, as far as that is at rest."""
        if not self._sides:
            return
        # Which way is up, as the chest sees it.
        up = _UP
        for bone in _SPINE:
            if bone in self._carriers and bone in rotations:
                up = up.dot(rotations[bone])
        for side in self._sides:
            if hanging := 1 - smoothstep(pose.arms[side].weight if side in pose.arms else 0):
                turn, bone = rotation_about(hanging * swing(_UP, up)), side + "UpperArm"
                rotations[bone] = turn.dot(rotations[bone]) if bone in rotations else turn

    def _spine_rotations(self, pose: Pose) -> dict[str, Floats]:
        bones = self._skeleton.bones
        return spine_rotations(bones, pose) if "head" in bones else {}

    def _pose_arms(
        self, pose: Pose, spine: dict[str, Floats]
    ) -> tuple[dict[Side, PosedArm], tuple[Matrix, Matrix]]:
        """The raised arms, and the rotation and the shift by which the spine moves them."""
        raised = {side: arm for side, arm in pose.arms.items() if arm.weight > 0}
        chest = head = _UNMOVED
        if not (raised and self._sides):
            return {}, chest
        for bone, rotation in spine.items():
            pivot, (before, shift) = self._skeleton.position(bone), head
            after = before.dot(rotation)
            head = after, shift + (before - after).dot(pivot)
            chest = head if bone in self._carriers else chest
        turn, shift = chest[0].T.dot(head[0]), (head[1] - chest[1]).dot(chest[0])
        # The head always ends at the pose's angles, whatever moves the model as a whole.
        level = euler_matrix(pose.yaw, pose.pitch, pose.roll) @ turn.T
        return self.arms.pose(raised, TorsoMotion(level, turn, shift)), chest
