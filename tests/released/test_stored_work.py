"""What users stored with a release opens whole, and the options that they typed still exist.

The files here were written by b823b7d, from the demo's rendered face. Add to them; change none.
"""

import json
import re
import shutil
import tomllib
from pathlib import Path

import cv2
import msgspec
import pytest

from avatar.cameraman import motors
from avatar.cameraman.visca.transport import parse_visca_address
from avatar.cli.main import parse_arguments
from avatar.scene.loading import load_scene
from faces import Watcher, demo
from perception import Profile, read_photo
from programs import lines_of, mien

HERE = Path(__file__).parent


def each(pattern):
    return pytest.mark.parametrize("path", sorted(HERE.glob(pattern)), ids=lambda path: path.name)


def assert_holds(opened, stored):
    """`opened` may have more keys than were `stored`, and must have each stored value."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value)
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


@each("people/*.json")
def test_a_profile_opens_whole(path):
    stored = path.read_bytes()
    assert_holds(json.loads(Profile.from_json(stored).to_json()), json.loads(stored))


def test_a_profile_keeps_its_meaning():
    profile = Profile.from_json((HERE / "people/person-taught.json").read_bytes())
    # Code 8 was taught and forgotten.
    for shown, code in {"rest": 7, "joy": 1, "wink": 9}.items():
        assert read_photo(demo(shown), profile=profile)[0].emotion.code == code
    head = Watcher(profile=profile).face(demo("rest"), 0.5).head
    assert (head.yaw, head.pitch, head.roll) == pytest.approx((0, 0, 0), abs=1.5)


def test_a_profile_is_found_by_its_name_and_outlasts_a_lesson(tmp_path):
    (tmp_path / "surprise").mkdir()
    (tmp_path / "surprise/1.png").write_bytes(cv2.imencode(".png", demo("surprise"))[1])
    people = tmp_path / "data/mien/people"
    shutil.copytree(HERE / "people", people)
    data = dict.fromkeys(("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(tmp_path / "data"))
    mien(tmp_path, "teach", "--person", "Taught", ".", **data)
    after, before = (
        json.loads((folder / "person-taught.json").read_bytes())
        for folder in (people, HERE / "people")
    )
    assert [name for name, _ in after["lessons"].pop()["examples"]] == ["surprise"]
    assert_holds(after, before)


@each("takes/*.jsonl")
def test_a_take_opens_whole(path, tmp_path):
    mien(tmp_path, "analyze", path, "--landmarks", "-o", "again.jsonl")
    assert_holds(lines_of(tmp_path / "again.jsonl"), lines_of(path))


@each("scenes/*.toml")
def test_a_scene_opens_whole(path):
    opened = json.loads(msgspec.json.encode(load_scene(str(path))))
    assert_holds(opened, tomllib.loads(path.read_text(encoding="utf-8")))


def test_a_ptz_calibration_is_found_by_its_address_and_opens_whole(monkeypatch):
    monkeypatch.setattr(motors, "user_data_path", lambda *_, **__: HERE)
    opened = motors._load_calibration(parse_visca_address("sony://camera.example"))
    (path,) = HERE.glob("cameras/*.json")
    assert_holds(json.loads(msgspec.json.encode(opened)), json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    ("command", "options"), json.loads((HERE / "options.json").read_bytes()).items()
)
def test_no_option_has_gone(command, options, capsys):
    with pytest.raises(SystemExit):
        parse_arguments([command, "--help"])
    assert {*options.split()} <= {*re.findall(r"--[a-z-]+", capsys.readouterr().out)}
