import numpy as np
import pytest

from avatar.render.canvas import Canvas
from avatar.render.gl import GL
from avatar.render.look import Look, Transparent
from avatar.render.overlays.captions import CaptionOverlay
from avatar.render.stage import CrowdStage
from avatar.rig import Pose, load_character
from avatar.rig.pose import CharacterInstance, Placement
from avatar.scoreboard import Scoreboard
from avatar.text import ink_of
from perception.names import Emotion
from perception.reading import Box

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize("size", [(480, 270), (270, 480)])
def test_each_bust_stands_at_its_spot_and_the_larger_is_in_front(size):
    crowd = CrowdStage([load_character("walter"), load_character("maxine")], Look(Transparent()))
    canvas = Canvas(size)

    def drawn(*roles):
        crowd.draw(roles, canvas)
        return canvas.read_rgba().astype(int)

    near, far = (
        CharacterInstance(1, 0, Pose(), Placement(0.4, 0.4, 0.3)),
        CharacterInstance(2, 1, Pose(), Placement(0.5, 0.35, 0.16)),
    )
    alone = drawn(near)
    x, y = round(0.4 * size[0]), round(0.4 * size[1])
    assert np.nonzero(alone[y, :, 3])[0].mean() == pytest.approx(x, abs=2)
    hem = alone[y + 60 : y + 110, x, 3]
    assert (hem[0], hem[-1]) == (255, 0)
    assert np.abs(np.diff(hem)).max() < 30
    both = drawn(near, far)
    assert (both[y - 9 : y + 9, x - 9 : x + 9] == alone[y - 9 : y + 9, x - 9 : x + 9]).all()
    assert both[..., 3].sum() > alone[..., 3].sum()
    assert drawn(near._replace(opacity=0.5))[y, x, 3] == pytest.approx(128, abs=2)


@pytest.mark.parametrize("pair", ["ab", "жы", "אב", "بم", "कख", "กข"])
def test_letters_of_any_script_are_not_empty_boxes(pair):
    one, other = (ink_of(letter, 30, 200) for letter in pair)
    assert one.any()
    assert not np.array_equal(one, other)


def test_arabic_is_joined_and_a_right_to_left_line_ends_on_the_left():
    assert ink_of("سسس", 40, 900).shape[1] < ink_of("س\u200cس\u200cس", 40, 900).shape[1] - 10
    ink = ink_of("שלום ___", 40, 900)
    left, right = (np.count_nonzero(part.any(axis=1)) for part in (ink[:, :40], ink[:, -40:]))
    assert left < 8 < right


def test_a_long_line_is_broken_to_fit():
    assert ink_of("word " * 40, 20, 300).shape[1] <= 310


def test_the_board_leaves_a_low_face_in_view_and_does_not_hop():
    words, canvas = CaptionOverlay(pytest.fail), Canvas((1280, 720))

    def is_at_the_top(chin):
        canvas.bind()
        GL.glClearColor(0, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        words.draw(
            Scoreboard("Smile", Emotion.JOY), "", None, canvas, Box(540, chin - 250, 200, 250)
        )
        rows = np.nonzero(canvas.read_rgba()[..., 3])[0]
        assert not ((chin - 250 < rows) & (rows < chin)).any()
        return rows.max() < 360

    chins = (500, 600, 700, 600, 500)
    assert [is_at_the_top(chin) for chin in chins] == [False, False, True, True, False]
