"""Photos, and the frames of the animations that share their formats."""

import io
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Final, cast

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from avatar.errors import MienError, cause
from avatar.files import check_input
from avatar.sources.frame import Frame, reserve_heap
from perception.reading import Picture

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

SUFFIXES: Final = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif", ".png", ".apng",
    ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm",
)  # fmt: skip
MOST_PIXELS: Final = 100_000_000

# Pillow goes by content, and would hand PostScript to an outside program.
_FORMATS = (
    "JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF", "JPEG2000", "PSD", "DDS", "ICO", "TGA",
)  # fmt: skip
# The further pictures of an MPO, a HEIC or a TIFF are depth maps, other shots or pages.
_ANIMATED = ("PNG", "WEBP", "AVIF", "GIF")
_STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"avif")
_LIMIT = f"the limit is {MOST_PIXELS // 1_000_000} megapixels"
_BEHIND_TRANSPARENCY = (128, 128, 128, 255)
# In milliseconds. As in browsers, a frame that states no more than the first lasts the second.
_UNSTATED, _USUAL_DELAY = 10, 100


def load_photo(path: str | Path, *, apply_icc: bool = True) -> Picture:
    """A photo as a viewer shows it: upright, in 8-bit sRGB as BGR, over grey where transparent.

    If it is not to be `shown`, its ICC profile is skipped. That takes twice as long to apply as a
    JPEG takes to decode, and the mesh tracker reads a face alike without it.
    """
    image = load_image(Path(path))
    return flattened(in_srgb(image) if apply_icc else image)


def load_image(path: Path) -> Image.Image:
    """A photo upright and in 8 bits, with its transparency and any ICC profile still to apply."""
    check_input(path)
    with _reading(path):
        if _head(path)[:2] in (b"II", b"MM"):
            from avatar.sources.tiff import deep_tiff

            if deep := deep_tiff(path, _check_size):
                return deep
        with _open(path) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _displayable(image)


def is_heif(path: Path) -> bool:
    """Whether the file is a still HEIF or AVIF, of which FFmpeg would show one tile."""
    head = _head(path)
    return head[4:8] == b"ftyp" and head[8:12] in _STILL_BRANDS


def is_animation(path: Path) -> bool:
    """Whether the file is a WebP, a PNG, an AVIF or a GIF with several frames."""
    head = _head(path)
    if head.startswith((b"\x89PNG", b"GIF8")) or head[8:12] in (b"WEBP", b"avif", b"avis", b"msf1"):
        # Whoever reads a damaged file reports it.
        with suppress(MienError), _reading(path), Image.open(path, formats=_ANIMATED) as image:
            return bool(getattr(image, "is_animated", False))
    return False


def is_gif(path: Path) -> bool:
    """By its content: browsers save WebP under that name."""
    return _head(path).startswith(b"GIF8")


def read_animation(path: Path) -> Generator[tuple[Frame, float]]:
    """Each frame of an animation once, with the seconds for which it stays."""
    with _reading(path):
        image = _open(path)
    with image:
        elapsed = 0.0
        # An APNG may begin with a picture for viewers that cannot play it.
        for number in range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1)):
            with _reading(path):
                image.seek(number)
                picture = flattened(in_srgb(_displayable(ImageOps.exif_transpose(image))))
            delay = image.info.get("duration", 0)
            delay = (
                delay if delay > _UNSTATED or (delay and image.format == "AVIF") else _USUAL_DELAY
            )
            yield Frame(picture, elapsed / 1000), delay / 1000
            elapsed += delay


def in_srgb(image: Image.Image) -> Image.Image:
    """The image with its ICC profile applied. As in a viewer, an unfit one is ignored."""
    if not (profile := image.info.get("icc_profile")):
        return image
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    if not (transform := _to_srgb(profile, mode)):
        return image
    converted = transform.apply(image if image.mode == mode else image.convert(mode))
    if image.has_transparency_data:
        converted.putalpha(image.convert("RGBA").getchannel("A"))
    return converted


def flattened(image: Image.Image) -> Picture:
    """The image in BGR, over grey where it is transparent."""
    if image.has_transparency_data:
        behind = Image.new("RGBA", image.size, _BEHIND_TRANSPARENCY)
        image = Image.alpha_composite(behind, image.convert("RGBA"))
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return cast(Picture, cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR))


def _head(path: Path) -> bytes:
    """The first bytes of a plain file. To look into a pipe would use them up."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                return file.read(12)
    return b""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        # Pillow warns of sizes below Mien's limit, and of flaws in metadata that Mien ignores.
        with warnings.catch_warnings(action="ignore"):
            yield
    except MienError:
        raise
    except (Image.DecompressionBombError, MemoryError) as error:
        raise MienError(f"{path}: too large; {_LIMIT}") from error
    except UnidentifiedImageError as error:
        raise MienError(f"{path}: not a photo, or truncated") from error
    except Exception as error:
        # Each decoder has exceptions of its own for a bad file.
        reason = " ".join(cause(error).split())
        raise MienError(f"{path}: damaged or truncated: {reason}") from error


def _open(path: Path) -> Image.Image:
    boxed = _head(path)[4:8] == b"ftyp"
    if boxed:
        import pi_heif  # type: ignore[import-untyped]

        pi_heif.register_heif_opener()
    image = Image.open(path, formats=("AVIF", "HEIF") if boxed else _FORMATS)
    try:
        _check_size(path, *image.size)
        if image.format == "AVIF" and "icc_profile" not in image.info:
            # Pillow does not tell an AVIF's colours. A bare sequence has no picture for libheif.
            with suppress(ValueError, EOFError, IndexError, RuntimeError, SyntaxError):
                image.info["nclx_profile"] = pi_heif.open_heif(path).info.get("nclx_profile")
    except BaseException:
        image.close()
        raise
    return image


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise MienError(f"{path}: too large at {width}x{height}; {_LIMIT}")
    reserve_heap(width, height)


def _displayable(image: Image.Image) -> Image.Image:
    """In 8 bits, and in sRGB if its colours are given by number and not by a profile."""
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "F":
        return Image.fromarray((np.asarray(image).clip(0, 1) * 255).astype(np.uint8))
    tags = image.info.get("nclx_profile")
    if not tags or (tags["color_primaries"], tags["transfer_characteristics"]) == (1, 13):
        return image
    # An sRGB photo needs no FFmpeg.
    from avatar.sources.colour import ColourTags, tone_mapped

    colours = ColourTags(tags["color_primaries"], tags["transfer_characteristics"])
    if colours.ordinary:
        return image
    mapped = Image.fromarray(tone_mapped(np.asarray(image.convert("RGB")), colours))
    if image.has_transparency_data:
        mapped.putalpha(image.getchannel("A"))
    return mapped


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for a profile that is damaged, is for another mode, or would change nothing."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    # sRGB goes by many names, so it is told by what it does.
    swatches = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    if mode == "RGB":
        shown = np.asarray(transform.apply(Image.fromarray(swatches)))
        return None if cv2.absdiff(shown, swatches).max() <= 2 else transform
    return transform
