"""Finding a figure's head, for the camera to frame."""

from collections.abc import Iterable
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.character import Character, MeshPart
from avatar.rig.controls import find_controls
from avatar.rig.geometry import bounding_box
from perception.reading import Floats

_FEATURES: Final = ("jawOpen", "aa", "eyeBlinkLeft", "eyeBlinkRight", "blink")
# In heights of the head above its bone.
_LOWEST_CHIN: Final = 0.6
_MOST_SWINGING_ABOVE: Final = 0.35
# In heights of the features, from the eyes to the jaw.
_CROWN: Final = 0.9


def find_head_bounds(character: Character) -> Floats:
    """Its lowest and highest corners, or the whole figure's if nothing shows where it is.

    It is what the head bone carries, less long hair, and always takes in the eyes and the mouth.
    """
    skeleton, parts = character.skeleton, character.parts
    points = np.concatenate([part.rest_positions(skeleton) for part in parts])
    features = points[_in_features(character)]
    carried = _carried(parts, skeleton.branch([skeleton.bones.get("head", -1)]))
    firm = carried & ~_carried(parts, skeleton.branch([joint.node for joint in character.joints]))
    head = points[firm] if firm.any() else points[carried]
    if len(head) and np.ptp(head, axis=0).any():
        low, high = head.min(axis=0), head.max(axis=0)
        bone = skeleton.position("head")[1]
        above = high[1] - bone
        # A node at the feet or at the crown may still be called the head.
        if above > 0.25 * np.ptp(head[:, 0]):
            low[1] = max(low[1], bone - _LOWEST_CHIN * above)
            high[1] = min(points[carried, 1].max(), high[1] + _MOST_SWINGING_ABOVE * above)
        # A walking fruit may have its face on its chest.
        if np.count_nonzero((features < low) | (features > high)) > len(features) / 4:
            return bounding_box([low, high, *bounding_box(features)])
        return bounding_box([low, high])
    if len(features) and 0 < (size := np.ptp(features[:, 1])) < np.ptp(points[:, 1]) / 5:
        low, high = bounding_box(features)
        reach = size * np.array([[-0.3, 0, -1.2], [0.3, _CROWN, 0]])
        return bounding_box([low + reach[0], high + reach[1]])
    return character.bounds


def _carried(parts: Iterable[MeshPart], nodes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    shares = [(nodes[p.skin.nodes][p.skin.joints] * p.skin.weights).sum(axis=1) for p in parts]
    return np.concatenate(shares) > 0.5


def _in_features(character: Character) -> NDArray[np.bool_]:
    """For each vertex, whether it moves much when the mouth opens or the eyes shut."""
    controls = find_controls(character)
    found = np.zeros(sum(len(part.vertices) for part in character.parts), bool)
    for name in controls.keys() & _FEATURES:
        travel = np.linalg.norm(character.travel(controls[name]), axis=1)
        found |= travel > 0.5 * travel.max()
    return found
