"""Preferential coding of photos."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple

import cv2
import numpy as np
from PIL import Image

from avatar.errors import MienError, cause
from avatar.sources.photo import flattened, in_srgb, load_image
from avatar.video import calming
from avatar.video.coding import CRFS
from avatar.video.regions import Focus
from perception.reading import Picture


class _Format(NamedTuple):
    name: str
    options: dict[str, Any]
    longest_side: int
    calmed: Callable[[Picture, int, Sequence[Focus]], Picture]


_JPEG = _Format("JPEG", {"optimize": True, "progressive": True}, 65_500, calming.for_jpeg)
_WEBP = _Format("WEBP", {}, 16_383, calming.for_webp)
FORMATS: Final = {".jpg": _JPEG, ".jpeg": _JPEG, ".webp": _WEBP}
BEST: Final = 100


def quality_of(crf: float) -> int:
    """The JPEG or WebP quality that a CRF stands for."""
    return round(float(np.interp(crf, (CRFS[0], 23, CRFS[1]), (BEST, 85, 5))))


class Photo:
    """A photo to be coded in the format of `suffix`: upright, and with its colour profile."""

    def __init__(self, path: Path, suffix: str) -> None:
        image = load_image(path)
        self._path, self._format = path, FORMATS[suffix.lower()]
        self.longest_side = limit = self._format.longest_side
        if max(image.size) > limit:
            raise MienError(f"{path}: too large for {suffix}, whose sides end at {limit} pixels")
        self._profile: bytes | None = image.info.get("icc_profile")
        # A profile for grey or for inks cannot describe RGB, so the pixels go through it.
        if self._profile and self._profile[16:20] != b"RGB ":
            image, self._profile = in_srgb(image), None
        self._alpha: Image.Image | None = None
        if image.has_transparency_data and self._format is _WEBP:
            rgba = image.convert("RGBA")
            self.picture, self._alpha = _bgr(rgba), rgba.getchannel("A")
        else:
            self.picture = flattened(image)

    def coded(self, quality: int, focus: Sequence[Focus] = ()) -> bytes:
        """The file, with the eyes and mouths at `quality`. With no faces, all of it is."""
        picture = self._format.calmed(self.picture, quality, focus) if focus else self.picture
        return self.saved(picture, quality, self._alpha)

    def saved(self, picture: Picture, quality: int, alpha: Image.Image | None = None) -> bytes:
        """Any BGR picture as a file in this photo's format and colours."""
        image, file = Image.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)), io.BytesIO()
        if alpha:
            image.putalpha(alpha)
        name, options = self._format[:2]
        try:
            image.save(file, name, quality=quality, icc_profile=self._profile, **options)
        except (OSError, ValueError) as error:
            raise MienError(f"{self._path}: cannot be coded: {cause(error)}") from error
        return file.getvalue()


def opened(content: bytes) -> Picture:
    """What a file from `Photo` shows."""
    return _bgr(Image.open(io.BytesIO(content)))


def _bgr(image: Image.Image) -> Picture:
    return np.ascontiguousarray(np.asarray(image)[..., 2::-1])
