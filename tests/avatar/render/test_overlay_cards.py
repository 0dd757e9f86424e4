from dataclasses import replace

import numpy as np
import pytest

from avatar.render.canvas import Canvas
from avatar.render.gl import GL
from avatar.render.overlays.card import EMOTION_COLOURS
from avatar.render.overlays.emotions import paint_bars, paint_circle
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.overlays.inset import paint_inset
from avatar.render.overlays.messages import Prompt, paint_prompt
from avatar.text import missing_fonts
from hand_readings import a_hand, with_hands
from perception.names import Emotion, HandGesture, OwnExpression
from perception.reading import NO_PICTURE
from readings import a_face, a_reading

NOTHING = dict.fromkeys(Emotion, 0.0)


def where(pixels, emotion):
    return np.argwhere((pixels[..., :3] == EMOTION_COLOURS[emotion][::-1]).all(axis=2))


def test_a_bar_is_as_long_as_its_probability():
    half, full = (paint_bars(NOTHING | {"anger": p}, None, 2).pixels for p in (0.5, 1))
    lengths = [np.ptp(where(card, "anger")[:, 1]) for card in (half, full)]
    assert lengths[0] / lengths[1] == pytest.approx(0.5, abs=0.02)


def test_a_dot_leaves_the_centre_as_its_probability_grows():
    def dot(joy):
        blank = paint_circle(NOTHING, None, 2).pixels
        card = paint_circle(NOTHING | {"joy": joy}, Emotion.NEUTRAL, 2).pixels
        return where(card * (card != blank), "joy").mean(axis=0)

    low, middle, high = dot(0), dot(0.5), dot(1)
    assert high[0] < middle[0] - 50
    assert middle == pytest.approx((low + high) / 2, abs=2)


@pytest.mark.parametrize(
    "names",
    [
        ("смех", "гнев"),
        ("فرح", "غضب"),
        ("שמח", "כעס"),
        ("हँसी", "खुशी"),
        ("ยิ้ม", "ง่วง"),
        ("笑顔", "驚き"),
    ],
    ids=["Cyrillic", "Arabic", "Hebrew", "Devanagari", "Thai", "Japanese"],
)
def test_a_heading_in_any_script_has_no_missing_glyph_boxes(names):
    if advice := missing_fonts("".join(names)):
        pytest.skip(advice[0])

    def headings(name):
        label = OwnExpression(name)
        return (
            paint_circle(NOTHING, label, 1).pixels,
            paint_bars(NOTHING | {label: 0.0}, None, 1).pixels,
            paint_prompt(Prompt(name, "", "", "", (0, 0, 0), 0), 1).pixels,
        )

    # Boxes would make two names of one length look the same.
    assert len(names[0]) == len(names[1])
    assert not any(map(np.array_equal, *map(headings, names), strict=True))


def test_the_inset_flips_the_picture_and_the_points_together():
    picture = np.zeros((360, 640, 3), np.uint8)
    picture[90:270, 160:240, 0] = 255
    bare = paint_inset(picture, a_reading(), "", 1).pixels
    marked = paint_inset(picture, a_reading(a_face()), "", 1).pixels
    patch, points = np.argwhere(bare[..., 0] > 200), np.argwhere((bare != marked).any(axis=2))
    assert patch[:, 1].min() > bare.shape[1] / 2
    assert points.mean(axis=0) == pytest.approx(patch.mean(axis=0), abs=2)


def test_the_inset_names_each_gesture_and_clips_a_hand_to_the_picture():
    def painted(hand, waving=()):
        return paint_inset(None, with_hands(hand, faces=()), "", 1, waving=waving).pixels

    cards = [painted(replace(a_hand(), gesture=each)) for each in HandGesture]
    cards.append(painted(a_hand(), {(3, "left")}))
    assert len({card.tobytes() for card in cards}) == len(cards)
    assert np.array_equal(painted(a_hand(), {(3, "right")}), painted(a_hand()))
    points = np.add(a_hand().landmarks, (0, 370, 0))
    below = replace(a_hand(), gesture=HandGesture.NONE, landmarks=points)
    assert np.array_equal(painted(below), paint_inset(None, a_reading(), "", 1).pixels)


def drawn(size, shown, reading, picture=None):
    canvas = Canvas(size)
    canvas.bind()
    GL.glClearColor(1, 1, 1, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    Overlays(shown, "Take").draw(reading, picture, 0.0, canvas)
    return (canvas.read() != 255).any(axis=2)


@pytest.mark.parametrize(
    ("overlay", "corner"), [("inset", [0, 0]), ("bars", [0, 1]), ("circle", [1, 1])]
)
def test_each_overlay_has_its_corner_and_grows_with_the_window(context, overlay, corner):
    small, large = (drawn(s, {overlay}, a_reading(a_face())) for s in ((640, 360), (1920, 1080)))
    assert (np.argwhere(small) // (180, 320) == corner).all()
    assert large.mean() == pytest.approx(small.mean(), rel=0.03)


def test_sound_alone_gets_no_cards(context):
    assert not drawn((640, 360), set(Overlay), replace(a_reading(), size=NO_PICTURE)).any()


@pytest.mark.parametrize("window", [(1, 1), (64, 900), (333, 77), (1281, 719)])
@pytest.mark.parametrize("source", [(2, 900), (900, 2), (481, 361), (360, 640)])
def test_any_window_takes_any_source(context, window, source):
    reading = replace(a_reading(a_face()), size=source)
    picture = np.zeros((*source[::-1], 3), np.uint8)
    assert drawn(window, set(Overlay), reading, picture).any() or window == (1, 1)
