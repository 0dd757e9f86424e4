"""VRM 0.x: one extension, which holds Unity's view of the avatar.

Its meshes and nodes are glTF's, but face -Z. Its own vectors are still Unity's, with Z reversed.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from avatar.rig.expressions import Expression, LookAt, MaterialBind, MorphBind, RangeMap
from avatar.rig.geometry import normalised
from avatar.rig.gltf.schema import GltfRoot, GltfStruct, Number, convert, existing_items
from avatar.rig.gltf.vrm0_materials import UnityMaterial, bind_value
from avatar.rig.gltf.vrm1 import to_node_space
from avatar.rig.skeleton import Skeleton
from avatar.rig.springs import SpringCollider, SpringJoint

_PRESETS: Final = {
    "a": "aa", "i": "ih", "u": "ou", "e": "ee", "o": "oh",
    "joy": "happy", "angry": "angry", "sorrow": "sad", "fun": "relaxed",
    "blink": "blink", "blink_l": "blinkLeft", "blink_r": "blinkRight",
    "lookup": "lookUp", "lookdown": "lookDown", "lookleft": "lookLeft", "lookright": "lookRight",
}  # fmt: skip
_LEAF_TAIL_LENGTH: Final = 0.07
"""Metres past the last bone of a chain at which its tail is taken to be."""


class _Vector(GltfStruct):
    x: Number = 0.0
    y: Number = 0.0
    z: Number = 0.0


class _Bone(GltfStruct):
    bone: str = ""
    node: int = -1


class _Humanoid(GltfStruct):
    human_bones: tuple[_Bone, ...] = ()


class _DegreeMap(GltfStruct):
    x_range: Number = 90.0
    y_range: Number | None = None


class _FirstPerson(GltfStruct):
    look_at_type_name: str = "Bone"
    look_at_horizontal_inner: _DegreeMap = _DegreeMap()
    look_at_horizontal_outer: _DegreeMap = _DegreeMap()
    look_at_vertical_down: _DegreeMap = _DegreeMap()
    look_at_vertical_up: _DegreeMap = _DegreeMap()


class _Bind(GltfStruct):
    mesh: int = -1
    index: int = -1
    weight: Number = 100.0


class _MaterialValue(GltfStruct):
    material_name: str = ""
    property_name: str = ""
    target_value: tuple[Number, ...] = ()


class _Clip(GltfStruct):
    name: str = ""
    preset_name: str = ""
    binds: tuple[_Bind, ...] = ()
    material_values: tuple[_MaterialValue, ...] = ()
    is_binary: bool = False


class _Master(GltfStruct):
    blend_shape_groups: tuple[_Clip, ...] = ()


class _Sphere(GltfStruct):
    offset: _Vector = _Vector()
    radius: Number = 0.0


class _ColliderGroup(GltfStruct):
    node: int = -1
    colliders: tuple[_Sphere, ...] = ()


class _BoneGroup(GltfStruct):
    # The schema spells it so.
    stiffiness: Number = 1.0
    gravity_power: Number = 0.0
    gravity_dir: _Vector = _Vector(y=-1.0)
    drag_force: Number = 0.4
    center: int = -1
    hit_radius: Number = 0.0
    bones: tuple[int, ...] = ()
    collider_groups: tuple[int, ...] = ()


class _Secondary(GltfStruct):
    bone_groups: tuple[_BoneGroup, ...] = ()
    collider_groups: tuple[_ColliderGroup, ...] = ()


class _Vrm(GltfStruct):
    humanoid: _Humanoid = _Humanoid()
    first_person: _FirstPerson = _FirstPerson()
    blend_shape_master: _Master = _Master()
    secondary_animation: _Secondary = _Secondary()
    material_properties: tuple[UnityMaterial, ...] = ()


class Vrm0Extension:
    """What VRM 0.x adds to a file. `order` gives each glTF node's index in the skeleton."""

    format = "VRM 0.x"
    faces_away = True

    def __init__(self, gltf: GltfRoot, order: Mapping[int, int]) -> None:
        self._gltf, self._order = gltf, order
        self._vrm = convert(gltf.extensions["VRM"], "VRM extension", _Vrm)
        self._mesh_nodes: dict[int | None, list[int]] = {}
        for node, index in order.items():
            self._mesh_nodes.setdefault(gltf.nodes[node].mesh, []).append(index)

    def bones(self) -> dict[str, int]:
        """The node of each humanoid bone."""
        bones = self._vrm.humanoid.human_bones
        return {bone.bone: self._order[bone.node] for bone in bones if bone.node in self._order}

    def materials(self) -> dict[int, dict[str, Any]]:
        """By material index, the glTF fields that are equivalent to Unity's shaders."""
        return dict(enumerate(material.as_gltf() for material in self._vrm.material_properties))

    def expressions(self) -> dict[str, Expression]:
        """The clips by name, which for a preset is VRM 1.0's."""
        clips = self._vrm.blend_shape_master.blend_shape_groups
        return {
            _PRESETS.get(clip.preset_name.lower(), clip.name): Expression(
                morphs=tuple(
                    MorphBind(node, bind.index, bind.weight / 100)
                    for bind in clip.binds
                    for node in self._mesh_nodes.get(bind.mesh, ())
                    if bind.index >= 0
                ),
                materials=tuple(self._material_binds(clip)),
                binary=clip.is_binary,
            )
            for clip in clips
            if clip.binds or clip.material_values
        }

    def look_at(self) -> LookAt:
        """How the eyes follow a gaze. The curves are taken to be straight, as in VRM 1.0."""
        look = self._vrm.first_person
        by_bones = look.look_at_type_name != "BlendShape"
        maps = (
            look.look_at_horizontal_inner,
            look.look_at_horizontal_outer,
            look.look_at_vertical_down,
            look.look_at_vertical_up,
        )
        return LookAt(
            by_bones, *(RangeMap.of(m.x_range, m.y_range, by_bones=by_bones) for m in maps)
        )

    def joints(self, skeleton: Skeleton) -> Iterator[SpringJoint]:
        """The spring bones: those that a group names, and all their descendants."""
        secondary, order = self._vrm.secondary_animation, self._order
        spheres = [list(self._spheres(group)) for group in secondary.collider_groups]
        visited: set[int] = set()
        for group in secondary.bone_groups:
            colliders = frozenset(
                c for found in existing_items(spheres, group.collider_groups) for c in found
            )
            direction, power = group.gravity_dir, group.gravity_power
            nodes = [node for node in group.bones if node in order]
            for node in nodes:
                if node in visited:
                    continue
                visited.add(node)
                children = self._gltf.nodes[node].children
                nodes.extend(children)
                index = order[node]
                tail = (
                    skeleton.rest[order[children[0]], :3, 3]
                    if children
                    else _leaf_tail(skeleton, index)
                )
                yield SpringJoint(
                    node=index,
                    tail=to_node_space(skeleton, index, tail),
                    stiffness=group.stiffiness,
                    drag=group.drag_force,
                    # Z is reversed, and then the model is rotated to face +Z.
                    gravity=(-direction.x * power, direction.y * power, direction.z * power),
                    radius=group.hit_radius,
                    centre=order.get(group.center, -1),
                    colliders=colliders,
                )

    def _spheres(self, group: _ColliderGroup) -> Iterator[SpringCollider]:
        for sphere in group.colliders if group.node in self._order else ():
            centre = (sphere.offset.x, sphere.offset.y, -sphere.offset.z)
            yield SpringCollider(self._order[group.node], centre, centre, sphere.radius)

    def _material_binds(self, clip: _Clip) -> Iterator[MaterialBind]:
        for change in clip.material_values:
            for index, material in enumerate(self._gltf.materials):
                if material.name == change.material_name:
                    unity = existing_items(self._vrm.material_properties, [index]) or [
                        UnityMaterial()
                    ]
                    if found := bind_value(unity[0], change.property_name, change.target_value):
                        yield MaterialBind(index, *found)


def _leaf_tail(skeleton: Skeleton, node: int) -> Any:
    here, parent = skeleton.rest[node, :3, 3], skeleton.parents[node]
    return here + _LEAF_TAIL_LENGTH * normalised(
        here - (skeleton.rest[parent, :3, 3] if parent >= 0 else 0)
    )
