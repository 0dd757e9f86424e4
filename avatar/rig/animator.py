"""Evaluating a character's rig: from a pose to world matrices, morph weights and material binds."""

import copy
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from avatar.rig.body import BodyRetargeter
from avatar.rig.character import Character
from avatar.rig.expressions import BLINKS, MaterialBind
from avatar.rig.pose import Pose
from avatar.rig.retargeting import FaceRetargeter
from avatar.rig.spine import root_matrix
from avatar.rig.springs import SpringSimulation
from perception.names import BLENDSHAPES, VISEMES
from perception.reading import Floats


class RigState(NamedTuple):
    """A world matrix for each node, morph weights for each part, and binds by material index."""

    world: Floats
    morphs: list[Floats]
    binds: Mapping[int, list[tuple[MaterialBind, float]]]


class Animator:
    """Poses one character, and keeps the state of its spring bones from frame to frame."""

    def __init__(self, character: Character) -> None:
        self._face = FaceRetargeter(character)
        self.body = BodyRetargeter(character)
        self._character = character
        self._springs = _springs(character)
        # Every node's weights lie in one array, so that a control is a row of a matrix.
        widths: dict[int, int] = {}
        for part in character.parts:
            widths[part.node] = max(widths.get(part.node, 0), len(part.morphs.names))
        starts = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
        self._spans = [
            slice(starts[part.node], starts[part.node] + len(part.morphs.names))
            for part in character.parts
        ]
        self._defaults = np.zeros(sum(widths.values()), np.float32)
        for part, span in zip(character.parts, self._spans, strict=True):
            self._defaults[span] = part.morphs.defaults
        self._targets = {
            name: [(starts[n] + t, w) for n, t, w in control.morphs if 0 <= t < widths.get(n, 0)]
            for name, control in self._face.controls.items()
        }
        # A file that was saved in the middle of a blink must not keep its eyes shut.
        for name in self._targets.keys() & {*BLENDSHAPES, *BLINKS, *VISEMES}:
            self._defaults[[target for target, _ in self._targets[name]]] = 0

    def spawn(self) -> Self:
        """Another animator of this character, with its own springs. It measures no face again."""
        other = copy.copy(self)
        other._springs = _springs(self._character)
        return other

    def evaluate(self, pose: Pose, seconds: float | None = None) -> RigState:
        """The character at `seconds`. With no time it is a still, and its springs are at rest."""
        character = self._character
        rotations = self.body.rotations(pose) | self._face.bone_rotations(pose)
        world = root_matrix(character, pose) @ character.skeleton.world_matrices(rotations)
        if self._springs and seconds is not None:
            world = self._springs.update(world, seconds)
        offsets = [0.0] * len(self._defaults)
        binds: dict[int, list[tuple[MaterialBind, float]]] = {}
        for name, level in self._face.weights(pose).items():
            for target, weight in self._targets[name]:
                offsets[target] += weight * level
            for bind in self._face.controls[name].materials:
                binds.setdefault(bind.material, []).append((bind, level))
        weights = self._defaults + np.array(offsets, np.float32)
        # Two expressions may share a target, which was modelled to go no further than 1.
        np.minimum(weights, np.maximum(self._defaults, 1), out=weights)
        return RigState(world, [weights[span] for span in self._spans], binds)


def _springs(character: Character) -> SpringSimulation | None:
    joints = character.spring_joints
    return SpringSimulation(joints, character.skeleton) if joints else None
