"""VRMC_materials_mtoon, the toon material."""

from typing import Literal

from avatar.rig.gltf.extension import Number, Record, Triple
from avatar.rig.gltf.textures import TextureInfo
from avatar.rig.material import MapName, Toon


class MToon(Record):
    """The extension on one material."""

    transparent_with_z_write: bool = False
    render_queue_offset_number: int = 0
    shade_color_factor: Triple = (0.0, 0.0, 0.0)
    shade_multiply_texture: TextureInfo | None = None
    shading_shift_factor: Number = 0.0
    shading_shift_texture: TextureInfo | None = None
    shading_toony_factor: Number = 0.9
    matcap_factor: Triple = (1.0, 1.0, 1.0)
    matcap_texture: TextureInfo | None = None
    parametric_rim_color_factor: Triple = (0.0, 0.0, 0.0)
    parametric_rim_fresnel_power_factor: Number = 5.0
    parametric_rim_lift_factor: Number = 0.0
    rim_multiply_texture: TextureInfo | None = None
    rim_lighting_mix_factor: Number = 1.0
    outline_width_mode: Literal["none", "worldCoordinates", "screenCoordinates"] = "none"
    outline_width_factor: Number = 0.0
    outline_width_multiply_texture: TextureInfo | None = None
    outline_color_factor: Triple = (0.0, 0.0, 0.0)
    outline_lighting_mix_factor: Number = 1.0
    uv_animation_mask_texture: TextureInfo | None = None
    uv_animation_scroll_x_speed_factor: Number = 0.0
    uv_animation_scroll_y_speed_factor: Number = 0.0
    uv_animation_rotation_speed_factor: Number = 0.0

    def maps(self) -> dict[MapName, TextureInfo | None]:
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

    def toon(self) -> Toon:
        """Everything else."""
        shift_map = self.shading_shift_texture
        return Toon(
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
