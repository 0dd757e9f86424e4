"""From a model as its file has it to one that Mien can pose: its bones, facing and head."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from avatar.rig.arm_bones import ArmFinder
from avatar.rig.attachment import add_head, add_pivots, attach_to_head, join_copies, straighten_neck
from avatar.rig.bones import BoneFinder, is_lying
from avatar.rig.character import Character
from avatar.rig.head import find_features, find_head_bounds, find_neck
from avatar.rig.shape_order import shapes_by_order
from avatar.rig.sidecar import Sidecar, SidecarError
from avatar.rig.skeleton import turned
from avatar.rig.surface import RestSurface
from avatar.rig.teeth import add_jaw


def rig(
    character: Character,
    names: Sequence[str],
    joints: Collection[int],
    constrained: Collection[int],
    sidecar: Sidecar,
    turn: float | None,
) -> Character:
    """The character facing +Z, with its bones found and a head that carries all that it should.

    `names` are its nodes' names in the file, `joints` the nodes that skins use, and `constrained`
    those with constraints. A sidecar has the last word, and then the bones and the `turn` that the
    file's format declares.
    """
    chosen = sidecar.nodes(character.node_names)
    character = replace(character, assigned=sidecar.controls(character))
    turn = turn if sidecar.turn is None else sidecar.turn
    if declared := character.skeleton.bones:
        bones = _without_none({**declared, **chosen})
        _check_spine(character, bones, chosen)
        finder = ArmFinder(character, names, joints, constrained)
        bones = _without_none({**finder.twist_bones(bones), **bones, **chosen})
        skeleton = join_copies(character.skeleton.with_bones(bones), names)
        character = replace(character, skeleton=turned(skeleton, turn or 0))
        return _with_numbered_shapes(character)
    return _infer(character, names, joints, constrained, chosen, turn)


def _with_numbered_shapes(character: Character) -> Character:
    return replace(character, assigned={**shapes_by_order(character), **character.assigned})


def _infer(
    character: Character,
    names: Sequence[str],
    joints: Collection[int],
    constrained: Collection[int],
    chosen: Mapping[str, int | None],
    turn: float | None,
) -> Character:
    """`rig`, for a file that declares no bones."""
    features, surface = find_features(character), RestSurface(character.parts, character.skeleton)
    if is_lying(surface):
        for pitch in (-90, 90):
            skeleton = turned(character.skeleton, 0, pitch)
            standing = RestSurface(character.parts, skeleton)
            finder = BoneFinder(skeleton, standing, names, joints, features)
            if (head := chosen.get("head", finder.head())) is not None and finder.arms(head, 0):
                character, surface = replace(character, skeleton=skeleton), standing
                break
    character = _with_numbered_shapes(character)
    features = features if features.any() else find_features(character)
    finder = BoneFinder(character.skeleton, surface, names, joints, features)
    bones, turn = _search(finder, chosen, turn)
    _check_spine(character, bones, chosen)
    arms = ArmFinder(character, names, joints, constrained)
    bones = _without_none({**arms.complete(bones), **chosen})
    skeleton = join_copies(character.skeleton.with_bones(bones), names)
    skeleton = turned(straighten_neck(skeleton, character.parts), turn)
    is_moved = not np.array_equal(skeleton.rest, character.skeleton.rest)
    character = replace(character, skeleton=skeleton)
    if is_moved:
        surface = RestSurface(character.parts, character.skeleton)
    # A mesh that is called the head may hold the shoulders too.
    is_whole = "head" not in bones or surface.carried_by(skeleton, bones["head"]).all()
    neck = find_neck(surface, features) if is_whole and "head" not in chosen else None
    if neck is not None:
        character = add_head(character, surface, neck)
    elif "head" in bones:
        character = replace(character, skeleton=add_pivots(skeleton, surface, joints))
        box = find_head_bounds(character, surface, features)
        character = attach_to_head(character, surface, box, constrained)
    return character if "jaw" in chosen else add_jaw(character, surface)


def _search(
    finder: BoneFinder, chosen: Mapping[str, int | None], turn: float | None
) -> tuple[dict[str, int], float]:
    head = chosen["head"] if "head" in chosen else finder.head()
    bones = _without_none({**finder.named_bones(head), "head": head, **chosen})
    turn = finder.turn(head, bones) if turn is None else turn
    bones |= finder.sided(bones, turn)
    if head is not None:
        if sum(bone.endswith("Arm") for bone in bones) < 4:
            bones |= finder.arms(head, turn)
        bones = finder.spine(head, bones) | bones
    return _without_none({**bones, **chosen}), turn


def _without_none(bones: Mapping[str, int | None]) -> dict[str, int]:
    return {bone: node for bone, node in bones.items() if node is not None}


def _check_spine(
    character: Character, bones: Mapping[str, int], chosen: Mapping[str, int | None]
) -> None:
    for bone in ("neck", "chest"):
        node = chosen.get(bone)
        if node is not None and node not in character.skeleton.path_to(bones.get("head", -1))[:-1]:
            name = character.node_names[node]
            raise SidecarError(f"bones.{bone}: {name!r} does not carry the head")
