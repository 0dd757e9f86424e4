"""A character's morph targets by name, for tests that look at a mesh with no animator."""

import numpy as np

from avatar.rig.character import POSITION


def target_names(character):
    return {name for part in character.parts for name in part.morphs.names}


def morphed_positions(part, shapes):
    """In mesh space, with each target at its weight in `shapes`, or else at the file's own."""
    weights = map(shapes.get, part.morphs.names, part.morphs.defaults, strict=True)
    return part.morphed(np.array(list(weights), np.float32))[:, POSITION]
