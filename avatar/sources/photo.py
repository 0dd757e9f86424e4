"""Loading photos through Pillow, and the animations that share their formats."""

import io
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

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
MAX_PIXELS: Final = 100_000_000

# Pillow goes by content, and would hand PostScript to an outside program.
_FORMATS = (
    "JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF", "JPEG2000", "PSD", "DDS", "ICO", "TGA",
)  # fmt: skip
# The further images of an MPO, a HEIC or a TIFF are depth maps, other shots or pages.
_ANIMATED = ("PNG", "WEBP", "AVIF", "GIF")
_ANIMATED_BRANDS = (b"WEBP", b"avif", b"avis", b"msf1")
_STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1", b"avif")
_LIMIT_MESSAGE = f"the limit is {MAX_PIXELS // 1_000_000} megapixels"
_SRGB_NCLX = (1, 13)
_MATTE = (128, 128, 128, 255)
# In milliseconds. As in browsers, a delay of no more than the minimum means the default.
_MIN_DELAY, _DEFAULT_DELAY = 10, 100

_TIFF_TAGS = (
    Tag.ImageWidth, Tag.ImageLength, Tag.BitsPerSample, Tag.SampleFormat, Tag.SamplesPerPixel,
)  # fmt: skip
_UNSIGNED = 1
_WHITE_LEVELS = (1, 255, 4095, 32767, 65535)
# The share of samples at each end, in percent, that may be hot pixels or marks for missing data.
_OUTLIER_PERCENT = 0.1


def load_photo(path: str | Path, *, apply_icc: bool = True) -> Picture:
    """A photo as a viewer shows it: upright, in 8-bit sRGB as BGR, over grey where transparent.

    Without `apply_icc`, its ICC profile is skipped. Applying one takes twice as long as decoding a
    JPEG, and makes no difference to the mesh tracker.
    """
    image = load_image(Path(path))
    return flatten_to_bgr(in_srgb(image) if apply_icc else image)


def load_image(path: Path) -> Image.Image:
    """A photo upright and in 8 bits, with its transparency and any ICC profile still to apply."""
    check_input(path)
    with _wrap_decoder_errors(path):
        if _signature(path)[:2] in (b"II", b"MM") and (deep := _load_deep_tiff(path)):
            return deep
        with _open(path) as image:
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return _to_8_bit(image)


def in_srgb(image: Image.Image) -> Image.Image:
    """The image with its ICC profile applied. As in a viewer, an unusable one is ignored."""
    profile = image.info.get("icc_profile")
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    if not (profile and (transform := _srgb_transform(profile, mode))):
        return image
    converted = transform.apply(image if image.mode == mode else image.convert(mode))
    if image.has_transparency_data:
        converted.putalpha(image.convert("RGBA").getchannel("A"))
    return converted


def flatten_to_bgr(image: Image.Image) -> Picture:
    """The image in BGR, composited over grey where it is transparent."""
    if image.has_transparency_data:
        matte = Image.new("RGBA", image.size, _MATTE)
        image = Image.alpha_composite(matte, image.convert("RGBA"))
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return cast(Picture, cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR))


def is_heif(path: Path) -> bool:
    """Whether the file is a still HEIF or AVIF, of which FFmpeg would show one tile."""
    signature = _signature(path)
    return signature[4:8] == b"ftyp" and signature[8:12] in _STILL_BRANDS


def is_animation(path: Path) -> bool:
    """Whether the file is a WebP, a PNG, an AVIF or a GIF with several frames."""
    signature = _signature(path)
    if signature.startswith((b"\x89PNG", b"GIF8")) or signature[8:12] in _ANIMATED_BRANDS:
        # Whoever reads a damaged file reports it.
        with (
            suppress(MienError),
            _wrap_decoder_errors(path),
            Image.open(path, formats=_ANIMATED) as image,
        ):
            return bool(getattr(image, "is_animated", False))
    return False


def needs_pillow(path: Path) -> bool:
    """Whether it is an animation other than a GIF. FFmpeg plays no WebP, and drops transparency."""
    # By content, since browsers save WebP as `.gif`.
    return not _signature(path).startswith(b"GIF8") and is_animation(path)


def read_animation(path: Path) -> Generator[Frame]:
    """Each frame of an animation, once."""
    elapsed = 0.0
    with closing(_animation_frames(path)) as frames:
        for image, delay in frames:
            with _wrap_decoder_errors(path):
                bgr = flatten_to_bgr(in_srgb(_to_8_bit(ImageOps.exif_transpose(image))))
            yield Frame(bgr, elapsed / 1000)
            elapsed += delay


def probe_animation(path: Path) -> tuple[int, list[float]]:
    """An animation's pixels per frame, and each frame's duration in seconds."""
    frames = [(image.width * image.height, delay) for image, delay in _animation_frames(path)]
    return frames[0][0], [delay / 1000 for _, delay in frames]


def _animation_frames(path: Path) -> Generator[tuple[Image.Image, float]]:
    """The open image at each frame in turn, with that frame's delay in milliseconds."""
    with _wrap_decoder_errors(path):
        image = _open(path)
    with image:
        # An APNG may begin with a fallback image, for viewers that cannot play it.
        for number in range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1)):
            with _wrap_decoder_errors(path):
                image.seek(number)
                # Pillow learns the delay of a WebP's or an AVIF's frame only by decoding it.
                image.load()
            delay = image.info.get("duration", 0)
            stated = delay > _MIN_DELAY or (delay and image.format == "AVIF")
            yield image, delay if stated else _DEFAULT_DELAY


def _signature(path: Path) -> bytes:
    """The first bytes of a regular file. Reading a pipe would consume them."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                return file.read(12)
    return b""


@contextmanager
def _wrap_decoder_errors(path: Path) -> Iterator[None]:
    try:
        # Pillow warns of sizes below Mien's limit, and of flaws in metadata that Mien ignores.
        with warnings.catch_warnings(action="ignore"):
            yield
    except MienError:
        raise
    except (Image.DecompressionBombError, MemoryError) as error:
        raise MienError(f"{path}: too large; {_LIMIT_MESSAGE}") from error
    except UnidentifiedImageError as error:
        raise MienError(f"{path}: not a photo, or truncated") from error
    except Exception as error:
        # Each decoder has exceptions of its own for a bad file.
        reason = " ".join(cause(error).split())
        raise MienError(f"{path}: damaged or truncated: {reason}") from error


def _open(path: Path) -> Image.Image:
    is_bmff = _signature(path)[4:8] == b"ftyp"
    if is_bmff:
        import pi_heif  # type: ignore[import-untyped]

        pi_heif.register_heif_opener()
    image = Image.open(path, formats=("AVIF", "HEIF") if is_bmff else _FORMATS)
    try:
        _check_size(path, *image.size)
        if image.format == "AVIF" and "icc_profile" not in image.info:
            # Pillow omits an AVIF's colour tags. A bare sequence has no image for libheif.
            with suppress(ValueError, EOFError, IndexError, RuntimeError, SyntaxError):
                image.info["nclx_profile"] = pi_heif.open_heif(path).info.get("nclx_profile")
    except BaseException:
        image.close()
        raise
    return image


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MienError(f"{path}: too large at {width}x{height}; {_LIMIT_MESSAGE}")
    reserve_heap(width, height)


def _to_8_bit(image: Image.Image) -> Image.Image:
    """The image in 8 bits, and tone-mapped if its colours are given by nclx tags."""
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "F":
        return Image.fromarray((np.asarray(image).clip(0, 1) * 255).astype(np.uint8))
    nclx = image.info.get("nclx_profile")
    codes = nclx and (nclx["color_primaries"], nclx["transfer_characteristics"])
    if not codes or codes == _SRGB_NCLX:
        return image
    # An sRGB photo needs no FFmpeg.
    from avatar.sources.colour import ColourTags, tone_map

    if (tags := ColourTags(*codes)).is_sdr_bt709:
        return image
    mapped = Image.fromarray(tone_map(np.asarray(image.convert("RGB")), tags))
    if image.has_transparency_data:
        mapped.putalpha(image.getchannel("A"))
    return mapped


@lru_cache(maxsize=8)
def _srgb_transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for a profile that is damaged, is for another mode, or would change nothing."""
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    # sRGB goes by many names, so it is recognised by its effect.
    swatches = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    if mode == "RGB":
        converted = np.asarray(transform.apply(Image.fromarray(swatches)))
        return None if cv2.absdiff(converted, swatches).max() <= 2 else transform
    return transform


def _load_deep_tiff(path: Path) -> Image.Image | None:
    """A TIFF's first page, upright and in 8 bits. None if Pillow can read the file itself.

    Pillow misreads or refuses floating-point, signed, 12-bit and 32-bit samples.
    """
    from PIL import TiffImagePlugin

    with path.open("rb") as file:
        header = file.read(8)
        if not header.startswith(tuple(TiffImagePlugin.PREFIXES)):
            return None
        # BigTIFF's header is twice as long.
        page = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8 * (header[2] == 43)))
        file.seek(page.next)
        page.load(file)
        # Pillow reads a tag from the file only when it is asked for.
        tags = {tag: page[tag] for tag in _TIFF_TAGS if tag in page}
    bits, kind = (int(np.max(tags.get(tag, 1))) for tag in (Tag.BitsPerSample, Tag.SampleFormat))
    if kind == _UNSIGNED and (bits <= 8 or bits == 16):
        return None
    _check_size(path, tags[Tag.ImageWidth], tags[Tag.ImageLength])
    if (kind, bits, tags.get(Tag.SamplesPerPixel, 1)) == (_UNSIGNED, 32, 1):
        # OpenCV has no such type, and Pillow takes it for signed.
        with Image.open(path, formats=["TIFF"]) as image:
            return Image.fromarray(_auto_levels(np.asarray(image).view(np.uint32)))
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise MienError(
            f"{path}: this {bits}-bit TIFF is truncated, or of a kind that cannot be read; "
            "save it with 8 or 16 bits"
        )
    return Image.fromarray(_auto_levels(samples if samples.ndim == 2 else samples[..., 2::-1]))


def _auto_levels(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale to 8 bits. White is a standard level near the brightest sample, or else that sample."""
    finite = samples[np.isfinite(samples)]
    percentiles = _OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT
    low, high = np.percentile(finite, percentiles) if finite.size else (0, 0)
    black = min(low, 0)
    white = next((each for each in _WHITE_LEVELS if each / 3 < high <= each and not black), high)
    gain = np.float32(255 / (white - black or 1))
    levels = (samples.astype(np.float32) - np.float32(black)) * gain
    return np.asarray(np.rint(np.nan_to_num(levels).clip(0, 255)), np.uint8)
