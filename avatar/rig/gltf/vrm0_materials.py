"""The Unity materials of VRM 0.x, converted to glTF and MToon 1.0.

Unity's colours are sRGB, and its texture coordinates start at the bottom.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Final

from avatar.rig.expressions import MaterialProperty
from avatar.rig.gltf.schema import GltfStruct, Number
from avatar.rig.material import srgb_to_linear

_UNLIT_SHADERS: Final = {
    "VRM/UnlitTexture": "OPAQUE",
    "VRM/UnlitCutout": "MASK",
    "VRM/UnlitTransparent": "BLEND",
    "VRM/UnlitTransparentZWrite": "BLEND",
}
_COLOUR_PROPERTIES: Final[Mapping[str, MaterialProperty]] = {
    "_Color": "colour",
    "_EmissionColor": "emission",
    "_ShadeColor": "shade",
    "_RimColor": "rim",
    "_OutlineColor": "outline",
}
_WHITE: Final = (1.0, 1.0, 1.0, 1.0)
_BLACK: Final = (0.0, 0.0, 0.0, 1.0)
_TRANSPARENT_QUEUE: Final = 3000


class UnityMaterial(GltfStruct):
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
            unlit: dict[str, Any] = {"KHR_materials_unlit": {}}
            return fields | {"alphaMode": _UNLIT_SHADERS[self.shader], "extensions": unlit}
        blended = self.keyword_map.get("_ALPHABLEND_ON") or value_of("_BlendMode", 0) >= 2
        cut = self.keyword_map.get("_ALPHATEST_ON") or value_of("_BlendMode") == 1
        return fields | {
            "alphaMode": "BLEND" if blended else "MASK" if cut else "OPAQUE",
            "doubleSided": value_of("_CullMode", 2) != 2,
            "normalTexture": self._texture("_BumpMap", scale=value_of("_BumpScale", 1.0)),
            "emissiveFactor": self._colour("_EmissionColor", _BLACK)[:3],
            "emissiveTexture": self._texture("_EmissionMap"),
            "extensions": {"VRMC_materials_mtoon": self._mtoon()},
        }

    def scale_offset(self) -> tuple[float, ...]:
        """The scale and offset of its textures, in Unity's terms."""
        x, y, width, height = self.vector_properties.get("_MainTex", (0.0, 0.0, 1.0, 1.0))
        return width, height, x, y

    def _mtoon(self) -> dict[str, Any]:
        value_of = self.float_properties.get
        # MToon 0.x gives the dark end of the ramp from shade to light, and 1.0 gives its middle.
        dark = value_of("_ShadeShift", 0.0)
        light = 1 + (dark - 1) * value_of("_ShadeToony", 0.9)
        on_screen = value_of("_OutlineWidthMode") == 2
        outline_mode = "screenCoordinates" if on_screen else "worldCoordinates"
        lit_outline = value_of("_OutlineColorMode") == 1
        queue = self.render_queue if self.render_queue > 0 else _TRANSPARENT_QUEUE
        return {
            "transparentWithZWrite": value_of("_ZWrite") == 1,
            "renderQueueOffsetNumber": queue - _TRANSPARENT_QUEUE,
            "shadeColorFactor": self._colour("_ShadeColor", (0.97, 0.81, 0.86, 1.0))[:3],
            "shadeMultiplyTexture": self._texture("_ShadeTexture"),
            "shadingShiftFactor": -(dark + light) / 2,
            "shadingToonyFactor": 1 - (light - dark) / 2,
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
            "outlineLightingMixFactor": value_of("_OutlineLightingMix", 1.0)
            if lit_outline
            else 0.0,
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
        scale_offset = _flip_v(self.scale_offset())
        transform = {
            "KHR_texture_transform": {"scale": scale_offset[:2], "offset": scale_offset[2:]}
        }
        return {"index": self.texture_properties[name], "extensions": transform} | more


def bind_value(
    material: UnityMaterial, name: str, value: Sequence[float]
) -> tuple[MaterialProperty, tuple[float, ...]] | None:
    """The material property and value that a clip means by setting one of Unity's properties."""
    if len(value) != 4:
        return None
    if name in _COLOUR_PROPERTIES:
        return _COLOUR_PROPERTIES[name], _linear(value)
    # The suffix says which of the two directions the clip changes.
    changed = {"_MainTex_ST": (0, 1), "_MainTex_ST_S": (0,), "_MainTex_ST_T": (1,)}.get(name)
    if changed is None:
        return None
    merged = [
        value[n] if n % 2 in changed else kept for n, kept in enumerate(material.scale_offset())
    ]
    return "scale_offset", _flip_v(merged)


def _linear(colour: Sequence[float]) -> tuple[float, ...]:
    return (*srgb_to_linear(colour[:3]), *(colour[3:] or (1.0,)))


def _flip_v(scale_offset: Sequence[float]) -> tuple[float, ...]:
    width, height, x, y = scale_offset
    return width, height, x, 1 - height - y
