"""A character in motion: poses in, everything that drawing needs out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from avatar.rig.character import Character
from avatar.rig.expressions import MaterialBind
from avatar.rig.face import Face
from avatar.rig.pose import Pose
from avatar.rig.posing import node_matrices
from avatar.rig.springs import Springs
from perception.reading import Floats


class Stance(NamedTuple):
    """A world matrix for each node, morph weights for each part, and binds by material number."""

    world: Floats
    morphs: list[Floats]
    binds: Mapping[int, list[tuple[MaterialBind, float]]]


class Puppet:
    """Poses one character, and remembers how its springs are moving."""

    def __init__(self, character: Character) -> None:
        self.face = Face(character)
        self._character = character
        self._springs = Springs(character.joints, character.skeleton) if character.joints else None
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

    def stance(self, pose: Pose, seconds: float | None = None) -> Stance:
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
        return Stance(world, [weights[span] for span in self._spans], binds)
