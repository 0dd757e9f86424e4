"""A character's tree of nodes, and the bones among them that a pose drives."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.geometry import euler_matrix, normalised, shortest_arc
from avatar.rig.pose import Pose
from perception.reading import Floats

_SPINE_SHARES: Final = {"chest": 0.07, "neck": 0.35, "head": 1.0}
_BREATH_LEAN: Final = 0.8


def spine_rotations(bones: dict[str, int], pose: Pose) -> dict[str, Floats]:
    """Spread the head's turn down the spine, so that the head ends at exactly the pose's angles."""
    turns = {}
    below = np.eye(3, dtype=np.float32)
    for bone, share in _SPINE_SHARES.items():
        if bone in bones:
            lean = _BREATH_LEAN * pose.breath if bone == "chest" else 0.0
            total = euler_matrix(pose.yaw * share, pose.pitch * share - lean, pose.roll * share)
            turns[bone], below = below.T @ total, total
    return turns


_BONE_NAMES: Final = {
    "chest": "(upper)?chest|spine2",
    "neck": "neck",
    "head": "head",
    "jaw": "jaw(root)?",
    "leftEye": "lefteye|leye|eye(l|left)|lfaceeye",
    "rightEye": "righteye|reye|eye(r|right)|rfaceeye",
    "leftUpperArm": "left(upper)?arm|upperarm(l|left)|lupperarm",
    "rightUpperArm": "right(upper)?arm|upperarm(r|right)|rupperarm",
    "leftLowerArm": "(left|l)(fore|lower)arm|(fore|lower)arm(l|left)",
    "rightLowerArm": "(right|r)(fore|lower)arm|(fore|lower)arm(r|right)",
}
_EXPORTER_PREFIX: Final = r"(mixamorig\d*|jbipc?|jadj|def|ccbase|bip0*1|b)?"


def find_bones(names: Sequence[str]) -> dict[str, int]:
    """The first node whose name marks it as each bone, as Blender, Mixamo and VRoid spell them."""
    bones: dict[str, int] = {}
    for node, name in enumerate(names):
        plain = re.sub("[^a-z0-9]", "", name[-100:].lower())
        for bone, pattern in _BONE_NAMES.items():
            if re.fullmatch(f"{_EXPORTER_PREFIX}({pattern})[0-9]*", plain):
                bones.setdefault(bone, node)
    return bones


class Skeleton:
    """Nodes with 4x4 matrices. Parents come before their children, and a root's parent is -1.

    `bones` gives the node of each bone that was found, under its VRM humanoid name. `rest` holds
    every node's matrix in the world, and `unrest` the inverse of its 3x3 part.
    """

    def __init__(self, parents: Sequence[int], local: Floats, bones: Mapping[str, int]) -> None:
        self.bones = dict(bones)
        self.parents = np.array(parents, np.intp)
        self.local = local
        depths = np.zeros(len(parents), int)
        for node, parent in enumerate(parents):
            depths[node] = 0 if parent < 0 else depths[parent] + 1
        self._generations = [np.flatnonzero(depths == d) for d in range(1, depths.max() + 1)]
        self.rest = self._propagate(local.copy())
        self.unrest = np.linalg.pinv(self.rest[:, :3, :3])

    def at(self, local: Floats) -> Skeleton:
        """The same tree, at rest with other matrices."""
        return Skeleton(self.parents.tolist(), local, self.bones)

    def position(self, bone: str) -> Floats:
        """Where a bone starts in the world, at rest."""
        return self.rest[self.bones[bone], :3, 3]

    def branch(self, roots: Sequence[int]) -> NDArray[np.bool_]:
        """For each node, whether it is one of these or hangs from one."""
        within = np.isin(np.arange(len(self.parents)), roots)
        for nodes in self._generations:
            within[nodes] |= within[self.parents[nodes]]
        return within

    def posed(self, turns: Mapping[str, Floats]) -> Floats:
        """Every node's world matrix, with bones `turned`."""
        return self._propagate(self.turned(turns))

    def turned(self, turns: Mapping[str, Floats]) -> Floats:
        """Every node's local matrix, with bones turned about their own origins.

        A turn is a 3x3 rotation in the world's axes at rest, so it means the same however the
        file orients its bones. It adds to the turns of the bones above it.
        """
        local = self.local.copy()
        for bone, turn in turns.items():
            node = self.bones[bone]
            local[node, :3, :3] @= self.unrest[node] @ turn @ self.rest[node, :3, :3]
        return local

    def _propagate(self, matrices: Floats) -> Floats:
        for nodes in self._generations:
            matrices[nodes] = matrices[self.parents[nodes]] @ matrices[nodes]
        return matrices


# MERGED from avatar.rig.standing:
# From the pose that a figure was modelled in to one that suits a portrait.

_ARM_DROP: Final = math.radians(72)
"""How far below level the arms hang: enough to look at ease, and still to clear the hips."""
_YAW_180: Final = np.diag(np.array([-1, 1, -1, 1], np.float32))


def faces_away(skeleton: Skeleton) -> bool:
    """Whether its arms, if it has them, show that it faces -Z."""
    if not skeleton.bones.keys() >= {"leftUpperArm", "rightUpperArm"}:
        return False
    left, right = (skeleton.position(f"{side}UpperArm") for side in ("left", "right"))
    return bool(normalised(left - right)[0] < -0.9)


def flip_facing(skeleton: Skeleton) -> Skeleton:
    """The skeleton facing the other way."""
    local, roots = skeleton.local.copy(), skeleton.parents < 0
    local[roots] = _YAW_180 @ local[roots]
    return skeleton.at(local)


def lower_arms(skeleton: Skeleton) -> Skeleton:
    """The skeleton with its arms at its sides, from a T-pose or an A-pose."""
    turns = {}
    for side in ("left", "right"):
        upper, lower = f"{side}UpperArm", f"{side}LowerArm"
        if skeleton.bones.keys() >= {upper, lower}:
            arm = normalised((skeleton.position(lower) - skeleton.position(upper)).astype(float))
            hanging = np.array(
                [math.copysign(math.cos(_ARM_DROP), arm[0]), -math.sin(_ARM_DROP), 0]
            )
            if arm.any() and arm[1] > hanging[1]:
                turns[upper] = shortest_arc(arm, hanging).astype(np.float32)
    return skeleton.at(skeleton.turned(turns)) if turns else skeleton
