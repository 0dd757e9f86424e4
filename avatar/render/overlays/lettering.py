"""The user's own words as ink, in any script.

Skia shapes them, orders right-to-left text, breaks lines, and takes each letter from whichever
installed font has it.
"""

import math
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pygame
import skia
from numpy.typing import NDArray

from avatar.chatter import without_lines

# Between these marks a line takes its direction from its own first letter.
_ISOLATE, _END = "\u2068", "\u2069"
_USUAL_FONTS = ("Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans", "sans-serif")


@lru_cache(maxsize=16)
def ink_of(words: str, size: float, widest: float, font: str | None = None) -> NDArray[np.uint8]:
    """How much of each pixel the words cover, centred on as many rows as they need.

    `size` and `widest` are in pixels, and `font` is the family to try first.
    """
    letters = skia.textlayout.TextStyle()
    letters.setFontFamilies([font, *_USUAL_FONTS] if font else list(_USUAL_FONTS))
    letters.setFontSize(size)
    letters.setColor(skia.ColorWHITE)
    style = skia.textlayout.ParagraphStyle()
    style.setTextStyle(letters)
    style.setTextAlign(skia.textlayout.TextAlign.kCenter)
    builder = skia.textlayout.ParagraphBuilder.make(style, _fonts(), skia.Unicodes.ICU.Make())
    builder.addText("\n".join(f"{_ISOLATE}{line}{_END}" for line in words.splitlines()))
    paragraph = builder.Build()
    paragraph.layout(widest)
    # Slanted letters and marks reach beyond their boxes.
    across = math.ceil(max(paragraph.LongestLine, 0) + size / 2)
    pixels = np.zeros((max(math.ceil(paragraph.Height), 1), across, 4), np.uint8)
    paragraph.paint(skia.Canvas(pixels), (across - widest) / 2, 0)
    return pixels[..., 3].copy()


@cache
def _fonts() -> skia.textlayout.FontCollection:
    fonts = skia.textlayout.FontCollection()
    # Skia's own Fontconfig is older than the system's settings, and warns of each new word there.
    with without_lines(b"Fontconfig warning"):
        installed = skia.FontMgr()
    # A bare Linux has no fonts at all, but pygame brings one.
    spare = str(Path(pygame.__file__).parent)
    fonts.setDefaultFontManager(
        installed if installed.countFamilies() else skia.FontMgr.New_Custom_Directory(spare)
    )
    return fonts
