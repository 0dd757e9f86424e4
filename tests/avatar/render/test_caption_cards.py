from pathlib import Path

import pygame
import pytest
import skia

from avatar import text
from avatar.render.canvas import Canvas
from avatar.render.overlays.captions import CaptionOverlay, paint_caption


def test_a_long_line_wraps_and_stays_in_the_picture():
    short, long = (paint_caption("Good to see you. " * n, 1).pixels.shape for n in (1, 9))
    assert long[0] > 2 * short[0]
    assert short[1] < long[1] < 760


def test_accents_and_cyrillic_have_letters_of_their_own():
    assert len({paint_caption(letter, 1).pixels.tobytes() for letter in "eéüßЖЯ"}) == 6


@pytest.fixture
def only_latin(monkeypatch):
    """The computer has pygame's font, and no other."""
    manager = skia.FontMgr.New_Custom_Directory(str(Path(pygame.__file__).parent))
    monkeypatch.setattr(text, "_font_manager", lambda: manager)
    monkeypatch.setattr(text, "missing_fonts", text.missing_fonts.__wrapped__)


@pytest.mark.usefixtures("context", "only_latin")
@pytest.mark.parametrize(
    ("caption", "font"),
    [
        ("こんにちは、世界。カタカナー「ｶﾀｶﾅ」", "Noto Sans CJK"),
        ("안녕하세요", "Noto Sans CJK"),
        ("สวัสดี ๑", "Noto Sans Thai"),
        ("नमस्ते।", "Noto Sans Devanagari"),
        ("مرحبا؟", "Noto Sans Arabic"),
        ("ᱚᱞ", "Noto Sans Ol Chiki"),
        ("Hi 😀\ufe0f", "Noto Color Emoji"),
    ],
)
def test_a_missing_font_is_named_once(caption, font):
    said = []
    words, canvas = CaptionOverlay(said.append), Canvas((320, 180))
    for line in ("Grüße,\nЖ\u200d!", caption, caption[:-1], caption):
        words.draw(None, line, None, canvas, None)
    assert len(said) == 1
    assert f"install {font} (" in str(said[0])


def test_a_script_that_an_installed_font_has_needs_no_word():
    assert text.missing_fonts("Hello, สวัสดี, مرحبا, नमस्ते") == ()
