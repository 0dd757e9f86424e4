"""A humanoid's bones as Unity holds them: each in its parent's space, in left-handed axes."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np

from avatar import rig
from avatar.rig.bone_names import DIGITS
from avatar.rig.skeleton import Skeleton, flip_facing, lower_arms
from perception.geometry import Matrix
from perception.hand_model import CHAINS, hand_points
from perception.names import Side
from perception.quaternions import quaternion, quaternion_matrix
from perception.reading import Floats

# Metres from each bone's parent, for an adult in a T-pose, with X to their left.
TRUNK: dict[str, tuple[str, float, float, float]] = {
    "hips": ("", 0, 0.9, 0),
    "spine": ("hips", 0, 0.06, 0.01),
    "chest": ("spine", 0, 0.11, 0),
    "upperChest": ("chest", 0, 0.11, -0.01),
    "neck": ("upperChest", 0, 0.13, -0.03),
    "head": ("neck", 0, 0.075, 0.01),
}
_EACH_SIDE = {
    "Eye": ("head", 0.016, 0.06, 0.025),
    "Shoulder": ("upperChest", 0.022, 0.1, -0.025),
    "UpperArm": ("Shoulder", 0.085, -0.012, 0),
    "LowerArm": ("UpperArm", 0.22, 0, 0),
    "Hand": ("LowerArm", 0.22, 0, 0),
    "UpperLeg": ("hips", 0.077, -0.04, 0),
    "LowerLeg": ("UpperLeg", 0, -0.35, -0.007),
    "Foot": ("LowerLeg", 0, -0.41, -0.025),
    "Toes": ("Foot", 0, -0.06, 0.11),
}
_FINGERS = [
    finger + part
    for finger in ("Thumb", "Index", "Middle", "Ring", "Little")
    for part in ("Proximal", "Intermediate", "Distal")
]
_SIDES: Final = {"left": 1, "right": -1}
_PAIRED_BONES = [side + bone for side in _SIDES for bone in (*_EACH_SIDE, *_FINGERS)]
_BONES: Final = (*TRUNK, "jaw", *_PAIRED_BONES)
"""Unity's humanoid bones, as VRM 0.x spells them."""
SPINE: Final = (*TRUNK, "leftEye", "rightEye")

_THUMBS_OF_VRM1 = {"ThumbMetacarpal": "ThumbProximal", "ThumbProximal": "ThumbIntermediate"}


class UnityHumanoid:
    """A VRM's own skeleton with its arms lowered, or a default one of average proportions.

    `bones` maps Unity's bone names to nodes, parents first. The default may have `fingers`.
    """

    def __init__(self, vrm: rig.Character | None = None, *, fingers: bool = False) -> None:
        self.skeleton = skeleton = vrm.skeleton if vrm else average_skeleton(fingers=fingers)
        vrm0 = vrm is not None and vrm.format == "VRM 0.x"
        # Unity's importers reverse Z in VRM 0.x, which faces away, and X in VRM 1.0.
        self._flip = np.array((1, 1, -1) if vrm0 else (-1, 1, 1), np.float32)
        self._local = flip_facing(skeleton).local if vrm0 else skeleton.local
        named = _unity_bones(skeleton)
        self.bones = {bone: named[bone] for bone in _BONES if bone in named}
        self._bases = {bone: self._basis(node) for bone, node in self.bones.items()}

    def unity_names(self, bones: Sequence[str]) -> dict[str, str]:
        """Those of the rig's `bones` that it has, parents first, each with its name in Unity."""
        nodes = self.skeleton.bones
        return {b: name for name, node in self.bones.items() for b in bones if nodes.get(b) == node}

    def transform(self, bone: str, rotation: Floats | None = None) -> list[float]:
        """Local position in metres, then quaternion. `rotation` is for a figure facing +Z."""
        position, before, after = self._bases[bone]
        local = before @ after if rotation is None else before @ rotation @ after
        return position + list(quaternion(local))

    def _basis(self, node: int) -> tuple[list[float], Floats, Floats]:
        """The position, and the matrices on each side of a rotation that make it local."""
        local, flip = self._local[node], self._flip
        rest = _nearest_rotation(self.skeleton.rest[node, :3, :3])
        before = flip[:, None] * (_nearest_rotation(local[:3, :3]) @ rest.T)
        return (local[:3, 3] * flip + 0).tolist(), before, rest * flip


def from_unity(transform: Sequence[float]) -> tuple[Matrix, Matrix]:
    """Unity's position and quaternion as a position and a rotation matrix in glTF's axes."""
    px, py, pz, x, y, z, w = transform
    return np.array([-px, py, pz]), quaternion_matrix((x, -y, -z, w))


def _nearest_rotation(matrix: Floats) -> Floats:
    """The orthogonal factor of the polar decomposition, which removes scale and shear."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _finger_offsets() -> Iterator[tuple[str, tuple[str, float, float, float]]]:
    """In that T-pose the palm is down, and the thumb is level and half way round to the front."""
    thumbward, along, palmward = hand_points(np.zeros((5, 4), np.float32), Side.RIGHT).T
    points = np.column_stack((along, -palmward, thumbward))
    for bones, chain in zip(DIGITS, CHAINS, strict=True):
        direction = (0.5**0.5, 0, 0.5**0.5) if bones is DIGITS[0] else (1, 0, 0)
        lengths = np.linalg.norm(np.diff(points[chain[:3]], axis=0), axis=1)
        steps = np.vstack([points[chain[0]], np.outer(lengths, direction)]).tolist()
        for parent, bone, (x, y, z) in zip(("Hand", *bones), bones, steps, strict=False):
            yield bone, (parent, x, y, z)


def _unity_bones(skeleton: Skeleton) -> dict[str, int]:
    thumbs = _THUMBS_OF_VRM1 if any("Metacarpal" in bone for bone in skeleton.bones) else {}
    renamed = {side + name: side + unity for side in _SIDES for name, unity in thumbs.items()}
    bones = {renamed.get(name, name): node for name, node in skeleton.bones.items()}
    # A character's `chest` is the highest bone of its spine, whatever the file calls that.
    if "upperChest" in bones:
        bones["chest"] = int(skeleton.parents[bones["upperChest"]])
    if bones.get("chest") == bones.get("spine"):
        bones.pop("chest", None)
    return bones


def average_skeleton(*, fingers: bool = True) -> Skeleton:
    """An adult whose bones have no rotation in VRM's T-pose, with the arms lowered from that."""
    offsets = dict(TRUNK)
    for side, sign in _SIDES.items():
        for bone, (parent, x, y, z) in _EACH_SIDE.items():
            offsets[side + bone] = (parent if parent in TRUNK else side + parent, sign * x, y, z)
        for bone, (parent, x, y, z) in _finger_offsets() if fingers else ():
            offsets[side + bone] = (side + parent, sign * x, y, z)
    nodes = {bone: node for node, bone in enumerate(offsets)}
    local = np.tile(np.eye(4, dtype=np.float32), (len(offsets), 1, 1))
    local[:, :3, 3] = [offset for _, *offset in offsets.values()]
    parents = [nodes.get(parent, -1) for parent, *_ in offsets.values()]
    return lower_arms(Skeleton(parents, local, nodes | {"chest": nodes["upperChest"]}))
