"""VRMC_node_constraint: helper bones, as in sleeves and wrists, that follow other bones.

They are solved once, for the lowered arms, since Mien moves no limb after that.
"""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Final, Literal

import cv2
import numpy as np

from avatar.rig.geometry import normalised, shortest_arc
from avatar.rig.gltf.schema import GltfError, GltfStruct, Number, extension
from avatar.rig.skeleton import Skeleton

MOST_CONSTRAINTS: Final = 200

_AXES: Final = dict(zip("XYZ", np.eye(3), strict=True))


class _Rule(GltfStruct):
    source: int
    weight: Number = 1.0
    roll_axis: Literal["X", "Y", "Z"] | None = None
    aim_axis: (
        Literal["PositiveX", "NegativeX", "PositiveY", "NegativeY", "PositiveZ", "NegativeZ"] | None
    ) = None


class _Constraint(GltfStruct):
    roll: _Rule | None = None
    aim: _Rule | None = None
    rotation: _Rule | None = None


class _Extension(GltfStruct):
    constraint: _Constraint = _Constraint()


def apply_constraints(
    gltf: Any, order: Mapping[int, int], bound: Skeleton, posed: Skeleton
) -> Skeleton:
    """`posed` with its helper bones turned to follow how it differs from `bound`."""
    rules = {}
    for node, place in order.items():
        found = extension(gltf.nodes[node], "VRMC_node_constraint", _Extension) or _Extension()
        rule = found.constraint.roll or found.constraint.aim or found.constraint.rotation
        if rule and rule.source in order:
            rules[place] = rule
    if len(rules) > MOST_CONSTRAINTS:
        raise GltfError(f"it has more than {MOST_CONSTRAINTS} node constraints")
    needs = {node: rules.keys() & {order[rule.source]} for node, rule in sorted(rules.items())}
    try:
        queue = list(TopologicalSorter(needs).static_order())
    except CycleError:
        raise GltfError("its node constraints form a loop") from None
    for node in queue:
        turn = _turn(rules[node], node, order[rules[node].source], bound, posed)
        share = cv2.Rodrigues(cv2.Rodrigues(turn)[0] * rules[node].weight)[0]
        rest, local = _axes(bound.local[node]), posed.local.copy()
        local[node, :3, :3] = rest @ share @ rest.T @ bound.local[node, :3, :3]
        posed = posed.at(local)
    return posed


def _turn(rule: _Rule, node: int, source: int, bound: Skeleton, posed: Skeleton) -> Any:
    """The rule's full turn, in the node's own axes."""
    if rule.aim_axis:
        axis = _AXES[rule.aim_axis[-1]] * (1 if rule.aim_axis.startswith("Positive") else -1)
        towards = posed.rest[source, :3, 3] - posed.rest[node, :3, 3]
        return (
            shortest_arc(axis, normalised(_axes(posed.rest[node]).T @ towards))
            if towards.any()
            else np.eye(3)
        )
    before, after = _axes(bound.local[source]), _axes(posed.local[source])
    if not rule.roll_axis:
        return before.T @ after
    own, axis = _axes(bound.local[node]), _AXES[rule.roll_axis]
    turn = own.T @ after @ before.T @ own
    return shortest_arc(axis, turn @ axis).T @ turn


def _axes(matrix: Any) -> Any:
    return normalised(matrix[:3, :3].T.astype(float)).T
