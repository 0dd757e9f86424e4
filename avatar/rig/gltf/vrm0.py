"""VRM 0.x: one extension, which holds Unity's view of the character.

Its meshes and nodes are glTF's, but face -Z. Its own vectors are still Unity's, with Z reversed.
Its materials are converted to MToon 1.0: Unity's colours are sRGB, and its V starts at the bottom.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Final

from avatar.rig.expressions import (
    Expression,
    LookAt,
    MaterialBind,
    MaterialProperty,
    MorphBind,
    RangeMap,
)
from avatar.rig.geometry import normalised
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.schema import GltfStruct, Number, convert, existing_items
from avatar.rig.material import srgb_to_linear
from avatar.rig.skeleton import Skeleton
from avatar.rig.springs import SpringCollider, SpringJoint

_PRESETS: Final = {
    "a": "aa", "i": "ih", "u": "ou", "e": "ee", "o": "oh",
    "joy": "happy", "angry": "angry", "sorrow": "sad", "fun": "relaxed",
    "blink": "blink", "blink_l": "blinkLeft", "blink_r": "blinkRight",
    "lookup": "lookUp", "lookdown": "lookDown", "lookleft": "lookLeft", "lookright": "lookRight",
}  # fmt: skip
_THUMBS: Final = {
    f"{side}Thumb{old}": f"{side}Thumb{new}"
    for side in ("left", "right")
    for old, new in (("Proximal", "Metacarpal"), ("Intermediate", "Proximal"))
}
_LEAF_TAIL_LENGTH: Final = 0.07
"""Metres past the last bone of a chain at which its tail is taken to be."""

_UNLIT_SHADERS: Final = {
    "VRM/UnlitTexture": "OPAQUE",
    "VRM/UnlitCutout": "MASK",
    "VRM/UnlitTransparent": "BLEND",
    "VRM/UnlitTransparentZWrite": "BLEND",
}
_EMISSION: Final = "_EmissionColor"
"""An HDR colour, which alone among Unity's is linear."""
_COLOUR_PROPERTIES: Final[Mapping[str, MaterialProperty]] = {
    "_Color": "colour",
    _EMISSION: "emission",
    "_ShadeColor": "shade",
    "_RimColor": "rim",
    "_OutlineColor": "outline",
}
_WHITE: Final = (1.0, 1.0, 1.0, 1.0)
_BLACK: Final = (0.0, 0.0, 0.0, 1.0)
_TRANSPARENT_QUEUE: Final = 3000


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


class _MeshAnnotation(GltfStruct):
    mesh: int = -1
    first_person_flag: str = "Auto"


class _FirstPerson(GltfStruct):
    mesh_annotations: tuple[_MeshAnnotation, ...] = ()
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


class _BlendShapeMaster(GltfStruct):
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


class _SecondaryAnimation(GltfStruct):
    bone_groups: tuple[_BoneGroup, ...] = ()
    collider_groups: tuple[_ColliderGroup, ...] = ()


class _UnityMaterial(GltfStruct):
    """One of `materialProperties`."""

    shader: str = ""
    render_queue: int = -1
    float_properties: dict[str, Number] = {}  # noqa: RUF012
    vector_properties: dict[str, tuple[Number, ...]] = {}  # noqa: RUF012
    texture_properties: dict[str, int] = {}  # noqa: RUF012
    keyword_map: dict[str, bool] = {}  # noqa: RUF012

    def as_gltf(self) -> dict[str, Any]:
        """The fields of a glTF material, or none if the file's own are the ones to use."""
        if self.shader != "VRM/MToon" and self.shader not in _UNLIT_SHADERS:
            return {}
        value_of = self.float_properties.get
        fields = {
            "pbrMetallicRoughness": {
                "baseColorFactor": self._colour("_Color", _WHITE),
                "baseColorTexture": self._texture("_MainTex"),
            },
            "alphaCutoff": value_of("_Cutoff", 0.5),
        }
        if self.shader in _UNLIT_SHADERS:
            unity = {"zWrite": self.shader.endswith("ZWrite"), "renderQueueOffset": self._queue()}
            return fields | {
                "alphaMode": _UNLIT_SHADERS[self.shader],
                "unity": unity,
                "extensions": {},
            }
        blended = self.keyword_map.get("_ALPHABLEND_ON") or value_of("_BlendMode", 0) >= 2
        cut = self.keyword_map.get("_ALPHATEST_ON") or value_of("_BlendMode") == 1
        return fields | {
            "alphaMode": "BLEND" if blended else "MASK" if cut else "OPAQUE",
            "doubleSided": value_of("_CullMode", 2) != 2,
            "normalTexture": self._texture("_BumpMap", scale=value_of("_BumpScale", 1.0)),
            "emissiveFactor": self.vector_properties.get(_EMISSION, _BLACK)[:3],
            "emissiveTexture": self._texture("_EmissionMap"),
            "extensions": {"VRMC_materials_mtoon": self._mtoon()},
        }

    def bind(self, index: int, change: _MaterialValue) -> MaterialBind | None:
        """What a clip means by setting one of Unity's properties on this, material `index`."""
        name, value = change.property_name, change.target_value
        if len(value) != 4:
            return None
        if name in _COLOUR_PROPERTIES:
            colour = value if name == _EMISSION else _linear(value)
            return MaterialBind(index, _COLOUR_PROPERTIES[name], colour)
        # The suffix says which of the two directions the clip changes.
        axes = {"_MainTex_ST": (0, 1), "_MainTex_ST_S": (0,), "_MainTex_ST_T": (1,)}.get(name)
        if axes is None:
            return None
        merged = [value[n] if n % 2 in axes else own for n, own in enumerate(self._scale_offset())]
        return MaterialBind(index, "scale_offset", _flip_v(merged))

    def _scale_offset(self) -> tuple[float, ...]:
        """The scale and offset of its textures, in Unity's terms."""
        x, y, width, height = self.vector_properties.get("_MainTex", (0.0, 0.0, 1.0, 1.0))
        return width, height, x, y

    def _queue(self) -> int:
        return self.render_queue - _TRANSPARENT_QUEUE if self.render_queue > 0 else 0

    def _mtoon(self) -> dict[str, Any]:
        value_of = self.float_properties.get
        # MToon 0.x gives the dark end of the ramp from shade to light, and 1.0 gives its middle.
        dark = value_of("_ShadeShift", 0.0)
        light = 1 + (dark - 1) * value_of("_ShadeToony", 0.9)
        on_screen = value_of("_OutlineWidthMode") == 2
        outline_mode = "screenCoordinates" if on_screen else "worldCoordinates"
        lit_outline = value_of("_OutlineColorMode") == 1
        outline_lighting = value_of("_OutlineLightingMix", 1.0) if lit_outline else 0.0
        return {
            "transparentWithZWrite": value_of("_ZWrite") == 1,
            "renderQueueOffsetNumber": self._queue(),
            "shadeColorFactor": self._colour("_ShadeColor", (0.97, 0.81, 0.86, 1.0))[:3],
            # As UniVRM migrates it: MToon 0.x hid the lack of one, so many files have none.
            "shadeMultiplyTexture": self._texture("_ShadeTexture") or self._texture("_MainTex"),
            "shadingShiftFactor": -(dark + light) / 2,
            "shadingToonyFactor": 1 - (light - dark) / 2,
            "giEqualizationFactor": 1 - value_of("_IndirectLightIntensity", 0.1),
            "matcapTexture": self._texture("_SphereAdd", extensions=None),
            "parametricRimColorFactor": self._colour("_RimColor", _BLACK)[:3],
            "parametricRimFresnelPowerFactor": value_of("_RimFresnelPower", 1.0),
            "parametricRimLiftFactor": value_of("_RimLift", 0.0),
            "rimMultiplyTexture": self._texture("_RimTexture"),
            "rimLightingMixFactor": value_of("_RimLightingMix", 0.0),
            "outlineWidthMode": outline_mode if value_of("_OutlineWidthMode") else "none",
            # Hundredths of a metre, or of half the screen's height.
            "outlineWidthFactor": value_of("_OutlineWidth", 0.0) / (200 if on_screen else 100),
            "outlineWidthMultiplyTexture": self._texture("_OutlineWidthTexture"),
            "outlineColorFactor": self._colour("_OutlineColor", _BLACK)[:3],
            "outlineLightingMixFactor": outline_lighting,
            "uvAnimationMaskTexture": self._texture("_UvAnimMaskTexture"),
            "uvAnimationScrollXSpeedFactor": value_of("_UvAnimScrollX", 0.0),
            "uvAnimationScrollYSpeedFactor": -value_of("_UvAnimScrollY", 0.0),
            "uvAnimationRotationSpeedFactor": math.tau * value_of("_UvAnimRotation", 0.0),
        }

    def _colour(self, name: str, default: Sequence[float]) -> tuple[float, ...]:
        return _linear(self.vector_properties.get(name, default))

    def _texture(self, name: str, **more: object) -> dict[str, Any] | None:
        if name not in self.texture_properties:
            return None
        width, height, x, y = _flip_v(self._scale_offset())
        transform = {"KHR_texture_transform": {"scale": (width, height), "offset": (x, y)}}
        return {"index": self.texture_properties[name], "extensions": transform} | more


class _Vrm(GltfStruct):
    humanoid: _Humanoid = _Humanoid()
    first_person: _FirstPerson = _FirstPerson()
    blend_shape_master: _BlendShapeMaster = _BlendShapeMaster()
    secondary_animation: _SecondaryAnimation = _SecondaryAnimation()
    material_properties: tuple[_UnityMaterial, ...] = ()


class Vrm0Extension:
    """What VRM 0.x adds to a file. `order` gives each glTF node's index in the skeleton."""

    format = "VRM 0.x"
    faces_away = True

    def __init__(self, document: GltfDocument, order: Mapping[int, int]) -> None:
        gltf = document.gltf
        self._document, self._gltf, self._order = document, gltf, order
        self._vrm = convert(gltf.extensions["VRM"], "VRM extension", _Vrm)
        self._mesh_nodes: dict[int | None, list[int]] = {}
        for node, index in order.items():
            self._mesh_nodes.setdefault(gltf.nodes[node].mesh, []).append(index)

    def bones(self) -> dict[str, int]:
        """The node of each humanoid bone, under its VRM 1.0 name."""
        bones = (each for each in self._vrm.humanoid.human_bones if each.node in self._order)
        return {_THUMBS.get(each.bone, each.bone): self._order[each.node] for each in bones}

    def hidden_nodes(self) -> set[int]:
        """The glTF nodes whose meshes only the wearer of a headset is meant to see."""
        annotations = self._vrm.first_person.mesh_annotations
        meshes = {each.mesh for each in annotations if each.first_person_flag == "FirstPersonOnly"}
        return {index for index, node in enumerate(self._gltf.nodes) if node.mesh in meshes}

    def materials(self) -> dict[int, dict[str, Any]]:
        """By material index, the glTF fields that are equivalent to Unity's shaders."""
        return dict(enumerate(material.as_gltf() for material in self._vrm.material_properties))

    def expressions(self) -> dict[str, Expression]:
        """The clips by name, which for a preset is VRM 1.0's."""
        clips = self._vrm.blend_shape_master.blend_shape_groups
        for clip in clips:
            for bind in clip.binds:
                self._document.check_bind(clip.name or clip.preset_name, bind.mesh, bind.index)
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
        ranges = (RangeMap.of(m.x_range, m.y_range, by_bones=by_bones) for m in maps)
        return LookAt(by_bones, *ranges)

    def joints(self, skeleton: Skeleton) -> Iterator[SpringJoint]:
        """The spring bones: those that a group names, and all their descendants."""
        secondary, order, origins = self._vrm.secondary_animation, self._order, skeleton.origins
        spheres = [list(self._spheres(group)) for group in secondary.collider_groups]
        visited: set[int] = set()
        for group in secondary.bone_groups:
            colliders = frozenset(chain(*existing_items(spheres, group.collider_groups)))
            direction, power = group.gravity_dir, group.gravity_power
            nodes = [node for node in group.bones if node in order]
            for node in nodes:
                if node in visited:
                    continue
                visited.add(node)
                children = self._gltf.nodes[node].children
                nodes.extend(children)
                index = order[node]
                tail = origins[order[children[0]]] if children else _leaf_tail(skeleton, index)
                yield SpringJoint(
                    node=index,
                    tail=skeleton.to_node_space(index, tail),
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
        properties = self._vrm.material_properties
        for change in clip.material_values:
            for index, material in enumerate(self._gltf.materials):
                if material.name == change.material_name:
                    unity = properties[index] if index < len(properties) else _UnityMaterial()
                    if bind := unity.bind(index, change):
                        yield bind
                    else:
                        self._document.warn(
                            f"its expressions do not change {change.property_name[:40]!r}"
                        )


def _leaf_tail(skeleton: Skeleton, node: int) -> Any:
    here, parent = skeleton.origins[node], skeleton.parents[node]
    start = skeleton.origins[parent] if parent >= 0 else 0
    return here + _LEAF_TAIL_LENGTH * normalised(here - start)


def _linear(colour: Sequence[float]) -> tuple[float, ...]:
    return (*srgb_to_linear(colour[:3]), *(colour[3:] or (1.0,)))


def _flip_v(scale_offset: Sequence[float]) -> tuple[float, ...]:
    width, height, x, y = scale_offset
    return width, height, x, 1 - height - y
