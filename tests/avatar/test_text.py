import os
import subprocess
import sys

import numpy as np
import pytest

from avatar.text import draw_text, elide, missing_fonts, paragraph_mask, text_width


def drawn(text, position=(100, 30), size=30, **options):
    image = np.zeros((60, 200), np.uint8)
    draw_text(image, text, position, size, 255, **options)
    return image


@pytest.mark.parametrize("pair", ["ab", "жы", "אב", "بم", "कख", "กข"])
def test_letters_of_any_script_are_not_empty_boxes(pair):
    one, other = (paragraph_mask(letter, 30, 200) for letter in pair)
    assert one.any()
    assert not np.array_equal(one, other)


def test_arabic_is_joined_and_a_right_to_left_line_ends_on_the_left():
    assert (
        paragraph_mask("سسس", 40, 900).shape[1]
        < paragraph_mask("س\u200cس\u200cس", 40, 900).shape[1] - 10
    )
    ink = paragraph_mask("שלום ___", 40, 900)
    left, right = (np.count_nonzero(part.any(axis=1)) for part in (ink[:, :40], ink[:, -40:]))
    assert left < 8 < right


def test_a_long_line_is_broken_to_fit():
    assert paragraph_mask("word " * 40, 20, 300).shape[1] <= 310


def test_a_script_that_an_installed_font_has_needs_no_word():
    assert missing_fonts("Hello, สวัสดี, مرحبا, नमस्ते") == ()


@pytest.mark.parametrize("align", [0, 0.5, 1])
@pytest.mark.parametrize("text", ["HIH", "שלום"])
def test_a_line_is_aligned_on_its_position(text, align):
    rows, columns = np.nonzero(drawn(text, align=align) > 127)
    width = text_width(text, 30)
    assert columns.min() == pytest.approx(100 - align * width, abs=4)
    assert columns.max() == pytest.approx(100 + (1 - align) * width, abs=5)
    assert (rows.min() + rows.max()) / 2 == pytest.approx(30, abs=3)


def test_a_line_has_its_colour_inside_its_outline():
    image = np.full((60, 200, 3), 128, np.uint8)
    draw_text(image, "H", (20, 30), 40, (10, 20, 250), outline=0)
    colours = [tuple(pixel) for pixel in image[22].tolist()]
    assert 0 < colours.index((0, 0, 0)) < colours.index((10, 20, 250))


def test_a_line_is_clipped_at_the_edges():
    whole = drawn("Hello")
    assert np.array_equal(drawn("Hello", (-10, 0))[:30, :90], whole[30:, 110:])
    assert not any(drawn("Hello", at).any() for at in ((-500, 30), (500, 30), (9, -99), (9, 99)))


@pytest.mark.parametrize("text", ["a\udcffb", "a\0b", "a\nb"])
def test_any_string_is_drawn_whole_on_one_line(text):
    assert text_width(text, 30) > text_width("ab", 30)
    assert not drawn(text)[:10].any()
    assert drawn(text)[:, 125:].any()


@pytest.mark.parametrize("text", ["", " "])
def test_a_blank_line_draws_nothing(text):
    assert not drawn(text, outline=9).any()


def test_only_a_line_that_is_too_long_is_elided():
    assert elide("Joy", 14, 66) == "Joy"
    cut = elide("A very long name", 14, 66)
    assert cut.startswith("A v") and cut.endswith("...") and text_width(cut, 14) <= 66


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have fonts")
def test_with_no_fonts_installed_text_is_drawn_without_opengl_or_pygame(tmp_path):
    (config := tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    script = """
import sys
from avatar.text import missing_fonts, paragraph_mask
assert "skia" not in sys.modules
assert paragraph_mask("a", 30, 99).tobytes() != paragraph_mask("o", 30, 99).tobytes()
assert missing_fonts("\\u0915")
assert not {"OpenGL", "pygame"} & sys.modules.keys()
"""
    env = os.environ | {"FONTCONFIG_FILE": str(config)}
    run = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
