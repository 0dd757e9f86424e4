"""VRMC_node_constraint: roll, aim and rotation constraints on helper bones, as in sleeves.

All are solved for the lowered arms. In a frame, only those that follow a rotated bone are solved.
"""

from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any, Final, Literal, override

import numpy as np
from msgspec.structs import replace

from avatar.rig.geometry import normalised, partial_rotation, shortest_arc
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.schema import GltfError, GltfStruct, Number, extension, item_at, label
from avatar.rig.skeleton import Skeleton
from perception.reading import Floats

_MAX_CONSTRAINTS: Final = 200

_AXES: Final = dict(zip("XYZ", np.eye(3), strict=True))


class _Parameters(GltfStruct):
    source: int
    weight: Number = 1.0
    roll_axis: Literal["X", "Y", "Z"] | None = None
    aim_axis: (
        Literal["PositiveX", "NegativeX", "PositiveY", "NegativeY", "PositiveZ", "NegativeZ"] | None
    ) = None


class _Constraint(GltfStruct):
    roll: _Parameters | None = None
    aim: _Parameters | None = None
    rotation: _Parameters | None = None


class _Extension(GltfStruct):
    constraint: _Constraint = _Constraint()


class _ConstrainedSkeleton(Skeleton):
    """A skeleton whose `constraints`, given in the order of their dependencies, follow its pose.

    `bind` holds the local matrices from which they measure rotations.
    """

    def __init__(
        self, posed: Skeleton, bind: Floats, constraints: Mapping[int, _Parameters]
    ) -> None:
        self._bind, self._constraints = bind, constraints
        super().__init__(posed.parents.tolist(), posed.local, posed.bones)
        self.roll_sources = frozenset(c.source for c in constraints.values() if c.roll_axis)
        # An aim changes with any node that carries only one of its two ends.
        self._inputs = {
            node: set(self.path_to(node)[:-1]) ^ set(self.path_to(each.source))
            if each.aim_axis
            else {each.source}
            for node, each in constraints.items()
        }
        ends = {*constraints, *(each.source for each in constraints.values())}
        self._bind_rotations = {node: _rotation_part(bind[node]) for node in ends}

    @override
    def local_matrices(self, rotations: Mapping[str, Floats]) -> Floats:
        moved = {self.bones[bone] for bone in rotations}
        return self.solve(super().local_matrices(rotations), moved)

    def solve(self, local: Floats, moved: set[int]) -> Floats:
        """`local`, changed in place where a constraint follows one of the `moved` nodes."""
        for node, constraint in self._constraints.items():
            if not moved.isdisjoint(self._inputs[node]):
                moved.add(node)
                local[node] = self._bind[node]
                weighted = partial_rotation(self._rotation(node, local), constraint.weight)
                rest = self._bind_rotations[node]
                local[node, :3, :3] = rest @ weighted @ rest.T @ self._bind[node, :3, :3]
        return local

    def _rotation(self, node: int, local: Floats) -> Any:
        """The constraint's rotation at full weight, in the node's own axes."""
        constraint = self._constraints[node]
        source = constraint.source
        if constraint.aim_axis:
            sign = 1 if constraint.aim_axis.startswith("Positive") else -1
            axis = _AXES[constraint.aim_axis[-1]] * sign
            own, other = (reduce(np.dot, local[self.path_to(each)]) for each in (node, source))
            towards = other[:3, 3] - own[:3, 3]
            aim = normalised(_rotation_part(own).T @ towards)
            return shortest_arc(axis, aim) if towards.any() else np.eye(3)
        before, after = self._bind_rotations[source], _rotation_part(local[source])
        if not constraint.roll_axis:
            return before.T @ after
        own, axis = self._bind_rotations[node], _AXES[constraint.roll_axis]
        rotation = own.T @ after @ before.T @ own
        return shortest_arc(axis, rotation @ axis).T @ rotation


def apply_constraints(
    document: GltfDocument, order: Mapping[int, int], bind_pose: Skeleton, posed: Skeleton
) -> Skeleton:
    """`posed` with its constrained bones rotated to follow how it differs from `bind_pose`."""
    if not (constraints := _read(document, order)):
        return posed
    unsolved = _ConstrainedSkeleton(posed, bind_pose.local, constraints)
    solved = unsolved.solve(posed.local.copy(), set(range(len(posed.parents))))
    return _ConstrainedSkeleton(posed.with_rest(solved), bind_pose.local, constraints)


def _read(document: GltfDocument, order: Mapping[int, int]) -> dict[int, _Parameters]:
    """Each constraint by its node, after those that it depends on. Indices are the skeleton's."""
    nodes = document.gltf.nodes
    constraints = {}
    for node, index in order.items():
        if "VRMC_node_constraint" not in nodes[node].extensions:
            continue
        with document.skipping(f"the constraint on {label('node', nodes, node)} is left out"):
            found = extension(nodes[node], "VRMC_node_constraint", _Extension) or _Extension()
            if rule := found.constraint.roll or found.constraint.aim or found.constraint.rotation:
                item_at(nodes, rule.source, "node")
                constraints[index] = replace(rule, source=order[rule.source])
    if len(constraints) > _MAX_CONSTRAINTS:
        raise GltfError(f"it has more than {_MAX_CONSTRAINTS} node constraints")
    dependencies = {node: constraints.keys() & {each.source} for node, each in constraints.items()}
    try:
        return {node: constraints[node] for node in TopologicalSorter(dependencies).static_order()}
    except CycleError:
        raise GltfError("its node constraints form a loop") from None


def _rotation_part(matrix: Any) -> Any:
    return normalised(matrix[:3, :3].T.astype(float)).T
