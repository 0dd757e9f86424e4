"""A character in motion: poses in, everything that drawing needs out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from avatar.rig.character import Character
from avatar.rig.expressions import MaterialBind
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import Pose
from avatar.rig.retargeting import FaceRetargeter
from avatar.rig.skeleton import spine_rotations
from avatar.rig.springs import SpringSimulation
from perception.reading import Floats

# MERGED from avatar.rig.posing:
# From a pose to one character's morph weights and node matrices.

if TYPE_CHECKING:
    # It loads SciPy, which OSC does without.
    from avatar.rig.character import Character

_HUMAN_HEAD_HEIGHT: Final = 0.24
_BREATH_RISE: Final = 0.003


def node_matrices(character: Character, pose: Pose, face: Mapping[str, Floats]) -> Floats:
    """Every node's matrix in the world, with the turns of the `face`'s own bones.

    A figure with no head bone turns as a whole.
    """
    bones = character.skeleton.bones
    low, high = character.head_bounds
    whole = np.eye(4, dtype=np.float32)
    whole[:3, 3] = pose.offset
    whole[1, 3] += _BREATH_RISE * pose.breath
    whole[:3, 3] *= (high[1] - low[1]) / _HUMAN_HEAD_HEIGHT
    turns = spine_rotations(bones, pose) if "head" in bones else {}
    if not turns:
        centre = (low + high) / 2
        whole[:3, :3] = euler_matrix(pose.yaw, pose.pitch, pose.roll)
        whole[:3, 3] += centre - whole[:3, :3] @ centre
    return np.asarray(whole @ character.skeleton.posed({**turns, **face}))


class RigState(NamedTuple):
    """A world matrix for each node, morph weights for each part, and binds by material number."""

    world: Floats
    morphs: list[Floats]
    binds: Mapping[int, list[tuple[MaterialBind, float]]]


class Animator:
    """Poses one character, and remembers how its springs are moving."""

    def __init__(self, character: Character) -> None:
        self.face = FaceRetargeter(character)
        self._character = character
        self._springs = (
            SpringSimulation(character.joints, character.skeleton) if character.joints else None
        )
        # Every node's weights lie in one array, so that a control is a row of a matrix.
        widths: dict[int, int] = {}
        for part in character.parts:
            widths[part.node] = max(widths.get(part.node, 0), len(part.morphs.names))
        starts = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
        self._spans = [
            slice(starts[part.node], starts[part.node] + len(part.morphs.names))
            for part in character.parts
        ]
        self._resting = np.zeros(sum(widths.values()), np.float32)
        for part, span in zip(character.parts, self._spans, strict=True):
            self._resting[span] = part.morphs.defaults
        self._places = {
            name: [(starts[n] + t, w) for n, t, w in control.morphs if 0 <= t < widths.get(n, 0)]
            for name, control in self.face.controls.items()
        }

    def evaluate(self, pose: Pose, seconds: float | None = None) -> RigState:
        """The character at `seconds`. With no time it is a still, and its springs are at rest."""
        world = node_matrices(self._character, pose, self.face.turns(pose))
        if self._springs and seconds is not None:
            world = self._springs.swing(world, seconds)
        added = [0.0] * len(self._resting)
        binds: dict[int, list[tuple[MaterialBind, float]]] = {}
        for name, level in self.face.weights(pose).items():
            for place, weight in self._places[name]:
                added[place] += weight * level
            for bind in self.face.controls[name].materials:
                binds.setdefault(bind.material, []).append((bind, level))
        weights = self._resting + np.array(added, np.float32)
        # Two expressions may share a target, which was modelled to go no further than 1.
        np.minimum(weights, np.maximum(self._resting, 1), out=weights)
        return RigState(world, [weights[span] for span in self._spans], binds)
