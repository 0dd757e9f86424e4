"""Textures, and the PNG, JPEG and WebP images behind them."""

import io
import warnings
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pygltflib import CLAMP_TO_EDGE, LINEAR, MIRRORED_REPEAT, NEAREST, REPEAT, Sampler

from avatar.rig.gltf.document import Document
from avatar.rig.gltf.extension import Number, Pair, Record, extension
from avatar.rig.gltf.faults import BadGltf, pick
from avatar.rig.material import Texture

LONGEST_SIDE: Final = 8192
MOST_TEXELS: Final = 2 * LONGEST_SIDE**2


class TextureInfo(Record):
    """A material's reference to a texture, with the strength of those kinds that have one."""

    index: int
    tex_coord: int = 0
    scale: Number = 1.0
    strength: Number = 1.0
    extensions: dict[str, Any] | None = None


class _Transform(Record):
    offset: Pair = (0.0, 0.0)
    rotation: Number = 0.0
    scale: Pair = (1.0, 1.0)
    tex_coord: int | None = None


class _Webp(Record):
    source: int


class Textures:
    """A document's textures. Each image is decoded once, when a material first uses it."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, NDArray[np.uint8]] = {}
        self._texels_left = MOST_TEXELS

    def get(self, info: TextureInfo) -> Texture | None:
        """The texture, or None if it has no image of a kind that Mien reads."""
        gltf = self._document.gltf
        # UniVRM writes -1 for none.
        if info.index == -1:
            return None
        texture = pick(gltf.textures, info.index, "texture")
        source = (extension(texture, "EXT_texture_webp", _Webp) or texture).source
        if source is None:
            return None
        if source not in self._images:
            self._images[source] = self._decode(source)
        sampler = Sampler()
        if texture.sampler is not None:
            sampler = pick(gltf.samplers, texture.sampler, "sampler")
        transform = extension(info, "KHR_texture_transform", _Transform) or _Transform()
        return Texture(
            pixels=self._images[source],
            wrap=(_wrap(sampler.wrapS), _wrap(sampler.wrapT)),
            magnify=NEAREST if sampler.magFilter == NEAREST else LINEAR,
            uv_set=info.tex_coord if transform.tex_coord is None else transform.tex_coord,
            placement=(*transform.scale, *transform.offset),
            rotation=transform.rotation,
        )

    def _decode(self, index: int) -> NDArray[np.uint8]:
        document = self._document
        source = pick(document.gltf.images, index, "image")
        data = document.fetch(source.uri) if source.uri else document.view(source.bufferView)
        too_large = BadGltf(f"image {index} is too large: the most is {LONGEST_SIDE} pixels a side")
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP")) as image,
            ):
                if max(image.size) > LONGEST_SIDE:
                    raise too_large
                self._texels_left -= image.width * image.height
                if self._texels_left < 0:
                    raise BadGltf(f"its images have more than {MOST_TEXELS:,} pixels in all")
                return _rgba(image)
        except Image.DecompressionBombError:
            raise too_large from None
        except (OSError, SyntaxError, EOFError) as error:
            raise BadGltf(f"image {index} is not a readable PNG, JPEG or WebP") from error


def _rgba(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode == "I;16":
        # Pillow would clip 16-bit greys, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


def _wrap(code: object) -> int:
    return int(next((known for known in (CLAMP_TO_EDGE, MIRRORED_REPEAT) if code == known), REPEAT))
