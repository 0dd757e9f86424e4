"""VRMC_vrm, the heart of VRM 1.0: the humanoid, its expressions and its look-at."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

from avatar.rig.expressions import Expression, MaterialBind, MorphBind, Setting
from avatar.rig.gaze import LookAt, Range
from avatar.rig.gltf.extension import Number, Pair, Record, extension
from avatar.rig.skeleton import Skeleton
from avatar.rig.springs import Joint
from avatar.rig.vrm.spring_bones import read_joints

_SETTINGS: Final[Mapping[str, Setting]] = {
    "color": "colour",
    "emissionColor": "emission",
    "shadeColor": "shade",
    "matcapColor": "matcap",
    "rimColor": "rim",
    "outlineColor": "outline",
}


class _Bone(Record):
    node: int = -1


class _Humanoid(Record):
    human_bones: dict[str, _Bone] = {}  # noqa: RUF012


class _MorphBind(Record):
    node: int
    index: int
    weight: Number = 1.0


class _ColourBind(Record):
    material: int
    type: str
    target_value: tuple[Number, ...]


class _TextureBind(Record):
    material: int
    scale: Pair = (1.0, 1.0)
    offset: Pair = (0.0, 0.0)


class _Expression(Record):
    morph_target_binds: tuple[_MorphBind, ...] = ()
    material_color_binds: tuple[_ColourBind, ...] = ()
    texture_transform_binds: tuple[_TextureBind, ...] = ()
    is_binary: bool = False
    override_blink: str = "none"
    override_look_at: str = "none"
    override_mouth: str = "none"


class _Expressions(Record):
    preset: dict[str, _Expression] = {}  # noqa: RUF012
    custom: dict[str, _Expression] = {}  # noqa: RUF012


class _RangeMap(Record):
    input_max_value: Number = 90.0
    output_scale: Number | None = None


class _LookAt(Record):
    type: str = "bone"
    range_map_horizontal_inner: _RangeMap = _RangeMap()
    range_map_horizontal_outer: _RangeMap = _RangeMap()
    range_map_vertical_down: _RangeMap = _RangeMap()
    range_map_vertical_up: _RangeMap = _RangeMap()


class _Vrm(Record):
    humanoid: _Humanoid = _Humanoid()
    expressions: _Expressions = _Expressions()
    look_at: _LookAt | None = None


class Version1:
    """What VRM 1.0 adds to a file. Plain glTF is read as one that adds nothing, or only springs.

    `order` gives each glTF node's place in the skeleton.
    """

    faces_away = False

    def __init__(self, gltf: Any, order: Mapping[int, int]) -> None:
        vrm = extension(gltf, "VRMC_vrm", _Vrm)
        self.format = "VRM 1.0" if vrm else "glTF"
        self._gltf, self._order, self._vrm = gltf, order, vrm or _Vrm()

    def bones(self) -> dict[str, int]:
        """The node of each humanoid bone."""
        bones = self._vrm.humanoid.human_bones
        return {name: self._order[b.node] for name, b in bones.items() if b.node in self._order}

    def materials(self) -> dict[int, dict[str, Any]]:
        """None need rewriting: they are in glTF's own form."""
        return {}

    def joints(self, skeleton: Skeleton) -> Iterator[Joint]:
        """The spring bones."""
        return read_joints(self._gltf, self._order, skeleton)

    def expressions(self) -> dict[str, Expression]:
        """The custom ones and the presets, by name."""
        sources = self._vrm.expressions.custom | self._vrm.expressions.preset
        return {name: self._expression(source) for name, source in sources.items()}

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
        ranges = (Range.of(m.input_max_value, m.output_scale, by_bones=by_bones) for m in maps)
        return LookAt(by_bones, *ranges)

    def _expression(self, source: _Expression) -> Expression:
        colours = (
            MaterialBind(bind.material, _SETTINGS[bind.type], (*bind.target_value, 1.0))
            for bind in source.material_color_binds
            if bind.type in _SETTINGS and len(bind.target_value) >= 3
        )
        placements = (
            MaterialBind(bind.material, "placement", (*bind.scale, *bind.offset))
            for bind in source.texture_transform_binds
        )
        return Expression(
            morphs=tuple(
                MorphBind(self._order[bind.node], bind.index, bind.weight)
                for bind in source.morph_target_binds
                if bind.node in self._order and bind.index >= 0
            ),
            materials=(*colours, *placements),
            binary=source.is_binary,
            overrides={
                "blink": source.override_blink,
                "look": source.override_look_at,
                "mouth": source.override_mouth,
            },
        )
