"""What a surface looks like. Colours are linear, and pictures are as the file has them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from avatar.rig.expressions import MaterialBind

MapName = Literal[
    "base", "normal", "emission", "metal", "occlusion",
    "shade", "shift", "matcap", "rim", "outline", "motion",
]  # fmt: skip
"""What a texture does. The second row is MToon's: `outline` is its width, `motion` a mask."""


@dataclass(frozen=True, slots=True, eq=False)
class Texture:
    """RGBA pixels, top row first, and glTF's (so OpenGL's) codes for sampling them.

    `scale_offset` is the scale and then the offset of its coordinates, and `rotation` is in radians.
    """

    pixels: NDArray[np.uint8]
    wrap: tuple[int, int]
    mag_filter: int
    uv_set: int = 0
    scale_offset: tuple[float, ...] = (1.0, 1.0, 0.0, 0.0)
    rotation: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class MToonParameters:
    """MToon's settings, as VRMC_materials_mtoon 1.0 defines them.

    `outline_width` is in metres, or in heights of the picture if `outline_on_screen`. `motion`
    is the textures' scroll in U and V and their spin in radians, each in a second.
    """

    shade: tuple[float, ...] = (0.0, 0.0, 0.0)
    shift: float = 0.0
    shift_scale: float = 1.0
    toony: float = 0.9
    matcap: tuple[float, ...] = (1.0, 1.0, 1.0)
    rim: tuple[float, ...] = (0.0, 0.0, 0.0)
    rim_power: float = 5.0
    rim_lift: float = 0.0
    rim_lighting: float = 1.0
    outline: tuple[float, ...] = (0.0, 0.0, 0.0)
    outline_width: float = 0.0
    outline_on_screen: bool = False
    outline_lighting: float = 1.0
    motion: tuple[float, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True, slots=True, eq=False)
class Material:
    """A surface. `number` is its place in the file, by which expressions refer to it.

    `sheen` is the glow at grazing angles of cloth, hair and down. `scatter` is the colour that
    light takes on as it seeps past the edge of a shadow, as red does in skin. Blended surfaces
    are drawn in the order of their `queue`, those that write depth first.
    """

    colour: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    maps: Mapping[MapName, Texture] = field(default_factory=dict)
    roughness: float = 1.0
    metalness: float = 0.0
    emission: tuple[float, ...] = (0.0, 0.0, 0.0)
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    sheen: tuple[float, ...] = (0.0, 0.0, 0.0)
    scatter: tuple[float, ...] = (0.0, 0.0, 0.0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    blend_writes_depth: bool = False
    queue: int = 0
    double_sided: bool = False
    unlit: bool = False
    toon: MToonParameters | None = None
    index: int = -1

    @property
    def uv_sets(self) -> list[int]:
        """The sets of texture coordinates that a part holds for it: two at most."""
        return list(dict.fromkeys(texture.uv_set for texture in self.maps.values()))[:2] or [0]

    def with_binds(self, binds: Iterable[tuple[MaterialBind, float]]) -> Material:
        """The material under expressions, each of which pulls a setting by its weight."""
        pulls: dict[str, list[tuple[tuple[float, ...], float]]] = {}
        for bind, weight in binds:
            pulls.setdefault(bind.setting, []).append((bind.value, weight))

        def pulled(setting: str, rest: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(
                value + sum((to[n] - value) * weight for to, weight in pulls.get(setting, ()))
                for n, value in enumerate(rest)
            )

        def changes(owner: object, *settings: str) -> dict[str, Any]:
            return {setting: pulled(setting, getattr(owner, setting)) for setting in settings}

        maps = {
            name: texture
            if name == "matcap"
            else replace(texture, **changes(texture, "scale_offset"))
            for name, texture in self.maps.items()
        }
        toon = self.toon and replace(
            self.toon, **changes(self.toon, "shade", "matcap", "rim", "outline")
        )
        return replace(self, maps=maps, toon=toon, **changes(self, "colour", "emission"))


# MERGED from avatar.rig.colour:
# Between sRGB, as pictures hold colour, and linear light.


def srgb_to_linear(colour: Iterable[float]) -> tuple[float, ...]:
    """Linear values from sRGB ones."""
    return tuple(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour)
