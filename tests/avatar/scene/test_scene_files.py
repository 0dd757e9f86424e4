from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from avatar.behaviour import BEHAVIOURS
from avatar.cli.main import parse_arguments
from avatar.errors import MienError, UsageError
from avatar.mirror.animation import behaviour_of, rules_of
from avatar.render import look
from avatar.render.overlays.hud import Overlay
from avatar.resources import scene_names
from avatar.scene.appearance import look_of
from avatar.scene.loading import chosen_scene, load_scene
from avatar.scene.schema import Scene
from avatar.scene.settings import settings_of


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "my.toml").write_bytes(text.encode(encoding))
        return str(tmp_path / "my.toml")

    return write


def test_the_shipped_scenes_load_and_the_help_names_them(capsys):
    assert {"mirror", "companion", "stream"} <= set(scene_names())
    with pytest.raises(SystemExit):
        parse_arguments(["mirror", "--help"])
    told = capsys.readouterr().out
    for name in scene_names():
        assert name in told
        scene = load_scene(name)
        assert behaviour_of(scene).update(None, 1).breath == 0
    assert load_scene("mirror") == Scene()
    assert look_of(load_scene("stream")).background == look.Plain((0, 1, 0))


def test_a_scene_can_name_every_overlay_and_behaviour():
    assert set(get_args(get_args(get_type_hints(Scene)["overlays"])[0])) == set(Overlay)
    assert tuple(BEHAVIOURS) == settings_of(Scene)["behaviour"].choices


def test_a_companion_with_no_rules_has_the_shipped_ones(written):
    cues = {
        rule.when for rule in rules_of(load_scene(written('behaviour = "companion"'))) if rule.say
    }
    assert cues >= {"enter", "joy", "sadness", "anger", "leave"}
    assert rules_of(load_scene(written("rules = []"))) == ()


def test_lights_framing_and_a_gradient_reach_the_look(written):
    text = """
    background = ["red", "#000080"]
    lights.key = { strength = 2, colour = "#ff0" }
    framing = { zoom = 1.5, offset = [0.2, 0] }
    """
    key = look.Light(look.Look().key.direction, (1, 1, 0), 2)
    background = look.Gradient((1, 0, 0), (0, 0, 128 / 255))
    expected = look.Look(background, key, zoom=1.5, offset=(0.2, 0))
    assert look_of(load_scene(written(text))) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_a_windows_editor_loads(written, tmp_path, encoding):
    lines = [r"character = 'cast\Zoë.vrm'", "[[rules]]", 'when = "joy"', 'say = "Olé — ça va?"']
    scene = load_scene(written("\r\n".join(lines), encoding))
    assert Path(scene.character) == tmp_path / "cast" / "Zoë.vrm"
    assert scene.rules[0].lines == (("Olé — ça va?", "neutral"),)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('behavior = "mimic"', "unknown key 'behavior'; try 'behaviour'"),
        ('behaviour = "Mimick"', "behaviour cannot be 'Mimick'; try 'mimic'"),
        ("behaviour = [3]", "choose from companion, mimic, mirror"),
        ('character = "maxin"', "try 'maxine'"),
        ('overlays = ["bars", "cirle"]', "overlays[1] cannot be 'cirle'; try 'circle'"),
        ('background = "transparnt"', "try 'transparent'"),
        ('background = ["#12", "red"]', "'#12'; choose from a CSS colour"),
        ('background = ["red"]', "background: expected array of length 2"),
        ("exaggeration = nan", "exaggeration: expected float"),
        ('exaggeration = "1,5"', "exaggeration: expected float, got str"),
        ('[lights.rim]\ncolor = "red"', "'lights.rim.color'; try 'colour'"),
        ("lights.key.direction = [0, 0, 0]", "lights.key.direction must"),
        ('[framing]\nbackground = "red"', "it belongs above the first table"),
        ('tracking.liveness = "require"', "try 'required'"),
        ("tracking.masks = [[0.5, 0, 0.2, 1]]", "masks[0] is [left, top, right, bottom]"),
        ("tracking.masks = [0, 0, 0.2, 1]", "tracking.masks[0]: expected array"),
        ("zoom = 2", "it belongs under [framing]"),
        ("outputs.size = [1, 720]", "outputs.size[0]: expected int >= 64"),
        ('outputs.osc = "mien@:0"', "outputs.osc mien@:0: the port"),
        ('[[rules]]\nwhen = "sad"', "rules[0].when cannot be 'sad'; try 'sadness'"),
        ('[[rules]]\nwhen = "joy"\ngesture = "nods"', "try 'nod'"),
        ('[[rules]]\nwhen = "joy"\nsay = [" "]', "rules[0]: each line"),
        ('[[rules]]\nshow = "joy"', "missing required field when"),
        ('rules = [{when = "joy"}, {when = "joy"}]', "an earlier rule"),
        ("\ncharacter = walter", "line 2"),
        (r'character = "C:\Users\me.vrm"', "single quotes"),
        (r'character = "cast\new.vrm"', "single quotes"),
    ],
)
def test_a_fault_is_named_with_its_remedy(written, text, told):
    with pytest.raises(MienError) as caught:
        load_scene(path := written(text))
    assert str(caught.value).startswith(f"{path}: ")
    assert told in str(caught.value)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("--scene compagnon", "try 'companion'"),
        ("--background gren", "try 'green'"),
        ("--exaggeration 9", "from 0 to 3"),
    ],
)
def test_a_wrong_option_is_a_wrong_call(line, told):
    with pytest.raises(UsageError, match=told):
        chosen_scene(parse_arguments(line.split()))


def test_options_override_the_file_and_leave_the_rest(written):
    path = written("""
    character = "maxine"
    exaggeration = 2
    [outputs]
    size = [640, 480]
    osc = ["mien@:1", "mien@:2"]
    take = "a.csv"
    headless = true
    mirrored = true
    """)
    assert chosen_scene(parse_arguments(["--scene", path])) == load_scene(path)
    line = "--avatar walter --exaggeration 0 --osc mien --windowed --no-mirrored --no-overlays"
    scene = chosen_scene(parse_arguments(["--scene", path, *line.split()]))
    assert (scene.character, scene.exaggeration, scene.overlays) == ("walter", 0, ())
    outputs = scene.outputs
    assert (outputs.destinations, outputs.headless, outputs.mirrored) == (("mien",), False, False)
    assert (outputs.size, outputs.take) == ((640, 480), "a.csv")
