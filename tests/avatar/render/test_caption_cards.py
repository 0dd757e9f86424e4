from avatar.render.overlays.captions import paint_caption


def test_a_long_line_wraps_and_stays_in_the_picture():
    short, long = (paint_caption("Good to see you. " * n, 1).pixels.shape for n in (1, 9))
    assert long[0] > 2 * short[0]
    assert short[1] < long[1] < 760


def test_accents_and_cyrillic_have_letters_of_their_own():
    assert len({paint_caption(letter, 1).pixels.tobytes() for letter in "eéüßЖЯ"}) == 6
