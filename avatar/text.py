"""The user's own words as ink, in any script.

Skia shapes them, orders right-to-left text, breaks lines, and takes each letter from whichever
installed font has it.
"""

import math
import re
import sys
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pygame
import skia
from numpy.typing import NDArray

from avatar.stderr import suppress_stderr_lines

# Between these marks a line takes its direction from its own first letter.
_ISOLATE, _END = "\u2068", "\u2069"
_USUAL_FONTS = ("Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans", "sans-serif")
_FIRST_CJK, _FIRST_EMOJI = "\u2e80", "\U0001f000"
_CJK = ("CJK", "HANGUL")
_IN_NOTO_SANS = ("LATIN", "GREEK", "CYRILLIC", "COMBINING", "MODIFIER")
_SCRIPT = re.compile(r"(.+?) (CAPITAL|SMALL|LETTER|CHARACTER|SYLLAB|VOWEL|CONSONANT|SIGN)")


@lru_cache(maxsize=16)
def ink_of(words: str, size: float, widest: float, font: str | None = None) -> NDArray[np.uint8]:
    """How much of each pixel the words cover, centred on as many rows as they need.

    `size` and `widest` are in pixels, and `font` is the family to try first.
    """
    letters = skia.textlayout.TextStyle()
    letters.setFontFamilies(_families(font))
    letters.setFontSize(size)
    letters.setColor(skia.ColorWHITE)
    style = skia.textlayout.ParagraphStyle()
    style.setTextStyle(letters)
    style.setTextAlign(skia.textlayout.TextAlign.kCenter)
    builder = skia.textlayout.ParagraphBuilder.make(style, _fonts(), _unicode())
    builder.addText("\n".join(f"{_ISOLATE}{line}{_END}" for line in words.splitlines()))
    paragraph = builder.Build()
    paragraph.layout(widest)
    # Slanted letters and marks reach beyond their boxes.
    across = math.ceil(max(paragraph.LongestLine, 0) + size / 2)
    pixels = np.zeros((max(math.ceil(paragraph.Height), 1), across, 4), np.uint8)
    paragraph.paint(skia.Canvas(pixels), (across - widest) / 2, 0)
    return pixels[..., 3].copy()


@lru_cache(maxsize=16)
def missing_fonts(words: str, font: str | None = None) -> tuple[str, ...]:
    """What to install for the letters that no font on this computer has, each as a sentence."""
    manager, style = _font_manager(), skia.FontStyle()
    named = (manager.matchFamilyStyle(family, style) for family in _families(font))
    usual = list(filter(None, (manager.legacyMakeTypeface("", style), *named)))
    return tuple(
        dict.fromkeys(
            _advice(letter)
            for letter in dict.fromkeys(words)
            # Spaces, controls and unassigned codes have no glyph in any font.
            if unicodedata.category(letter)[0] not in "CZ"
            and "VARIATION SELECTOR" not in unicodedata.name(letter, "")
            and not any(face.unicharToGlyph(ord(letter)) for face in usual)
            and not manager.matchFamilyStyleCharacter("", style, [], ord(letter))
        )
    )


def _families(font: str | None) -> list[str]:
    return [font, *_USUAL_FONTS] if font else list(_USUAL_FONTS)


def _advice(letter: str) -> str:
    """Unicode's names begin with the script, and Noto's families end with it."""
    name, kind = unicodedata.name(letter, ""), unicodedata.category(letter)[0]
    script, package = re.split("[ -]", name)[0], "fonts-noto-core"
    if kind == "S" and letter >= _FIRST_EMOJI:
        what, family, package = "emoji", "Noto Color Emoji", "fonts-noto-color-emoji"
    elif script in _CJK or (letter >= _FIRST_CJK and unicodedata.east_asian_width(letter) in "WFH"):
        what, family, package = "Japanese, Chinese or Korean", "Noto Sans CJK", "fonts-noto-cjk"
    elif script in _IN_NOTO_SANS or (
        kind in "PN" and not _SCRIPT.match(name) and letter >= "\u2000"
    ):
        what, family = "some letters", "Noto Sans"
    elif kind == "S":
        what, family = "some symbols", "Noto Sans Symbols"
    else:
        what = (found[1] if (found := _SCRIPT.match(name)) else script).title()
        family = f"Noto {'Serif' if script == 'TIBETAN' else 'Sans'} {what}"
    where = f"{package} on Debian or Ubuntu" if sys.platform == "linux" else "from Google Fonts"
    return f"no font has {what}; install {family} ({where}), and start again"


@cache
def _unicode() -> skia.Unicode:
    # On Windows Skia looks for its data beside python.exe, and complains, before it finds it.
    with suppress_stderr_lines(b"SkIcuLoader: datafile missing"):
        return skia.Unicodes.ICU.Make()


@cache
def _fonts() -> skia.textlayout.FontCollection:
    fonts = skia.textlayout.FontCollection()
    fonts.setDefaultFontManager(_font_manager())
    return fonts


@cache
def _font_manager() -> skia.FontMgr:
    # Skia's own Fontconfig is older than the system's settings, and warns of each new word there.
    with suppress_stderr_lines(b"Fontconfig warning"):
        installed = skia.FontMgr()
    # A bare Linux has no fonts at all, but pygame brings one.
    spare = str(Path(pygame.__file__).parent)
    return installed if installed.countFamilies() else skia.FontMgr.New_Custom_Directory(spare)
