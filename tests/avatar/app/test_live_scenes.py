"""Changing, saving and reloading scenes, and the test pattern."""

import os
import threading
from datetime import datetime

import pytest

from avatar.app.mirror.detached import Detached
from avatar.errors import MienError
from avatar.files import claim_output, matching_files
from avatar.scene.editing import changed, differences, save_scene
from avatar.scene.store import SceneFile
from avatar.resources import scene_names
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.takes.pattern import channel_at, read_pattern
from perception.names import BLENDSHAPES
from readings import a_reading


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


def test_a_file_that_is_half_written_is_left_until_it_has_settled(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text("exaggeration = 2")
    file = SceneFile(path)
    path.write_text("")
    assert file.edits(1) == {}
    path.write_text("exaggeration = 2\n[tracking]\nfaces = 3")
    assert [file.edits(seconds) for seconds in (2, 3, 4)] == [{}, {"tracking": {"faces": 3}}, {}]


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


def test_only_files_that_a_dated_name_could_make_are_found(tmp_path):
    name = str(tmp_path / "[a] %b" / "v-%F-%H.mp4")
    made = []
    for age, day in enumerate((9, 9, 3)):
        with claim_output(name, [".mp4"], now=datetime(2027, 1, day)) as output:
            output.write_whole(b"video")
        made.append(output.path)
        os.utime(made[-1], (age, age))
    for other in ("v-wedding-a-b-c.mp4", "v-2027-01-09-00 keep.mp4", "v-2027-01-09-00.mp4.bak"):
        (made[0].parent / other).touch()
    assert matching_files(name) == made


def test_an_output_that_hangs_loses_readings_and_is_reported_once(caplog):
    class Stuck:
        def write(self, reading):
            going.wait()
            written.append(reading)

    going, written, faults = threading.Event(), [], []
    detached = Detached("a.jsonl", Stuck(), faults.append)
    for _ in range(5000):
        detached.write(a_reading())
    going.set()
    detached.close()
    assert len(faults) == 1
    assert len(written) < 310
    assert f"{5000 - len(written)} of 5000 readings were dropped" in caplog.text


def test_the_pattern_moves_each_shape_alone_under_its_own_name():
    peaks = {}
    for reading in read_pattern():
        name, (face,) = channel_at(reading.time), reading.faces
        if name in BLENDSHAPES:
            assert {shape for shape, weight in face.blendshapes.items() if weight} <= {name}
            peaks[name] = max(peaks.get(name, 0), face.blendshapes[name])
        elif name.startswith("yaw"):
            assert face.head.yaw >= 0 == face.head.pitch
    assert peaks == dict.fromkeys(BLENDSHAPES, 1)
