"""Changes to a running mirror that come at a bad moment, or that could cost the user something."""

import os
import shutil
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import asdict

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.senders import Senders
from avatar.errors import MienError
from avatar.files import claim_output, matching_files, replace_file
from avatar.mirror import speech
from avatar.mirror.remote import RemoteControl
from avatar.osc.commands import Say, SetEmotion, SetScene
from avatar.resources import CHARACTERS
from avatar.runtime import watchdog
from avatar.runtime.characters import CharacterLoader
from avatar.runtime.logfile import logging_to
from avatar.runtime.profiles import known_profile, profile_path
from avatar.runtime.reader import FrameReader
from avatar.scene.editing import changed, differences, save_scene
from avatar.scene.store import SceneFile
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene, Tracking
from avatar.sources.frame import Frame
from faces import demo
from programs import ROOT, Receiver, wait_for
from readings import ENTER, a_face, a_reading


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("avatar.runtime.profiles.user_data_path", lambda *_, **__: tmp_path)


def watch(reader, tracking, start=0, frames=3):
    reader.configure(tracking, still=False, live=False)
    return [reader.read(Frame(demo("rest"), start + n / 4)) for n in range(frames)]


def test_a_neutral_that_was_taken_outlasts_a_change_in_the_number_of_faces():
    reader = FrameReader(one := Tracking(person="Ada"))
    reader.request_neutral()
    watch(reader, one)
    taken = known_profile("Ada")
    watch(reader, changed(one, faces=2), 1, frames=20)
    reader.save_profile()
    assert taken.straight_ahead
    assert known_profile("Ada") == taken


def test_nobodys_face_is_saved_under_the_next_persons_name():
    reader = FrameReader(ada := Tracking(person="Ada"))
    reader.request_neutral()
    watch(reader, ada)
    reader.configure(Tracking(person="Bob"), still=False, live=False)
    reader.read(a_reading())
    reader.save_profile()
    assert not profile_path("Bob").exists()


def test_when_the_source_changes_everyone_in_it_leaves_once():
    reader = FrameReader(tracking := Tracking())
    watch(reader, tracking)
    reader.reset()
    kinds = [[each.kind for each in reader.read(a_reading()).events] for _ in range(2)]
    assert (kinds, reader.measurement()) == ([["leave"], []], None)


def test_a_tracker_that_cannot_read_the_source_ends_only_a_run_that_began_with_it():
    grey, blobs = demo("rest")[..., [1, 1, 1]].copy(), Tracking(tracker="blobs")

    def read_by(reader):
        reader.configure(blobs, still=False, live=False)
        return [reader.read(Frame(grey, n / 2)).faces for n in range(12)]

    with pytest.raises(MienError, match="colour"):
        read_by(FrameReader(blobs))
    assert read_by(FrameReader(Tracking()))[-1] == ()


def obeyed(scene, *commands):
    desk = Desk(scene)
    remote = RemoteControl(SimpleNamespace(take=lambda: commands, dropped=0), desk, None)
    remote.obey()
    desk.tick()
    return desk, remote


@pytest.mark.parametrize("shown", [(), ("inset",)])
def test_a_sender_neither_uncovers_the_camera_nor_changes_the_gains(shown):
    scene = obeyed(Scene(overlays=shown, gains={"jawOpen": 2}), SetScene("mimic"))[0].scene
    assert (scene.behaviour, scene.gains) == ("mimic", {"jawOpen": 2})
    assert ("inset" in scene.overlays) == bool(shown)


def test_a_command_that_comes_to_nothing_costs_no_other():
    scene = changed(Scene(), control={"scenes": ("gone.toml",)})
    desk, remote = obeyed(scene, SetEmotion(1), SetEmotion(99), SetScene("gone"), Say("Hi"))
    assert (desk.emotion, remote.dropped, list(desk.lines)) == ("joy", 1, ["Hi"])


def test_a_switch_of_scene_changes_only_what_is_listed(monkeypatch):
    class Later(Scene, frozen=True):
        microphone: bool = False

    every_key = load_scene(str(ROOT / "tests/released/scenes/saved.toml"))
    later = Later(**asdict(every_key), microphone=True)
    monkeypatch.setattr("avatar.mirror.remote.load_scene", lambda _: later)
    scene = obeyed(Later(), SetScene("mimic"))[0].scene
    assert {*differences(Later(), scene)} == {
        "character", "cast", "behaviour", "exaggeration", "background", "overlays", "font",
        "lights", "framing", "attract", "game", "rules",
    }  # fmt: skip


def test_a_line_for_a_voice_that_is_missing_is_still_shown(monkeypatch, caplog):
    monkeypatch.setattr(speech, "has_piper", lambda: True)
    desk, voice = Desk(Scene()), speech.SpeechOutput("gone.onnx", aloud=False)
    desk.lines.append("Hi")
    assert [voice.prompted(desk.lines, None) for _ in range(2)] == [None, ("Hi", "neutral")]
    assert "gone.onnx" in caplog.text


def test_an_edit_of_a_game_can_be_laid_over_a_scene_that_has_none():
    before = load_scene("installation")
    after = changed(before, game={"hit": "Ja!"}, attract={"seconds": 9})
    laid = changed(Scene(), **differences(before, after))
    assert (laid.game, laid.attract) == (after.game, after.attract)


def test_the_order_of_a_games_faces_is_an_edit():
    before = load_scene("installation")
    after = changed(before, game={"faces": dict(reversed(before.game.faces.items()))})
    assert next(iter(differences(before, after)["game"].faces)) == "fear"


def test_an_edit_that_is_undone_while_it_loads_is_undone(tmp_path, monkeypatch):
    monkeypatch.setattr("avatar.scene.store._PERIOD", 0)
    (path := tmp_path / "a.toml").write_text("exaggeration = 1")
    desk = Desk(Scene(), SceneFile(path))
    for text, ready in (("character = 'maxine'", False), ("# undone", False), ("# undone", True)):
        desk.fitting = lambda _, ready=ready: ready
        if path.read_text() != text:
            path.write_text(text)
        for _ in range(4):
            desk.tick()
    assert desk.scene == Scene()


def test_a_scene_saved_in_another_folder_finds_the_files_that_options_named(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("me.vrm", "sub/a.jpg"):
        (tmp_path / name).touch()
    log = str(tmp_path / "sub" / "a.log")
    scene = changed(Scene(), character="me.vrm", background="sub/a.jpg", outputs={"log": log})
    saved = load_scene(str(save_scene(scene, "sub/a", None).path))
    assert os.path.samefile(saved.character, "me.vrm")  # noqa: PTH121
    assert (saved.background, saved.outputs.log) == (str(tmp_path / "sub" / "a.jpg"), log)


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (path := tmp_path / "a.toml").touch(0o600)
    replace_file(path, b"secret")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "secret")


@pytest.mark.parametrize(("name", "own"), [("%A.mp4", "wedding.mp4"), ("%m%d.mp4", "1999.mp4")])
def test_rotation_never_takes_a_users_own_file_for_a_date(name, own, tmp_path):
    with claim_output(name, [".mp4"], now=datetime(2027, 1, 9)) as made:
        made.write_whole(b"video")
    (tmp_path / own).touch()
    assert matching_files(name) == [made.path]


def test_an_mp4_goes_on_rotating_when_the_background_turns_transparent(tmp_path):
    outputs = {"record": "%H%M%S.mp4", "split": 1, "size": (64, 64)}
    canvas = SimpleNamespace(transparent=False, read_rgba=lambda: np.zeros((64, 64, 4), np.uint8))
    recording = Recording(Desk(changed(Scene(), outputs=outputs)), canvas, None, live=False)
    recording.start()
    canvas.transparent = True
    for seconds in (0, 61):
        recording.write(seconds, list)
    recording.close()
    assert len(list(tmp_path.glob("*.mp4"))) == 2


def test_rotation_spares_the_recording_that_is_playing(tmp_path):
    for name in ("2001.mp4", "2002.mp4"):
        (tmp_path / name).write_bytes(bytes(1000))
        os.utime(tmp_path / name, (1, 1))
    outputs = {"record": "%Y.mp4", "keep": 1, "size": (64, 64)}
    scene = changed(Scene(), camera={"source": "2001.mp4"}, outputs=outputs)
    canvas = SimpleNamespace(transparent=False, read_rgba=lambda: np.zeros((64, 64, 4), np.uint8))
    recording = Recording(Desk(scene), canvas, None, live=False)
    recording.start()
    recording.write(0, list)
    recording.close()
    assert [each.name for each in tmp_path.glob("200*")] == ["2001.mp4"]


def test_a_run_of_restarts_does_not_rotate_whole_recordings_away(tmp_path):
    for year in (2001, 2002, 2003):
        (path := tmp_path / f"{year}-0101.mp4").write_bytes(bytes(100_000))
        os.utime(path, (year, year))
    outputs = {"record": "%Y-%M%S.mp4", "split": 60, "keep": 3, "size": (64, 64)}
    canvas = SimpleNamespace(transparent=False, read_rgba=lambda: np.zeros((64, 64, 4), np.uint8))
    for _ in range(6):
        recording = Recording(Desk(changed(Scene(), outputs=outputs)), canvas, None, live=False)
        recording.start()
        recording.write(0, list)
        recording.close()
    names = sorted(each.name for each in tmp_path.glob("*.mp4"))
    assert (names[:2], len(names)) == (["2002-0101.mp4", "2003-0101.mp4"], 5)


def test_senders_are_neither_tried_again_nor_restarted_by_other_changes(caplog):
    with Receiver() as receiver:
        desk = Desk(changed(Scene(), outputs={"osc": receiver.option}))
        senders = Senders(desk)
        senders.write(a_reading(a_face(), events=[ENTER]))
        broken = {"osc": (receiver.option, f"vrchat@:{receiver.port},parameters=gone.json")}
        for keys in ({"outputs": broken}, {"exaggeration": 2}, {"tracking": {"faces": 3}}):
            desk.change(**keys)
            desk.tick()
            senders.write(a_reading(a_face()))
        senders.close()
    assert caplog.text.count("gone.json") == 1
    assert [each[0] for each in receiver.values("/mien/frame")] == [1, 2, 3, 4, 5]


def test_a_character_whose_file_goes_or_breaks_stays_and_refuses_no_other_change(tmp_path):
    mine = shutil.copy(CHARACTERS / "maxine.glb", "mine.glb")
    wardrobe = CharacterLoader([mine])
    (worn,) = wardrobe.worn
    (tmp_path / mine).unlink()
    assert wardrobe.cast([mine])[0] is worn
    (tmp_path / mine).write_text("broken")
    with pytest.raises(MienError, match=r"mine\.glb"):
        wait_for(lambda: wardrobe.cast([mine]))
    assert wardrobe.cast([mine])[0] is worn

    assert wardrobe.cast(["gone.vrm"]) is None
    assert wait_for(lambda: wardrobe.cast([mine]))[0] is worn


def test_the_watchdog_gives_a_run_time_to_end(monkeypatch):
    waits = []
    timer = SimpleNamespace(dump_traceback_later=lambda seconds, **_: waits.append(seconds))
    monkeypatch.setattr(watchdog, "faulthandler", timer)
    dog = watchdog.Watchdog()
    dog.check(2)
    dog.allow(2)
    assert waits == [2, 60]


def test_a_crash_is_in_the_log_with_its_place(tmp_path):
    with pytest.raises(KeyError), logging_to("a.log"):
        raise KeyError("oops")
    assert "failed: Traceback" in (tmp_path / "a.log").read_text()
