"""The panel's tabs in a real Dear ImGui context, with a pointer and a keyboard but no window."""

import math
import unicodedata
from threading import Event
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imgui_bundle import imgui

from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.panel.fonts import BODY, FontLoader, font, legible
from avatar.mirror.panel.painting import fitted, item_bounds
from avatar.mirror.panel.shapes import ShapesTab
from avatar.mirror.panel.stage import StageTab, projected, unprojected
from avatar.mirror.panel.theme import apply_theme
from avatar.mirror.panel.voice import VoiceTab
from avatar.mirror.panel.widgets import draw_settings, wrapped_text
from avatar.render import look
from avatar.scene.appearance import look_of
from avatar.scene.editing import save_scene
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.shape_response import ShapeResponse
from avatar.sources.audio_devices import AudioInputDevice
from avatar.sources.microphone import Microphone
from avatar.text import FontFile, missing_fonts
from programs import wait_for
from sessions import a_context, a_mirror_state

_WIDGETS = (
    *("button", "invisible_button", "input_text_with_hint", "color_picker3"),
    *("begin_combo", "selectable"),
)


class Desk:
    """`draw` is what is on it."""

    def __init__(self, monkeypatch):
        self.state, self.advice = a_mirror_state(a_context(Scene())), []
        self.draw, self.places, self._io = None, {}, imgui.get_io()
        self._io.set_ini_filename("")
        self._io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
        self._io.display_size = imgui.ImVec2(440, 2000)
        self._fonts = FontLoader(self.advice.append)
        apply_theme(1)
        for name in _WIDGETS:
            monkeypatch.setattr(imgui, name, self._noting(getattr(imgui, name)))

    def _noting(self, widget):
        def noted(label, *arguments):
            result = widget(label, *arguments)
            self.places[label] = item_bounds()
            return result

        return noted

    def frames(self, count=3):
        for _ in range(count):
            self._fonts.update()
            imgui.new_frame()
            imgui.set_next_window_pos((0, 0))
            imgui.set_next_window_size(self._io.display_size)
            with font(BODY):
                imgui.begin("desk")
                self.draw(None)
                imgui.end()
            imgui.render()
            self.state.store.update()
        return self.state.store.scene

    def click(self, label, across=0.5, down=0.5):
        self.frames()
        left, top, right, bottom = self.places[label]
        self._io.add_mouse_pos_event(left + across * (right - left), top + down * (bottom - top))
        for pressed in (True, False):
            self._io.add_mouse_button_event(0, pressed)
        return self.frames(4)

    def type(self, text):
        self._io.add_input_characters_utf8(text)
        for pressed in (True, False):
            self._io.add_key_event(imgui.Key.enter, pressed)
        return self.frames(4)


@pytest.fixture
def desk(monkeypatch):
    context = imgui.create_context()
    yield Desk(monkeypatch)
    imgui.destroy_context(context)


def test_a_declared_number_gets_a_slider_between_its_bounds(desk):
    desk.draw = lambda _: draw_settings(desk.state.store, "Character")
    assert [desk.click("##Exaggeration", at).exaggeration for at in (0.01, 0.5, 0.99)] == [
        0,
        1.5,
        3,
    ]


def test_the_voice_tab_chooses_a_microphone_and_tells_twins_apart(desk, monkeypatch):
    devices = [AudioInputDevice(*each) for each in (("Yeti", "a"), ("USB", "b"), ("USB", "c"))]
    answered = Event()
    listing = "avatar.mirror.panel.voice.list_microphones"
    monkeypatch.setattr(listing, lambda: devices if answered.wait(60) else [])
    switcher = SimpleNamespace(microphone=Microphone(), has_sound=False)
    desk.draw = VoiceTab(desk.state._replace(switcher=switcher)).draw
    desk.click("##Microphone")
    assert "Yeti" not in desk.places
    answered.set()
    wait_for(lambda: desk.frames() and "Yeti" in desk.places)
    desk.click("Off")
    choices = {"Yeti": "Yeti", "USB (2)": "c", "The system's default": True, "Off": False}
    for entry, wanted in choices.items():
        desk.click("##Microphone")
        assert desk.click(entry).audio.microphone == wanted
    assert not desk.click("##Lip sync").audio.lip_sync
    desk.draw = lambda _: draw_settings(desk.state.store, "Recording")
    assert desk.click("##Record sound").outputs.record_sound


def test_each_background_light_and_framing_comes_back_from_the_saved_scene(desk, tmp_path):
    desk.draw, path = StageTab(desk.state).draw, tmp_path / "stage.toml"
    save_scene(Scene(), str(path), None)

    def saved(scene):
        save_scene(scene, str(path), path)
        assert look_of(load_scene(str(path))) == look_of(scene)
        return look_of(scene)

    assert saved(desk.click("Green")).background == look.Plain((0, 1, 0))
    assert saved(desk.click("Blue")).background == look.Plain((0, 0, 1))
    assert saved(desk.click("Clear")).background == look.Transparent()
    offered = saved(desk.click("Colour")).background
    desk.click("##Fill")
    picked = saved(desk.click("##picker", 0.1, 0.1)).background
    assert min(picked.colour) > 0.7 > max(offered.colour)
    desk.click("Curtain")
    assert isinstance(saved(desk.click("Gradient")).background, look.Gradient)
    assert saved(desk.click("Colour")).background == picked

    (picture := tmp_path / "部屋 1.png").touch()
    desk.click("Picture")
    desk.click("##Show")
    assert saved(desk.type(f' "{picture}"')).background == look.BackgroundImage(picture)
    assert picture.parent.name not in path.read_text("utf-8")

    desk.click("Key light direction", 0.5, 0.3)
    desk.click("##Strength##rim", 0.01)
    desk.click("##Zoom", 0.7)
    shown = saved(desk.click("##Up", 0.25))
    assert shown.key.direction == pytest.approx((0, 0.8, 0.6), abs=0.1)
    assert (shown.rim.strength, shown.fill) == (0, look.Look().fill)
    assert shown.zoom > 2
    assert shown.offset == pytest.approx((0, -1), abs=0.1)

    for label in ("Reset lights", "Reset framing"):
        desk.click(label)
    assert saved(desk.click("Curtain")) == look.Look()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-0.69, 0.69), st.floats(-0.69, 0.69))
def test_a_light_is_shown_where_it_was_dragged_to(across, up):
    direction = unprojected(across, up)
    assert math.hypot(*direction) == pytest.approx(1, abs=0.02)
    assert projected(direction) == pytest.approx((across, up), abs=0.03)


def test_sides_are_edited_together_or_apart_and_a_reset_leaves_nothing(desk):
    desk.draw = ShapesTab(desk.state.store, MirrorLesson(desk.state)).draw
    desk.click("mouthSmileLeft")
    desk.click("Right")
    assert desk.click("##Gain", 0.99).gains == {"mouthSmileRight": 4}
    desk.click("##Curve", 0.99)
    desk.click("Both")
    desk.click("##Range", 0.51)
    left, right = (desk.frames().shapes[f"mouthSmile{side}"] for side in ("Left", "Right"))
    assert left.range == pytest.approx((0, 0.5), abs=0.02)
    assert (left, right) == (ShapeResponse(left.range), ShapeResponse(left.range, curve=1))
    assert desk.click("Reset") == Scene()


def test_an_editor_that_opens_below_the_fold_scrolls_into_view(desk):
    desk.draw = ShapesTab(desk.state.store, MirrorLesson(desk.state)).draw
    desk.frames()
    imgui.get_io().display_size.y = height = desk.places["jawOpen"][3] + 20
    desk.click("jawOpen")
    desk.frames()
    assert 0 < desk.places["Reset"][3] < height


@pytest.mark.parametrize("name", ["まばたき_笑い", "Ёжик", "ไทย", "한국어"])
def test_a_name_in_another_script_gets_its_font_or_advice_on_one(desk, name):
    desk.draw = lambda _: wrapped_text(unicodedata.normalize("NFD", name))
    desk.frames()
    has_all = all(imgui.get_io().fonts.fonts[0].is_glyph_in_font(ord(each)) for each in name)
    assert (has_all, desk.advice) == (not missing_fonts(name), [*missing_fonts(name)])


def test_a_font_that_cannot_be_read_is_done_without(desk, monkeypatch):
    monkeypatch.setattr("avatar.mirror.panel.fonts.font_file", lambda _: FontFile(bytes(999), 1))
    desk.draw = lambda _: wrapped_text("まばたき")
    desk.frames()
    assert imgui.get_draw_data().total_vtx_count


def test_a_long_or_broken_name_is_cut_and_drawn(desk):
    seen = SimpleNamespace()

    def draw(_):
        seen.text = fitted("caf\udce9 " * 40, 100)
        seen.width = imgui.calc_text_size(seen.text).x

    desk.draw = draw
    desk.frames()
    assert seen.text.startswith(legible("caf\udce9")) and seen.text.endswith("…")
    assert 80 < seen.width <= 100
