"""Materials and their base-colour textures."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pygltflib import LINEAR, REPEAT, PbrMetallicRoughness, Sampler

from avatar.rig.character import Material, Texture
from avatar.rig.gltf.document import BadGltf, Document, pick

LONGEST_SIDE: Final = 8192
MOST_TEXELS: Final = 2 * LONGEST_SIDE**2


class Materials:
    """A document's materials, each read when a mesh first uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._read: dict[int | None, tuple[Material, int]] = {None: (Material(), 0)}
        self._images: dict[int, NDArray[np.uint8]] = {}
        self._textures: dict[int, Texture] = {}
        self._texels_left = MOST_TEXELS

    def get(self, index: int | None) -> tuple[Material, int]:
        """The material, and the number of the set of texture coordinates that it uses."""
        if index not in self._read:
            source = pick(self._document.gltf.materials, index, "material")
            self._read[index] = self._material(source)
        return self._read[index]

    def _material(self, source: Any) -> tuple[Material, int]:
        pbr = source.pbrMetallicRoughness or PbrMetallicRoughness()
        extensions = source.extensions or {}
        extras = source.extras if isinstance(source.extras, dict) else {}
        sheen = extensions.get("KHR_materials_sheen", {})
        base = pbr.baseColorTexture
        if source.alphaMode not in (None, "OPAQUE", "MASK", "BLEND"):
            raise BadGltf(f"a material has the unknown alpha mode {source.alphaMode!r}")
        material = Material(
            colour=_colour(pbr.baseColorFactor, (1, 1, 1, 1)),
            texture=self._texture(base.index) if base else None,
            roughness=1.0 if pbr.roughnessFactor is None else float(pbr.roughnessFactor),
            sheen=_colour(sheen.get("sheenColorFactor"), (0, 0, 0)),
            scatter=_colour(extras.get("scatterColor"), (0, 0, 0)),
            alpha_mode=source.alphaMode or "OPAQUE",
            alpha_cutoff=0.5 if source.alphaCutoff is None else float(source.alphaCutoff),
            double_sided=bool(source.doubleSided),
            unlit="KHR_materials_unlit" in extensions,
        )
        return material, (base.texCoord or 0) if base else 0

    def _texture(self, index: int) -> Texture | None:
        gltf = self._document.gltf
        texture = pick(gltf.textures, index, "texture")
        if texture.source is None:
            return None
        if texture.source not in self._images:
            self._images[texture.source] = self._decode(texture.source)
        sampler = (
            Sampler()
            if texture.sampler is None
            else pick(gltf.samplers, texture.sampler, "sampler")
        )
        wrap = (int(sampler.wrapS or REPEAT), int(sampler.wrapT or REPEAT))
        made = Texture(self._images[texture.source], wrap, int(sampler.magFilter or LINEAR))
        return self._textures.setdefault(index, made)

    def _decode(self, index: int) -> NDArray[np.uint8]:
        source = pick(self._document.gltf.images, index, "image")
        data = (
            self._document.fetch(source.uri)
            if source.uri
            else self._document.view(source.bufferView)
        )
        too_large = BadGltf(f"image {index} is too large: the most is {LONGEST_SIDE} pixels a side")
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as image,
            ):
                if max(image.size) > LONGEST_SIDE:
                    raise too_large
                self._texels_left -= image.width * image.height
                if self._texels_left < 0:
                    raise BadGltf(f"its images have more than {MOST_TEXELS:,} pixels in all")
                return np.asarray(image.convert("RGBA"))
        except Image.DecompressionBombError:
            raise too_large from None
        except (OSError, SyntaxError) as error:
            raise BadGltf(f"image {index} is not a readable PNG or JPEG") from error


def _colour(values: Sequence[float] | None, default: Sequence[float]) -> tuple[float, ...]:
    if values is not None and len(values) != len(default):
        raise BadGltf(f"a material has a colour of {len(values)} values")
    return tuple(map(float, values or default))
