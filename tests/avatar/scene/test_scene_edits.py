"""Changing, saving and reloading scenes."""

import os

import pytest

from avatar.errors import MienError
from avatar.resources import scene_names
from avatar.scene.editing import changed, differences, save_scene
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.scene.store import SceneFile, SceneStore


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("before", scene_names())
@pytest.mark.parametrize("after", scene_names())
def test_any_scene_can_be_changed_or_saved_into_any_other(before, after, tmp_path):
    one, other = load_scene(before), load_scene(after)
    assert changed(one, **differences(one, other)) == other
    path = save_scene(one, str(tmp_path / "a"), None).path
    assert load_scene(str(path)) == one
    assert load_scene(str(save_scene(other, str(path), path).path)) == other


def test_saving_replaces_no_other_file_and_starts_no_later_recording(tmp_path):
    scene = changed(Scene(), character=str(tmp_path / "me.vrm"), outputs={"record": "a.mp4"})
    path = save_scene(scene, str(tmp_path / "a.toml"), None).path
    assert path.read_text().splitlines()[1:] == ['character = "me.vrm"']
    with pytest.raises(MienError, match="already exists"):
        save_scene(Scene(), str(path), None)


def test_a_scene_saved_in_another_folder_finds_the_files_that_options_named(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("me.vrm", "sub/a.jpg"):
        (tmp_path / name).touch()
    log = str(tmp_path / "sub" / "a.log")
    scene = changed(Scene(), character="me.vrm", background="sub/a.jpg", outputs={"log": log})
    saved = load_scene(str(save_scene(scene, "sub/a", None).path))
    assert os.path.samefile(saved.character, "me.vrm")  # noqa: PTH121
    assert (saved.background, saved.outputs.log) == (str(tmp_path / "sub" / "a.jpg"), log)


def test_a_file_that_is_half_written_is_left_until_it_has_settled(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text("exaggeration = 2")
    file = SceneFile(path)
    path.write_text("")
    assert file.edits(1) == {}
    path.write_text("exaggeration = 2\n[tracking]\nfaces = 3")
    assert [file.edits(seconds) for seconds in (2, 3, 4)] == [{}, {"tracking": {"faces": 3}}, {}]


def test_an_edit_of_a_game_can_be_laid_over_a_scene_that_has_none():
    before = load_scene("installation")
    after = changed(before, game={"hit": "Ja!"}, attract={"seconds": 9})
    laid = changed(Scene(), **differences(before, after))
    assert (laid.game, laid.attract) == (after.game, after.attract)


def test_the_order_of_a_games_faces_is_an_edit():
    before = load_scene("installation")
    after = changed(before, game={"faces": dict(reversed(before.game.faces.items()))})
    assert next(iter(differences(before, after)["game"].faces)) == "ok"


def test_an_edit_that_is_undone_while_it_loads_is_undone(tmp_path, monkeypatch):
    monkeypatch.setattr("avatar.scene.store._POLL_PERIOD", 0)
    (path := tmp_path / "a.toml").write_text("exaggeration = 1")
    store = SceneStore(Scene(), pytest.fail, SceneFile(path))
    for text, ready in (("character = 'maxine'", False), ("# undone", False), ("# undone", True)):
        if path.read_text() != text:
            path.write_text(text)
        for _ in range(4):
            store.update(lambda _, ready=ready: ready)
    assert store.scene == Scene()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[gains]\njawopen = 2", "try 'jawOpen'"),
        ("[tracking]\ntracker = 'mush'", "try 'mesh'"),
        ("[tracking]\nzone = [0.6, 0, 0.4, 1]", "this one is empty"),
        ("[game.faces]\njoyy = 'Smile'", "try 'joy'"),
        ("[control]\nlisten = 99999", "control.listen"),
        ("[outputs]\nrecord = 'a.mp4'\nkeep = 3", "need a time in the name"),
        ("cast = ['maxin']", "try 'maxine'"),
        ("[camera]\nrotate = 45", "camera.rotate"),
        ("[camera]\nrotate = '90'", "takes no quotes"),
    ],
)
def test_a_wrong_value_is_named(tmp_path, text, words):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(MienError, match=words):
        load_scene(str(tmp_path / "a.toml"))
