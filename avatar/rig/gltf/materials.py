"""Loading materials (metallic-roughness, unlit and MToon) and their PNG, JPEG or WebP textures."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from avatar.rig.gltf.document import GltfDocument, Quota
from avatar.rig.gltf.schema import (
    GltfError,
    GltfProperty,
    GltfSampler,
    GltfStruct,
    Number,
    Pair,
    Triple,
    convert,
    extension,
    item_at,
)
from avatar.rig.material import MapName, Material, MToonParameters, Texture

_MAX_SIDE: Final = 8192

# Sampler enums.
_NEAREST, _LINEAR = 9728, 9729
_REPEAT, _CLAMP_TO_EDGE, _MIRRORED_REPEAT = 10497, 33071, 33648

_BLACK: Final = (0.0, 0.0, 0.0)
_FLAT_NORMAL: Final = (128, 128, 255)
_PLACEHOLDERS: Final = (("normal", _FLAT_NORMAL), ("matcap", _BLACK), ("emission", _BLACK))


class _TextureInfo(GltfProperty, kw_only=True):
    """A material's reference to a texture, with the strength of those kinds that have one."""

    index: int
    tex_coord: int = 0
    scale: Number = 1.0
    strength: Number = 1.0


class _UvTransform(GltfStruct):
    offset: Pair = (0.0, 0.0)
    rotation: Number = 0.0
    scale: Pair = (1.0, 1.0)
    tex_coord: int | None = None


class _Webp(GltfStruct):
    source: int


class _MToon(GltfStruct):
    """VRMC_materials_mtoon on one material."""

    transparent_with_z_write: bool = False
    render_queue_offset_number: int = 0
    shade_color_factor: Triple = _BLACK
    shade_multiply_texture: _TextureInfo | None = None
    shading_shift_factor: Number = 0.0
    shading_shift_texture: _TextureInfo | None = None
    shading_toony_factor: Number = 0.9
    matcap_factor: Triple = (1.0, 1.0, 1.0)
    matcap_texture: _TextureInfo | None = None
    parametric_rim_color_factor: Triple = _BLACK
    parametric_rim_fresnel_power_factor: Number = 5.0
    parametric_rim_lift_factor: Number = 0.0
    rim_multiply_texture: _TextureInfo | None = None
    rim_lighting_mix_factor: Number = 1.0
    outline_width_mode: Literal["none", "worldCoordinates", "screenCoordinates"] = "none"
    outline_width_factor: Number = 0.0
    outline_width_multiply_texture: _TextureInfo | None = None
    outline_color_factor: Triple = _BLACK
    outline_lighting_mix_factor: Number = 1.0
    uv_animation_mask_texture: _TextureInfo | None = None
    uv_animation_scroll_x_speed_factor: Number = 0.0
    uv_animation_scroll_y_speed_factor: Number = 0.0
    uv_animation_rotation_speed_factor: Number = 0.0

    def maps(self) -> dict[MapName, _TextureInfo | None]:
        """The textures that can have an effect."""
        toon = self.toon()
        return {
            "shade": self.shade_multiply_texture,
            "shift": self.shading_shift_texture,
            "matcap": self.matcap_texture,
            "rim": self.rim_multiply_texture,
            "outline": self.outline_width_multiply_texture if toon.outline_width else None,
            "motion": self.uv_animation_mask_texture if any(toon.motion) else None,
        }

    def toon(self) -> MToonParameters:
        """The parameters other than textures."""
        shift_map = self.shading_shift_texture
        return MToonParameters(
            shade=self.shade_color_factor,
            shift=self.shading_shift_factor,
            shift_scale=shift_map.scale if shift_map else 1.0,
            toony=self.shading_toony_factor,
            matcap=self.matcap_factor,
            rim=self.parametric_rim_color_factor,
            rim_power=self.parametric_rim_fresnel_power_factor,
            rim_lift=self.parametric_rim_lift_factor,
            rim_lighting=self.rim_lighting_mix_factor,
            outline=self.outline_color_factor,
            outline_width=0.0 if self.outline_width_mode == "none" else self.outline_width_factor,
            outline_on_screen=self.outline_width_mode == "screenCoordinates",
            outline_lighting=self.outline_lighting_mix_factor,
            motion=(
                self.uv_animation_scroll_x_speed_factor,
                self.uv_animation_scroll_y_speed_factor,
                self.uv_animation_rotation_speed_factor,
            ),
        )


class _Pbr(GltfStruct):
    base_color_factor: tuple[Number, Number, Number, Number] = (1.0, 1.0, 1.0, 1.0)
    base_color_texture: _TextureInfo | None = None
    metallic_factor: Number = 1.0
    roughness_factor: Number = 1.0
    metallic_roughness_texture: _TextureInfo | None = None


class _Material(GltfProperty):
    pbr_metallic_roughness: _Pbr = _Pbr()
    normal_texture: _TextureInfo | None = None
    occlusion_texture: _TextureInfo | None = None
    emissive_texture: _TextureInfo | None = None
    emissive_factor: Triple = _BLACK
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: Number = 0.5
    double_sided: bool = False


class _Sheen(GltfStruct):
    sheen_color_factor: Triple = _BLACK


class _EmissiveStrength(GltfStruct):
    emissive_strength: Number = 1.0
    emissive_multiplier: Number = 1.0


class _Extras(GltfStruct):
    scatter_color: Triple = _BLACK


class MaterialLoader:
    """A document's materials and their images, each loaded once, when it is first used.

    `overrides` holds, by index and in glTF's form, fields that replace the file's own.
    """

    def __init__(self, document: GltfDocument, overrides: Mapping[int, dict[str, Any]]) -> None:
        self._document = document
        self._overrides = overrides
        self._pixel_quota = Quota(2 * _MAX_SIDE**2, "its images have more than {:,} pixels in all")
        self._images: dict[int, NDArray[np.uint8]] = {}
        self._cache: dict[int | None, Material] = {None: Material(), -1: Material()}

    def get(self, index: int | None) -> Material:
        """The material at this index, or the default one."""
        if index is not None and index not in self._cache:
            fields = msgspec.to_builtins(item_at(self._document.gltf.materials, index, "material"))
            fields |= self._overrides.get(index, {})
            source = convert(fields, f"material {index}", _Material)
            self._cache[index] = self._material(source, index)
        return self._cache[index]

    def _material(self, source: _Material, index: int) -> Material:
        pbr, occlusion = source.pbr_metallic_roughness, source.occlusion_texture
        mtoon = extension(source, "VRMC_materials_mtoon", _MToon)
        unlit = not mtoon and "KHR_materials_unlit" in source.extensions
        wanted: dict[MapName, _TextureInfo | None] = {"base": pbr.base_color_texture}
        if not unlit:
            wanted |= {"normal": source.normal_texture, "emission": source.emissive_texture}
            if mtoon:
                wanted |= mtoon.maps()
            else:
                wanted |= {"metal": pbr.metallic_roughness_texture, "occlusion": occlusion}
        found = {name: info and self._texture(info) for name, info in wanted.items()}
        strength = (
            extension(source, "KHR_materials_emissive_strength", _EmissiveStrength)
            or extension(source, "VRMC_materials_hdr_emissiveMultiplier", _EmissiveStrength)
            or _EmissiveStrength()
        )
        emission_scale = strength.emissive_strength * strength.emissive_multiplier
        sheen = extension(source, "KHR_materials_sheen", _Sheen) or _Sheen()
        material = Material(
            colour=pbr.base_color_factor,
            maps={name: texture for name, texture in found.items() if texture},
            roughness=pbr.roughness_factor,
            metalness=pbr.metallic_factor,
            emission=tuple(emission_scale * value for value in source.emissive_factor),
            normal_scale=source.normal_texture.scale if source.normal_texture else 1.0,
            occlusion_strength=occlusion.strength if occlusion else 1.0,
            sheen=sheen.sheen_color_factor,
            scatter=convert(source.extras, "scatterColor", _Extras).scatter_color,
            alpha_mode=source.alpha_mode,
            alpha_cutoff=source.alpha_cutoff,
            blend_writes_depth=bool(mtoon and mtoon.transparent_with_z_write),
            queue=mtoon.render_queue_offset_number if mtoon else 0,
            double_sided=source.double_sided,
            unlit=unlit,
            toon=mtoon.toon() if mtoon else None,
            index=index,
        )
        return _without_placeholders(material)

    def _texture(self, info: _TextureInfo) -> Texture | None:
        """The texture, or None if it has no image of a kind that Mien reads."""
        gltf = self._document.gltf
        # UniVRM writes -1 for none.
        if info.index == -1:
            return None
        texture = item_at(gltf.textures, info.index, "texture")
        source = (extension(texture, "EXT_texture_webp", _Webp) or texture).source
        if source is None:
            return None
        if source not in self._images:
            self._images[source] = self._decode(source)
        sampler = GltfSampler()
        if texture.sampler is not None:
            sampler = item_at(gltf.samplers, texture.sampler, "sampler")
        transform = extension(info, "KHR_texture_transform", _UvTransform) or _UvTransform()
        return Texture(
            pixels=self._images[source],
            wrap=(_wrap(sampler.wrap_s), _wrap(sampler.wrap_t)),
            mag_filter=_NEAREST if sampler.mag_filter == _NEAREST else _LINEAR,
            uv_set=info.tex_coord if transform.tex_coord is None else transform.tex_coord,
            scale_offset=(*transform.scale, *transform.offset),
            rotation=transform.rotation,
        )

    def _decode(self, index: int) -> NDArray[np.uint8]:
        document = self._document
        source = item_at(document.gltf.images, index, "image")
        data = document.fetch(source.uri) if source.uri else document.view(source.buffer_view)
        too_large = GltfError(f"image {index} is too large: the most is {_MAX_SIDE} pixels a side")
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP")) as image,
            ):
                if max(image.size) > _MAX_SIDE:
                    raise too_large
                self._pixel_quota.spend(image.width * image.height)
                return _rgba(image)
        except Image.DecompressionBombError:
            raise too_large from None
        except (OSError, SyntaxError, EOFError) as error:
            raise GltfError(f"image {index} is not a readable PNG, JPEG or WebP") from error


def _rgba(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode == "I;16":
        # Pillow would clip 16-bit greys, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _wrap(mode: int) -> int:
    return mode if mode in (_CLAMP_TO_EDGE, _MIRRORED_REPEAT) else _REPEAT


def _without_placeholders(material: Material) -> Material:
    """VRoid fills unused slots with small blank images, which cost as much to draw as real ones."""
    maps = dict(material.maps)
    for name, blank in _PLACEHOLDERS:
        if name in maps and _is_uniform(maps[name], blank):
            del maps[name]
            if name == "emission":
                material = replace(material, emission=_BLACK)
    return replace(material, maps=maps)


def _is_uniform(texture: Texture, colour: tuple[float, ...]) -> bool:
    pixels = texture.pixels[..., :3]
    return pixels.size <= 3 * 64**2 and bool(np.abs(pixels - np.array(colour)).max() <= 1)
