"""Estimating the bounding box of a character's head, for the camera to frame."""

from collections.abc import Iterable
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.character import Character, MeshPart
from avatar.rig.controls import find_controls
from avatar.rig.geometry import bounding_box
from perception.reading import Floats

_FEATURE_CONTROLS: Final = ("jawOpen", "aa", "eyeBlinkLeft", "eyeBlinkRight", "blink")
# In heights of the head above its bone.
_MAX_CHIN_DROP: Final = 0.6
_MAX_HAIR_ABOVE: Final = 0.35
# In heights of the features, from the eyes to the jaw.
_CROWN_HEIGHT: Final = 0.9


def find_head_bounds(character: Character) -> Floats:
    """The head's minimum and maximum corners, or the whole model's if nothing shows where it is.

    The box holds what is skinned to the head bone, less long hair on spring bones, and always takes
    in the eyes and the mouth.
    """
    skeleton, parts = character.skeleton, character.parts
    points = np.concatenate([part.rest_positions(skeleton) for part in parts])
    features = points[_feature_mask(character)]
    skinned = _skinned_to(parts, skeleton.subtree([skeleton.bones.get("head", -1)]))
    on_springs = skeleton.subtree([joint.node for joint in character.spring_joints])
    rigid = skinned & ~_skinned_to(parts, on_springs)
    head = points[rigid] if rigid.any() else points[skinned]
    if len(head) and np.ptp(head, axis=0).any():
        low, high = head.min(axis=0), head.max(axis=0)
        bone = skeleton.position("head")[1]
        above = high[1] - bone
        # A node at the feet or at the crown may still be called the head.
        if above > 0.25 * np.ptp(head[:, 0]):
            low[1] = max(low[1], bone - _MAX_CHIN_DROP * above)
            high[1] = min(points[skinned, 1].max(), high[1] + _MAX_HAIR_ABOVE * above)
        # A mascot, such as a walking fruit, may have its face on its chest.
        if np.count_nonzero((features < low) | (features > high)) > len(features) / 4:
            return bounding_box([low, high, *bounding_box(features)])
        return bounding_box([low, high])
    if len(features) and 0 < (size := np.ptp(features[:, 1])) < np.ptp(points[:, 1]) / 5:
        low, high = bounding_box(features)
        margin = size * np.array([[-0.3, 0, -1.2], [0.3, _CROWN_HEIGHT, 0]])
        return bounding_box([low + margin[0], high + margin[1]])
    return character.bounds


def _skinned_to(parts: Iterable[MeshPart], nodes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    shares = [(nodes[p.skin.nodes][p.skin.joints] * p.skin.weights).sum(axis=1) for p in parts]
    return np.concatenate(shares) > 0.5


def _feature_mask(character: Character) -> NDArray[np.bool_]:
    """For each vertex, whether it moves much when the mouth opens or the eyes shut."""
    controls = find_controls(character)
    found = np.zeros(sum(len(part.vertices) for part in character.parts), bool)
    for name in controls.keys() & _FEATURE_CONTROLS:
        distance = np.linalg.norm(character.displacement(controls[name]), axis=1)
        found |= distance > 0.5 * distance.max()
    return found
