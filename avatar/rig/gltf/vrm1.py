"""VRM 1.0: VRMC_vrm's humanoid, expressions and look-at, and VRMC_springBone.

Any glTF file may have spring bones, and their extended colliders, without being a VRM.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, Final, Literal

import numpy as np
from msgspec import Meta

from avatar.rig.expressions import (
    Expression,
    LookAt,
    MaterialBind,
    MaterialProperty,
    MorphBind,
    RangeMap,
)
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.schema import (
    GltfProperty,
    GltfStruct,
    Number,
    Pair,
    Triple,
    existing_items,
    extension,
)
from avatar.rig.skeleton import Skeleton
from avatar.rig.spring_limits import SpringLimit
from avatar.rig.springs import SpringCollider, SpringJoint
from perception.quaternions import quaternion_matrix

_Angle = Annotated[float, Meta(ge=0, le=1e9)]

_COLOUR_PROPERTIES: Final[Mapping[str, MaterialProperty]] = {
    "color": "colour",
    "emissionColor": "emission",
    "shadeColor": "shade",
    "matcapColor": "matcap",
    "rimColor": "rim",
    "outlineColor": "outline",
}


class _ShapeParameters(GltfStruct):
    offset: Triple = (0, 0, 0)
    radius: Number = 0
    tail: Triple = (0, 0, 0)
    normal: Triple = (0, 0, 1)
    inside: bool = False


class _Shape(GltfStruct):
    sphere: _ShapeParameters | None = None
    capsule: _ShapeParameters | None = None
    plane: _ShapeParameters | None = None


class _Collider(GltfProperty):
    node: int = -1
    shape: _Shape = _Shape()


class _ColliderGroup(GltfStruct):
    colliders: tuple[int, ...] = ()


class _Angles(GltfStruct):
    angle: _Angle = 0.0
    pitch: _Angle = 0.0
    yaw: _Angle = 0.0
    rotation: tuple[Number, Number, Number, Number] = (0, 0, 0, 1)


class _Limit(GltfStruct):
    cone: _Angles | None = None
    hinge: _Angles | None = None
    spherical: _Angles | None = None


class _LimitExtension(GltfStruct):
    limit: _Limit = _Limit()


class _Joint(GltfProperty):
    node: int = -1
    hit_radius: Number = 0
    stiffness: Number = 1
    gravity_power: Number = 0
    gravity_dir: Triple = (0, -1, 0)
    drag_force: Number = 0.5


class _Spring(GltfStruct):
    joints: tuple[_Joint, ...] = ()
    collider_groups: tuple[int, ...] = ()
    center: int = -1


class _SpringBone(GltfStruct):
    colliders: tuple[_Collider, ...] = ()
    collider_groups: tuple[_ColliderGroup, ...] = ()
    springs: tuple[_Spring, ...] = ()


class _Bone(GltfStruct):
    node: int = -1


class _Humanoid(GltfStruct):
    human_bones: dict[str, _Bone] = {}  # noqa: RUF012


class _MorphBind(GltfStruct):
    node: int
    index: int
    weight: Number = 1.0


class _ColourBind(GltfStruct):
    material: int
    type: str
    target_value: tuple[Number, ...]


class _TextureBind(GltfStruct):
    material: int
    scale: Pair = (1.0, 1.0)
    offset: Pair = (0.0, 0.0)


class _Expression(GltfStruct):
    morph_target_binds: tuple[_MorphBind, ...] = ()
    material_color_binds: tuple[_ColourBind, ...] = ()
    texture_transform_binds: tuple[_TextureBind, ...] = ()
    is_binary: bool = False
    override_blink: str = "none"
    override_look_at: str = "none"
    override_mouth: str = "none"


class _Expressions(GltfStruct):
    preset: dict[str, _Expression] = {}  # noqa: RUF012
    custom: dict[str, _Expression] = {}  # noqa: RUF012


class _RangeMap(GltfStruct):
    input_max_value: Number = 90.0
    output_scale: Number | None = None


class _LookAt(GltfStruct):
    type: str = "bone"
    range_map_horizontal_inner: _RangeMap = _RangeMap()
    range_map_horizontal_outer: _RangeMap = _RangeMap()
    range_map_vertical_down: _RangeMap = _RangeMap()
    range_map_vertical_up: _RangeMap = _RangeMap()


class _MeshAnnotation(GltfStruct):
    node: int = -1
    type: str = "auto"


class _FirstPerson(GltfStruct):
    mesh_annotations: tuple[_MeshAnnotation, ...] = ()


class _Vrm(GltfStruct):
    first_person: _FirstPerson = _FirstPerson()
    humanoid: _Humanoid = _Humanoid()
    expressions: _Expressions = _Expressions()
    look_at: _LookAt | None = None


class Vrm1Extension:
    """What VRM 1.0 adds to a file. Plain glTF is read as one that adds nothing, or only springs.

    `order` gives each glTF node's index in the skeleton.
    """

    faces_away = False

    def __init__(self, document: GltfDocument, order: Mapping[int, int]) -> None:
        gltf = document.gltf
        self._document = document
        vrm = extension(gltf, "VRMC_vrm", _Vrm)
        self.format = "VRM 1.0" if vrm else "glTF"
        self._gltf, self._order, self._vrm = gltf, order, vrm or _Vrm()

    def bones(self) -> dict[str, int]:
        """The node of each humanoid bone."""
        bones = self._vrm.humanoid.human_bones
        return {name: self._order[b.node] for name, b in bones.items() if b.node in self._order}

    def hidden_nodes(self) -> set[int]:
        """The glTF nodes whose meshes only the wearer of a headset is meant to see."""
        annotations = self._vrm.first_person.mesh_annotations
        return {each.node for each in annotations if each.type == "firstPersonOnly"}

    def materials(self) -> dict[int, dict[str, Any]]:
        """None need overriding: they are in glTF's own form."""
        return {}

    def joints(self, skeleton: Skeleton) -> Iterator[SpringJoint]:
        """The joints of VRMC_springBone. Each chain's last one is only a tail."""
        order = self._order
        source, colliders = _SpringBone(), []
        with self._document.skipping("its spring bones are left out"):
            stated = extension(self._gltf, "VRMC_springBone", _SpringBone) or source
            source, colliders = stated, [_collider(each, order) for each in stated.colliders]
        groups = [set(existing_items(colliders, g.colliders)) for g in source.collider_groups]
        for spring in source.springs:
            own_groups = existing_items(groups, spring.collider_groups)
            own_colliders = frozenset(c for group in own_groups for c in group if c)
            for joint, tail in pairwise(joint for joint in spring.joints if joint.node in order):
                node = order[joint.node]
                x, y, z = (joint.gravity_power * part for part in joint.gravity_dir)
                yield SpringJoint(
                    node=node,
                    tail=skeleton.to_node_space(node, skeleton.origins[order[tail.node]]),
                    stiffness=joint.stiffness,
                    drag=joint.drag_force,
                    gravity=(x, y, z),
                    radius=joint.hit_radius,
                    centre=order.get(spring.center, -1),
                    colliders=own_colliders,
                    limit=self._limit(joint),
                )

    def expressions(self) -> dict[str, Expression]:
        """The custom ones and the presets, by name."""
        sources = self._vrm.expressions.custom | self._vrm.expressions.preset
        return {name: self._expression(name, source) for name, source in sources.items()}

    def look_at(self) -> LookAt | None:
        """How the eyes follow a gaze, if the file says."""
        if not (look := self._vrm.look_at):
            return None
        by_bones = look.type != "expression"
        maps = (
            look.range_map_horizontal_inner,
            look.range_map_horizontal_outer,
            look.range_map_vertical_down,
            look.range_map_vertical_up,
        )
        ranges = (RangeMap.of(m.input_max_value, m.output_scale, by_bones=by_bones) for m in maps)
        return LookAt(by_bones, *ranges)

    def _limit(self, joint: _Joint) -> SpringLimit | None:
        with self._document.skipping("a spring bone swings without its limit"):
            stated = extension(joint, "VRMC_springBone_limit", _LimitExtension)
            limit = stated.limit if stated else _Limit()
            if angles := limit.cone:
                return SpringLimit(quaternion_matrix(angles.rotation), cone=angles.angle)
            if angles := limit.hinge:
                return SpringLimit(quaternion_matrix(angles.rotation), pitch=angles.angle, yaw=0.0)
            if angles := limit.spherical:
                rotation = quaternion_matrix(angles.rotation)
                return SpringLimit(rotation, pitch=angles.pitch, yaw=angles.yaw)
        return None

    def _expression(self, name: str, source: _Expression) -> Expression:
        for bind in source.morph_target_binds:
            mesh = self._gltf.nodes[bind.node].mesh if bind.node in self._order else None
            self._document.check_bind(name, mesh, bind.index)
        colours = (
            MaterialBind(bind.material, _COLOUR_PROPERTIES[bind.type], (*bind.target_value, 1.0))
            for bind in source.material_color_binds
            if bind.type in _COLOUR_PROPERTIES and len(bind.target_value) >= 3
        )
        transforms = (
            MaterialBind(bind.material, "scale_offset", (*bind.scale, *bind.offset))
            for bind in source.texture_transform_binds
        )
        return Expression(
            morphs=tuple(
                MorphBind(self._order[bind.node], bind.index, bind.weight)
                for bind in source.morph_target_binds
                if bind.node in self._order and bind.index >= 0
            ),
            materials=(*colours, *transforms),
            binary=source.is_binary,
            overrides={
                "blink": source.override_blink,
                "look": source.override_look_at,
                "mouth": source.override_mouth,
            },
        )


def _collider(source: _Collider, order: Mapping[int, int]) -> SpringCollider | None:
    shape = (extension(source, "VRMC_springBone_extended_collider", _Collider) or source).shape
    parameters = shape.sphere or shape.capsule or shape.plane
    if parameters is None or source.node not in order:
        return None
    if parameters is shape.plane:
        x, y, z = np.add(parameters.offset, parameters.normal).tolist()
        return SpringCollider(order[source.node], parameters.offset, (x, y, z), 0.0, "plane")
    end = parameters.tail if parameters is shape.capsule else parameters.offset
    kind: Literal["inside", "outside"] = "inside" if parameters.inside else "outside"
    return SpringCollider(order[source.node], parameters.offset, end, parameters.radius, kind)
