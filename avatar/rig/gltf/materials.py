"""Materials: metallic-roughness, unlit and MToon."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Final, Literal

import numpy as np

from avatar.rig.gltf.document import Document
from avatar.rig.gltf.extension import Number, Record, Triple, extension, record
from avatar.rig.gltf.faults import pick
from avatar.rig.gltf.textures import TextureInfo, Textures
from avatar.rig.material import MapName, Material, Texture
from avatar.rig.vrm.mtoon import MToon

_BLACK: Final = (0.0, 0.0, 0.0)
_FLAT: Final = (128, 128, 255)


class _Pbr(Record):
    base_color_factor: tuple[Number, Number, Number, Number] = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: TextureInfo | None = None
    metallic_factor: Number = 1.0
    roughness_factor: Number = 1.0
    metallic_roughness_texture: TextureInfo | None = None


class _Material(Record):
    pbr_metallic_roughness: _Pbr = _Pbr()
    normal_texture: TextureInfo | None = None
    occlusion_texture: TextureInfo | None = None
    emissive_texture: TextureInfo | None = None
    emissive_factor: Triple = _BLACK
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: Number = 0.5
    double_sided: bool = False
    extensions: dict[str, Any] | None = None
    extras: Any = None


class _Sheen(Record):
    sheen_color_factor: Triple = _BLACK


class _Strength(Record):
    emissive_strength: Number = 1.0
    emissive_multiplier: Number = 1.0


class _Extras(Record):
    scatter_color: Triple = _BLACK


class Materials:
    """A document's materials, each read when a mesh first uses it.

    `rewritten` holds, by number and in glTF's form, fields that replace the file's own.
    """

    def __init__(self, document: Document, rewritten: Mapping[int, dict[str, Any]]) -> None:
        self._sources = document.gltf.materials
        self._rewritten = rewritten
        self._textures = Textures(document)
        self._read: dict[int | None, Material] = {None: Material(), -1: Material()}

    def get(self, index: int | None) -> Material:
        """The material of this number, or the default one."""
        if index is not None and index not in self._read:
            fields = asdict(pick(self._sources, index, "material")) | self._rewritten.get(index, {})
            self._read[index] = self._material(
                record(fields, f"material {index}", _Material), index
            )
        return self._read[index]

    def _material(self, source: _Material, number: int) -> Material:
        pbr = source.pbr_metallic_roughness
        mtoon = extension(source, "VRMC_materials_mtoon", MToon)
        unlit = not mtoon and "KHR_materials_unlit" in (source.extensions or {})
        wanted: dict[MapName, TextureInfo | None] = {"base": pbr.base_color_texture}
        if not unlit:
            wanted |= {"normal": source.normal_texture, "emission": source.emissive_texture}
            solid: dict[MapName, TextureInfo | None] = {
                "metal": pbr.metallic_roughness_texture,
                "occlusion": source.occlusion_texture,
            }
            wanted |= mtoon.maps() if mtoon else solid
        found = {name: info and self._textures.get(info) for name, info in wanted.items()}
        strength = (
            extension(source, "KHR_materials_emissive_strength", _Strength)
            or extension(source, "VRMC_materials_hdr_emissiveMultiplier", _Strength)
            or _Strength()
        )
        glow = strength.emissive_strength * strength.emissive_multiplier
        sheen = extension(source, "KHR_materials_sheen", _Sheen) or _Sheen()
        extras = source.extras if isinstance(source.extras, dict) else {}
        material = Material(
            colour=pbr.base_color_factor,
            maps={name: texture for name, texture in found.items() if texture},
            roughness=pbr.roughness_factor,
            metalness=pbr.metallic_factor,
            emission=tuple(glow * value for value in source.emissive_factor),
            normal_scale=source.normal_texture.scale if source.normal_texture else 1.0,
            occlusion_strength=source.occlusion_texture.strength
            if source.occlusion_texture
            else 1.0,
            sheen=sheen.sheen_color_factor,
            scatter=record(extras, "scatterColor", _Extras).scatter_color,
            alpha_mode=source.alpha_mode,
            alpha_cutoff=source.alpha_cutoff,
            blend_writes_depth=bool(mtoon and mtoon.transparent_with_z_write),
            queue=mtoon.render_queue_offset_number if mtoon else 0,
            double_sided=source.double_sided,
            unlit=unlit,
            toon=mtoon.toon() if mtoon else None,
            number=number,
        )
        return _without_placeholders(material)


def _without_placeholders(material: Material) -> Material:
    """VRoid fills unused slots with small blank images, which cost as much to draw as real ones."""
    maps = dict(material.maps)
    blanks: dict[MapName, tuple[float, ...]] = {
        "normal": _FLAT,
        "matcap": _BLACK,
        "emission": _BLACK,
    }
    for name, blank in blanks.items():
        if name in maps and _is_all(maps[name], blank):
            del maps[name]
            if name == "emission":
                material = replace(material, emission=_BLACK)
    return replace(material, maps=maps)


def _is_all(texture: Texture, colour: tuple[float, ...]) -> bool:
    pixels = texture.pixels[..., :3]
    return pixels.size <= 3 * 64**2 and bool(np.abs(pixels - np.array(colour)).max() <= 1)
