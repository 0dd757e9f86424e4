"""Mending a rig so that the head turns whole: pivots, loose parts, and missing skinning."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.character import Character, MeshPart, Skin
from avatar.rig.geometry import bounding_box
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import Mask, RestSurface
from perception.reading import Floats

# In sizes of the head, beyond its minimum and its maximum corner.
_WORN_MARGIN: Final = np.array([[-0.3, -0.05, -0.3], [0.3, 0.8, 0.3]], np.float32)
_INSIDE_MARGIN: Final = np.array([[-0.1, 0, -0.1], [0.1, 0.1, 0.1]], np.float32)
# The traces of rotations by 60 degrees, which is more than a pose, and by 2.
_MIN_STRAIGHTENED, _MAX_STRAIGHT = 2.0, 2.999
# In sizes of a rigid head, from its centre.
_PIVOT_RANGE, _PIVOT_DROP = np.array([0.25, 0.55, 0.3]), 0.3
_NECK_LENGTH: Final = 0.2
"""In heights of the head: the stretch over which the skin passes from the body to the head."""
_JAW_SLOPE: Final = 0.5
"""The chin hangs lower than the nape, by this much for each unit that it lies farther forward."""


def join_copies(skeleton: Skeleton, names: Sequence[str]) -> Skeleton:
    """Make each bone carry its namesakes at the same place, as clothes bring their own armature."""
    size = np.ptp(skeleton.origins, axis=0).max()
    counts = Counter(names)
    for node in (each for each in skeleton.bones.values() if counts[names[each]] > 1):
        near = np.abs(skeleton.origins - skeleton.origins[node]).max(axis=1) < 0.01 * size
        near &= ~skeleton.subtree([node])
        near[skeleton.path_to(node)] = False
        copies = [each for each in np.flatnonzero(near).tolist() if names[each] == names[node]]
        if copies and names[node] and not set(copies) & set(skeleton.bones.values()):
            skeleton = skeleton.reparented(copies, node)
    return skeleton


def straighten_neck(skeleton: Skeleton, parts: Sequence[MeshPart]) -> Skeleton:
    """Put the neck and the head as they were bound to the chest, in a figure saved in a pose."""
    bones = skeleton.bones
    spine = [bone for bone in ("chest", "neck", "head") if bone in bones]
    for lower, upper in pairwise(spine):
        for skin in (part.skin for part in parts if bones[upper] in part.skin.nodes):
            matrices = dict(zip(skin.nodes.tolist(), skin.matrices(skeleton.rest), strict=True))
            if bones[lower] in matrices:
                below, above = (matrices[bones[bone]][:3, :3] for bone in (lower, upper))
                left, _, right = np.linalg.svd(below @ above.T)
                if _MIN_STRAIGHTENED < np.trace(left @ right) < _MAX_STRAIGHT:
                    skeleton = skeleton.with_rest(skeleton.local_matrices({upper: left @ right}))
                break
    return skeleton


def add_pivots(skeleton: Skeleton, surface: RestSurface, joints: Collection[int]) -> Skeleton:
    """Give a rigid head or eye a bone within it, if its own node's origin lies elsewhere."""
    for bone in ("head", "leftEye", "rightEye"):
        node = skeleton.bones.get(bone, -1)
        if node in joints or not (carried := surface.carried_by(skeleton, node)).any():
            continue
        low, high = bounding_box(surface.points[carried])
        pivot, size = (low + high) / 2, high - low
        allowed = _PIVOT_RANGE * size if bone == "head" else 0.25 * size.max()
        if (np.abs(skeleton.origins[node] - pivot) > allowed).any():
            pivot[1] -= _PIVOT_DROP * size[1] * (bone == "head")
            skeleton = skeleton.with_new_bone(bone, int(skeleton.parents[node]), pivot)
            skeleton = skeleton.reparented([node], skeleton.bones[bone])
    return skeleton


def attach_to_head(
    character: Character, surface: RestSurface, box: Floats, constrained: Collection[int] = ()
) -> Character:
    """Make the head, whose bounds are `box`, carry the eyes, teeth, hair and hats that lie loose.

    What hangs from a joint of the body, as a hood or a quiver does, stays there unless it is rigid
    and wholly inside the head. So does a `constrained` node, which follows another already.
    """
    skeleton, head = character.skeleton, character.skeleton.bones["head"]
    inside = surface.within(box + _INSIDE_MARGIN * (box[1] - box[0]))
    enclosed = surface.carried(skeleton, ~inside) < 0.01 * surface.carried(skeleton)
    bending = [n for p in character.parts if len(p.skin.nodes) > 1 for n in p.skin.nodes.tolist()]
    is_rigid = ~np.isin(np.arange(len(enclosed)), bending)
    loose = np.where(_below(skeleton, bending), enclosed & is_rigid, _worn(skeleton, surface, box))
    kept = [head, *constrained, *(n for bone, n in skeleton.bones.items() if bone.endswith("Arm"))]
    loose &= ~skeleton.subtree(kept)
    for node in kept:
        loose[skeleton.path_to(node)] = False
    loose &= ~_below(skeleton, np.flatnonzero(loose).tolist())
    spine = skeleton.path_to(head)[:-1]
    # An exporter binds a mesh that was left without weights to the first joint.
    parts = tuple(
        skinned_to(part, skeleton, head, np.ones(len(part.vertices), np.float32))
        if len(part.skin.nodes) == 1 and part.skin.nodes[0] in spine and inside[span].all()
        else part
        for part, span in zip(character.parts, surface.spans, strict=True)
    )
    skeleton = skeleton.reparented(np.flatnonzero(loose).tolist(), head)
    return replace(character, skeleton=skeleton, parts=parts)


def add_head(character: Character, surface: RestSurface, neck: Floats) -> Character:
    """Give a figure a head bone at `neck`, and skin to it all that is rigid above that."""
    x, y, z = (surface.points - neck).T
    height = y.max()
    # Shoulders and raised hands may be as high as the chin.
    above = (y + _JAW_SLOPE * z.clip(-height / 3, height / 3)) / height
    above -= np.maximum(0, np.abs(x) / height - 0.3) * (y < height / 3)
    weights = np.clip(above / _NECK_LENGTH + 0.5, 0, 1).astype(np.float32)
    if not (weights == 1).any():
        return character
    limbs = {b: n for b, n in character.skeleton.bones.items() if b not in ("chest", "neck")}
    skeleton = character.skeleton.with_bones(limbs).with_new_bone("head", -1, neck)
    box, head = bounding_box(surface.points[weights == 1]), skeleton.bones["head"]
    character = attach_to_head(replace(character, skeleton=skeleton), surface, box)
    attached = surface.carried_by(character.skeleton, head)
    parts = tuple(
        skinned_to(part, skeleton, head, weights[span])
        if len(part.skin.nodes) == 1 and weights[span].any() and not attached[span].any()
        else part
        for part, span in zip(character.parts, surface.spans, strict=True)
    )
    return replace(character, parts=parts)


def _below(skeleton: Skeleton, nodes: Sequence[int]) -> Mask:
    """For each node, whether it is a descendant of any of these."""
    return np.append(skeleton.subtree(nodes), False)[skeleton.parents]


def _worn(skeleton: Skeleton, surface: RestSurface, box: Floats) -> Mask:
    """For each node, whether what it carries lies in or about the head, or hangs from its crown."""

    def area(selected: Mask) -> NDArray[np.float64]:
        return surface.carried(skeleton, selected)

    whole, size = surface.carried(skeleton), box[1] - box[0]
    _, above, before = (surface.points > skeleton.position("head")).T
    near = area(surface.within(box + _WORN_MARGIN * size)) > 0.6 * whole
    # A collar or a shoulder may be as high as the chin, but is low and lies round the neck.
    near &= (area(above) > whole / 4) | (area(~before) == 0)
    x, y, z = (surface.points - box.mean(axis=0)).T
    crown = (y > 0.3 * size[1]) & (np.abs(x) < 0.3 * size[0]) & (np.abs(z) < 0.3 * size[2])
    is_body = area((y < 0.95 * y.min()) & (y < -0.6 * size[1])) > 0
    return np.asarray((near | (area(crown) > 0)) & ~is_body)


def skinned_to(part: MeshPart, skeleton: Skeleton, bone: int, weights: Floats) -> MeshPart:
    """A rigid part that `bone` moves too, by each vertex's weight."""
    skin = part.skin
    bind = np.linalg.pinv(skeleton.rest[bone].astype(float)) @ skin.matrices(skeleton.rest)
    joints, shares = np.zeros_like(skin.joints), np.zeros_like(skin.weights)
    joints[:, 0], joints[:, 1] = weights > 0.5, weights <= 0.5
    shares[:, 0] = np.maximum(weights, 1 - weights)
    shares[:, 1] = 1 - shares[:, 0]
    binds = np.vstack([skin.inverse_binds, bind], dtype=np.float32)
    return replace(part, skin=Skin(np.append(skin.nodes, bone), binds, joints, shares, True))
