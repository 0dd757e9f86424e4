"""Photos."""

import warnings
from pathlib import Path
from typing import Final, cast

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from avatar.errors import MienError, cause
from avatar.files import check_input
from avatar.sources.frame import keep_room_for
from perception.reading import Picture

SUFFIXES: Final = (
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm",
)  # fmt: skip
MOST_PIXELS: Final = 100_000_000

# Pillow goes by content, and would hand PostScript to an outside program.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "PPM", "GIF")
_LIMIT = f"the limit is {MOST_PIXELS // 1_000_000} megapixels"
_BEHIND_TRANSPARENCY = (128, 128, 128, 255)


def load_photo(path: str | Path) -> Picture:
    """A photo as a viewer shows it: upright, in 8-bit BGR, over grey where it is transparent."""
    check_input(Path(path))
    try:
        # Pillow warns of sizes below Mien's limit, and of flaws in metadata that Mien ignores.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise MienError(f"{path}: too large at {image.width}x{image.height}; {_LIMIT}")
            keep_room_for(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            return cast(Picture, cv2.cvtColor(np.asarray(_as_rgb(image)), cv2.COLOR_RGB2BGR))
    except Image.DecompressionBombError as error:
        raise MienError(f"{path}: too large; {_LIMIT}") from error
    except UnidentifiedImageError as error:
        raise MienError(f"{path}: not a photo, or truncated") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise MienError(f"{path}: damaged or truncated: {cause(error)}") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        behind = Image.new("RGBA", image.size, _BEHIND_TRANSPARENCY)
        image = Image.alpha_composite(behind, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
