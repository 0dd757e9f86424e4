"""What the control port may change, and the lines that it asks for."""

from collections import deque
from types import SimpleNamespace
from typing import Annotated

import pytest
from msgspec.structs import asdict

from avatar.mirror import speech
from avatar.mirror.remote import Overrides, RemoteControl
from avatar.osc.commands import Say, SetEmotion, SetScene
from avatar.scene.editing import changed, differences
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.scene.settings import Setting
from programs import ROOT
from sessions import a_context


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def obeyed(scene, *commands):
    context, overrides = a_context(scene), Overrides()
    port = SimpleNamespace(poll=lambda: commands, dropped=0)
    remote = RemoteControl(port, context.store, overrides, None, context.session.notices)
    remote.update()
    context.store.update()
    return context.store.scene, overrides, remote


@pytest.mark.parametrize("shown", [(), ("inset",)])
def test_a_sender_neither_uncovers_the_camera_nor_changes_the_gains(shown):
    scene = obeyed(Scene(overlays=shown, gains={"jawOpen": 2}), SetScene("mimic"))[0]
    assert (scene.behaviour, scene.gains) == ("mimic", {"jawOpen": 2})
    assert ("inset" in scene.overlays) == bool(shown)


def test_a_command_that_comes_to_nothing_costs_no_other():
    scene = changed(Scene(), control={"scenes": ("gone.toml",)})
    _, overrides, remote = obeyed(scene, SetEmotion(1), SetEmotion(99), SetScene("gone"), Say("Hi"))
    assert (overrides.emotion, remote.dropped, list(overrides.lines)) == ("joy", 1, ["Hi"])


def test_a_switch_of_scene_changes_only_what_is_listed(monkeypatch):
    class Later(Scene, frozen=True):
        microphone: Annotated[bool, Setting("listen")] = False

    every_key = load_scene(str(ROOT / "tests/released/scenes/saved.toml"))
    later = Later(**asdict(every_key), microphone=True)
    monkeypatch.setattr("avatar.mirror.remote.load_scene", lambda _: later)
    scene = obeyed(Later(), SetScene("mimic"))[0]
    assert {*differences(Later(), scene)} == {
        "character", "cast", "behaviour", "exaggeration", "background", "overlays", "font",
        "lights", "framing", "attract", "game", "rules",
    }  # fmt: skip


def test_a_line_for_a_voice_that_is_missing_is_still_shown(monkeypatch, caplog):
    monkeypatch.setattr(speech, "has_piper", lambda: True)
    lines, voice = deque(["Hi"]), speech.SpeechOutput("gone.onnx", None, aloud=False)
    assert [voice.next_line(lines, None) for _ in range(2)] == [None, ("Hi", "neutral")]
    assert "gone.onnx" in caplog.text
