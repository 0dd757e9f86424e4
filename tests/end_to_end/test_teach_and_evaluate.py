import json
import re

import cv2
import numpy as np

from faces import demo, write_wink_lesson
from programs import lines_of, mien, started, wait_for


def album(folder, **pictures):
    for name, picture in pictures.items():
        path = folder / f"{name.replace('__', '/')}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), demo(picture) if isinstance(picture, str) else picture)


def profile_in(folder):
    return json.loads(next(folder.rglob("person-ann.json")).read_text())


def test_evaluate_counts_no_face_as_wrong_and_draws_the_matrix(tmp_path):
    blank = np.zeros((99, 99, 3), np.uint8)
    pictures = {"neutral__ann": "rest", "neutral__bo": "rest", "happy__ann": "joy"}
    album(tmp_path / "set", **pictures, happy__bo=blank, contempt__ann="wink")
    run = mien(tmp_path, "evaluate", "set", "-o", "matrix.png")
    assert re.search(r"^joy +2 +50.0% +1 +\. +1$", run.stdout, re.MULTILINE)
    assert "pictures: 4; people: 2; with a neutral: 2" in run.stdout
    assert "mean recall: 75.0%" in run.stdout
    assert "'contempt' (1)" in run.stderr
    assert cv2.imread(str(tmp_path / "matrix.png")).std() > 20
    assert "--force" in mien(tmp_path, "evaluate", "set", "-o", "matrix.png", status=1).stderr


def test_a_folder_is_taught_and_a_second_lesson_keeps_the_first(tmp_path):
    album(tmp_path / "one", neutral__1="rest", scared__1="surprise")
    album(tmp_path / "two", Wink__1="wink")
    mien(tmp_path, "teach", "--person", "Ann", "one")
    first = profile_in(tmp_path)
    assert " 8 wink " in mien(tmp_path, "teach", "--person", "Ann", "two", "--add", "Wink").stdout
    assert profile_in(tmp_path)["lessons"][0] == first["lessons"][0]

    photos = "one/scared/1.png", "two/Wink/1.png"
    mien(tmp_path, "analyze", *photos, "--person", "ann", "-o", "out.jsonl")
    events = [event for line in lines_of(tmp_path / "out.jsonl") for event in line["events"]]
    told = [(event["code"], event["name"]) for event in events if event["kind"] == "emotion"]
    assert told == [(6, "fear"), (8, "wink")]


def test_the_window_takes_a_lesson(desktop, tmp_path):
    write_wink_lesson(tmp_path / "ann.mp4")
    lesson = "--person", "ann", "--add", "wink", "--source", "ann.mp4", "--size", "480x270"
    assert " 8 wink " in mien(tmp_path, "teach", *lesson, DISPLAY=desktop.name).stdout
    saved = profile_in(tmp_path)
    assert saved["codes"] == {"wink": 8}

    with started(tmp_path, "teach", *lesson, "--force", DISPLAY=desktop.name) as run:
        wait_for(lambda: run.poll() is not None or desktop.screen()[300, 480].any())
        desktop.xdotool("key", "Escape")
        assert "nothing was saved" in run.communicate(timeout=60)[1]
    assert profile_in(tmp_path) == saved
