import os
import signal
import sys

import cv2
import numpy as np
import psutil
import pytest

from avatar.analysis.command import expand_inputs
from avatar.analysis.readers import PHOTOS_PER_WORKER
from avatar.rig import load_character
from faces import demo
from morph_targets import target_names
from programs import lines_of, mien, started, wait_for


@pytest.fixture
def album(tmp_path):
    """Enough photos for two workers: every sixteenth a smile, and the rest blank."""
    (folder := tmp_path / "album" / "day 1").mkdir(parents=True)
    for n in range(2 * PHOTOS_PER_WORKER):
        picture = np.zeros((32, 32 + n, 3), np.uint8) if n % 16 else demo("joy")
        cv2.imwrite(str(folder / f"{n:03}.jpg"), picture)
    return folder


def test_a_folder_is_read_in_order_as_its_photos_are_alone(tmp_path, album):
    (album / "050.jpg").write_text("no photo")
    done = mien(tmp_path, "analyze", "album", "-o", "all.jsonl", status=1)
    assert done.stderr.endswith("050.jpg: not a photo, or truncated\n")
    lines, numbers = lines_of(tmp_path / "all.jsonl"), [n for n in range(128) if n != 50]
    assert [int(line["source"][-7:-4]) for line in lines] == numbers
    assert all(line["size"][0] == 32 + n for n, line in zip(numbers, lines, strict=True) if n % 16)
    mien(tmp_path, "analyze", "album/*/0[13][26].jpg", "-o", "some.jsonl")
    assert lines_of(tmp_path / "some.jsonl") == [lines[n] for n in (12, 16, 32, 36)]
    assert [event["name"] for event in lines[32]["events"]][:2] == ["enter", "joy"]


def test_a_name_is_a_pattern_only_if_no_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a[1].jpg", "a1.jpg"):
        (tmp_path / name).touch()
    assert list(expand_inputs(["a[1].jpg", "a?.jpg", "*.png"])) == ["a[1].jpg", "a1.jpg", "*.png"]


@pytest.mark.skipif(sys.platform == "win32" or os.cpu_count() < 2, reason="needs a pool to kill")
def test_a_kill_leaves_the_earlier_take_a_readable_new_one_and_no_worker(tmp_path, album):
    (tmp_path / "a.jsonl").write_text("earlier")
    draft = tmp_path / "a.unfinished.jsonl"
    with started(tmp_path, "analyze", *["album"] * 50, "-o", "a.jsonl", "--force") as run:
        wait_for(lambda: draft.exists() and draft.stat().st_size)
        workers = psutil.Process(run.pid).children()
        run.send_signal(signal.SIGKILL)
        # The pipes close only when every process that shares them has ended.
        run.communicate(timeout=60)
    assert len(workers) >= 2
    assert (tmp_path / "a.jsonl").read_text() == "earlier"
    assert lines_of(draft)[0]["faces"]


def test_a_video_becomes_an_animated_character(tmp_path, smile):
    mien(tmp_path, "analyze", smile, "-o", "a.glb", "--avatar", "maxine")
    assert target_names(load_character(tmp_path / "a.glb")) == target_names(
        load_character("maxine")
    )
    assert b'"animations"' in (tmp_path / "a.glb").read_bytes()
    again = ("analyze", smile, "--avatar", "a.glb", "--force", "-o")
    assert "is also an input" in mien(tmp_path, *again, "a.glb", status=1).stderr
    assert "--avatar needs" in mien(tmp_path, *again, "a.csv", status=2).stderr
