"""What turns the microphone on, and what must not."""

import pytest

from avatar.cli.main import parse_arguments
from avatar.errors import MienError, UsageError
from avatar.mirror.plan import NONE, OSC, PATTERN
from avatar.resources import scene_names
from avatar.scene.editing import changed, save_scene
from avatar.scene.loading import chosen_scene, load_scene
from avatar.scene.schema import Scene
from avatar.scene.settings import settings_of
from avatar.sources.source import DEMO


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ([], False),
        (["--record-sound"], False),
        (["--microphone"], True),
        (["mirror", "demo", "--microphone", "USB2.0 Mic"], "USB2.0 Mic"),
        (["--microphone", "Off"], False),
    ],
)
def test_the_option_is_off_on_or_a_name(arguments, wanted):
    assert chosen_scene(parse_arguments(arguments)).audio.microphone == wanted


@pytest.mark.parametrize(
    "source", [DEMO, PATTERN, OSC, NONE, __file__, "rtsp://hall/1", "ifacialmocap@phone"]
)
def test_a_source_after_the_option_is_not_taken_for_a_name(source):
    with pytest.raises(UsageError, match="is a source, so put it first"):
        parse_arguments(["mirror", "--microphone", source])


def test_a_quoted_off_in_a_file_opens_no_office_microphone(tmp_path):
    (path := tmp_path / "hall.toml").write_text('[audio]\nmicrophone = "off"\n')
    with pytest.raises(MienError, match="true or false with no quotes"):
        load_scene(str(path))


def test_no_shipped_scene_listens_and_the_control_port_cannot_make_one():
    for key in ("audio.microphone", "outputs.record_sound"):
        setting = settings_of(Scene)[key]
        assert not setting.remote
        assert {setting.get(load_scene(name)) for name in scene_names()} == {False}


def test_a_saved_scene_keeps_the_microphone_and_says_so(tmp_path):
    path, scene = tmp_path / "me.toml", changed(Scene(), audio={"microphone": "Yeti"})
    assert "turns the microphone on" in save_scene(scene, str(path), None).remark
    assert load_scene(str(path)) == scene
    assert not save_scene(Scene(), str(path), path).remark
    assert load_scene(str(path)) == Scene()
